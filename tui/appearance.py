"""The keys and the theme that the settings ask for, and what is wrong with them."""

from typing import NamedTuple

from greenroom.core.errors import ConfigurationError
from greenroom.core.settings import Settings
from greenroom.tui.keys import Keymap
from greenroom.tui.theming import DEFAULT_THEME, Theme, load_theme


class Looks(NamedTuple):
    keymap: Keymap
    theme: Theme | None
    problems: list[str]


def looks_of(settings: Settings) -> Looks:
    keymap, theme = Keymap(settings.keys), None
    problems = [
        settings.mistake(f"keys.{name}", f"For {name}, {why}") for name, why in keymap.problems.items()
    ]
    try:
        theme = load_theme(settings.theme or DEFAULT_THEME)
    except ConfigurationError as error:
        problems.append(settings.mistake("theme", error))
    return Looks(keymap, theme, problems)
