"""The workbench on the real engine. Only the model is scripted."""

import re
import subprocess

import pytest
from textual import events

from greenroom.core import ScriptedModel
from greenroom.core import events as e
from greenroom.core.service.controller import SessionController
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.stores import store_for
from greenroom.core.settings import load_settings
from greenroom.tui.dialogs.approval import ApprovalDialog
from greenroom.tui.messages import DraftSubmitted
from greenroom.tui.prompt.history import PromptHistory
from greenroom.tui.sources.live import LiveSource
from tests.support.workbench import workbench

EDIT = """```python
call_tool("read_file", {"path": "a.py"})
call_tool("edit_file", {"path": "a.py", "old_string": "old", "new_string": "new"})
```"""


def bash(command):
    return f"```python\ncall_tool('bash', {{'command': {command!r}}})\n```"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project" / "my docs").mkdir(parents=True)
    (tmp_path / "project" / "a.py").write_text("old = 1\n")
    (tmp_path / "project" / "my docs" / "guide.md").write_text("")
    return tmp_path / "project"


def live(root, replies=(), size=(120, 40), **options):
    model = replies if isinstance(replies, ScriptedModel) else ScriptedModel(replies)
    return workbench(LiveSource(SessionOptions(root, **options), model=model), size)


async def idle(screen, *texts):
    await screen.sees(*texts)
    await screen.until(lambda: not screen.main_screen.status.activity)


async def dialog_ready(screen):
    await screen.until(lambda: isinstance(screen.app.screen, ApprovalDialog) and screen.app.screen.ready)


async def test_typing_and_pasting_as_the_dialog_opens_reach_the_draft_and_decide_nothing(root):
    async with live(root, [EDIT, "Edited."]) as screen:
        await screen.type("edit\n")
        await screen.until(lambda: isinstance(screen.app.screen, ApprovalDialog))
        screen.app.post_message(events.Paste("one\r\ntwo\r\nthree\r\n"))
        await screen.type("yes and 1 more\n")
        await dialog_ready(screen)
        assert screen.app.prompt.text == "one\ntwo\nthree\nyes and 1 more"
        await screen.press("l")
        await screen.until(
            lambda: screen.app.screen is screen.main_screen and "Approval waiting" in screen.text
        )
        assert (root / "a.py").read_text() == "old = 1\n"
        await screen.press("ctrl+o")
        await dialog_ready(screen)
        await screen.press("y")
        await screen.sees("Edited.")
    assert (root / "a.py").read_text() == "new = 1\n"


async def test_a_waiting_approval_comes_back_and_waits_for_other_dialogs(root):
    async with live(root, [EDIT]) as screen:
        await screen.press("f1")
        screen.app.post_message(DraftSubmitted("edit"))
        await screen.until(lambda: screen.main_screen.status.pending)
        assert "These keys" in screen.text
        await screen.press("escape")
        await screen.until(lambda: isinstance(screen.app.screen, ApprovalDialog))
    async with live(root, [EDIT, "Left alone."], continue_=True) as screen:
        await screen.until(lambda: isinstance(screen.app.screen, ApprovalDialog))
        await screen.press("escape")
        await screen.sees("› edit", "Denied.", "Left alone.")
    assert (root / "a.py").read_text() == "old = 1\n"


async def test_a_message_that_crosses_with_a_request_does_not_drop_the_script(root):
    async with live(root, [EDIT], task="edit") as screen:
        await screen.until(lambda: screen.main_screen.status.pending)
        await screen.app.source.call(SessionController.send, "too late")
        await screen.until(lambda: screen.app.prompt.text == "too late")
        assert (await screen.app.source.call(SessionController.status)).pending


async def test_a_message_during_a_run_reaches_the_model_and_esc_returns_one_that_did_not(root):
    (root / "wait.sh").write_text('echo "$1-2"; until [ -e "$1" ]; do sleep 0.05; done')
    model = ScriptedModel([bash("sh wait.sh waiting"), bash("sh wait.sh sleeping"), "Still here."])
    async with live(root, model, allow=("sh wait.sh",)) as screen:
        await screen.type("start\n")
        await screen.sees("waiting-2")
        await screen.type("also this\n")
        await screen.sees("1 message queued")
        (root / "waiting").touch()
        await screen.sees("sleeping-2", "› also this")
        assert "also this" in model.requests[1].messages[-1].content
        await screen.type("never heard\n")
        await screen.sees("1 message queued")
        await screen.press("escape")
        await idle(screen, "Stopped.")
        await screen.until(lambda: screen.app.prompt.text == "never heard")
        await screen.press("enter")
        await screen.sees("Still here.")


