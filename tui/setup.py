"""From options and settings to a working agent, for the workbench and the command line alike."""

import asyncio
import os
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from greenroom.core import (
    CodeActAgent,
    Completion,
    DevToolset,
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
from greenroom.core.session.session import Slot
from greenroom.core.settings import Settings, load_settings
from greenroom.core.workspace.conventions import Conventions
from greenroom.core.workspace.policy import Mode
from greenroom.tui.options import Options
from greenroom.tui.stores import store_for

NO_MODEL = (
    "No model is set. Name one with --model, put a provider's key in the environment (such as "
    "ANTHROPIC_API_KEY), or run `greenroom` to connect one. `greenroom demo` needs none."
)


class NoModel:
    """Stands in until one is chosen, so that all that needs no model works."""

    name = "no model"

    async def stream(self, request: ModelRequest) -> AsyncGenerator[Completion, None]:
        raise ModelError(NO_MODEL)
        yield


class _Flags(Struct, frozen=True):
    """What a session was last run with. It keeps them until flags say otherwise."""

    model: str | None = None
    api_base: str | None = None
    mode: Mode | None = None
    allow: tuple[str, ...] = ()
    add_dirs: tuple[bytes, ...] = ()


_FLAGS: Slot[_Flags] = Slot("flags", _Flags)


class Setup:
    def __init__(self, options: Options, *, model: Model | None = None) -> None:
        self.store = store_for(options.root)
        wanted = options.resume or (self.store.latest() if options.continue_ else None)
        self.session = self.store.open(wanted) if wanted else self.store.create()
        try:
            self.options = _with_kept_flags(options, _FLAGS.get(self.session) or _Flags())
            self.settings = self._load_settings()
            self.workspace = Workspace(
                options.root, **self.settings.workspace_options(), secrets=stored_keys()
            )
            self.conventions = Conventions(self.workspace)
            self.mcp = McpToolset(self.settings.mcp_servers, workspace=self.workspace)
            self.model_name = model.name if model else self.settings.model or default_model() or ""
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
        self._warm_model()

    def use_session(self, id: str | None) -> None:
        """Change to a stored session, or with None to a new one. The model and the mode stay."""
        if id != self.session.id:
            session = self.store.open(id) if id else self.store.create()
            self._leave()
            self.session = session
            self._follow(session)

    async def aclose(self) -> None:
        await asyncio.gather(self.mcp.aclose(), self.workspace.aclose())
        self._leave()

    def _load_settings(self) -> Settings:
        flags = ("model", "api_base", "mode", "allow", "add_dirs", "max_cost")
        return load_settings(self.options.root, {name: getattr(self.options, name) or None for name in flags})

    def _model(self, settings: Settings, name: str) -> Model:
        if not name:
            return NoModel()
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

        self._keep_flags()
        session.subscribe(keep_current)

    def _keep_flags(self) -> None:
        options, mode = self.options, self.workspace.policy.mode
        model = options.model
        if model and model.startswith(SCRIPT_PREFIX):
            model = f"{SCRIPT_PREFIX}{Path(model.removeprefix(SCRIPT_PREFIX)).expanduser().absolute()}"
        chosen = mode if options.mode or mode != self.settings.mode else None
        folders = tuple(os.fsencode(folder.absolute()) for folder in options.add_dirs)
        _FLAGS.set(self.session, _Flags(model, options.api_base, chosen, options.allow, folders))

    def _leave(self) -> None:
        with suppress(
            SessionError
        ):  # A full disk has been reported already, and must not keep the lock held.
            self._keep_flags()
            self.session.save(_FLAGS)
        self.session.close()


def _with_kept_flags(options: Options, kept: _Flags) -> Options:
    same_model = options.model in (None, kept.model)
    return options._replace(
        model=options.model or kept.model,
        api_base=options.api_base or (kept.api_base if same_model else None),
        mode=options.mode or kept.mode,
        allow=options.allow or kept.allow,
        add_dirs=options.add_dirs
        or tuple(filter(Path.is_dir, (Path(os.fsdecode(f)) for f in kept.add_dirs))),
    )
