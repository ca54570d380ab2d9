import asyncio
import os
from pathlib import Path

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from greenroom.core.secrets.registry import Secrets
from greenroom.core.text.content import MARKS, decode
from greenroom.core.workspace.changes.replacing import replace
from greenroom.core.workspace.policy import Policy
from tests.support.files import SECRET, ProjectTools

NO_SECRETS = Secrets(Policy(root=Path("/nowhere")))


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"p\nq\nr\r\ns\n", "r\ns", "R\nS", b"p\nq\nR\r\nS\n"),
        (b"a\r\nb\nc\r\nd", "a\nb\nc\nd", "x\na\nb\nc\nd", b"x\r\na\r\nb\nc\r\nd"),
        (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "a\r\nx\nb", b"a\r\nx\r\nb\r\n"),
        (b"a\r\nb\n", "a\r\n", "a\n", b"a\nb\n"),
        (b"a\rb\r", "a\nb", "a\nx\nb", b"a\rx\rb\r"),
    ],
)
async def test_new_lines_take_the_ending_of_their_place(project, before, old, new, after):
    project.put({"f": before})
    assert await project.edit("f", old, new) == {"path": "f", "replacements": 1}
    await project.apply()
    assert project.data("f") == after


_bytes = st.lists(st.binary(max_size=4) | st.sampled_from([b"\r\n", b"\n", "é".encode(), MARKS[0]])).map(
    b"".join
)


@given(_bytes, _bytes, st.text("abc ", max_size=5))
def test_an_edit_of_any_bytes_changes_only_the_matched_span(left, right, new):
    data = (left + b"<old>" + right).replace(b"\0", b"0")
    assume(data.count(b"<old>") == 1 and not data.startswith(MARKS[1:]))
    content = decode(data)
    assume(content and content.exact)
    text, count = replace(content, "<old>", new, everywhere=False, secrets=NO_SECRETS)
    assert (content.encode(text), count) == (data.replace(b"<old>", new.encode()), 1)


async def test_a_whole_new_text_keeps_the_line_endings(project):
    project.put({"f": b"a\r\n"})
    await project.read_file("f")
    assert (await project.write_file("f", "b\r\nc\n"))["bytes_written"] == 6
    assert await project.text("f") == "b\r\nc\r\n"


async def test_extended_attributes_survive(project):
    project.put({"f": "a"})
    try:
        os.setxattr(project.root / "f", "user.tag", b"red")
    except (AttributeError, OSError):
        pytest.skip("this file system has none")
    await project.edit("f", "a", "b")
    await project.apply()
    assert os.getxattr(project.root / "f", "user.tag") == b"red"


async def test_modes_and_links_survive(project):
    project.put({"run.sh": "echo a\n", "shared": "long old text\n", "real": "a\n"})
    (project.root / "run.sh").chmod(0o755)
    os.link(project.root / "shared", project.root / "twin")
    (project.root / "link").symlink_to("real")
    await project.edit("run.sh", "a", "b")
    await project.edit("shared", "long old", "new")
    assert (await project.edit("link", "a", "b"))["path"] == "real"
    await project.apply()
    assert (project.root / "run.sh").stat().st_mode & 0o777 == 0o755
    assert project.data("twin") == b"new text\n"
    assert (project.root / "link").is_symlink()
    assert project.data("real") == b"b\n"


@pytest.mark.parametrize(
    ("text", "old", "said"),
    [
        (
            "all:\n\tcc -o app main.c\n",
            "all:\n    cc -o app main.c",
            ["whitespace", "a tab", "2\t\tcc -o app"],
        ),
        ("all:\n\tcc -o app main.c\n", "    cc -o app main.c", ["whitespace", "a tab", "2\t\tcc -o app"]),
        ("x = 1\nsay(“hello there”)\n", 'say("hello there")', ["U+201C", "2\tsay(“hello"]),
        ("He said “hi” and left\n", 'said "hi"', ["U+201C"]),
        ("total = f(a)  # “quoted”\n", '"quoted"', ["U+201C"]),
        ("a = load_all_files(x)\n", "load_all_files(x, strict)", ["has ')' where old_string has ','"]),
        ("        print(“hello there”)\n", '    print("hello there")', ["U+201C"]),
        ("He said “hi” and left\n", ' said "hi" and', ["U+201C"]),
        ("if a:  \n    go_on(1)\n", "if a:\n    go_on(1)", ["whitespace", "line 1"]),
        ("value = compute(a, b) + something_else(c)\n", "compute(a,b)", ["whitespace", "a space"]),
        ("x = 1\n", "     1\tx = 1", ["line numbers"]),
        ("x = 1\n", "something wholly different", ["Nothing in the file is like it"]),
        ("a\nb\na\n", "a", ["2 places", "lines 1, 3", "replace_all"]),
        ("aaa", "aa", ["2 places"]),
        ("a", "", ["empty"]),
    ],
)
async def test_a_miss_explains_itself_and_stages_nothing(project, text, old, said):
    project.put({"f": text})
    with pytest.raises(ValueError) as error:
        await project.edit("f", old, "z")
    assert [part for part in said if part not in str(error.value)] == []
    assert project.changeset.paths() == []


