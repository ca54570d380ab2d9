import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.workspace.changes import diff
from greenroom.core.workspace.changes.records import describe
from greenroom.core.workspace.fs.disk import Version


def patched(before, text):
    old, new, done = before.splitlines(keepends=True), [], 0
    for header, body in re.findall(r"^@@ (.*) @@\n((?:[^@].*\n)*)", text, re.M):
        start, count, new_start, new_count = map(int, re.findall(r"\d+", header))
        lines = re.findall(r"^([-+ ])(.*\n)(\\.*\n)?", body, re.M)
        lines = [(sign, line[:-1] if bare else line) for sign, line, bare in lines]
        new += old[done : start - bool(count)]
        done = start - bool(count) + count
        assert [line for sign, line in lines if sign != "+"] == old[done - count : done]
        new += [line for sign, line in lines if sign != "-"]
        assert len(new) == new_start - bool(new_count) + new_count
    return "".join(new + old[done:])


_text = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d", "e\n" * 8]), max_size=20).map("".join)


@given(_text, _text, st.sampled_from([0, 10**6]))
def test_a_diff_turns_the_old_text_into_the_new(before, after, exact_cells):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diff, "_EXACT_CELLS", exact_cells)
        assert patched(before, diff.unified(before, after).text) == after


@pytest.mark.parametrize("kinds", [50, 10**9])
def test_scattered_edits_in_a_long_file_stay_small(kinds):
    rng = random.Random(1)
    lines = [f"{rng.randrange(kinds)}\n" for _ in range(60_000)]
    edited = ["new\n" if number % 2000 == 7 else line for number, line in enumerate(lines)]
    result = diff.unified("".join(lines), "".join(edited))
    assert (result.added, result.removed) == (30, 30)


@pytest.mark.parametrize(
    ("mode", "data", "said"),
    [
        (0o100644, b"a\r\n", "from LF to CRLF"),
        (0o100644, b"\xef\xbb\xbfa\n", "byte order mark"),
        (0o100755, b"a\n", "from 644 to 755"),
        (0o100644, b"\0", "binary file: 2 bytes to 1 byte"),
    ],
)
def test_what_a_diff_cannot_show_is_said(mode, data, said):
    assert said in describe("f", Version(0o100644, b"a\n"), Version(mode, data), str, private=False).warning


_numbered = st.lists(st.integers(0, 30), max_size=40).map(lambda numbers: "".join(f"{n}\n" for n in numbers))


@given(_numbered, _numbered)
def test_a_diff_made_in_pieces_is_right_too(before, after):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(diff, "_PIECE", 2)
        patch.setattr(diff, "_MOST_AT_ONCE", 8)
        assert patched(before, diff.unified(before, after).text) == after
