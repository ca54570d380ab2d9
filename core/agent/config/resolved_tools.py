"""All of an agent's tools, resolved for one run of one session."""

from collections.abc import Iterable, Sequence

from greenroom.core.errors import ConfigurationError
from greenroom.core.secrets.masks import MaskedStream, Masks, names_by_value
from greenroom.core.tools.skills import skills_prompt, skills_tool
from greenroom.core.tools.tool import Tool
from greenroom.core.tools.toolset import BackgroundJob, Toolbox, Transaction


class ResolvedTools:
    def __init__(self, boxes: Sequence[Toolbox]) -> None:
        if skills := {skill.name: skill for box in boxes for skill in box.skills}:
            boxes = [*boxes, Toolbox(tools=[skills_tool(skills)], prompt=skills_prompt(skills.values()))]
        self.tools = _by_name(tool for box in boxes for tool in box.tools)
        self.transactions = [transaction for box in boxes for transaction in box.transactions]
        self.history = next((box.history for box in boxes if box.history), None)
        self.labels = {key: label for box in boxes for key, label in box.labels.items()}
        self.notices = [notice for box in boxes for notice in box.notices]
        self._masks = [box.mask for box in boxes if box.mask]
        secrets = [secret for box in boxes for secret in box.secrets]
        workspace_stream = next((box.stream for box in boxes if box.stream), None)
        # A workspace masks by shape itself, and knows which of its values are only placeholders.
        given = Masks(names_by_value(secrets), by_shape=workspace_stream is None)
        self.stream = workspace_stream or (lambda: MaskedStream(lambda: given))
        self._masks.append(given.mask)
        if secrets:
            for box in boxes:
                if box.take_secrets:
                    box.take_secrets(secrets)
        self.prompts = [self.mask(box.prompt) for box in boxes if box.prompt]
        self._job_finders = [box.running_job for box in boxes if box.running_job]
        self._advisers = [box.advice for box in boxes if box.advice]
        self._warmers = [box.warm for box in boxes if box.warm]
        self._releases = [box.release for box in boxes if box.release]

    def mask(self, text: str) -> str:
        for mask in self._masks:
            text = mask(text)
        return text

    def advice(self, traceback: str) -> str:
        return " ".join(filter(None, (advise(traceback) for advise in self._advisers)))

    def holder(self, path: str) -> Transaction:
        """The transaction that has this file staged."""
        for transaction in self.transactions:
            if path in transaction.paths():
                return transaction
        raise FileNotFoundError(f"{path} is not staged.")

    def running_job(self, job_id: int) -> BackgroundJob | None:
        return next(filter(None, (find(job_id) for find in self._job_finders)), None)

    def discard(self) -> tuple[str, ...]:
        return tuple(path for transaction in self.transactions for path in transaction.discard())

    def warm(self) -> None:
        for warm in self._warmers:
            warm()

    def release(self) -> None:
        for release in self._releases:
            release()


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if tool.name in named:
            raise ConfigurationError(f"Two tools are named {tool.name!r}. Rename one, or leave it out.")
        named[tool.name] = tool
    return named
