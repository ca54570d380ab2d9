from hypothesis import given
from hypothesis import strategies as st

from greenroom.tui.widgets.rows import paragraph
from greenroom.tui.widgets.search import RowSearch

LINES = st.lists(st.text("abC.(", min_size=1, max_size=30), min_size=1, max_size=12).map(" ".join)


@given(LINES, st.integers(20, 40), st.data())
def test_any_part_of_a_line_is_found_however_it_is_wrapped(line, width, data):
    start = data.draw(st.integers(0, len(line) - 1))
    sought = line[start : data.draw(st.integers(start + 1, start + 60))].strip() or line[0]
    assert RowSearch(sought, paragraph(line, width, mark="  ")).found


def test_a_match_does_not_run_on_into_another_line():
    rows = paragraph("1\n2\n12", 20)
    assert (RowSearch("12", rows).found, RowSearch("1 2", rows).found) == ([2], [])


def test_a_capital_makes_case_count_and_the_ends_are_gone_round():
    rows = paragraph("Word\nnone\nword", 20)
    assert RowSearch("Word", rows).found == [0]
    assert [RowSearch("word", rows).nearest(*where) for where in ((1, 1), (1, -1), (3, 1), (-1, -1))] == [
        2,
        0,
        0,
        2,
    ]
