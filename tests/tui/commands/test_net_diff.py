import re
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.approval import FileChange
from greenroom.core.workspace.changes.diff import unified
from greenroom.tui.text.net_diff import net_changes


def change(before, after, kind="modified"):
    diff = unified(before, after)
    return FileChange(
        path="a",
        kind=kind,
        before=before,
        after=after,
        diff=diff.text,
        added=diff.added,
        removed=diff.removed,
    )


def patched(text, diff):
    lines, done, result = text.splitlines(keepends=True), 0, []
    for row in diff.replace("\n\\ No newline at end of file\n", "\0").replace("\n", "\n\0").split("\0")[:-1]:
        if header := re.match(r"@@ -(\d+),(\d+)", row):
            start = int(header[1]) - (header[2] != "0")
            result, done = result + lines[done:start], start
            continue
        if row[0] in " -":
            assert lines[done] == row[1:]
            done += 1
        if row[0] in " +":
            result.append(row[1:])
    return "".join(result + lines[done:])


EDITS = st.tuples(
    st.integers(0, 60), st.integers(0, 4), st.lists(st.sampled_from("xyz"), max_size=3), st.booleans()
)


@given(st.lists(EDITS, min_size=2, max_size=6))
def test_the_net_diff_turns_the_first_version_into_the_last(edits):
    lines = [f"line {number}" for number in range(60)]
    versions = ["\n".join(lines) + "\n"]
    for start, length, new, ended in edits:
        lines[start : start + length] = new
        versions.append("\n".join(lines) + "\n" * ended)
    net = net_changes([change(*pair)] for pair in pairwise(versions) if pair[0] != pair[1])
    assert len(net) == (versions[0] != versions[-1])
    assert patched(versions[0], "".join(file.diff for file in net)) == versions[-1]


def test_a_new_file_that_is_then_edited_is_one_addition():
    (net,) = net_changes([[change("", "a\nb\n", "added")], [change("a\nb\n", "a\nc\n")]])
    assert (net.kind, net.added, net.removed, net.diff) == ("added", 2, 0, "@@ -0,0 +1,2 @@\n+a\n+c\n")


def test_the_users_own_edit_in_between_is_not_shown_as_the_sessions():
    changes = [change("a\n", "b\n"), change("b\nmine\n", "c\nmine\n")]
    assert net_changes([each] for each in changes) == changes
