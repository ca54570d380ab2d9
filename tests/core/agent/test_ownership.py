"""A session belongs to the user of its first run."""

import shutil
from pathlib import Path

import pytest

from greenroom.core import SessionError, SessionStore
from tests.support.agents import agent_with, script

RELEASED = Path(__file__).parents[1] / "session" / "stored"


async def drained(stream):
    return [event async for event in stream]


WAYS_IN = {
    "run": lambda agent, session: agent.run("pin?", session=session, user_id="bob", state={"x": 1}),
    "resume": lambda agent, session: agent.resume(session, user_id="bob"),
    "stream": lambda agent, session: drained(agent.stream("pin?", session=session, user_id="bob")),
    "stream on": lambda agent, session: drained(agent.stream(session=session, user_id="bob")),
}


@pytest.fixture
async def anns(tmp_path):
    store = SessionStore(tmp_path)
    agent = agent_with(script("pin = 4711"), "Kept.", "Again.", "And again.", session_store=store)
    with (await agent.run("Remember my pin", user_id="ann")).session as session:
        return agent, store, session.id


@pytest.mark.parametrize("way", WAYS_IN)
async def test_another_user_is_refused_by_id_by_object_and_in_a_fork(anns, way):
    agent, store, id = anns
    for given in (id, id[:6], "Remember my pin", store.fork(id)):
        with pytest.raises(SessionError, match="another user"):
            await WAYS_IN[way](agent, given)
    assert not store.open_here
    with store.open(id) as session:
        before = session.entries()
        with pytest.raises(SessionError, match="another user"):
            await WAYS_IN[way](agent, session)
        assert (session.entries(), session.state) == (before, {})
        assert (await agent.run("more", session=session, user_id="ann")).value == "Again."


async def test_the_program_needs_no_user_id_except_to_send_to_an_id(anns):
    agent, _, id = anns
    with pytest.raises(SessionError, match="another user"):
        await agent.run("pin?", session=id)
    with pytest.raises(SessionError, match="another user"):
        await drained(agent.stream("pin?", session=id))
    with (await agent.resume(id)).session as session:
        assert (await agent.run("more", session=session)).value == "Again."
        assert (await agent.run("more", session=session, user_id="ann")).value == "And again."


async def test_a_wrong_id_tells_nothing_of_other_sessions(anns):
    agent, _, id = anns
    with pytest.raises(SessionError, match="no session") as refusal:
        await agent.run("pin?", session="Remember my pan", user_id="bob")
    assert "my pin" not in str(refusal.value) and id not in str(refusal.value)


@pytest.mark.parametrize("way", WAYS_IN)
async def test_a_released_session_belongs_to_the_user_of_its_runs(tmp_path, way):
    store = SessionStore(shutil.copytree(RELEASED, tmp_path / "sessions"))
    with pytest.raises(SessionError, match="another user"):
        await WAYS_IN[way](agent_with(session_store=store), "v1")
