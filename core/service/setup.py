"""From options and settings to a working agent, for the workbench and the command line alike."""

import asyncio
import os
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from greenroom.core import (
    CodeActAgent,
    Completion,
    DevToolset,
    GreenroomError,
    Limits,
    LiteLLMModel,
    McpToolset,
    Model,
    ModelError,
    ModelRequest,
    MontyRuntime,
    Outcome,
    Session,
    SessionError,
    Workspace,
)
from greenroom.core.approval import Decision
from greenroom.core.events import Entry, RunStarted
from greenroom.core.models.catalogue import default_model
from greenroom.core.models.gateway import client
from greenroom.core.models.keys import stored_keys
from greenroom.core.models.resolve import SCRIPT_PREFIX, resolve_model
from greenroom.core.service import kept_flags
from greenroom.core.service.kept_flags import DESTINATION, FLAGS, Destination, Flags
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.stores import store_for
from greenroom.core.settings import Settings, load_settings
from greenroom.core.workspace.conventions import Conventions
from greenroom.core.workspace.policy import Mode

NO_MODEL = (
    "No model is set. Name one with --model, put a provider's key in the environment (such as "
    "ANTHROPIC_API_KEY), or run `greenroom` to connect one. `greenroom demo` needs none."
)


class NoModel:
    """Stands in until one is chosen, so that all that needs no model works."""

    name = "no model"

    def __init__(self, why: str = NO_MODEL) -> None:
        self._why = why

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Completion, None]:
        raise ModelError(self._why)
        yield


