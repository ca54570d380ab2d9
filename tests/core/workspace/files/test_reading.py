import codecs
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core.text import line_window
from greenroom.core.workspace.fs import disk
from tests.support.files import APPROVED, SECRET, ProjectTools


async def test_lines_are_numbered_and_windowed(project):
    project.put({"a.txt": "one\r\ntwo\x0cstill two\r\nthree"})
    assert await project.read_file("a.txt", 2, 1) == {
        "path": "a.txt",
        "content": "     2\ttwo\x0cstill two",
        "total_lines": 3,
        "returned_lines": 1,
    }
    tail = await project.read_file("./a.txt", offset=2, limit=9, raw=True)
    assert (tail["content"], tail["returned_lines"]) == ("two\x0cstill two\r\nthree", 2)
    with pytest.raises(ValueError, match="has 3 lines"):
        await project.read_file("a.txt", offset=4)


async def test_an_empty_file_has_no_lines(project):
    project.put({"a": ""})
    assert await project.read_file("a") == {"path": "a", "content": "", "total_lines": 0, "returned_lines": 0}


@given(st.text("a\n", max_size=40), st.integers(0, 20), st.integers(1, 9))
def test_skipping_lines_agrees_with_splitting(text, count, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(line_window, "_BLOCK", block)
        assert line_window.skip_lines(text, 0, count) == len("".join(text.splitlines(keepends=True)[:count]))


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"# caf\xe9\nn=1\n", "# café\nn=1\n"),
        (b"\x93quoted\x94 n=1\n", "“quoted” n=1\n"),
        ("日本 n=1 ".encode() + b"\xff\n", "日本 n=1 \U0010feff\n"),
        (codecs.BOM_UTF8 + b"n=1\n", "n=1\n"),
        (codecs.BOM_UTF16_LE + "é\r\nn=1\r\n".encode("utf-16-le"), "é\r\nn=1\r\n"),
        (codecs.BOM_UTF16_BE + "é\nn=1".encode("utf-16-be"), "é\nn=1"),
        (codecs.BOM_UTF32_LE + "é\nn=1".encode("utf-32-le"), "é\nn=1"),
        (b"a\nb\r\nn=1", "a\nb\r\nn=1"),
        (b"a\rn=1\r", "a\rn=1\r"),
    ],
)
async def test_bytes_survive_a_raw_read_a_write_and_an_edit(project, data, text):
    project.put({"f": data})
    assert await project.text("f") == text
    assert len(await project.hits("n=1")) == 1
    await project.write_file("f", text.replace("n=1", "n=2"))
    await project.apply()
    assert project.data("f") == data.replace(b"1", b"2")
    await project.edit_file("f", "n=2", "n=1")
    await project.apply()
    assert project.data("f") == data


async def test_a_large_file_needs_a_window(project):
    project.put({"big.log": (b"x" * 99 + b"\n") * 120_000 + b"last\n"})
    with pytest.raises(ValueError, match=r"120,001 lines.*offset and limit.*limit of 104857 fits"):
        await project.read_file("big.log")
    assert (await project.read_file("big.log", offset=120_001))["content"] == "120001\tlast"
    os.truncate(project.root / "big.log", disk.LARGEST_FILE + 1)
    with pytest.raises(ValueError, match="over the limit of 64 MiB"):
        await project.read_file("big.log", limit=1)


async def test_what_is_not_text_says_what_it_is(project):
    project.put({"d/a.png": b"\x89PNG\0\0"})
    os.mkfifo(project.root / "pipe")
    for path, message in [
        ("d/a.png", "binary"),
        ("d", "is a folder"),
        (".", "is a folder"),
        ("pipe", "a pipe"),
    ]:
        with pytest.raises((OSError, ValueError), match=message):
            await project.read_file(path)


@pytest.mark.parametrize(
    ("real", "asked"),
    [
        ("my\u00a0notes.txt", "my notes.txt"),
        ("src/deep/util.py", "util.py"),
        ("src/Main.java", "src/main.java"),
    ],
)
async def test_a_missed_path_gets_the_real_one(project, real, asked):
    project.put({real: "", "other.md": ""})
    with pytest.raises(FileNotFoundError) as error:
        await project.read_file(asked)
    assert f"Did you mean {real!r}?" in str(error.value)


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="macOS refuses such names")
async def test_a_name_holding_byte_ff_is_safe_and_usable(project):
    project.put({os.fsdecode(b"d\xff/a\xff.txt"): "old\n"})
    (name,) = await project.found()
    results = [
        name,
        await project.grep("old"),
        await project.edit(name, "old", "new"),
        project.files.index.children(""),
    ]
    results += [change.path for change in (await project.apply()).files]
    assert json.dumps(results, ensure_ascii=False).encode()
    assert project.data(os.fsdecode(b"d\xff/a\xff.txt")) == b"new\n"


async def test_a_secret_file_asks_also_through_a_link(project):
    project.put({"a/b/c/d/e/.env": "API_TOKEN=abcdefghijklmnop\nDEBUG=1\n", ".env.example": "A=1\n"})
    (project.root / "notes").symlink_to("a/b/c/d/e/.env")
    read = project.tools["read_file"]
    for path in ("a/b/c/d/e/.env", "notes"):
        with pytest.raises(PermissionError, match="approval"):
            await project.read_file(path)
    result = await read.handler({"path": "notes", "raw": True}, APPROVED)
    assert result["content"] == "API_TOKEN=[masked:API_TOKEN]\nDEBUG=1\n"
    assert await project.text(".env.example") == "A=1\n"


def test_the_preview_is_masked_and_never_raises(project):
    project.put({"a": f"k={SECRET}\r\n", "b": b"\0", ".env": "A=1"})
    assert project.files.preview("a") == "k=[masked:secret]\n"
    for path, said in [("b", "binary"), (".env", "secrets"), ("gone", "no longer"), ("../x", "outside")]:
        assert said in project.files.preview(path)


def test_read_only_offers_only_reading(tmp_path):
    with ProjectTools(tmp_path, read_only=True) as project:
        assert list(project.tools) == ["read_file", "glob", "grep", "outline"]
