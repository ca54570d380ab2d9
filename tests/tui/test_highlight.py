from hypothesis import given
from hypothesis import strategies as st

from greenroom.tui.theming import load_theme
from greenroom.tui.widgets.highlight import highlight, shown


def coloured(line, theme, key):
    return [line.plain[start:end] for start, end, style in line.spans if style == theme.style(key)]


def test_the_path_picks_the_language_and_the_theme_the_colours():
    theme = load_theme("light")
    first, second, _ = highlight("fn main() {\n\tgo(42) // why\n}", theme, path="src/main.rs")
    assert coloured(first, theme, "syntax.keyword") == ["fn"]
    assert coloured(second, theme, "syntax.number") == ["42"]
    assert coloured(second, theme, "syntax.comment") == ["// why"]


def test_an_unknown_language_and_a_huge_line_stay_plain():
    theme = load_theme()
    assert highlight("def f(): pass", theme, language="no-such")[0].spans == []
    huge, after = highlight("x = 1;" * 100_000 + "\nreturn", theme, language="python")
    assert (len(huge), huge.spans) == (600_000, [])
    assert coloured(after, theme, "syntax.keyword") == ["return"]


@given(
    st.text("ab \n\r\t\"'#(\x1b\u202e\ufeff中$`\\"), st.sampled_from(["python", "bash", "json", "markdown"])
)
def test_highlighting_never_changes_the_text(code, language):
    lines = highlight(code, load_theme(), language=language)
    assert "\n".join(line.plain for line in lines) == shown(code)
    assert len(lines) == code.count("\n") + 1
