import asyncio
import json
import time

import pytest
from msgspec import structs
from textual import events

from greenroom.core.approval import ApprovalRequest, Ask, FileChange
from greenroom.core.errors import GreenroomError
from greenroom.tui.dialogs.approval import ApprovalDialog, Choices, dialog, guard
from greenroom.tui.dialogs.approval.keys import other_keys
from greenroom.tui.dialogs.approval.wording import call_source
from greenroom.tui.keys import Keymap
from tests.support.approvals import (
    FILES,
    NEW_CART,
    change,
    choose,
    decided,
    opened,
    request,
    settle,
    text_of,
    type_keys,
    until,
)

REQUEST = request()
LONG = "\n".join(f"echo step-{number}" for number in range(1, 301))


@pytest.fixture
def brisk(monkeypatch):
    """For tests that are not about the waits."""
    for name in ("PAUSE", "GRACE", "HOLD"):
        monkeypatch.setattr(guard, name, 0.01)


async def nothing_decided(pilot):
    await asyncio.sleep(2 * guard.HOLD + 0.05)
    await pilot.pause()
    return pilot.app.decisions == []


# Typing is not choosing.


def test_the_guard_waits_for_a_pause_of_a_second_and_half_a_second_more():
    typing = guard.TypingGuard(last_key_at=99.8)
    typing.shown(100)
    assert typing.ready_at == pytest.approx(101.3)
    typing.typed(101)
    assert typing.ready_at == 102.5
    idle = guard.TypingGuard(last_key_at=50)
    idle.shown(100)
    assert idle.ready_at == 100.5
    assert (idle.hold, typing.hold) == (0.3, 0.6)


async def test_a_commands_stdin_is_shown_line_by_line_as_text():
    arguments = {"command": "python -", "stdin": "import os\nprint('[b]\x1b[2J')\n"}
    async with opened(structs.replace(request("python -", files=()), arguments=arguments)) as pilot:
        await settle(pilot)
        shown = text_of(pilot.app)
    assert "stdin import os" in shown and "      print('[b]" in shown and "\x1b" not in shown


async def test_one_key_approves_for_a_user_who_was_not_typing():
    async with opened(REQUEST) as pilot:
        assert " y  Approve    n  Deny" in text_of(pilot.app)
        await pilot.press("y")
        assert await decided(pilot) == REQUEST.approve()
        assert pilot.app.draft == ""


@pytest.mark.parametrize("when", ["already typing", "as it opens", "once it is ready"])
async def test_a_sentence_and_enter_decide_nothing_and_reach_the_draft(when):
    last_key_at = time.monotonic() if when == "already typing" else 0
    async with opened(REQUEST, ready=when == "once it is ready", last_key_at=last_key_at) as pilot:
        type_keys(pilot.app, [*"yes and 1 more", "enter"])
        assert await nothing_decided(pilot)
        assert pilot.app.draft == "yes and 1 more"


async def test_a_lone_y_that_was_on_its_way_when_it_opened_goes_to_the_draft():
    pressed = time.monotonic()
    async with opened(REQUEST, ready=False) as pilot:
        type_keys(pilot.app, "y", at=pressed)
        assert await nothing_decided(pilot)
        assert pilot.app.draft == "y"


async def test_slow_typing_keeps_it_waiting_and_a_pause_ends_the_wait():
    async with opened(REQUEST) as pilot:
        start = time.monotonic()
        for index, key in enumerate(["h", "y", "left", "n"]):
            type_keys(pilot.app, [key], at=start + 0.4 * index)
        await until(lambda: pilot.app.draft == "hy<left>n")
        await pilot.pause()
        assert "Pause typing to choose" in text_of(pilot.app)
        assert "Approve" not in text_of(pilot.app)
        await until(lambda: pilot.app.screen.ready)
        assert time.monotonic() >= start + 1.2 + 1.5
        await pilot.press("n")
        assert await decided(pilot) == REQUEST.deny()


@pytest.mark.parametrize("word", ["oops", "use", "wait", "no", "as", "xy", "edit", "look"])
async def test_a_word_that_starts_with_a_key_changes_nothing(word, monkeypatch):
    monkeypatch.setattr(guard, "GRACE", 0.01)
    async with opened(REQUEST) as pilot:
        type_keys(pilot.app, word)
        await until(lambda: pilot.app.draft == word)
        assert (pilot.app.decisions, pilot.app.screen.choices) == ([], Choices(REQUEST))


async def test_enter_and_a_paste_never_approve():
    async with opened(REQUEST) as pilot:
        await pilot.press("enter", "tab", "enter")
        pilot.app.post_message(events.Paste("y\r\ny\r\ny"))
        assert await nothing_decided(pilot)
        assert pilot.app.draft == "y\r\ny\r\ny"


async def test_escape_denies_even_while_typing():
    async with opened(REQUEST, ready=False, last_key_at=time.monotonic()) as pilot:
        await pilot.press("escape")
        assert await decided(pilot) == REQUEST.deny()


