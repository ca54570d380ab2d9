"""Commands that choose the model: `/model`, `/connect`, and the question on a first run."""

import asyncio
from collections.abc import Sequence

from greenroom.core.errors import GreenroomError
from greenroom.core.models.catalogue import search_models
from greenroom.core.models.keys import forget_key
from greenroom.core.service.connection import provider_without_key
from greenroom.core.service.controller import SessionController
from greenroom.tui.commands.context import CommandContext
from greenroom.tui.dialogs.picker import Picker
from greenroom.tui.first_run.dialog import ConnectDialog, ForgetKey
from greenroom.tui.messages import DemoRequested
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.widgets.choices import Choice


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
            current = (await self._engine.call(SessionController.settings)).model_name
        except GreenroomError:  # The model may be what keeps the session from opening.
            current = ""
        picker = Picker(
            "Model · window, and price for a million tokens",
            _search,
            verb="use",
            start_at=current,
            other_keys=[("ctrl+d", "use and make the default")],
            placeholder="Search, or type any litellm name",
        )
        if picked := await self._context.ask(picker):
            await self._engine.call(
                SessionController.set_model, picked.value, make_default=picked.key == "ctrl+d"
            )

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


async def _search(query: str) -> Sequence[Choice]:
    return await asyncio.to_thread(_model_choices, query.strip())


def _model_choices(query: str) -> list[Choice]:
    """A name that the table lacks, such as a local server's, is offered as typed."""
    choices = []
    for model in search_models(query):
        window = price = ""
        if model.window:
            window = f"{model.window // 1000:,}k"
        if model.input_price is not None and model.output_price is not None:
            price = f"${model.input_price:.2f} in  ${model.output_price:.2f} out"
        choices.append(Choice(model.name, model.name, note=f"{window}  {price:>22}"))
    names = [choice.value for choice in choices]
    if query and " " not in query and query not in names:
        as_typed = Choice(query, query, note="as typed")
        if any(query in name for name in names):
            choices.append(as_typed)
        else:
            choices.insert(0, as_typed)
    return choices
