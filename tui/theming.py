"""Themes: TOML files, built in or the user's own, and the base of an app that wears one."""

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
_KEYS = {
    "ui": (
        *("background", "surface", "panel", "selection", "border", "foreground", "muted"),
        *("primary", "secondary", "accent", "success", "warning", "error"),
    ),
    "syntax": ("keyword", "string", "number", "comment", "function", "type", "builtin", "operator"),
    "diff": ("added", "added_line", "added_word", "removed", "removed_line", "removed_word"),
    "ansi": _ANSI,
}
_CURSORS = ("block-cursor-text-style", "input-cursor-text-style", "button-focus-text-style")
_shared_style = lru_cache(1024)(Style)


@dataclass
class Theme(TextualTheme):
    """A Textual theme that also colours syntax, diffs and the output of commands."""

    colors: dict[str, str] = field(default_factory=dict)
    """By key, such as `muted`, `syntax.string` or `diff.added_line`. The `ui` keys have no prefix."""
    no_color: bool = False
    """Whether colours will be stripped, so that whatever a background tells needs another sign."""

    def style(self, color: str | None = None, *, on: str | None = None, **attributes: Any) -> Style:
        """A Rich style from keys of `colors`, as in `style("muted", on="panel", italic=True)`."""
        return _shared_style(color=color and self.colors[color], bgcolor=on and self.colors[on], **attributes)

    @property
    def selected(self) -> Style:
        """Marks a cursor's row or a match, with or without colour."""
        return Style(reverse=True) if self.no_color else self.style(on="selection")

    @property
    def terminal(self) -> TerminalTheme:
        background, foreground, *ansi = (
            Color.parse(self.colors[key]).rgb
            for key in ("background", "foreground", *(f"ansi.{name}" for name in _ANSI))
        )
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
            reversed_cursors = dict.fromkeys(_CURSORS, "reverse")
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
    files = _files()
    if name not in files:
        hint = did_you_mean(name, files) or f" The themes are: {', '.join(files)}."
        raise ConfigurationError(f"There is no theme {name!r}.{hint}")
    return _theme(name, _colors(files[name]))


def load_themes() -> tuple[dict[str, Theme], list[str]]:
    """Every sound theme by name, and a message for each file that is not."""
    loaded, problems = {}, []
    for name, path in _files().items():
        try:
            loaded[name] = _theme(name, _colors(path))
        except ConfigurationError as error:
            problems.append(str(error))
    return loaded, problems


def _files() -> dict[str, Path]:
    own = sorted((settings_folder() / "themes").glob("[!.]*.toml"))
    return {path.stem: path for path in (_built_in()[DEFAULT_THEME], *_built_in().values(), *own)}


def _built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUILT_IN.glob("*.toml"))}


def _colors(path: Path) -> dict[str, str]:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigurationError(f"{path}: cannot be read as a theme: {error}") from None
    colors = {}
    if path.parent != _BUILT_IN or "extends" in tables:
        base = tables.pop("extends", DEFAULT_THEME)
        if not isinstance(base, str) or base not in _built_in():
            raise ConfigurationError(f"{path}: extends must be one of {', '.join(_built_in())}.")
        colors = _colors(_built_in()[base])
    for table, values in tables.items():
        if table not in _KEYS or not isinstance(values, dict):
            known = ", ".join(f"[{name}]" for name in _KEYS)
            raise ConfigurationError(f"{path}: unknown key {table!r}. Colours go under {known}.")
        for key, value in values.items():
            if key not in _KEYS[table]:
                hint = did_you_mean(key, _KEYS[table]) or f" It has: {', '.join(_KEYS[table])}."
                raise ConfigurationError(f"{path}: unknown key {table}.{key}.{hint}")
            if not isinstance(value, str) or not re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", value):
                raise ConfigurationError(
                    f'{path}: {table}.{key} must be a colour such as "#7fd6a4", not {value!r}.'
                )
            colors[key if table == "ui" else f"{table}.{key}"] = Color.parse(value).hex
    return colors


def _theme(name: str, colors: dict[str, str]) -> Theme:
    signals = ("primary", "secondary", "accent", "success", "warning", "error")
    variables = {
        "foreground": ("text", "block-cursor-foreground", "input-cursor-background"),
        "background": ("input-cursor-foreground", "button-color-foreground"),
        "muted": ("text-muted", "text-disabled", "foreground-muted", "scrollbar-hover"),
        "border": ("border-blurred", "scrollbar"),
        "selection": (
            *("selection", "block-cursor-background"),
            *("input-selection-background", "screen-selection-background"),
        ),
        "panel": ("block-cursor-blurred-background", "block-hover-background"),
        "primary": ("scrollbar-active",),
    }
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
        variables={
            **{variable: colors[key] for key, names in variables.items() for variable in names},
            **{f"text-{key}": colors[key] for key in signals},
            **{f"scrollbar-background{state}": colors["background"] for state in ("", "-hover", "-active")},
            "scrollbar-corner-color": colors["background"],
        },
    )
