"""Odd keys, pastes, bursts and sizes, in a real pseudo-terminal."""

import json

import pytest

from greenroom.core import events
from greenroom.core.service.stores import store_for
from tests.support.agents import logged, script
from tests.support.terminal import GREENROOM, Terminal


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def launched(root, *first, size=(120, 40)):
    replies = root.parent / "replies.json"
    replies.write_text(json.dumps([*first, *(f"Answer {number}." for number in range(1, 9))]))
    return Terminal([*GREENROOM, "--model", f"script:{replies}"], cwd=root, size=size)


def messages(root):
    store = store_for(root)
    with store.read(store.latest()) as session:
        return [message.text for message in logged(session, events.UserMessage)]


def send(terminal, answer):
    terminal.press("enter")
    terminal.wait_for(f"Answer {answer}.")
    terminal.wait_gone("Esc stops")


def test_odd_keys_and_pastes_make_the_message_that_was_meant(root):
    with launched(root) as terminal:
        terminal.wait_for("scripted")
        assert b"\x1b[>5u" in terminal.raw
        phrase = ":".join(str(ord(each)) for each in "你好世界啊")
        terminal.type(f"gone\x1b[1089;5u\x1b[0;;{phrase}ux\x1b[127;2u\x1b[57358;65;65u")
        terminal.child.send(b"\x1b[200~ caf\xe9\x1b[201~")
        send(terminal, 1)
        terminal.paste("![shot](a.png) is off")
        send(terminal, 2)
        terminal.paste("!touch pasted")
        send(terminal, 3)
        terminal.press("up")
        send(terminal, 4)
        terminal.paste("/name is null")
        send(terminal, 5)
        terminal.paste("\x1b[31mred\rand a second line, well past the length of a sequence\r")
        send(terminal, 6)
        terminal.type("!")
        terminal.paste("touch typed")
        terminal.press("enter")
        terminal.wait_for("exit 0")
    assert [path.name for path in root.iterdir()] == ["typed"]
    assert messages(root) == [
        "你好世界啊 caf\ufffd",
        "![shot](a.png) is off",
        "!touch pasted",
        "!touch pasted",
        "/name is null",
        "␛[31mred\nand a second line, well past the length of a sequence",
    ]


def test_a_burst_of_keys_goes_where_slow_typing_would_but_consents_to_nothing(root):
    with launched(root) as terminal:
        terminal.wait_for("Ask, @file")
        terminal.type("/mode\rplan\r/name\rBurst\r\x10until\rtrue\r/until\r\x15\r!touch ran\x03hello\r")
        terminal.wait_for("Answer 1.", " plan ", "Burst")
        terminal.wait_gone("Esc stops")
        terminal.type("/rewind\r\ry")
        terminal.wait_for("take it back")
        terminal.press("escape")
        terminal.wait_for("│ y ")
    assert messages(root) == ["hello"]


def test_the_workbench_outlives_a_tiny_terminal(root):
    write = script('call_tool("write_file", {"path": "新.txt", "content": "宽 text"})')

    def shrink_and_grow(*texts):
        for size in [(1, 1), (4, 40), (120, 2), (7, 5)]:
            terminal.child.setwinsize(*size[::-1])
            terminal.pause(0.08)
        terminal.child.setwinsize(40, 120)
        terminal.pause(0.1)
        terminal.wait_for(*texts)

    with launched(root, write) as terminal:
        terminal.wait_for("scripted")
        shrink_and_grow("Ask, @file")
        terminal.type("write 宽\r")
        terminal.wait_for("Approve")
        shrink_and_grow("Approve", "新.txt")
        terminal.press("ctrl+q")
        assert terminal.wait_exit() == 0
