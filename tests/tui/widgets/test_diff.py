from contextlib import asynccontextmanager
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from greenroom.core.approval import FileChange
from greenroom.tui.theming import ThemedApp, load_theme
from greenroom.tui.widgets import diff
from greenroom.tui.widgets.diff_layout import DiffDocument, highlight_block
from greenroom.tui.widgets.hunks import changed_words, parse_hunks
from greenroom.tui.widgets.lines import wrap_points
from tests.support.approvals import FILES, change, settle, text_of


@asynccontextmanager
async def viewing(files, size=(80, 24)):
    app = ThemedApp()
    async with app.run_test(size=size) as pilot:
        view = diff.DiffView(files)
        await app.mount(view)
        view.focus()
        await settle(pilot)
        yield pilot, view


@given(st.text("ab 中é\u0301👍", max_size=80), st.integers(2, 30))
def test_wrapping_keeps_every_character_within_the_width(text, width):
    points = [*wrap_points(text, width), len(text)]
    rows = [text[start:end] for start, end in pairwise(points)]
    assert "".join(rows) == text
    assert max(map(cell_len, rows)) <= width


lines = st.lists(
    st.sampled_from(["a = 1", "a = 2", "-- b", "++ b", "", "return a", "@@ -1 +1 @@"]), min_size=2
)


@given(lines, lines)
def test_each_line_of_a_diff_keeps_its_number(before, after):
    if before != after:
        pairs = [
            p for h in parse_hunks(change("f", "\n".join(before), "\n".join(after)).diff) for p in h.pairs
        ]
        old, new = ([pair[side] for pair in pairs if pair[side]] for side in (0, 1))
        assert [line.source for line in old] == [before[line.old - 1] for line in old]
        assert [line.source for line in new] == [after[line.new - 1] for line in new]
        assert [line.new for line in new] == sorted({line.new for line in new})


def test_only_the_changed_words_are_marked():
    assert changed_words("x = fetch(url, 3)", "x = load(url, 3)") == ([(4, 9)], [(4, 8)])
    assert changed_words("import os", "return {1: 2}") == ([], [])
    assert changed_words("a" * 9000 + "X" + "b" * 9000, "a" * 9000 + "YY" + "b" * 9000) == (
        [(9000, 9001)],
        [(9000, 9002)],
    )


@pytest.mark.parametrize(
    ("hunk", "texts"),
    [
        ("-a\r\n+a\n", ["a␍", "a"]),
        ("-\tgo\n+    go\n", ["⇥   go", "    go"]),
        ("-a\n+a\n\\ No newline at end of file\n", ["a", "a  ∅ no newline at the end"]),
    ],
)
def test_a_change_of_white_space_can_be_seen(hunk, texts):
    [parsed] = parse_hunks(f"@@ -1 +1 @@\n{hunk}")
    assert [line.text for line in parsed.pairs[0]] == texts


@pytest.mark.parametrize(
    "start",
    [
        '     More words.\n     """\n',
        ' def f():\n     """Words."""\n',
        ' def f():\n     """\n     Words.\n     """\n',
    ],
)
def test_code_after_a_docstring_is_coloured_as_code(start):
    file = FileChange(path="a.py", kind="modified", diff=f"@@ -9,2 +9,3 @@\n{start}+    return x\n")
    [[(_, [block])]] = DiffDocument([file]).hunks
    theme = load_theme()
    assert highlight_block(block, theme)[block.pairs[-1][1]].spans[0].style == theme.style("syntax.keyword")


async def test_the_sides_stand_together_only_when_there_is_room_or_when_asked():
    async with viewing(FILES, (160, 40)) as (pilot, view):
        assert any(
            "(subtotal - discount)" in row and "(due)" in row for row in text_of(pilot.app).split("\n")
        )
        await pilot.resize_terminal(80, 24)
        await settle(pilot)
        assert not view.split
        await pilot.press("v")
        await settle(pilot)
        assert view.split


@pytest.mark.parametrize("size", [(40, 12), (130, 12)])
async def test_paging_reaches_every_part_of_a_long_line(size):
    words = [f"w{number}中" for number in range(150)]
    async with viewing([change("a.txt", "old\n", " ".join(words) + "\n")], size) as (pilot, view):
        seen = text_of(pilot.app)
        while view.scroll_y < view.max_scroll_y:
            await pilot.press("pagedown")
            seen += text_of(pilot.app)
    assert [word for word in words if word not in seen] == []


async def test_a_huge_diff_colours_only_what_is_in_sight(monkeypatch):
    painted = []
    monkeypatch.setattr(
        diff, "highlight_block", lambda block, theme: painted.append(block) or highlight_block(block, theme)
    )
    hunk = "@@ -1,10 +1,10 @@\n" + "".join(f"-a = {n}\n+b = {n}\n" for n in range(10))
    files = [FileChange(path=f"pkg/m{number}.py", kind="modified", diff=hunk) for number in range(1000)]
    async with viewing(files) as (pilot, view):
        await pilot.press("end")
        await settle(pilot)
        assert "pkg/m999.py" in text_of(pilot.app)
        view.go_to(500)
        await pilot.press("right", "down", "down")
        await pilot.resize_terminal(150, 24)
        await settle(pilot)
        assert "pkg/m501.py" in text_of(pilot.app).split("\n")[0]
    assert len(painted) < 20


async def test_it_can_be_emptied_and_filled_again():
    moved = FileChange(path="new\n[b.bin", kind="added", moved_from="old.bin")
    async with viewing(FILES) as (pilot, view):
        view.show(())
        await settle(pilot)
        await pilot.press("right", "end")
        assert text_of(pilot.app).strip() == ""
        view.show([moved])
        await settle(pilot)
        assert "R new␊[b.bin" in text_of(pilot.app)
        assert "Moved from old.bin" in text_of(pilot.app)


async def test_a_large_change_shows_its_start_first_and_then_all_of_it(monkeypatch):
    files = [change(f"f{number}.txt", "old\n", f"new {number}\n") for number in range(60)]
    monkeypatch.setattr(diff, "_PREVIEW_CHARACTERS", 5 * len(files[0].diff))
    post_message, counts = diff.DiffView.post_message, []

    def count_and_jump(view, message):
        """Each layout is announced. A file here takes five rows, and the last has no blank one."""
        if isinstance(message, view.Changed):
            counts.append((view.virtual_size.height + 1) // 5)
            if len(counts) == 1:
                view.go_to(40)
        return post_message(view, message)

    monkeypatch.setattr(diff.DiffView, "post_message", count_and_jump)
    async with viewing(files) as (pilot, view):
        assert (counts[0], counts[-1], view.current) == (5, 60, 40)
        assert "new 40" in text_of(pilot.app)
