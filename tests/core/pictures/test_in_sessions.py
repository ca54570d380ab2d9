"""Pictures on their way from a message or a tool to the model, and through a session's life."""

import asyncio
import io
import json
import shutil

import msgspec
import pytest
from PIL import Image

from greenroom.core import (
    CodeActAgent,
    Completion,
    ConfigurationError,
    Delta,
    DevToolset,
    Picture,
    PictureError,
    Session,
    SessionStore,
    Workspace,
    events,
    load_picture,
    tool,
)
from tests.support.agents import agent_with, cancel, logged, script, told
from tests.support.pictures import BLUE, RED, png, shown
from tests.support.strict.common import Turn
from tests.support.strict.server import StrictServer


def paint(shade: int, side: int = 8):
    return Picture("image/png", png((shade, 0, 0), (side, side)), side, side, f"shade {shade}")


@pytest.fixture
async def workspace(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "red.png").write_bytes(png("red"))
    (tmp_path / "project" / "broken.png").write_bytes(png()[:50])
    (tmp_path / "outside.png").write_bytes(png("blue"))
    workspace = Workspace(tmp_path / "project")
    yield workspace
    await workspace.aclose()


async def test_a_picture_is_stored_once_and_outlives_its_file_undo_redo_and_a_fork(tmp_path):
    store = SessionStore(tmp_path / "sessions")
    (tmp_path / "red.png").write_bytes(png("red"))
    agent = agent_with(*["Seen."] * 4)
    with store.create() as session:
        await agent.run("one", images=tmp_path / "red.png", session=session)
        (tmp_path / "red.png").unlink()
        await agent.run("two", images=[png("red"), png("blue")], session=session)
        assert len(session.vault.table("pictures")) == 2
        await agent.rewind(session)
        await agent.redo(session)
    with store.open(store.fork(session.id)) as fork:
        await agent.run("three", session=fork)
        assert shown(agent.model) == [("red.png", RED), ("image", RED), ("image", BLUE)]
        await agent.rewind(fork, fork.messages()[1].seq)
        await agent.run("four", session=fork)
        assert shown(agent.model) == [("red.png", RED)]


async def test_wrong_images_are_refused_before_anything_is_logged():
    session = Session()
    with pytest.raises(PictureError, match="not a picture"):
        await agent_with().run("look", images=[b"words"], session=session)
    with pytest.raises(ConfigurationError, match="a path, bytes or a Picture, not int"):
        await agent_with().run("look", images=[3], session=session)
    assert not session.entries()


async def test_read_file_shows_the_model_a_picture_and_the_script_a_description(workspace):
    reads = [{"path": "red.png"}, {"path": "red.png", "raw": True}, {"path": "broken.png"}]
    replies = [script(f"call_tool('read_file', {arguments})['content']") for arguments in reads]
    agent = agent_with(*replies, "Seen.", toolsets=[DevToolset(workspace)])
    outcome = await agent.run("look")
    assert "[Picture red.png, 40x30." in told(agent, 1)
    assert [picture.name for picture in agent.model.requests[1].messages[-1].pictures] == ["red.png"]
    assert "is binary" in told(agent, 2) and "damaged PNG file" in told(agent, 3)
    assert b"iVBOR" not in msgspec.json.encode(outcome.session.entries())


async def test_one_script_shows_eight_distinct_pictures_and_says_so():
    code = "[call_tool('paint', {'shade': shade}) for shade in [0, *range(10)]]"
    agent = agent_with(script(code), script("call_tool('paint', {'shade': 9})"), "Seen.", tools=[paint])
    await agent.run("go")
    assert [color[0] for _, color in shown(agent.model)] == [*range(8), 9]
    assert told(agent, 1).count("Not shown: one script shows at most 8 pictures") == 2


