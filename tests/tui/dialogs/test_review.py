import json
import sys

import pytest

from greenroom.core import events
from greenroom.core.approval import LineComment
from greenroom.tui.dialogs.approval import guard
from greenroom.tui.recording.transcript import transcript
from tests.support.agents import bash, rewrite, script
from tests.support.approvals import FILES, choose, decided, opened, request, settle, text_of, until
from tests.support.terminal import Terminal

REQUEST = request()
CART = FILES[0].path
RATE = LineComment("shop/rates.json", 1, "no", quote='{"vat": 0.21,}')


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    for name in ("PAUSE", "GRACE", "HOLD"):
        monkeypatch.setattr(guard, name, 0.01)


async def click(pilot, words, times=1):
    rows = text_of(pilot.app).split("\n")
    y = max(index for index, row in enumerate(rows) if words in row)
    await pilot.click(offset=(rows[y].index(words), y), times=times)
    await settle(pilot)


async def test_hunks_are_chosen_by_key_and_a_comment_stands_under_its_line():
    files = (FILES[1], FILES[2])
    async with opened(request(files=files), (80, 24)) as pilot:
        await choose(pilot, "h", "m", "down", "n", "o", "enter", "shift+down", "h")
        assert "0.21,}" in text_of(pilot.app).split("› no")[0].split("\n")[-2]
        assert "Then run, without what is left out" in text_of(pilot.app)
        assert "e Edit file" in text_of(pilot.app)
        await choose(pilot, "left")
        assert "Edit file" not in text_of(pilot.app)
        await choose(pilot, "s")
        wanted = REQUEST.send_back(comments=[RATE], skip_hunks={RATE.path: [0]}, skip_files=[files[1].path])
        assert await decided(pilot) == wanted


async def test_the_buttons_can_be_clicked():
    async with opened(REQUEST) as pilot:
        for words in ("Leave out hunk", "←/→ File", "0.21,}", "Comment"):
            await click(pilot, words)
        await choose(pilot, "n", "o")
        for words in ("Keep", "←/→ File", "x Leave out", "Run it too", "Edit command", "Back", "Approve"):
            await click(pilot, words)
        assert await decided(pilot) == REQUEST.approve(
            skip_hunks={CART: [0]}, skip_files=[FILES[2].path], run_anyway=True, comments=[RATE]
        )


async def test_a_double_click_does_not_press_the_button_that_appears_under_it():
    async with opened(REQUEST) as pilot:
        await click(pilot, "Always…", times=2)
        await until(lambda: "For this project" in text_of(pilot.app))
        assert pilot.app.decisions == []


def test_a_transcript_has_the_comments():
    decision = REQUEST.send_back(comments=[RATE], skip_hunks={CART: [0]})
    text = transcript("t", [events.Entry(1, 0, events.ApprovalDecided(decision))])
    assert "**Sent back**, leaving out 1 hunk of shop/cart.py.\n\n- shop/rates.json:1: no" in text


BRISK = (
    "from greenroom.tui.dialogs.approval import guard; guard.PAUSE = guard.GRACE = guard.HOLD = 0.01;"
    "from greenroom.tui.cli import main; main()"
)


def test_a_review_by_keys_in_a_terminal(tmp_path):
    root = tmp_path / "project"
    root.mkdir()
    middle = "".join(f"line {number}\n" for number in range(9))
    (root / "a.txt").write_text(f"first\n{middle}last\n")
    test = bash("PYTHONPATH=src touch tested")
    mend = 'call_tool("edit_file", {"path": "a.txt", "old_string": "LAST", "new_string": "END"})\n'
    replies = [script(rewrite("a.txt", f"FIRST\n{middle}LAST\n") + test), script(mend + test), "All mended."]
    (tmp_path / "replies.json").write_text(json.dumps(replies))
    command = [sys.executable, "-P", "-c", BRISK, "--model", f"script:{tmp_path}/replies.json", "go"]
    with Terminal(command, cwd=root) as terminal:
        for sign, keys in [
            ("Approve", "\x1b[1;2Bm"),
            ("Comment on line 11", "Say END\r"),
            ("Send back 1 comment", "s"),
            ("+ END", ""),
            ("Always…", "h"),
            ("Approve all but 1 hunk", "a"),
            ("• PYTHONPATH=src touch", "s"),
        ]:
            terminal.wait_for(sign)
            terminal.type(keys)
        terminal.wait_for("All mended.", "Sent back.", "a.txt:11: Say END")
        assert b"PermissionError" not in terminal.raw
    assert (root / "a.txt").read_text() == f"first\n{middle}END\n" and (root / "tested").exists()
