"""Git in the workbench."""

import subprocess

from greenroom.core import ScriptedModel
from greenroom.core.service.options import SessionOptions
from greenroom.tui.sources.live import LiveSource
from greenroom.tui.text.findings import Finding, findings_in
from tests.support.command import scripted
from tests.support.shell import git, home, make_repository, root  # noqa: F401
from tests.support.terminal import GREENROOM, Terminal
from tests.support.workbench import workbench

REVIEW = "1. [low] sub/a.txt:1 - A nit.\n2. [high] new.py:2 - It divides by zero."
INIT = '```python\ncall_tool("write_file", {"path": "AGENTS.md", "content": "Run make."})\n```'


def test_findings_are_ranked_in_whatever_markdown_and_stay_in_the_workspace():
    answer = """Two faults.
- **[Low]** `./my docs/a.md:3-5` — Stale
  since the rename.
2) [high] b.py:0: Wrong.
3. [high] /etc/hosts:1 - Elsewhere.
4. [high] ../b.py:1 - Elsewhere,
   too.
"""
    assert findings_in(answer) == [
        Finding("high", "b.py", 1, "Wrong."),
        Finding("low", "my docs/a.md", 3, "Stale\nsince the rename."),
    ]


async def test_an_own_command_keeps_its_name_a_deleted_file_opens_and_init_asks(root):  # noqa: F811
    (root / "gone.txt").write_text("It was here.\n")
    make_repository(root)
    (root / "gone.txt").unlink()
    (root / ".claude/commands").mkdir(parents=True)
    (root / ".claude/commands/review.md").write_text("Look at $1 my way.")
    model = ScriptedModel(["Looked.", INIT])
    async with workbench(LiveSource(SessionOptions(root, task="/review a.py"), model=model)) as screen:
        await screen.sees("Look at a.py my way.", "Looked.", "D gone.txt")
        await screen.press("f2", "home", "down", "down", "enter")
        await screen.sees("Changes against HEAD", "It was here.")
        await screen.press("escape", "i")
        await screen.type("/init\n")
        await screen.sees("Approve", "Run make.")
    assert not (root / "AGENTS.md").exists()


def test_from_marks_through_a_review_to_a_signed_commit_by_keys(root, home):  # noqa: F811
    make_repository(root)
    git(root, "switch", "-qc", "fix\x9b2J\x9c")
    subprocess.run(
        ["ssh-keygen", "-qt", "ed25519", "-a1", "-N", "open sesame", "-f", home / "key"], check=True
    )
    for key, value in {
        "commit.gpgSign": "true",
        "gpg.format": "ssh",
        "user.signingKey": home / "key",
    }.items():
        git(root, "config", key, str(value))
    (root / "new.py").write_text("x = 1\ny = x / 0\n")
    (root / "notes.txt").write_text("mine\n")
    environment = {"VISUAL": f"echo >{home}/opened", "SSH_ASKPASS_REQUIRE": "never"}
    with Terminal([*GREENROOM, scripted(home, REVIEW, "Add new.py")], cwd=root, env=environment) as terminal:
        terminal.wait_for("fix<U+009B>2J<U+009C>", "? new.py")
        assert terminal.screen.title == "project (fix<U+009B>2J<U+009C>) · Greenroom"
        terminal.type("/diff HEAD\r")
        terminal.wait_for("Changes against HEAD · 2 files", "y = x / 0")
        terminal.type("q/review\r")
        terminal.wait_for("Review · 2 findings", "› new.py:2")
        terminal.press("enter")
        terminal.wait_until(lambda: terminal.raw.count(b"\x1b[?1049h") == 2, "the editor to end")
        assert (home / "opened").read_text() == f"+2 {root}/new.py\n"
        terminal.press("escape")
        terminal.type("/commit\r")
        terminal.wait_for("Commit 2 files", "Add new.py")
        terminal.type(" at last")
        terminal.press("tab", "right", "x")
        terminal.wait_for("Commit 1 file", "1 left out")
        terminal.press("ctrl+s")
        terminal.wait_for("Enter passphrase")
        terminal.type("wrong\r")
        terminal.wait_for("git commit failed", "Add new.py at last", "1 left out")
        terminal.press("ctrl+s")
        terminal.wait_until(lambda: terminal.raw.count(b"Enter passphrase") == 2, "the second question")
        terminal.type("open sesame\r")
        terminal.wait_for("Committed", "? notes.txt")
        terminal.wait_gone("? new.py")
        terminal.press("ctrl+q")
        assert terminal.wait_exit() == 0
    assert "\x9b".encode() + b"2J" not in terminal.raw and b"\x1b[23;2t" in terminal.raw
    assert git(root, "show", "--format=%s", "--name-only") == "Add new.py at last\n\nnew.py\n"
    assert "BEGIN SSH SIGNATURE" in git(root, "cat-file", "commit", "HEAD")
