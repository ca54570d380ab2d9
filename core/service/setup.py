"""Builds what works on a session: its workspace, its MCP servers and its agent."""

import asyncio
from contextlib import suppress
from importlib import import_module

from greenroom.core.agent.agent import CodeActAgent
from greenroom.core.errors import SessionError
from greenroom.core.events import Entry, RunStarted
from greenroom.core.mcp.toolset import McpToolset
from greenroom.core.models.gateway import client
from greenroom.core.models.litellm_model import LiteLLMModel
from greenroom.core.models.model import Model
from greenroom.core.models.providers.efforts import Effort
from greenroom.core.models.providers.keys import stored_keys
from greenroom.core.runtime.grants import Limits
from greenroom.core.runtime.monty import MontyRuntime
from greenroom.core.service import kept_flags
from greenroom.core.service.configuration import SessionConfiguration
from greenroom.core.service.kept_flags import DESTINATION, FLAGS, Destination, Flags
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.stores import store_for
from greenroom.core.tools.questions import QuestionToolset
from greenroom.core.workspace.conventions import Conventions
from greenroom.core.workspace.toolset import DevToolset
from greenroom.core.workspace.workspace import Workspace


class SessionSetup:
    """An open session with the workspace and the agent that work on it. Only the controller holds one.

    A stored session keeps its model, unless `options` name another, `model` is given or `keep_model` is off.
    With `start_anew`, a new session takes the place of the one that `options` name, on that one's model.
    With `check_effort`, it is an error if `options` name an effort that the model lacks.
    """

    def __init__(
        self,
        options: SessionOptions,
        *,
        model: Model | None = None,
        start_anew: bool = False,
        keep_model: bool = True,
        check_effort: bool = True,
    ) -> None:
        self.store = store_for(options.root)
        self._given_model = model
        stored_id = options.resume
        if options.continue_ and not stored_id:
            stored_id = self.store.latest()
        if stored_id and not start_anew:
            self.session = self.store.open(stored_id)
        else:
            self.session = self.store.create()
        try:
            self.config = SessionConfiguration(kept_flags.with_kept_flags(options, self._kept_flags()))
            if model:
                self.config.model_name = model.name
            elif stored_id and keep_model:
                self._return_to_model_of(stored_id, is_open=not start_anew)
            if check_effort and options.effort and self.config.model_name:
                self.config.check_effort(options.effort)
            settings = self.config.settings
            self.workspace = Workspace(options.root, **settings.workspace_options(), secrets=stored_keys())
            self.conventions = Conventions(self.workspace)
            self._mcp = McpToolset(settings.mcp_servers, workspace=self.workspace)
            self.agent = self._make_agent(model or self.config.make_model())
        except BaseException:
            self.session.close()
            raise
        self.model_guessed = bool(self.config.model_name) and not (model or settings.model)
        """Whether nobody named the first model, which was taken because its key is set."""
        self._keep_flags_current()

    def warm(self) -> None:
        """Start what the first run would wait for."""
        self._warm_model()
        self.workspace.shell.warm()
        asyncio.get_running_loop().call_soon(self._warm_tools)

    def use_model(self, name: str) -> None:
        self.agent.model = self.config.use_model(name)
        self.agent.reasoning_effort = self.config.effort()
        self._save_flags()
        self._warm_model()

    def use_effort(self, effort: Effort) -> None:
        self.config.check_effort(effort)
        self.config.options = self.config.options._replace(effort=effort)
        self.agent.reasoning_effort = self.config.effort()
        self._save_flags()

    def use_session(self, session_id: str | None) -> None:
        """Change to a stored session with its model and effort, or with None to a new one. The mode stays."""
        session = self.store.open(session_id) if session_id else self.store.create()
        try:
            last = kept_flags.destination_of(session)
            kept = FLAGS.get(session) or Flags()
        except SessionError:
            session.close()
            raise
        self._close_session()
        self.session = session
        if last and not self._given_model and self.config.differs_from(last):
            self.agent.model = self.config.change_to(last, kept)
            self._note_if_unresolved(last)
            self._warm_model()
        if last:
            self.config.options = self.config.options._replace(effort=kept.effort)
        self.agent.reasoning_effort = self.config.effort()
        self._keep_flags_current()

    async def aclose(self) -> None:
        await asyncio.gather(self._mcp.aclose(), self.workspace.aclose())
        self._close_session()

    def _make_agent(self, model: Model) -> CodeActAgent:
        settings = self.config.settings
        limits = Limits(
            seconds=settings.script_seconds, memory=settings.memory_mib << 20, calls=settings.max_calls
        )
        return CodeActAgent(
            name="greenroom",
            model=model,
            reasoning_effort=self.config.effort(),
            model_settings=settings.model_parameters,
            script_format=settings.script_format,
            runtime=MontyRuntime(limits=limits),
            toolsets=[DevToolset(self.workspace), QuestionToolset(), self._mcp, self.conventions],
            max_iterations=settings.max_iterations,
            max_observation_chars=settings.observation_chars,
        )

    def _warm_model(self) -> None:
        if isinstance(self.agent.model, LiteLLMModel):
            client.keep_warm(self.config.settings.keep_warm)
            self.agent.model.warm()

    def _warm_tools(self) -> None:
        if self.config.settings.mcp_servers:
            # The servers' thread would import this while ours imports pydantic, and the two can deadlock.
            import_module("greenroom.core.mcp.link")
        _ = DevToolset(self.workspace).tools  # This makes the tools' schemas, which are then kept.
        self._mcp.warm()

    # What the session remembers of how it was run.

    def _kept_flags(self) -> Flags:
        return FLAGS.get(self.session) or Flags()

    def _return_to_model_of(self, session_id: str, *, is_open: bool) -> None:
        if is_open:
            last = kept_flags.destination_of(self.session)
        else:
            last = kept_flags.read_destination(self.store, session_id)
        if last and self.config.options.model in (None, last.model):
            self.config.return_to(last)
            self._note_if_unresolved(last)

    def _note_if_unresolved(self, last: Destination) -> None:
        """A session that was left without a model must not take the default one at the next launch."""
        if not self.config.model_name:
            DESTINATION.set(self.session, last)

    def _keep_flags_current(self) -> None:
        def on_entry(entry: Entry) -> None:
            if isinstance(entry.event, RunStarted):
                self._stage_flags()

        self._save_flags()
        self.session.subscribe(on_entry)

    def _stage_flags(self) -> None:
        """Have them stored with the engine's next step."""
        FLAGS.set(self.session, self.config.flags(self.workspace.policy.mode))
        destination = self.config.destination()
        if destination and not self._given_model:
            DESTINATION.set(self.session, destination)

    def _save_flags(self) -> None:
        """Store them now, for a fork or another Greenroom to read. A full disk is reported by the next step."""
        with suppress(SessionError):
            self._stage_flags()
            self.session.save(FLAGS)
            self.session.save(DESTINATION)

    def _close_session(self) -> None:
        self._save_flags()
        self.session.close()
