"""Colour themes: loading them from TOML files, built in or the user's own, and applying one to an app."""

import os
import re
import tomllib
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from rich.style import Style
from rich.terminal_theme import TerminalTheme
from textual.app import App
from textual.color import Color
from textual.theme import Theme as TextualTheme

from greenroom import themes
from greenroom.core.errors import ConfigurationError
from greenroom.core.folders import settings_folder
from greenroom.core.text.strings import did_you_mean
from greenroom.tui.textual_private import PlainTracebackApp, free_closed_widgets

DEFAULT_THEME = "greenroom"

_BUILT_IN = Path(themes.__file__).parent
_HUES = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_ANSI = (*_HUES, *(f"bright_{hue}" for hue in _HUES))
_NEUTRAL_COLORS = ("background", "surface", "panel", "selection", "border", "foreground", "muted")
_SIGNAL_COLORS = ("primary", "secondary", "accent", "success", "warning", "error")
_KEYS_BY_TABLE = {
    "ui": _NEUTRAL_COLORS + _SIGNAL_COLORS,
    "syntax": ("keyword", "string", "number", "comment", "function", "type", "builtin", "operator"),
    "diff": ("added", "added_line", "added_word", "removed", "removed_line", "removed_word"),
    "ansi": _ANSI,
}
_CSS_VARIABLES = {
    "foreground": ("text", "block-cursor-foreground", "input-cursor-background"),
    "background": (
        "input-cursor-foreground",
        "button-color-foreground",
        "scrollbar-background",
        "scrollbar-background-hover",
        "scrollbar-background-active",
        "scrollbar-corner-color",
    ),
    "muted": ("text-muted", "text-disabled", "foreground-muted", "scrollbar-hover"),
    "border": ("border-blurred", "scrollbar"),
    "selection": (
        "selection",
        "block-cursor-background",
        "input-selection-background",
        "screen-selection-background",
    ),
    "panel": ("block-cursor-blurred-background", "block-hover-background"),
    "primary": ("scrollbar-active",),
}
"""The variables of Textual's CSS that each of a theme's colours sets."""
_CURSOR_VARIABLES = ("block-cursor-text-style", "input-cursor-text-style", "button-focus-text-style")
_shared_style = lru_cache(1024)(Style)


@dataclass
class Theme(TextualTheme):
    """A Textual theme that also colours syntax, diffs and the output of commands."""

    colors: dict[str, str] = field(default_factory=dict)
    """By key, such as `muted`, `syntax.string` or `diff.added_line`. The `ui` keys have no prefix."""
    no_color: bool = False
    """Whether colours will be stripped, so that a background colour alone cannot mark anything."""

    def style(self, color: str | None = None, *, on: str | None = None, **attributes: Any) -> Style:
        """A Rich style from keys of `colors`, as in `style("muted", on="panel", italic=True)`."""
        if color:
            attributes["color"] = self.colors[color]
        if on:
            attributes["bgcolor"] = self.colors[on]
        return _shared_style(**attributes)

    @property
    def selected(self) -> Style:
        """The style of a cursor's row or a match, with or without colour."""
        if self.no_color:
            return Style(reverse=True)
        return self.style(on="selection")

    @property
    def terminal(self) -> TerminalTheme:
        """The colours in which commands' ANSI output is shown."""
        background = Color.parse(self.colors["background"]).rgb
        foreground = Color.parse(self.colors["foreground"]).rgb
        ansi = [Color.parse(self.colors[f"ansi.{name}"]).rgb for name in _ANSI]
        return TerminalTheme(background, foreground, ansi[:8], ansi[8:])