async def test_replace_all_counts(project):
    project.put({"f": "a a\na"})
    assert (await project.edit("f", "a", "aa", replace_all=True))["replacements"] == 3
    assert await project.text("f") == "aa aa\naa"


async def test_numbered_content_is_refused_but_a_table_is_not(project):
    project.put({"f": "a\nb\n"})
    with pytest.raises(ValueError, match="raw"):
        await project.write_file("f", (await project.read_file("f"))["content"])
    await project.write_file("ids.tsv", "1\ta\n2\tb\n")
    assert project.changeset.paths() == ["ids.tsv"]


async def test_a_change_needs_a_read_of_the_present_content(project):
    project.put({"f": "one"})
    with pytest.raises(PermissionError, match="not been read"):
        await project.write_file("f", "x")
    await project.read_file("f")
    before = (project.root / "f").stat()
    project.put({"f": "two"})
    os.utime(project.root / "f", ns=(before.st_atime_ns, before.st_mtime_ns))
    everywhere = project.edit_file("f", "two", "x", replace_all=True)
    for call in (everywhere, project.write_file("f", "x"), project.delete_file("f")):
        with pytest.raises(PermissionError, match="changed since"):
            await call
    project.put({"f": "one"})
    await project.edit_file("f", "one", "three")
    await project.apply()
    assert (await project.edit_file("f", "three", "four"))["replacements"] == 1


async def test_an_exact_edit_needs_no_read_and_counts_as_none(project):
    project.put({"f": "one two"})
    for old, new in [("one", "1"), ("two", "2")]:
        await project.edit_file("f", old, new)
        for _ in ("staged", "written"):
            with pytest.raises(PermissionError, match="not been read"):
                await project.write_file("f", "x")
            with pytest.raises(PermissionError, match="replace_all needs that"):
                await project.edit_file(
                    "f", edits=[{"old_string": " ", "new_string": "", "replace_all": True}]
                )
            await project.apply()
    assert project.data("f") == b"1 2"


async def test_an_edit_of_an_unread_file_still_conflicts_with_a_later_change(project):
    project.put({"f": "one"})
    await project.edit_file("f", "one", "1")
    project.put({"f": "one more"})
    assert (await project.apply()).conflicts == ("f",)
    assert project.data("f") == b"one more"


@pytest.mark.parametrize("path", [".env", "link", "app/.env"])
async def test_an_unread_secret_file_is_neither_edited_nor_shown_in_a_hint(project, path):
    project.put({".env": "HOST=internal\n", "app/settings": "HOST=internal\n"})
    (project.root / "link").symlink_to(".env")
    (project.root / "app/.env").symlink_to("settings")
    for old in ("HOST=internal", "HOST=interval"):
        with pytest.raises(PermissionError, match="not been read"):
            await project.edit_file(path, old, "x")


async def test_several_edits_are_made_in_order(project):
    project.put({"f": b"one\r\ntwo\r\nx x\r\n"})
    await project.read_file("f")
    edits = [
        ["two", "2\nthree"],
        ("three", "3"),
        {"old_string": "one\n", "new_string": ""},
        {"old_string": "x", "new_string": "y", "replace_all": True},
    ]
    assert await project.edit_file("f", edits=edits) == {"path": "f", "replacements": 5}
    assert await project.text("f") == "2\r\n3\r\ny y\r\n"


async def test_one_error_names_every_edit_that_missed_by_the_lines_of_the_file(project):
    project.put({"f": "top\nsay('hello')\ntwin\ntwin\n"})
    edits = [["top", "a\nb\nc"], ['say("hello")', "x"], ["twin", "x"], ["top\nsay", "x"], ["hello", "bye"]]
    with pytest.raises(ValueError, match="3 of 5 edits failed, so none was made") as error:
        await project.edit_file("f", edits=edits)
    _, missed, ambiguous, overlapping = str(error.value).split("\nedits")
    assert missed.startswith("[1]") and "     2\tsay('hello')" in missed
    assert ambiguous.startswith("[2]") and "lines 3, 4" in ambiguous
    assert overlapping.startswith("[3]: It fits the file, but not the result of the edits before it")
    assert project.changeset.paths() == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"old_string": "a"}, "Give either"),
        ({"edits": []}, "Give either"),
        ({"old_string": "a", "new_string": "b", "edits": [["a", "b"]]}, "Give either"),
        ({"edits": ["a", "b"]}, "edits.0"),
        ({"edits": [["a", "b"], ["a"]]}, r"edits\[1\] must be a pair"),
        ({"edits": [{"old": "a", "new": "b"}]}, "unknown field `old`"),
    ],
)
async def test_edits_of_a_wrong_shape_are_named(project, arguments, said):
    project.put({"f": "a"})
    with pytest.raises(TypeError, match=said):
        await project.edit_file("f", **arguments)


