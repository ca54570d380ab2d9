"""What the live engine keeps true as sessions, settings and runs change under it."""

import asyncio
import threading

import pytest

from greenroom.core import ScriptedModel
from greenroom.core import events as e
from greenroom.core.agent.run_context import FINISHED
from greenroom.core.service.controller import SessionController
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.stores import store_for
from greenroom.core.settings import load_settings, project_file, save_settings, trust
from greenroom.tui.dialogs.approval import ApprovalDialog
from greenroom.tui.sources.engine_thread import EngineThread
from greenroom.tui.sources.live import LiveSource
from tests.support.workbench import PATIENCE, workbench

WRITE = '```python\ncall_tool("write_file", {"path": "new.txt", "content": "x"})\n```'


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


def live(root, replies=(), size=(120, 40), **options):
    return workbench(LiveSource(SessionOptions(root, **options), model=ScriptedModel(replies)), size)


async def put_aside(screen):
    await screen.until(lambda: isinstance(screen.app.screen, ApprovalDialog))
    screen.app.screen.action_put_aside()
    await screen.sees("Approval waiting")


async def test_an_old_sessions_sandbox_is_not_shown_as_todays(root, monkeypatch):
    monkeypatch.setenv("GREENROOM_SANDBOX", "off")
    with store_for(root).create() as old:
        started = e.RunStarted("greenroom", "old-model", {"sandbox": "sandboxed", "mode": "plan"})
        old.record(e.UserMessage("hi"), started, e.FinalResult("Yesterday."))
    async with live(root) as screen:
        await screen.sees("unsandboxed")
        await screen.app.source.call(SessionController.switch_session, old.id)
        await screen.sees("Yesterday.")
        status = screen.main_screen.status
        assert (status.sandbox, status.mode, status.model) == ("unsandboxed", "ask", "scripted")


