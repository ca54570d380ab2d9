"""Merges the toolboxes of an agent into the one set of tools that a run uses."""

from collections.abc import Collection, Iterable, Sequence

from greenroom.core.errors import ConfigurationError
from greenroom.core.secrets.masks import MaskedStream, Masks, names_by_value
from greenroom.core.tools.skills import skills_prompt, skills_tool
from greenroom.core.tools.tool import Tool
from greenroom.core.tools.toolset import Attachments, BackgroundJob, Toolbox, Transaction


class ResolvedTools:
    """An agent's tools for one run of one session, with the staged edits, masks and jobs that come with them."""

    def __init__(self, boxes: Sequence[Toolbox]) -> None:
        skills = {skill.name: skill for box in boxes for skill in box.skills}
        if skills:
            boxes = [*boxes, Toolbox(tools=[skills_tool(skills)], prompt=skills_prompt(skills.values()))]
        self._boxes = boxes
        self.by_name = _by_name(tool for box in boxes for tool in box.tools)
        self.transactions = [transaction for box in boxes for transaction in box.transactions]
        self.history = next((box.history for box in boxes if box.history), None)
        self.labels = {key: label for box in boxes for key, label in box.labels.items()}
        self.notices = [notice for box in boxes for notice in box.notices]

        secrets = [secret for box in boxes for secret in box.secrets]
        for box in boxes:
            if secrets and box.take_secrets:
                box.take_secrets(secrets)
        self._workspace_stream = next((box.stream for box in boxes if box.stream), None)
        # A workspace masks by shape itself, and knows which of its values are only placeholders.
        self._declared = Masks(names_by_value(secrets), by_shape=self._workspace_stream is None)
        self._masks = [box.mask for box in boxes if box.mask]
        self._masks.append(self._declared.mask)
        self.prompts = [self.mask(box.prompt) for box in boxes if box.prompt]

    async def context_for(self, message: str, *, with_overview: bool) -> Attachments:
        """What the model should know with a user's message, or nothing."""
        parts = [await box.overview() for box in self._boxes if box.overview and with_overview]
        attached = [await box.attachments(message) for box in self._boxes if box.attachments]
        parts += [each.text for each in attached]
        text = "\n".join(filter(None, parts))
        if text:
            text = f"<context>\n{self.mask(text)}\n</context>"
        return Attachments(text, [picture for each in attached for picture in each.pictures])

    def outdated(self) -> str:
        """Why the toolsets must be opened again, in words for the model, or nothing."""
        return " ".join(filter(None, (box.outdated() for box in self._boxes if box.outdated)))

    def stream(self) -> MaskedStream:
        """A masker for text that comes in pieces."""
        if self._workspace_stream:
            return self._workspace_stream()
        return MaskedStream(lambda: self._declared)

    def mask(self, text: str) -> str:
        for mask in self._masks:
            text = mask(text)
        return text

    def advice(self, traceback: str) -> str:
        """What the toolsets have to tell the model about the error that ended its script."""
        sentences = [box.advice(traceback) for box in self._boxes if box.advice]
        return " ".join(filter(None, sentences))

    def transaction_for(self, path: str) -> Transaction:
        """The transaction that has this file staged."""
        for transaction in self.transactions:
            if path in transaction.paths():
                return transaction
        raise FileNotFoundError(f"{path} is not staged.")

    def running_job(self, job_id: int) -> BackgroundJob | None:
        for box in self._boxes:
            if box.running_job and (job := box.running_job(job_id)):
                return job
        return None

    def discard(self) -> tuple[str, ...]:
        """Drop all staged edits but those that are held, and return their paths."""
        return tuple(path for transaction in self.transactions for path in transaction.discard())

    def hold(self, paths: Collection[str]) -> None:
        """Keep these files' staged edits beyond the end of a script, in place of any that were kept."""
        for transaction in self.transactions:
            transaction.hold(paths)

    def held(self) -> tuple[str, ...]:
        return tuple(path for transaction in self.transactions for path in transaction.held())

    def warm(self) -> None:
        for box in self._boxes:
            if box.warm:
                box.warm()

    def release(self) -> None:
        for box in self._boxes:
            if box.release:
                box.release()


def _by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if tool.name in named:
            raise ConfigurationError(f"Two tools are named {tool.name!r}. Rename one, or leave it out.")
        named[tool.name] = tool
    return named