async def test_what_cannot_be_written_is_refused_at_the_call(project):
    project.put({"latin": b"caf\xe9", "locked": "a", "d/f": "a"})
    (project.root / "locked").chmod(0o444)
    await project.write_file("new/f", "a")
    for call, said in [
        (project.edit("latin", "caf", "日"), "'日' could be written wrongly"),
        (project.edit("locked", "a", "b"), "read-only"),
        (project.write_file("d", "a"), "is a folder"),
        (project.write_file("new", "a"), "is a folder"),
        (project.write_file("e/", "a"), "names a folder"),
        (project.write_file("d/f/g", "a"), "d/f is a file"),
        (project.write_file("new/f/g", "a"), "new/f is a file"),
        (project.write_file("n" * 300, "a"), "over 255 bytes"),
        (project.move_file("latin", "locked"), "exists"),
        (project.delete_file("d"), "Loop over its files"),
    ]:
        with pytest.raises((OSError, ValueError), match=said):
            await call
    assert project.changeset.paths() == ["new/f"]


async def test_secrets_cannot_be_overwritten_or_guessed(project):
    project.put({"conf": f"key={SECRET}\nport=1\n", ".env": "A=1\n"})
    text = await project.text("conf")
    with pytest.raises(ValueError, match="edit_file"):
        await project.write_file("conf", text.replace("key=", "other="))
    with pytest.raises(ValueError, match="beside the mask"):
        await project.edit_file("conf", text, "x")
    with pytest.raises(ValueError, match="holds a mask"):
        await project.edit_file("conf", "port=1", text)
    for guess in (f"key={SECRET[:3]}", SECRET[5:9], SECRET[-2:] + "\nport"):
        with pytest.raises(ValueError, match="not found") as error:
            await project.edit_file("conf", guess, "x")
        assert SECRET[:8] not in str(error.value)
    with pytest.raises(PermissionError, match="secrets"):
        await project.move_file(".env", "plain.txt")
    await project.edit_file("conf", "1", "2")
    assert SECRET not in (await project.apply()).files[0].diff
    assert project.data("conf") == f"key={SECRET}\nport=2\n".encode()


async def test_plan_mode_is_read_at_each_call(project, tmp_path):
    project.policy.mode = "plan"
    with pytest.raises(PermissionError, match="plan mode"):
        await project.write_file("f", "a")
    listed = [tool.name for tool in project.files.tools(project.changeset) if tool.listed]
    assert listed == ["read_file", "glob", "grep", "outline"]


async def test_tools_alone_write_at_once(tmp_path):
    with ProjectTools(tmp_path, at_once=True) as project:
        project.put({"unread": "a"})
        await project.write_file("d/f", "a b c")
        await asyncio.gather(*(project.edit_file("d/f", letter, letter.upper()) for letter in "abc"))
        assert project.data("d/f") == b"A B C"
        for call in (project.write_file(".git/hooks/x", ""), project.delete_file("unread")):
            with pytest.raises(PermissionError):
                await call
        assert project.changeset.paths() == []


async def test_a_cancelled_call_stages_nothing_later(project):
    project.put({"big.py": "x = 1\n" * 40_000 + "end = 0\n"})
    await project.read_file("big.py")
    for turns in range(1, 4):
        task = asyncio.create_task(project.edit_file("big.py", "end", "stop"))
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
    await asyncio.get_running_loop().shutdown_default_executor()
    assert project.changeset.paths() == []


async def test_converting_a_mixed_file_to_crlf_doubles_no_return(project):
    project.put({"f": "a\r\nb\nc\r\n"})
    await project.edit("f", "\n", "\r\n", replace_all=True)
    assert await project.text("f") == "a\r\nb\r\nc\r\n"


@pytest.mark.parametrize(("old", "new"), [("a\r\nb", "x"), ("\r\n", "\n")])
async def test_a_miss_by_line_endings_says_so(project, old, new):
    project.put({"f": "a\nb\n"})
    with pytest.raises(ValueError, match="line endings differ"):
        await project.edit("f", old, new)


async def test_a_doubled_byte_order_mark_survives_a_rewrite(project):
    project.put({"f": "\ufeff\ufeffa\n"})
    await project.write_file("f", await project.text("f") + "b\n")
    await project.apply()
    assert project.data("f").decode() == "\ufeff\ufeffa\nb\n"


async def test_replacing_everywhere_passes_over_secrets(project):
    project.put({"f": f"-{SECRET}-\n" * 3000})
    assert (await project.edit("f", "-", "+", replace_all=True))["replacements"] == 6000
    await project.apply()
    assert project.data("f").decode() == f"+{SECRET}+\n" * 3000