# The choices.


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("l", None),
        ("a s", REQUEST.approve(always="session")),
        ("a p", REQUEST.approve(always="project")),
        ("a escape y", REQUEST.approve()),
        ("w a p", REQUEST.approve(always="project", reach="network")),
        ("right x y", REQUEST.approve(skip_files=["shop/rates.json"])),
        ("right right x left left x x y", REQUEST.approve(skip_files=["tests/test_cart.py"])),
        ("o y", REQUEST.approve(skip_call=True)),
        ("w y", REQUEST.approve(reach="network")),
        ("w u y", REQUEST.approve(reach="unsandboxed")),
        ("u u y", REQUEST.approve()),
        ("u o y", REQUEST.approve(skip_call=True)),
        ("r n o space y enter", REQUEST.deny("no y")),
        ("r y escape n", REQUEST.deny()),
        ("c ctrl+j l s enter y", REQUEST.approve(arguments={"command": "pytest -q tests\nls"})),
        ("c x escape y", REQUEST.approve()),
        ("c enter y", REQUEST.approve()),
    ],
)
async def test_keys(brisk, keys, expected):
    async with opened(REQUEST, (80, 24)) as pilot:
        await choose(pilot, *keys.split())
        assert await decided(pilot) == expected


async def test_a_paste_into_the_reason_stays_there_and_sends_nothing(brisk):
    async with opened(REQUEST) as pilot:
        await choose(pilot, "r")
        pilot.app.post_message(events.Paste("one\r\ntwo\x1b"))
        await until(lambda: "two␛" in text_of(pilot.app))
        assert (pilot.app.decisions, pilot.app.draft) == ([], "")
        await choose(pilot, "enter")
        assert await decided(pilot) == REQUEST.deny("one\ntwo␛")


async def test_its_keys_can_be_remapped(brisk):
    async with opened(REQUEST) as pilot:
        pilot.app.keymap = Keymap({"approve": "j"})
        await choose(pilot, "y")
        await until(lambda: "j  Approve" in text_of(pilot.app))
        await choose(pilot, "j")
        assert (await decided(pilot), pilot.app.draft) == (REQUEST.approve(), "y")


async def test_always_shows_the_exact_rules_first(brisk):
    asked = structs.replace(REQUEST, ask=structs.replace(REQUEST.ask, rules=("cd", "npm run test")))
    async with opened(asked, (40, 12)) as pilot:
        await choose(pilot, "a")
        assert "• cd" in text_of(pilot.app)
        assert "• npm run test" in text_of(pilot.app)


async def test_what_is_not_on_offer_cannot_be_chosen(brisk):
    asked = structs.replace(REQUEST, files=(), ask=Ask(reason="Why not.", command="ls", reach="unsandboxed"))
    async with opened(asked) as pilot:
        assert "NOT sandboxed" in text_of(pilot.app)
        type_keys(pilot.app, "awuoxe")
        await until(lambda: pilot.app.draft == "awuoxe")
        assert pilot.app.screen.choices == Choices(asked)


def test_always_is_withdrawn_where_the_rule_is_not_for_what_will_run():
    choices = Choices(REQUEST)
    changed = [choices.with_command("ls"), choices.toggle_call(), choices.toggle_reach("unsandboxed")]
    assert choices.rules
    assert not any(each.rules for each in (*changed, choices.toggle_file(FILES[0])))


def test_both_ends_of_a_move_are_left_out_together():
    files = (FileChange(path="a", kind="deleted"), FileChange(path="b", kind="added", moved_from="a"))
    assert [Choices(request("", files)).toggle_file(file).left_out for file in files] == [{"a", "b"}] * 2


def test_a_chain_of_moves_is_left_out_whole():
    files = (
        FileChange(path="2", kind="modified"),
        FileChange(path="3", kind="modified", moved_from="2"),
        FileChange(path="4", kind="added", moved_from="3"),
    )
    choices = Choices(request("", (*files, FileChange(path="other", kind="added"))))
    assert [choices.toggle_file(file).left_out for file in files] == [{"2", "3", "4"}] * 3


async def test_an_edited_file_is_shown_and_survives_being_put_aside(brisk, monkeypatch):
    monkeypatch.setattr(dialog, "edit_text", lambda app, text, name: f"{text}# {name}\n")
    async with opened(request("", FILES[:1])) as pilot:
        await choose(pilot, "e")
        await until(lambda: "# shop/cart.py" in text_of(pilot.app) and pilot.app.screen.ready)
        assert "your edit" in text_of(pilot.app)
        choices = pilot.app.screen.choices
    async with opened(choices.request, choices=choices) as pilot:
        await choose(pilot, "y")
        assert (await decided(pilot)).edits == {"shop/cart.py": f"{NEW_CART}# shop/cart.py\n"}