class ThemedApp(PlainTracebackApp):
    """An app that shows only Greenroom's themes, and honours `NO_COLOR`."""

    def __init__(self, theme: Theme | None = None) -> None:
        free_closed_widgets()
        # With native colours Textual strips them for NO_COLOR. Otherwise it would only turn them grey.
        super().__init__(ansi_color=True if "NO_COLOR" in os.environ else None)
        self.use_theme(theme or load_theme())

    def use_theme(self, theme: Theme) -> None:
        if self.no_color:
            reversed_cursors = dict.fromkeys(_CURSOR_VARIABLES, "reverse")
            theme = replace(theme, no_color=True, variables=theme.variables | reversed_cursors)
        self.register_theme(theme)
        self.set_reactive(App.ansi_theme_dark, theme.terminal)
        self.set_reactive(App.ansi_theme_light, theme.terminal)
        if self.theme == theme.name:
            self.mutate_reactive(App.theme)  # Its file may have changed.
        else:
            self.theme = theme.name


def theme_of(app: App[Any]) -> Theme:
    theme = app.current_theme
    assert isinstance(theme, Theme), "Set the theme with ThemedApp.use_theme."
    return theme


def load_theme(name: str = DEFAULT_THEME) -> Theme:
    """Read one theme. A `ConfigurationError` names the file and the key at fault."""
    files = _theme_files()
    if name not in files:
        hint = did_you_mean(name, files) or f" The themes are: {', '.join(files)}."
        raise ConfigurationError(f"There is no theme {name!r}.{hint}")
    return _build_theme(name, _read_colors(files[name]))


def load_themes() -> tuple[dict[str, Theme], list[str]]:
    """Every valid theme by name, and a message for each file that is not."""
    loaded = {}
    problems = []
    for name, path in _theme_files().items():
        try:
            loaded[name] = _build_theme(name, _read_colors(path))
        except ConfigurationError as error:
            problems.append(str(error))
    return loaded, problems


def _theme_files() -> dict[str, Path]:
    """Theme files by name, the default first. The user's file takes the place of a built-in one."""
    own = sorted((settings_folder() / "themes").glob("[!.]*.toml"))
    return {path.stem: path for path in (_built_in_files()[DEFAULT_THEME], *_built_in_files().values(), *own)}


def _built_in_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUILT_IN.glob("*.toml"))}


def _read_colors(path: Path) -> dict[str, str]:
    """The colours of a theme file, over those of the theme that it extends."""
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigurationError(f"{path}: cannot be read as a theme: {error}") from None
    colors = {}
    if path.parent != _BUILT_IN or "extends" in tables:
        base = tables.pop("extends", DEFAULT_THEME)
        if not isinstance(base, str) or base not in _built_in_files():
            raise ConfigurationError(f"{path}: extends must be one of {', '.join(_built_in_files())}.")
        colors = _read_colors(_built_in_files()[base])
    for table, values in tables.items():
        if table not in _KEYS_BY_TABLE or not isinstance(values, dict):
            known = ", ".join(f"[{name}]" for name in _KEYS_BY_TABLE)
            raise ConfigurationError(f"{path}: unknown key {table!r}. Colours go under {known}.")
        for key, value in values.items():
            if key not in _KEYS_BY_TABLE[table]:
                hint = (
                    did_you_mean(key, _KEYS_BY_TABLE[table])
                    or f" It has: {', '.join(_KEYS_BY_TABLE[table])}."
                )
                raise ConfigurationError(f"{path}: unknown key {table}.{key}.{hint}")
            if not isinstance(value, str) or not re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", value):
                raise ConfigurationError(
                    f'{path}: {table}.{key} must be a colour such as "#7fd6a4", not {value!r}.'
                )
            colors[f"{table}.{key}".removeprefix("ui.")] = Color.parse(value).hex
    return colors


def _build_theme(name: str, colors: dict[str, str]) -> Theme:
    variables = {f"text-{key}": colors[key] for key in _SIGNAL_COLORS}
    for key, names in _CSS_VARIABLES.items():
        variables.update(dict.fromkeys(names, colors[key]))
    return Theme(
        name=name,
        primary=colors["primary"],
        secondary=colors["secondary"],
        accent=colors["accent"],
        success=colors["success"],
        warning=colors["warning"],
        error=colors["error"],
        foreground=colors["foreground"],
        background=colors["background"],
        surface=colors["surface"],
        panel=colors["panel"],
        dark=Color.parse(colors["background"]).brightness < 0.5,
        colors=colors,
        variables=variables,
    )