async def test_pictures_from_before_a_suspension_and_a_crash_are_shown_without_a_second_call(tmp_path):
    calls = []
    hanging = asyncio.Event()

    def shoot(color: str):
        calls.append(color)
        return {"shot": load_picture(png(color), color)}

    async def hang():
        hanging.set()
        await asyncio.Event().wait()

    code = """
        call_tool("shoot", {"color": "red"})
        call_tool("ask", {})
        call_tool("shoot", {"color": "blue"})
        call_tool("hang", {})
    """
    tools = [shoot, hang, tool(lambda: None, name="ask")]
    agent = agent_with(script(code), "Seen.", tools=tools, require_tool_confirmation=["ask"])
    store = SessionStore(tmp_path / "sessions")
    with store.create() as session:
        outcome = await agent.run("go", session=session)
        task = asyncio.create_task(agent.resume(session, outcome.pending.approve()))
        await hanging.wait()
        crashed = shutil.copytree(store.folder, tmp_path / "crashed")
        await cancel(task)
    with SessionStore(crashed).open(session.id) as session:
        assert (await agent.resume(session)).value == "Seen."
    assert (shown(agent.model), calls) == ([("red", RED), ("blue", BLUE)], ["red", "blue"])


async def test_a_picture_named_with_at_is_attached_if_the_model_could_read_it(workspace):
    (workspace.root / "link.png").symlink_to(workspace.root.parent / "outside.png")
    agent = agent_with("Seen.", toolsets=[DevToolset(workspace)])
    outcome = await agent.run("See @red.png, @broken.png, @link.png and @../outside.png")
    assert shown(agent.model) == [("red.png", RED)]
    assert "@broken.png is not shown: broken.png is a damaged PNG file" in told(agent)
    assert logged(outcome.session, events.UserMessage)[0].pictures == ()  # Undo hands back only the text.


async def test_a_picture_goes_with_the_result_of_a_native_call():
    agent = agent_with(
        script("_ = call_tool('paint', {'shade': 1})"), "Seen.", tools=[paint], script_format="tool"
    )
    await agent.run("go")
    result = agent.model.requests[-1].messages[-1]
    assert (result.native, len(result.pictures)) == (True, 1) and "Picture shade 1, 8x8" in result.content


class CountingModel:
    """Looks at a new picture each turn, in a window of 10,000 tokens, of which a picture takes 1,000."""

    name = "counting"

    def __init__(self):
        self.requests = []
        self.most_tokens = 0

    async def stream(self, request):
        tokens = sum(len(each.content) // 4 + 1_000 * len(each.pictures) for each in request.messages)
        self.most_tokens = max(self.most_tokens, tokens)
        self.requests.append(request)
        if len(self.requests) <= 14:
            yield Delta(script(f"call_tool('paint', {{'shade': {len(self.requests)}, 'side': 880}})"))
        else:
            yield Delta("Seen.")
        yield Completion(events.Usage(tokens, 1), window=10_000)


async def test_pictures_fill_the_window_and_old_ones_are_dropped_but_not_the_user_s_last():
    model = CountingModel()
    agent = CodeActAgent(name="coder", model=model, tools=[paint])
    session = (await agent.run("go", images=[paint(99, 880)])).session
    names = [name for name, _ in shown(model)]
    assert model.most_tokens < 9_000
    assert (names[0], names[-1]) == ("shade 99", "shade 14") and "shade 1" not in names
    assert "Pictures dropped to save room: shade 1." in model.requests[-1].messages[3].content
    await agent.compact(session)
    await agent.run("and now?", session=session)
    assert [name for name, _ in shown(model)] == ["shade 99"]


@pytest.mark.parametrize("kind", ["anthropic", "gemini"])
async def test_the_user_s_picture_and_a_file_that_was_read_reach_a_provider(kind, workspace):
    with StrictServer(kind) as server:
        code = json.dumps({"code": 'call_tool("read_file", {"path": "red.png"})'})
        server.turns = [Turn("", calls=[("python", code)])]
        agent = CodeActAgent(name="coder", model=server.model, toolsets=[DevToolset(workspace)])
        outcome = await agent.run("Compare them.", images=[png("blue")])
    assert (outcome.value, server.refusals) == ("Done.", [])
    sent = [Image.open(io.BytesIO(data)).getpixel((0, 0)) for part, data in server.seen if part == "picture"]
    assert sent == [BLUE, RED]
