"""Commands that choose the model: `/model`, `/effort`, `/connect`, and the question on a first run."""

import asyncio

from greenroom.core.errors import GreenroomError
from greenroom.core.models.providers.efforts import EFFORTS, Effort
from greenroom.core.models.providers.keys import forget_key
from greenroom.core.service.connection import provider_without_key
from greenroom.core.service.controller import SessionController
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.dialogs.model_picker import MAKE_DEFAULT, ModelPicker
from greenroom.tui.dialogs.picker import Picker, among
from greenroom.tui.first_run.dialog import ConnectDialog, ForgetKey
from greenroom.tui.messages import DemoRequested
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.widgets.choices import Choice

_ABOUT_EFFORT: dict[Effort, str] = {
    "default": "As the provider sees fit.",
    "none": "Does not think first.",
    "minimal": "Hardly thinks.",
    "low": "Quick and cheap.",
    "medium": "For everyday work.",
    "high": "Slower and costlier, for hard problems.",
    "xhigh": "Longer still.",
    "max": "The most that the model can.",
}


class ModelCommands:
    """Asks the user for a model or a key, and hands the answer to the controller."""

    def __init__(self, context: CommandContext, engine: LiveSource) -> None:
        self._context = context
        self._engine = engine
        self._connected = False
        self._connecting = asyncio.Lock()

    async def switch(self, name: str) -> None:
        if name:
            await self._engine.call(SessionController.set_model, name)
            return
        try:
            status = await self._engine.call(SessionController.status)
            picker = ModelPicker(status.model, status.effort)
        except GreenroomError:  # The model may be what keeps the session from opening.
            picker = ModelPicker("", "default")
        if picked := await self._context.ask(picker):
            make_default = picked.key == MAKE_DEFAULT
            await self._engine.call(SessionController.set_model, picked.value, make_default=make_default)
            if effort := picker.chosen_effort:
                await self._engine.call(SessionController.set_effort, effort, make_default=make_default)

    async def effort(self, level: str) -> None:
        if level in EFFORTS:
            await self._engine.call(SessionController.set_effort, level)
            return
        status = await self._engine.call(SessionController.status)
        offered = await self._engine.call(SessionController.efforts)
        if not offered:
            raise GreenroomError(f"There is no choice of effort for {status.model}.")
        if level:
            raise GreenroomError(f"There is no effort {level!r}. The levels are {', '.join(offered)}.")
        picker = Picker(
            f"Effort · {status.model}",
            among([Choice(effort, effort, _ABOUT_EFFORT[effort]) for effort in offered]),
            verb="use",
            start_at=status.effort,
            other_keys=[(MAKE_DEFAULT, "use and make the default")],
        )
        if picked := await self._context.ask(picker):
            make_default = picked.key == MAKE_DEFAULT
            await self._engine.call(SessionController.set_effort, picked.value, make_default=make_default)

    async def connect(self) -> None:
        await self._engine.call(SessionController.require_idle)
        await self._ask_for_connection(only_if_needed=False)

    async def ensure_connected(self) -> bool:
        """Whether there is a model to work with. If none is set, or its key is missing, ask the user first."""
        async with self._connecting:
            if not self._connected:
                self._connected = await self._ask_for_connection(only_if_needed=True)
        return self._connected

    async def _ask_for_connection(self, *, only_if_needed: bool) -> bool:
        feed = self._context.feed
        in_force = await self._engine.call(SessionController.settings)
        keyless = await asyncio.to_thread(
            provider_without_key, in_force.model_name, in_force.settings.api_base
        )
        usable = bool(in_force.model_name) and not keyless
        if usable and only_if_needed:
            return True
        chosen = await self._context.app.push_screen_wait(ConnectDialog(in_force.settings, keyless))
        if chosen == "demo":
            self._context.app.post_message(DemoRequested())
        elif isinstance(chosen, ForgetKey):
            await asyncio.to_thread(forget_key, chosen.provider)
            feed.note(f"The key for {chosen.provider.label} is removed from the keyring.")
        elif chosen:
            warnings = await self._engine.call(SessionController.connect, chosen)
            feed.note(f"Using {chosen.model}. /model and /connect change it.")
            for warning in warnings:
                feed.note(warning, "warning")
            return True
        elif not usable:
            missing = f"There is no key for {keyless.label}." if keyless else "No model is set."
            feed.note(f"{missing} /connect asks again; !commands work meanwhile.", "warning")
        return False