def test_an_edit_is_shown_masked_with_plain_line_ends_and_sent_whole():
    choices = Choices(REQUEST).with_edit(
        FILES[0].path, "a=s3cret\r\n", "b=s3cret\r\n", lambda t: t.replace("s3cret", "*")
    )
    assert choices.files()[0].diff.endswith("\n@@ -1,1 +1,1 @@ your edit, on top\n-a=*\n+b=*\n")
    assert choices.approve().edits == {FILES[0].path: "b=s3cret\r\n"}


async def test_a_failing_editor_leaves_the_request_as_it_was(brisk, monkeypatch):
    def fail(app, text, name):
        raise GreenroomError("no [/x] editor")

    monkeypatch.setattr(dialog, "edit_text", fail)
    async with opened(REQUEST) as pilot:
        await choose(pilot, "e")
        await until(lambda: "no [/x] editor" in text_of(pilot.app))
        await choose(pilot, "y")
        assert await decided(pilot) == REQUEST.approve()


# What it shows.


@pytest.mark.parametrize("files", [(), FILES])
async def test_the_choices_stay_in_sight_of_a_long_command_at_any_size(brisk, files):
    async with opened(request(LONG, files), (80, 24)) as pilot:
        if files:
            await pilot.press("tab")
        for size in [(80, 24), (40, 12), (120, 40), (40, 12)]:
            await pilot.resize_terminal(*size)
            await settle(pilot)
            for key, wanted in [("home", "echo step-1 "), ("end", "echo step-300")]:
                await choose(pilot, key)
                screen = text_of(pilot.app)
                assert all(words in screen for words in (wanted, "y  Approve", "n  Deny", "╰")), screen
                assert (" more" in text_of(pilot.app)) == (key == "home")


async def test_a_small_screen_lists_its_other_keys_on_request(brisk):
    async with opened(REQUEST, (40, 12)) as pilot:
        await choose(pilot, "?")
        assert all(words in text_of(pilot.app) for words in ("a Always", "u Unsandboxed", "x Leave out"))
        await choose(pilot, "o", "y")
        assert await decided(pilot) == REQUEST.approve(skip_call=True)


@pytest.mark.parametrize(
    ("text", "shown"),
    [("[/x] [k=v, [b", "[/x] [k=v, [b"), ("\x1b[2J\r \u202eevil \udcff", "␛[2J␍ <U+202E>evil <U+DCFF>")],
)
async def test_outside_text_is_shown_as_text_everywhere(brisk, text, shown):
    asked = ApprovalRequest(
        id="r",
        files=(change(f"path {text}", "", f"code {text}\n", warning=f"warning {text}"),),
        tool="bash",
        arguments={"command": f"echo {text}"},
        ask=Ask(reason=f"reason {text}", command=f"echo {text}", rules=(f"rule {text}",)),
        line=1,
        source=f"source {text}",
    )
    async with opened(asked) as pilot:
        for place in ("path", "code", "warning", "echo", "reason", "source"):
            assert f"{place} {shown}" in text_of(pilot.app)
        await choose(pilot, "a")
        assert f"rule {shown}" in text_of(pilot.app)
        await choose(pilot, "escape", "c")
        assert f"echo {shown}" in text_of(pilot.app)
        await choose(pilot, "enter", "y")
        assert await decided(pilot) == asked.approve()


async def test_another_tool_shows_its_arguments(brisk):
    asked = ApprovalRequest(
        id="r",
        tool="send_mail",
        arguments={"to": ["zoë@example.com"]},
        ask=Ask(reason="MCP", rules=("mcp:mail.send",)),
    )
    async with opened(asked, (80, 24)) as pilot:
        assert all(
            words in text_of(pilot.app) for words in ("Call a tool?", "send_mail", '"zoë@example.com"')
        )
        await choose(pilot, "a")
        assert all(words in text_of(pilot.app) for words in ("• mcp:mail.send", "with any arguments"))


async def test_a_watched_dialog_shows_the_recorded_key_and_decides_nothing(brisk):
    async with opened(REQUEST, staged_text=None) as pilot:
        await pilot.press("y", "escape")
        pilot.app.screen.show_decision(REQUEST.approve(skip_files=["shop/cart.py"]))
        assert await nothing_decided(pilot)
        assert isinstance(pilot.app.screen, ApprovalDialog)
        assert "y  Approved 2 of 3 files" in text_of(pilot.app)


def test_side_by_side_is_offered_only_where_a_file_has_two_sides():
    for before, offered in (("", False), ("old\n", True)):
        file = change("a.py", before, "new\n")
        keys = other_keys(Choices(request(files=(file,))), file, split=False, two_views=False)
        assert any(key.name == "side_by_side" for key in keys) == offered


@pytest.mark.parametrize(("count", "lines"), [(3, 7), (50_000, 1)])
def test_a_tools_arguments_are_whole_and_only_short_ones_get_a_line_an_item(count, lines):
    arguments = {"ids": list(range(count))}
    text, _ = call_source(Choices(structs.replace(request("", ()), tool="db.drop", arguments=arguments)))
    assert (json.loads(text.removeprefix("db.drop ")), text.count("\n") + 1) == (arguments, lines)