async def test_undo_redo_and_a_conflict(root):
    async with live(root, [EDIT, "Edited."], (80, 24), mode="edits", task="edit it") as screen:
        await idle(screen, "Edited.")
        await screen.type("/rewind\n")
        await screen.sees("just now")
        screen.snapshot("dialog-rewind", screen.dialog)
        await screen.press("enter")
        await screen.sees("take it back", "old = 1")
        screen.snapshot("dialog-undo", screen.dialog)
        await screen.press("y")
        await screen.sees("Took back")
        assert ((root / "a.py").read_text(), screen.app.prompt.text) == ("old = 1\n", "edit it")
        assert "Edited." not in screen.text
        await screen.press("ctrl+c")
        await screen.type("/redo\n")
        await screen.sees("Brought back", "Edited.")
        (root / "a.py").write_text("mine = 1\n")
        await screen.type("/undo\n")
        await screen.sees("Nothing was taken back", "mine = 1")
        screen.snapshot("dialog-conflict", screen.dialog)
        await screen.press("escape")
    assert (root / "a.py").read_text() == "mine = 1\n"


async def test_the_session_picker_searches_names_forks_and_deletes(root):
    async with live(root, ["Apples are red."], (80, 24), task="first") as screen:
        await idle(screen, "Apples")
        await screen.type("/new\n")
        await screen.until(lambda: "Apples" not in screen.text)
        await screen.type("second\n")
        await idle(screen, "Apples")
        await screen.press("ctrl+s")
        await screen.sees("open now")
        screen.snapshot("dialog-sessions", screen.dialog)
        await screen.type("first")
        await screen.press("ctrl+r")
        await screen.sees("Name the session")
        await screen.type("fruit\n")
        await screen.sees("fruit  ")
        await screen.type("fruit")
        await screen.press("ctrl+f")
        await screen.sees("Conversation · fruit (fork)", "› first")
        await screen.press("ctrl+s")
        await screen.type("second")
        await screen.press("ctrl+x")
        await screen.sees("gone for good")
        screen.snapshot("dialog-delete", screen.dialog)
        await screen.press("y")
        await screen.sees("open now")
    assert sorted(info.name for info in store_for(root).list()) == ["fruit", "fruit (fork)"]


async def test_a_long_session_opens_at_its_tail_and_loads_more_on_scroll(root):
    with store_for(root).create() as session:
        for turn in range(1, 101):
            session.record(
                e.UserMessage(f"question {turn}?"), e.TurnStarted(turn), e.FinalResult(f"answer {turn}")
            )
    async with live(root, continue_=True) as screen:
        await screen.sees("answer 100")
        assert "question 85?" not in screen.main_screen.conversation.copied()
        await screen.press("f3", "home")
        await screen.until(lambda: "question 85?" in screen.main_screen.conversation.copied())
        assert "question 86?" in screen.text
        while "question 1?" not in screen.text:
            await screen.press("home")


async def test_a_session_that_is_open_elsewhere_is_refused_and_the_task_is_kept(root):
    with store_for(root).create() as session:
        session.record(e.UserMessage("held"))
        async with live(root, ["Fresh."], (80, 24), resume=session.id, task="my task") as screen:
            await screen.sees("open in another Greenroom")
            await screen.until(lambda: screen.app.prompt.text == "my task")
            await screen.press("enter")
            await screen.sees("Fresh.")


async def test_with_no_model_it_says_how_to_set_one_and_keeps_the_message(root, monkeypatch):
    monkeypatch.setattr("greenroom.core.service.configuration.default_model", lambda: None)
    (root / "replies.json").write_text('["Hello."]')
    async with workbench(LiveSource(SessionOptions(root)), (80, 24)) as screen:
        await screen.sees("Connect a model")
        await screen.press("escape")
        await screen.sees("No model is set", "sandboxed")
        await screen.type("hi\n")
        await screen.sees("Connect a model")
        await screen.press("escape")
        await screen.until(lambda: screen.app.prompt.text == "hi")
        assert screen.text.count("No model is set") == 1
        await screen.press("ctrl+l")
        await screen.type("openai/gpt")
        assert re.search(r"openai/gpt\S+ +[\d,]+k +\$[\d.]+ in", screen.text)
        await screen.press("ctrl+u")
        await screen.type("local/my-own-model")
        screen.snapshot("dialog-model", screen.dialog)
        await screen.press("ctrl+u")
        await screen.type(f"script:{root}/replies.json")
        await screen.press("ctrl+d")
        await screen.sees("scripted")
        await screen.press("enter")
        await screen.sees("Hello.")
    assert load_settings(root).model == f"script:{root}/replies.json"


async def test_a_projects_settings_wait_for_trust(root):
    (root / ".greenroom").mkdir()
    (root / ".greenroom" / "settings.toml").write_text('mode = "auto"\n')
    async with live(root, size=(80, 24)) as screen:
        await screen.sees("held back: mode")
        await screen.type("/trust\n")
        await screen.sees("Trust this")
        screen.snapshot("dialog-trust", screen.dialog)
        await screen.press("enter")
        assert screen.main_screen.status.mode == "ask"
        await screen.press("y")
        await screen.until(lambda: screen.main_screen.status.mode == "auto")


async def test_mode_until_compact_and_the_palette(root):
    model = ScriptedModel([EDIT, "Edited.", "A summary."])
    async with live(root, model, (80, 24)) as screen:
        await screen.press("ctrl+p")
        screen.snapshot("dialog-palette", screen.dialog)
        await screen.type("mode\n")
        await screen.sees("Applies edits")
        screen.snapshot("dialog-mode", screen.dialog)
        await screen.press("down", "enter")
        await screen.type("/until grep new a.py\n")
        await screen.sees(" edits ", "until grep new a.py")
        await screen.type("edit\n")
        await idle(screen, "Edited.", "$ grep new a.py")
        await screen.type("/compact\n")
        await screen.sees("Summarised")


