"""The keys and the theme that the settings ask for, and what is wrong with them."""

from typing import NamedTuple

from greenroom.core.errors import ConfigurationError
from greenroom.core.settings import Settings
from greenroom.tui.keys import Keymap
from greenroom.tui.theming import DEFAULT_THEME, Theme, load_theme


class Appearance(NamedTuple):
    """The keymap, the theme if it loads, and a sentence for each mistake in their settings."""

    keymap: Keymap
    theme: Theme | None
    problems: list[str]


def appearance_of(settings: Settings) -> Appearance:
    keymap = Keymap(settings.keys)
    theme = None
    problems = [
        settings.mistake(f"keys.{name}", f"For {name}, {why}") for name, why in keymap.problems.items()
    ]
    try:
        theme = load_theme(settings.theme or DEFAULT_THEME)
    except ConfigurationError as error:
        problems.append(settings.mistake("theme", error))
    return Appearance(keymap, theme, problems)
