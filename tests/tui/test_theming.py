import math

import pytest
from rich.color import ColorSystem
from textual.color import Color

from greenroom.core.errors import ConfigurationError
from greenroom.tui.textual_private import screen_strips
from greenroom.tui.theming import load_theme, load_themes, theme_of
from tests.support.approvals import opened, request, settle

NAMES = ["greenroom", "light", "high-contrast", "colour-blind", "colour-blind-light", "midnight", "ember"]
SIGNALS = ["primary", "secondary", "accent", "success", "warning", "error"]


def linear(color):
    return [
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in Color.parse(color).normalized
    ]


def contrast(first, second):
    """The ratio of WCAG 2."""
    dark, light = sorted(0.2126 * r + 0.7152 * g + 0.0722 * b for r, g, b in map(linear, (first, second)))
    return (light + 0.05) / (dark + 0.05)


@pytest.fixture
def own(greenroom_home):
    folder = greenroom_home / "themes"
    folder.mkdir()
    return folder


def test_every_built_in_theme_has_every_colour():
    themes, problems = load_themes()
    assert (sorted(themes), problems) == (sorted(NAMES), [])
    assert {len(theme.colors) for theme in themes.values()} == {13 + 8 + 6 + 16}
    assert {name for name, theme in themes.items() if not theme.dark} == {"light", "colour-blind-light"}


@pytest.mark.parametrize("name", NAMES)
def test_all_text_is_readable_on_what_lies_behind_it(name):
    colors = load_theme(name).colors
    syntax = [key for key in colors if key.startswith("syntax.")]
    ansi = [key for key in colors if key.startswith("ansi.") and key != "ansi.black"]
    behind = {
        "background": ["foreground", "muted", *SIGNALS, *syntax, *ansi],
        "surface": ["foreground", "muted", *SIGNALS, *syntax],
        "panel": ["foreground", "muted", *SIGNALS, *syntax, "diff.added", "diff.removed"],
        "selection": ["foreground", "primary"],
        "diff.added_line": ["foreground", "muted", "diff.added", *syntax],
        "diff.removed_line": ["foreground", "muted", "diff.removed", *syntax],
        "diff.added_word": ["foreground"],
        "diff.removed_word": ["foreground"],
    }
    ratios = {(key, on): contrast(colors[key], colors[on]) for on, keys in behind.items() for key in keys}
    least = 7 if name == "high-contrast" else 4.5
    assert {pair: ratio for pair, ratio in ratios.items() if ratio < least} == {}


def distance_without_red_and_green(first, second):
    """Such an eye keeps about the mean of the two, and blue."""
    seen = [(math.sqrt((r + g) / 2), math.sqrt(b)) for r, g, b in map(linear, (first, second))]
    return math.dist(*seen)


@pytest.mark.parametrize("name", ["colour-blind", "colour-blind-light"])
def test_the_colour_blind_themes_do_not_lean_on_red_against_green(name):
    safe, usual = load_theme(name).colors, load_theme("light" if "light" in name else "greenroom").colors
    for good, bad in [
        ("success", "error"),
        ("diff.added_word", "diff.removed_word"),
        ("ansi.green", "ansi.red"),
    ]:
        distance = distance_without_red_and_green(safe[good], safe[bad])
        assert distance > max(0.25, 2 * distance_without_red_and_green(usual[good], usual[bad]))


def test_a_users_theme_changes_only_what_it_names(own):
    (own / "mine.toml").write_bytes(b'\xef\xbb\xbfextends = "light"\r\n[syntax]\r\nstring = "#123"\r\n')
    mine = load_theme("mine")
    assert mine.colors == load_theme("light").colors | {"syntax.string": "#112233"}
    assert not mine.dark


def test_a_users_file_can_stand_in_for_a_built_in_theme(own):
    (own / "greenroom.toml").write_text('[ui]\nprimary = "#ff00ff"\n')
    assert load_theme().primary == "#FF00FF"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[ui]\nprimry = "#fff"', "unknown key ui.primry. Did you mean 'primary'"),
        ('[diff]\nadded = "greenish"', "diff.added must be a colour"),
        ("[ansi]\nred = 3", "ansi.red must be a colour"),
        ('primary = "#fff"', "unknown key 'primary'. Colours go under [ui]"),
        ('ui = "#fff"', "unknown key 'ui'"),
        ('extends = "nope"', "extends must be one of"),
        ("extends = []", "extends must be one of"),
        ("[ui]\nprimary = #fff", "line 2"),
    ],
)
def test_a_bad_theme_names_its_file_and_key_and_spoils_no_other(own, text, said):
    (own / "bad.toml").write_text(text)
    themes, [problem] = load_themes()
    assert str(own / "bad.toml") in problem
    assert said in problem
    assert sorted(themes) == sorted(NAMES)
    assert load_theme().name == "greenroom"


def test_an_unknown_theme_gets_the_nearest():
    with pytest.raises(ConfigurationError, match="Did you mean 'colour-blind'"):
        load_theme("color-blind")


def styles_on_screen(app):
    strips = screen_strips(app)
    return [(segment.text, segment.style) for strip in strips for segment in strip if segment.text.strip()]


async def test_a_new_theme_recolours_an_open_diff():
    async with opened(request()) as pilot:
        pilot.app.use_theme(load_theme("light"))
        await settle(pilot)
        keyword = theme_of(pilot.app).style("syntax.keyword").color
        assert {style.color for text, style in styles_on_screen(pilot.app) if text == "return"} == {keyword}


async def test_no_color_leaves_no_colour_and_still_marks_changed_words(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened(request()) as pilot:
        styles = styles_on_screen(pilot.app)
    assert all(style.color.is_default and style.bgcolor.is_default for _, style in styles)
    assert "due" in [text for text, style in styles if style.reverse]


@pytest.mark.parametrize("name", NAMES)
def test_a_diff_keeps_its_colours_apart_in_a_terminal_with_256(name):
    colors = load_theme(name).colors
    keys = [f"diff.{side}_{part}" for side in ("added", "removed") for part in ("line", "word")]
    reduced = {Color.parse(colors[key]).rich_color.downgrade(ColorSystem.EIGHT_BIT).number for key in keys}
    assert len(reduced - {16}) == 4  # 16 is black.
