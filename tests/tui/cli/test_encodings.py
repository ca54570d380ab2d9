"""What a user hands to the command, saved in another encoding than UTF-8."""

import json
import subprocess

import pytest

from greenroom.core import Conventions, Workspace
from greenroom.core.tools.skills import load_skills
from tests.support.agents import agent_with
from tests.support.command import COMMAND, scripted

TEXT = "请修复登录页面的错误。我们的用户不能使用这个功能。"


def run(root, *flags, task):
    return subprocess.run([*COMMAND, "run", *flags], cwd=root, input=task, capture_output=True)


@pytest.mark.parametrize("codec", ["utf-16", "gbk"])
def test_a_task_on_stdin_and_scripted_replies_are_read(tmp_path, codec):
    (tmp_path / "replies").write_bytes(json.dumps([f"好。{TEXT}"], ensure_ascii=False).encode(codec))
    (tmp_path / ".greenroom").mkdir()
    (tmp_path / ".greenroom/settings.toml").write_bytes("mode = 'plan'\r\n".encode("utf-16"))
    done = run(tmp_path, "--json", "--model=script:replies", task=TEXT.encode(codec))
    assert done.returncode == 0, done.stderr
    values = [value for line in done.stdout.splitlines() for value in json.loads(line).values()]
    assert TEXT in values
    assert f"好。{TEXT}" in values


def test_a_task_that_is_not_text_is_refused(tmp_path):
    done = run(tmp_path, scripted(tmp_path, "Done."), task=b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    assert (done.returncode, b"stdin is not text" in done.stderr) == (2, True)


@pytest.mark.parametrize("codec", ["utf-16", "gbk"])
async def test_instructions_skills_and_commands_are_read(tmp_path, codec):
    skill = tmp_path / ".agents/skills/fix/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_bytes(f"---\r\nname: fix\r\ndescription: 修复错误\r\n---\r\n{TEXT}".encode(codec))
    (tmp_path / "AGENTS.md").write_bytes(TEXT.encode(codec))
    conventions = Conventions(Workspace(tmp_path))
    agent = agent_with("Done.", toolsets=[conventions])
    await agent.run("Go.")
    prompt = agent.model.requests[0].messages[0].content
    assert TEXT in prompt
    assert "fix: 修复错误" in prompt
    assert conventions.expand("/fix").endswith(TEXT)
    assert load_skills([skill])[0].body == TEXT


def test_a_guess_at_the_instructions_is_named(tmp_path):
    (tmp_path / "AGENTS.md").write_bytes(b"caf\xe9")
    assert Conventions(Workspace(tmp_path)).survey().problems == [
        "AGENTS.md is not valid UTF-8. It is read as cp1252, which is a guess."
    ]