async def test_the_users_command_and_its_job(root):
    async with live(root) as screen:
        await screen.type("!sleep 60 & echo up-$((1+1))\n")
        await idle(screen, "up-2", "1 job running")
        await screen.type("/jobs\n")
        await screen.sees("Background jobs")
        screen.snapshot("dialog-jobs", screen.dialog)
        await screen.press("ctrl+x")
        await screen.until(lambda: "job running" not in screen.text)


async def test_the_tree_and_mentions_follow_the_disk_and_ignore_what_git_ignores(root):
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    (root / ".gitignore").write_text("*.log\n")
    (root / "guide.log").write_text("")
    async with live(root) as screen:
        await screen.sees("a.py")
        (root / "fresh.py").write_text("")
        await screen.sees("fresh.py")
        await screen.type("see @gude")
        await screen.sees("guide.md")
        assert "guide.log" not in screen.text
        screen.snapshot("prompt-mention", screen.app.prompt.menu)
        await screen.press("tab")
        await screen.press("f2", "end", "@")
        assert screen.app.prompt.text == 'see @"my docs/guide.md" @fresh.py '


async def test_the_prompt_completes_commands_keeps_history_and_returns_what_is_refused(root):
    async with live(root, ["One."], (80, 24)) as screen:
        await screen.type("/re")
        screen.snapshot("prompt-commands", screen.app.prompt.menu)
        await screen.press("escape")
        await screen.type("wnd\n")
        await screen.sees("Did you mean 'rewind'")
        assert screen.app.prompt.text == "/rewnd"
        await screen.press("ctrl+c")
        for key in [*"/usr/bin isx", "backspace", "ctrl+j", *"می\u200cرود\u3000你好", "enter", *"unsent"]:
            screen.send(key)
        await idle(screen, "One.")
    async with live(root) as screen:
        await screen.until(lambda: screen.app.prompt.sent.messages)
        await screen.press("up")
        assert screen.app.prompt.text == "unsent"
        await screen.press("up")
        assert screen.app.prompt.text == "/usr/bin is\nمی\u200cرود\u3000你好"
        await screen.press("ctrl+r")
        await screen.type("rew\n")
        assert screen.app.prompt.text == "/rewnd"


async def test_broken_settings_are_named_and_can_be_mended_without_leaving(root, greenroom_home):
    (greenroom_home / "settings.toml").write_text("mode = 3\n")
    async with live(root, ["Mended."], (80, 24), task="hello") as screen:
        await screen.sees("settings.toml")
        await screen.until(lambda: screen.app.prompt.text == "hello")
        (greenroom_home / "settings.toml").unlink()
        await screen.press("enter")
        await screen.sees("Mended.")


async def test_a_long_paste_is_a_tag_that_is_sent_whole_and_deleted_whole(root):
    log, model = "a line of a log\n" * 12_000, ScriptedModel(["Read."])
    async with live(root, model) as screen:
        prompt = screen.app.prompt
        await screen.type("See ")
        screen.app.post_message(events.Paste(log.replace("\n", "\r")))
        await screen.sees("See ⟦text 1: 12,000 lines⟧")
        for key in ("backspace", "ctrl+w"):
            await screen.press(key)
            assert prompt.text == "See "
            await screen.press("ctrl+z")
        await screen.press("left", "left", "!", "enter")
        await screen.sees("Read.")
        assert model.requests[0].messages[-1].content.endswith(f"\n\nSee {log}!")
        await screen.press("up")
        assert prompt.draft == f"See {log}!" and len(prompt.text) < 40
        await screen.press("ctrl+x")
        assert prompt.draft == ""


async def test_words_typed_into_a_question_do_not_agree_to_it(root):
    async with live(root, [EDIT, "Edited."], mode="edits", task="edit it") as screen:
        await idle(screen, "Edited.")
        await screen.type("/undo\n")
        await screen.sees("take it back")
        await screen.type("try")
        assert screen.dialog and (root / "a.py").read_text() == "new = 1\n"


async def test_a_known_secret_is_not_kept_in_the_history(root, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-0123456789abcdef")
    async with live(root, ["Noted."]) as screen:
        await screen.sees("sandboxed")
        await screen.type("use tok-0123456789abcdef\n")
        await screen.sees("Noted.")
    history = PromptHistory(root)
    await history.load()
    assert history.messages == ["use [masked:SHOP_TOKEN]"]


async def test_undoing_a_tall_paste_and_pasting_what_was_copied_are_safe(root):
    async with live(root) as screen:
        await screen.type("kept ")
        screen.app.post_message(events.Paste("line\r" * 40))
        await screen.until(lambda: screen.app.prompt.show_vertical_scrollbar)
        await screen.press("ctrl+z")
        screen.app.copy_to_clipboard("\x1b[2J")
        await screen.press("ctrl+v")
        assert screen.app.prompt.text == "kept ␛[2J"
