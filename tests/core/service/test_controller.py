"""The session controller, as a front end with no screen uses it."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from greenroom.core import GreenroomError, ScriptedModel
from greenroom.core import events as e
from greenroom.core.service.controller import SessionController
from greenroom.core.service.options import SessionOptions
from greenroom.core.service.updates import MessageReturned, SessionOpened, SessionStatus

WRITE = '```python\ncall_tool("write_file", {"path": "new.txt", "content": "x"})\n```'
WAIT = '```python\ncall_tool("bash", {"command": "sh wait.sh"})\n```'


class Client:
    """Keeps what a controller publishes."""

    def __init__(self, root, replies):
        self.updates = []
        self.model = ScriptedModel(replies)
        options = SessionOptions(root, allow=("sh wait.sh",))
        self.controller = SessionController(options, self.updates.append, model=self.model)

    def of(self, kind):
        items = (update.event if isinstance(update, e.Entry) else update for update in self.updates)
        return [item for item in items if isinstance(item, kind)]

    @property
    def status(self):
        return self.of(SessionStatus)[-1]

    async def start_waiting_run(self):
        run = asyncio.create_task(self.controller.send("wait"))
        while not self.of(e.CallProgress):
            assert not run.done()
            await asyncio.sleep(0.01)
        return run


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "wait.sh").write_text("echo waiting; until [ -e go ]; do sleep 0.02; done")
    return tmp_path / "project"


@asynccontextmanager
async def opened(root, *replies):
    client = Client(root, replies)
    try:
        await client.controller.open()
        yield client, client.controller
    finally:
        await client.controller.aclose()


async def test_a_turn_is_sent_decided_undone_and_redone(root):
    async with opened(root, WRITE, "Written.") as (client, controller):
        assert isinstance(client.updates[0], SessionOpened)
        assert await controller.send("write") == "waiting"
        assert await controller.decide(client.status.pending.approve()) == "done"
        assert (client.status.pending, client.status.activity) == (None, None)
        assert await controller.resume() == "already done"
        assert [each for each in client.updates if isinstance(each, e.Entry)] == controller.log_page().entries
        await controller.undo()
        assert not (root / "new.txt").exists()
        await controller.redo()
        assert (root / "new.txt").read_text() == "x"


async def test_a_message_drops_a_waiting_script_only_if_the_user_has_seen_the_request(root):
    async with opened(root, WRITE, "Dropped.") as (client, controller):
        await controller.send("write")
        assert await controller.send("crossed") is None
        assert client.of(MessageReturned) == [MessageReturned("crossed")]
        assert await controller.send("instead", seen=client.status.pending) == "done"
    assert not (root / "new.txt").exists()


async def test_a_run_is_steered_and_refuses_other_work(root):
    async with opened(root, WAIT, "Done.") as (client, controller):
        with pytest.raises(GreenroomError, match="nothing to steer"):
            await controller.steer("too early")
        run = await client.start_waiting_run()
        await controller.steer("and this")
        assert (client.status.activity.kind, client.status.queued) == ("run", 1)
        for request in (controller.undo(), controller.compact(), controller.switch_session(None)):
            with pytest.raises(GreenroomError, match="has to wait"):
                await request
        (root / "go").touch()
        assert await run == "done"
        assert "and this" in client.model.requests[1].messages[-1].content
        assert client.status.queued == 0


async def test_stop_ends_the_run_and_not_its_caller(root):
    async with opened(root, WAIT) as (client, controller):
        run = await client.start_waiting_run()
        await controller.send("unread")
        await controller.stop()
        await controller.stop()
        assert client.status.activity.kind == "stop"
        assert (await run, run.cancelling()) == ("cancelled", 0)
        assert client.of(MessageReturned) == [MessageReturned("unread")]
        assert client.status.activity is None


@pytest.mark.parametrize("stopped_too", [False, True])
async def test_cancelling_the_caller_cancels_it(root, stopped_too):
    async with opened(root, WAIT) as (client, controller):
        run = await client.start_waiting_run()
        run.cancel()
        if stopped_too:
            await controller.stop()
        await asyncio.wait([run])
        assert run.cancelled() and client.of(e.RunStopped)[-1].status == "cancelled"


async def test_closing_stops_the_run_and_names_the_session(root):
    async with opened(root, WAIT) as (client, controller):
        run = await client.start_waiting_run()
    assert await run == "cancelled"
    assert controller.last_session == client.status.session_id and not controller.is_open


async def test_deleting_the_open_session_opens_a_new_one(root):
    async with opened(root, "Hello.") as (client, controller):
        await controller.send("hi")
        first = client.status.session_id
        await controller.delete_session(first)
        assert client.of(SessionOpened)[-1].session_id == client.status.session_id != first
        assert first not in [info.id for info in await controller.sessions()]
