import asyncio
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from greenroom.tui.cli import main
from tests.support.pictures import png
from tests.support.shell import machine_has

GREENROOM = str(Path(sys.executable).with_name("greenroom"))
CODE = "monty_python_code"
READING = {CODE, "read_file", "glob", "grep", "outline"}
SECRET = "correct-horse-battery"


def serving(root, *flags, mode="auto"):
    environ = {"GREENROOM_HOME": os.environ["GREENROOM_HOME"], "PROJECT": "acme", "MY_TOKEN": SECRET}
    return Client(
        StdioServerParameters(command=GREENROOM, args=["mcp", *flags], cwd=root, env=environ), mode=mode
    )


async def names(client):
    return {tool.name for tool in (await client.list_tools()).tools}


async def result(client, name, **arguments):
    answer = await client.call_tool(name, arguments)
    assert not answer.is_error, answer
    return answer.structured_content


async def refusal(client, name, **arguments):
    answer = await client.call_tool(name, arguments)
    assert answer.is_error, answer
    return answer.content[0].text


async def test_by_default_it_serves_only_python_with_no_grants(tmp_path):
    (tmp_path / "a.txt").write_text("a")
    async with serving(tmp_path, mode="legacy") as client:
        assert await names(client) == {CODE}
        assert (await result(client, CODE, code="x = input + 1\nx", input=1))["output"] == 2
        assert "NameError" in await refusal(client, CODE, code="x")
        assert "PermissionError" in await refusal(client, CODE, code="open('a.txt').read()")
        assert "rejected" in await refusal(client, CODE)
        assert "not served" in await refusal(client, "read_file", path="a.txt")


async def test_flags_grant_python_a_repl_mounts_variables_and_the_clock(tmp_path):
    for name in ("in", "out"):
        (tmp_path / name).mkdir()
    flags = ["--repl", "--mount", "/in=in", "--mount", "/out=out:rw", "--env", "PROJECT", "--clock"]
    async with serving(tmp_path, *flags) as client:
        await result(client, CODE, code="import os, time\nnow = time.time()")
        await result(client, CODE, code="open('/out/a', 'w').write(str(list(os.environ)))")
        assert "PermissionError" in await refusal(client, CODE, code="open('/in/a', 'w')")
    assert (tmp_path / "out/a").read_text() == "['PROJECT']"


async def test_the_workspace_is_only_read_whatever_mode_the_settings_have(tmp_path, greenroom_home):
    (greenroom_home / "settings.toml").write_text('mode = "auto"')
    (tmp_path / "a.txt").write_text(f"key {SECRET}\n")
    (tmp_path / ".env").write_text("A=1\n")
    async with serving(tmp_path, "--workspace") as client:
        assert await names(client) == READING
        assert (await result(client, "read_file", path="a.txt", raw=True))[
            "content"
        ] == "key [masked:MY_TOKEN]\n"
        assert "approval" in await refusal(client, "read_file", path=".env")
        assert "PermissionError" in await refusal(client, "read_file", path="../a.txt")
        assert "not served" in await refusal(client, "write_file", path="b.txt", content="b")
        assert "not served" in await refusal(client, "bash", command="ls")


async def test_edits_mode_writes_at_once_and_refuses_what_would_ask(tmp_path):
    (tmp_path / "root/.git").mkdir(parents=True)
    async with serving(tmp_path, "-C", "root", "--mode", "edits", "--allow", "echo") as client:
        await asyncio.gather(*(result(client, "write_file", path=f"{n}.txt", content="a") for n in range(9)))
        await result(client, "edit_file", path="0.txt", old_string="a", new_string="b")
        assert (await result(client, "bash", command="echo hi"))["stdout"] == "hi\n"
        assert "approval" in await refusal(client, "bash", command="touch made")
        assert "approval" in await refusal(client, "write_file", path=".git/config", content="")
    assert sorted(path.read_text() for path in tmp_path.glob("root/*.txt")) == ["a"] * 8 + ["b"]
    assert not (tmp_path / "root/made").exists()


@pytest.mark.skipif(sys.platform != "linux" or not machine_has("nono"), reason="needs Landlock")
async def test_a_command_s_change_to_protected_files_is_refused_aloud(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (Path(os.environ["GREENROOM_HOME"]) / "settings.toml").write_text('sandbox = "nono"')
    async with serving(tmp_path, "--mode", "auto") as client:
        said = (await result(client, "bash", command="echo true > .git/hooks/pre-commit"))["stderr"]
        assert ".git/hooks/pre-commit" in said and "nobody can give" in said
        assert (await result(client, "bash", command="touch made"))["stderr"] == ""
    assert (tmp_path / "made").exists()
    assert not (tmp_path / ".git/hooks/pre-commit").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--mount", "data"], "PATH=DIR"),
        (["--mount", "data=."], "absolute"),
        (["--env", "NO_SUCH_VARIABLE"], "NO_SUCH_VARIABLE"),
        (["--allow", "ls"], "--mode"),
    ],
)
def test_bad_flags_are_usage_errors(flags, words):
    done = CliRunner().invoke(main, ["mcp", *flags])
    assert done.exit_code == 2
    assert words in done.stderr


async def test_read_file_serves_a_picture_as_an_image(tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    async with serving(tmp_path, "--workspace") as client:
        text, image = (await client.call_tool("read_file", {"path": "a.png"})).content
    assert "Picture a.png, 40x30" in text.text
    assert image.mime_type == "image/png" and image.data.startswith("iVBOR")