class Setup:
    """A session that is carried on keeps its model, unless `options` name one or `follow_settings` is set.

    With `anew`, a new session takes the place of the one that `options` name, on that one's model.
    """

    def __init__(
        self,
        options: SessionOptions,
        *,
        model: Model | None = None,
        anew: bool = False,
        follow_settings: bool = False,
    ) -> None:
        self.store = store_for(options.root)
        wanted = options.resume or (self.store.latest() if options.continue_ else None)
        self.session = self.store.open(wanted) if wanted and not anew else self.store.create()
        self._model_given = model is not None
        self.why_no_model = NO_MODEL
        try:
            self.options = kept_flags.with_kept_flags(options, FLAGS.get(self.session) or Flags())
            self.settings = self._load_settings()
            self.model_name = model.name if model else self.settings.model or default_model() or ""
            if wanted and not (model or follow_settings):
                last = (
                    kept_flags.read_destination(self.store, wanted)
                    if anew
                    else kept_flags.destination_of(self.session)
                )
                if last and self.options.model in (None, last.model):
                    self._return_to(last)
            self.workspace = Workspace(
                options.root, **self.settings.workspace_options(), secrets=stored_keys()
            )
            self.conventions = Conventions(self.workspace)
            self.mcp = McpToolset(self.settings.mcp_servers, workspace=self.workspace)
            self.model_guessed = bool(self.model_name) and not (model or self.settings.model)
            """Whether nobody named the model that it started with, which was taken for its key."""
            self.agent = self._agent(model or self._model(self.settings, self.model_name))
        except BaseException:
            self.session.close()
            raise
        self._follow(self.session)

    def notices(self) -> list[str]:
        """What was decided for the user, in the command line's terms."""
        notices = []
        if self.model_guessed:
            notices.append(f"Using {self.model_name}, since its key is at hand. --model chooses another.")
        if withheld := self.settings.untrusted:
            notices.append(f"Ignoring the project's {', '.join(withheld)} until you run `greenroom trust`.")
        return notices + self.conventions.survey().problems

    def warm(self) -> None:
        """Start what the first run would wait for."""
        self._warm_model()
        self.workspace.shell.warm()
        # This imports pydantic and makes the tools' schemas, which are then kept.
        asyncio.get_running_loop().call_soon(lambda: DevToolset(self.workspace).tools)
        self.mcp.warm()

    async def run(self, message: str) -> Outcome:
        return await self.agent.run(
            message, session=self.session, until=self.options.until, max_cost=self.settings.max_cost
        )

    async def resume(self, decision: Decision | None) -> Outcome:
        """A run keeps its own cost limit, which a flag replaces and a setting does not."""
        return await self.agent.resume(
            self.session, decision, until=self.options.until, max_cost=self.options.max_cost
        )

    def set_mode(self, mode: Mode) -> None:
        self.workspace.policy.mode = mode
        self.options = self.options._replace(mode=mode)

    def set_until(self, command: str | None) -> None:
        self.options = self.options._replace(until=command)

    def use_model(self, name: str) -> None:
        settings = self.settings.for_model(name)
        self.agent.model = self._model(settings, name)
        self.settings, self.model_name = settings, name
        self.options = self.options._replace(model=name, api_base=settings.api_base)
        self._save_flags()
        self._warm_model()

    def use_session(self, id: str | None) -> None:
        """Change to a stored session and its model, or with None to a new session. The mode stays."""
        if id == self.session.id:
            return
        session = self.store.open(id) if id else self.store.create()
        try:
            last = None if self._model_given else kept_flags.destination_of(session)
        except SessionError:
            session.close()
            raise
        self._leave()
        self.session = session
        if last and last != self._destination():
            self._change_to(last)
        self._follow(session)

    async def aclose(self) -> None:
        await asyncio.gather(self.mcp.aclose(), self.workspace.aclose())
        self._leave()

    def _load_settings(self) -> Settings:
        flags = ("model", "api_base", "mode", "allow", "add_dirs", "max_cost")
        return load_settings(self.options.root, {name: getattr(self.options, name) or None for name in flags})

    def _return_to(self, last: Destination) -> None:
        """Choose the model that a session had. Where that is in doubt, choose none, so that the user does."""
        same_model = last.model == self.model_name
        if not (same_model or last.certain):
            if not self.model_name.startswith(SCRIPT_PREFIX):  # A scripted model sends nothing anywhere.
                self._choose_no_model(last)
            return
        # For the same model, an address that is given now replaces the old one.
        has_address = kept_flags.address_of(last.model, self.settings)
        if same_model and (has_address or not last.address):
            return
        self._choose(last.model, self.options.api_base or last.address)

    def _change_to(self, last: Destination) -> None:
        """Drop the model of the session that was left, and take the one that `--resume` would."""
        if last.model == self.model_name and not last.certain:
            return
        try:
            kept = FLAGS.get(self.session) or Flags()
            self.options = self.options._replace(model=kept.model, api_base=kept.api_base)
            now = self._load_settings()
            self.settings = replace(
                self.settings, model=now.model, api_base=now.api_base, context_window=now.context_window
            )
            self.model_name = now.model or default_model() or ""
            self._return_to(last)
            self.agent.model = self._model(self.settings, self.model_name)
        except GreenroomError:
            self._choose_no_model(last)
            self.agent.model = NoModel(self.why_no_model)
        self._warm_model()

    def _choose(self, name: str, address: str | None) -> None:
        self.model_name = name
        self.settings = replace(self.settings.for_model(name), api_base=address)
        self.options = self.options._replace(model=name, api_base=address)

    def _choose_no_model(self, last: Destination) -> None:
        self.model_name = ""
        DESTINATION.set(self.session, last)
        self.options = self.options._replace(model=None, api_base=None)
        was = f"That session ran on {last.model}" if last.model else "That session's model is unknown"
        self.why_no_model = f"{was}, and no other is used unasked. Name one with --model or /model."

    def _destination(self) -> Destination | None:
        if self._model_given or not self.model_name:
            return None
        return Destination(_anchored(self.model_name), kept_flags.address_of(self.model_name, self.settings))

    def _model(self, settings: Settings, name: str) -> Model:
        if not name:
            return NoModel(self.why_no_model)
        return resolve_model(name, api_base=settings.api_base, context_window=settings.context_window)

    def _agent(self, model: Model) -> CodeActAgent:
        settings = self.settings
        limits = Limits(
            seconds=settings.script_seconds, memory=settings.memory_mib << 20, calls=settings.max_calls
        )
        return CodeActAgent(
            name="greenroom",
            model=model,
            model_settings=settings.model_parameters,
            runtime=MontyRuntime(limits=limits),
            toolsets=[DevToolset(self.workspace), self.mcp, self.conventions],
            max_iterations=settings.max_iterations,
            max_observation_chars=settings.observation_chars,
        )

    def _warm_model(self) -> None:
        if isinstance(self.agent.model, LiteLLMModel):
            client.keep_warm(self.settings.keep_warm)
            self.agent.model.warm()

    def _follow(self, session: Session) -> None:
        def keep_current(entry: Entry) -> None:
            if isinstance(entry.event, RunStarted):
                self._keep_flags()

        self._save_flags()
        session.subscribe(keep_current)

    def _keep_flags(self) -> None:
        options, mode = self.options, self.workspace.policy.mode
        model = options.model and _anchored(options.model)
        chosen = mode if options.mode or mode != self.settings.mode else None
        folders = tuple(os.fsencode(folder.absolute()) for folder in options.add_dirs)
        FLAGS.set(self.session, Flags(model, options.api_base, chosen, options.allow, folders))
        if destination := self._destination():
            DESTINATION.set(self.session, destination)

    def _save_flags(self) -> None:
        """Store them now, for a fork or another Greenroom to read. A full disk is reported by the next step."""
        with suppress(SessionError):
            self._keep_flags()
            self.session.save(FLAGS)
            self.session.save(DESTINATION)

    def _leave(self) -> None:
        self._save_flags()
        self.session.close()


def _anchored(model: str) -> str:
    """The name in a form that means the same in any folder."""
    if model.startswith(SCRIPT_PREFIX):
        return f"{SCRIPT_PREFIX}{Path(model.removeprefix(SCRIPT_PREFIX)).expanduser().absolute()}"
    return model
