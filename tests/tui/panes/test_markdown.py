from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from greenroom.tui.panes.markdown import markdown_rows
from greenroom.tui.theming import load_theme
from greenroom.tui.widgets.rows import plain
from greenroom.tui.widgets.selection import text_of

THEME = load_theme()
WORDS = st.lists(st.text("abc中", min_size=1, max_size=12), min_size=1, max_size=6).map(" ".join)


def lines_of(text, width):
    lines = [plain(row).rstrip() for row in markdown_rows(text, width, THEME)]
    assert max(map(cell_len, lines)) <= width
    return lines


@settings(max_examples=30)
@given(st.integers(1, 4), st.integers(30, 90), st.data())
def test_a_table_keeps_every_word_whole(columns, width, data):
    head, *body = data.draw(
        st.lists(st.lists(WORDS, min_size=columns, max_size=columns), min_size=1, max_size=3)
    )
    text = "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["--:"] * columns, *body))
    shown = " ".join(lines_of(text, width)).replace(":", "").split()
    assert all(shown.count(word) >= text.split().count(word) for word in set(text.split()) - {"|", "--:"})


def test_a_bar_in_a_cell_costs_no_words():
    lines = lines_of("| Type | Use |\n|-|-|\n| `int | None` | a count |\n| a | b | c |", 40)
    assert lines[2:] == ["int | None  a count", "a           b | c"]


def test_wrapped_code_hangs_below_its_indent():
    lines = lines_of("```\nif x:\n    total = first + second + third\n```", 28)
    assert lines[1:] == [" if x:", "     total = first + second", "       + third"]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 12), WORDS), min_size=1, max_size=4), WORDS, st.integers(20, 60))
def test_rows_give_back_their_lines_at_any_width(lines, prose, width):
    code = "\n".join(" " * indent + words for indent, words in lines)
    rows = markdown_rows(f"> {prose}\n\n```python\n{code}\n```", width, THEME)
    assert text_of(rows) == f"{prose}\n\n{code}"


def test_endless_emphasis_is_shown_as_it_is():
    assert "word" in "".join(lines_of("*" * 3000 + "word" + "*" * 3000, 80))