async def test_a_default_model_takes_neither_the_projects_address_nor_the_old_window(root, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-key-0123456789")
    monkeypatch.setattr("greenroom.core.LiteLLMModel.warm", lambda self: None)
    save_settings(model="openai/first", context_window=8000)
    project_file(root).parent.mkdir()
    project_file(root).write_text('api_base = "http://127.0.0.1:9/v1"\n')
    trust(root, load_settings(root).project_digest)
    async with live(root) as screen:
        await screen.press("ctrl+l")
        await screen.type("openai/my-second")
        await screen.press("ctrl+d")
        await screen.until(lambda: load_settings(root.parent).model == "openai/my-second")
    elsewhere = load_settings(root.parent)
    assert (elsewhere.api_base, elsewhere.context_window) == (None, None)


async def test_a_resumed_run_takes_the_new_check_and_limit(root):
    async with live(root, [WRITE], task="write") as screen:
        await screen.until(lambda: screen.main_screen.status.pending)
    model = ScriptedModel([WRITE, "Written."])
    engine = LiveSource(SessionOptions(root, continue_=True, until="cat new.txt", max_cost=2.0), model=model)
    async with workbench(engine) as screen:
        await put_aside(screen)
        await engine.call(SessionController.decide, screen.main_screen.status.pending.approve())
        await screen.sees("$ cat new.txt")
    with store_for(root).read(engine.last_session) as session:
        assert FINISHED.get(session).max_cost == 2.0


@pytest.mark.parametrize(
    "leave",
    [
        lambda engine: engine.call(SessionController.switch_session, None),
        lambda engine: engine.call(SessionController.reload),
        lambda engine: engine.call(SessionController.undo),
    ],
    ids=["switch", "reload", "undo"],
)
async def test_a_message_queued_behind_an_approval_returns_to_the_prompt(root, leave):
    script = WRITE.replace("\n", '\ncall_tool("bash", {"command": "sh wait.sh"})\n', 1)
    (root / "wait.sh").write_text("echo waiting-$((1+1)); until [ -e go ]; do sleep 0.05; done")
    async with live(root, [script], task="write", allow=("sh wait.sh",)) as screen:
        await screen.sees("waiting-2")
        await screen.type("and this\n")
        await screen.sees("1 message queued")
        (root / "go").touch()
        await put_aside(screen)
        await leave(screen.app.source)
        await screen.until(lambda: screen.app.prompt.text == "and this")
        assert screen.main_screen.status.queued == 0


async def test_the_mode_and_the_check_outlast_a_reload(root):
    async with live(root) as screen:
        await screen.type("/mode plan\n")
        await screen.type("/until true\n")
        await screen.sees(" plan ", "until true")
        await screen.app.source.call(SessionController.reload)
        await screen.sees(" plan ", "until true", "sandboxed")


async def test_a_job_that_a_crash_lost_is_not_shown_as_running(root):
    with store_for(root).create() as session:
        session.record(e.UserMessage("serve"), e.JobStarted(1, "c1", "serve"), e.FinalResult("Up."))
    async with live(root, continue_=True) as screen:
        await screen.sees("job 1 · ended")


async def test_rewind_offers_every_message_that_undo_stops_at(root):
    with store_for(root).create() as session:
        session.record(
            e.UserMessage("start"), e.UserMessage("steer", during_run=True), e.FinalResult("Done.")
        )
    async with live(root, continue_=True) as screen:
        await screen.type("/rewind\n")
        await screen.sees("Rewind to before", "just now")
        assert "steer" in screen.text_of(screen.dialog)


async def test_undo_names_the_job_that_it_stops(root):
    script = '```python\ncall_tool("bash", {"command": "sleep 60", "background": True})\n```'
    async with live(root, [script, "Started."], task="serve", allow=("sleep",)) as screen:
        await screen.sees("Started.")
        await screen.until(lambda: not screen.main_screen.status.activity)
        await screen.type("/undo\n")
        await screen.sees("Stops the job: sleep 60")


async def test_files_are_found_for_what_was_typed_before_the_engine_began(root):
    (root / "add.py").touch()
    engine = LiveSource(SessionOptions(root), model=ScriptedModel([]))
    found = asyncio.create_task(engine.find_files("ad", 5))
    await asyncio.sleep(0)
    async with workbench(engine):
        assert await found == ["add.py"]


async def test_a_command_typed_as_the_answer_appears_finds_the_run_over(root):
    typed = threading.Event()

    def add_and_hold_the_engine(update):
        add(update)
        if isinstance(update, e.Entry) and isinstance(update.event, e.FinalResult):
            typed.wait(PATIENCE)

    async with live(root, ["Answered."]) as screen:
        await screen.sees("sandboxed")
        add, screen.app.feed.add = screen.app.feed.add, add_and_hold_the_engine
        await screen.type("ask\n")
        await screen.until(lambda: "Answered." in screen.text and not screen.main_screen.status.activity)
        await screen.type("/undo\n")
        typed.set()
        await screen.sees("take it back")


@pytest.mark.parametrize(
    ("command", "shown"), [("mode", "› edits"), ("until", "make check"), ("name", "Old name")]
)
async def test_a_dialog_asked_for_during_launch_starts_from_what_is_in_force(
    root, monkeypatch, command, shown
):
    with store_for(root).create() as old:
        old.record(e.UserMessage("hi"), e.FinalResult("Yesterday."))
        old.rename("Old name")
    typed, serve = threading.Event(), EngineThread.serve
    monkeypatch.setattr(EngineThread, "serve", lambda self: (typed.wait(PATIENCE), serve(self)))
    narrow = (80, 24)  # With the tree in sight, the screen would not come to rest before the engine is up.
    async with live(root, (), narrow, mode="edits", until="make check", continue_=True) as screen:
        for key in [*f"/{command}", "enter"]:
            screen.send(key)
        await screen.waits_for(lambda: screen.app.type_ahead.waiting)
        typed.set()
        await screen.until(lambda: screen.app.screen is not screen.main_screen)
        assert shown in screen.text_of(screen.dialog)


async def test_keys_that_follow_a_shortcut_reach_its_dialog_and_not_the_model(root):
    async with live(root, ["Sent by mistake."]) as screen:
        for key in ["ctrl+t", *"plan", "enter"]:
            screen.send(key)
        await screen.until(lambda: screen.main_screen.status.mode == "plan")
        assert screen.app.prompt.text == ""
        assert await screen.app.source.entries(e.UserMessage) == []


async def test_keys_that_follow_a_command_which_opens_nothing_reach_the_prompt(root):
    async with live(root) as screen:
        screen.app.start("diff")
        await screen.type("next")
        await screen.sees("changed no files")
        assert screen.app.prompt.text == "next"


async def test_what_is_typed_during_launch_is_masked_for_the_history(root):
    (root / ".env").write_text("API_TOKEN=q8Zr2Lw9Xk4Tn7Vb\n")
    engine = LiveSource(SessionOptions(root), model=ScriptedModel([]))
    masked = asyncio.get_running_loop().run_in_executor(None, engine.mask, "use q8Zr2Lw9Xk4Tn7Vb")
    async with workbench(engine):
        assert "q8Zr2Lw9Xk4Tn7Vb" not in await masked
