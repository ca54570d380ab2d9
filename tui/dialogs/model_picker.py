"""The dialog that chooses a model, and its reasoning effort with it."""

import asyncio
from collections.abc import Sequence

from rich.text import Text
from textual import events
from textual.widgets import Static

from greenroom.core.models.providers.catalogue import efforts_of, is_known, search_models
from greenroom.core.models.providers.efforts import Effort
from greenroom.tui.dialogs.picker import Picker
from greenroom.tui.theming import theme_of
from greenroom.tui.widgets.choices import Choice

MAKE_DEFAULT = "ctrl+d"
_STEPS = {"left": -1, "right": 1}


class ModelPicker(Picker):
    """Lists the models, and under them the efforts of the highlighted one. It is dismissed with a name."""

    def __init__(self, model: str, effort: Effort) -> None:
        self._effort_line = Static()
        super().__init__(
            "Model · window, and price for a million tokens",
            _search,
            verb="use",
            start_at=model,
            other_keys=[(MAKE_DEFAULT, "use and make the default")],
            placeholder="Search, or type any litellm name",
            on_highlight=self._offer_efforts,
            footer=self._effort_line,
        )
        self._effort = effort
        self._moved = False
        self._offered: tuple[Effort, ...] = ()

    @property
    def chosen_effort(self) -> Effort | None:
        """The effort that the user moved to, if the highlighted model has it."""
        if self._moved and self._effort in self._offered:
            return self._effort
        return None

    async def handle_list_key(self, key: str) -> bool:
        if key not in _STEPS:
            return await super().handle_list_key(key)
        await self.update_list()
        if not self._offered:
            return False
        place = self._offered.index(self._shown_effort()) + _STEPS[key]
        self._move_to(self._offered[max(0, min(place, len(self._offered) - 1))])
        return True

    def on_click(self, event: events.Click) -> None:
        if effort := event.style.meta.get("effort"):
            self._move_to(effort)

    def _move_to(self, effort: Effort) -> None:
        self._effort = effort
        self._moved = True
        self._draw_efforts()

    def _offer_efforts(self, model: str) -> None:
        self._offered = efforts_of(model)
        self._draw_efforts()

    def _shown_effort(self) -> Effort:
        if self._effort in self._offered:
            return self._effort
        return "default"

    def _draw_efforts(self) -> None:
        theme = theme_of(self.app)
        if not self._offered:
            self._effort_line.update(Text("No choice of effort", theme.style("muted")))
            return
        line = Text.assemble(("Effort ←→ ", theme.style("muted")))
        for effort in self._offered:
            if effort == self._shown_effort():
                line.append(f"[{effort}]", theme.style("primary", bold=True))
            else:
                line.append(f" {effort} ", theme.style("muted"))
            line.apply_meta({"effort": effort}, len(line) - len(effort) - 2)
        self._effort_line.update(line)


async def _search(query: str) -> Sequence[Choice]:
    return await asyncio.to_thread(_model_choices, query.strip())


def _model_choices(query: str) -> list[Choice]:
    """A name that is not listed, such as a local server's, is offered as typed."""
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
        is_whole_name = "/" in query and is_known(query)
        if not is_whole_name and any(query in name for name in names):
            choices.append(as_typed)
        else:
            choices.insert(0, as_typed)
    return choices
