"""The agent's side of native calls. tests/core/models has the wire formats."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from greenroom.core import CodeActAgent, Completion, ConfigurationError, Delta, DevToolset, Workspace, events
from greenroom.core.models.model import ToolsRefused
from greenroom.core.models.script_calls import split_script, with_script
from tests.support.agents import agent_with, logged, rewrite, script


class Caller:
    """A model that takes tools. A reply is text, or a list of the scripts that it calls."""

    takes_tools = True

    def __init__(self, *replies, name="caller", refuses=False):
        self.replies, self.name, self.refuses = list(replies), name, refuses
        self.requests = []

    async def stream(self, request):
        self.requests.append(request)
        if self.refuses and request.offers_tool:
            raise ToolsRefused("This server takes no tools.")
        reply = self.replies.pop(0)
        if isinstance(reply, str):
            yield Delta(reply)
            yield Completion()
            return
        yield Delta("Working.")
        for code in reply:
            yield Delta(code, script=True)
        yield Completion(finish="tool_call", scripts=tuple(reply), provider_state={"signed": reply[0]})

    def history(self):
        return [(m.role, m.content, m.native) for m in self.requests[-1].messages[1:]]


async def test_a_call_runs_streams_as_a_script_and_gets_its_result():
    model = Caller(["1 + 1"], "Two.")
    outcome = await CodeActAgent(name="a", model=model).run("go")
    assert outcome.value == "Two."
    assert model.history() == [
        ("user", "go", False),
        ("assistant", "Working.\n\n```python\n1 + 1\n```", True),
        ("user", "Observation:\n2", True),
    ]
    assert events.ReplyChunk("script", "1 + 1") in logged(outcome.session)
    assert "`python` tool" in model.requests[0].messages[0].content


async def test_several_calls_all_run_and_each_result_is_seen():
    model = Caller(["x = 2\nx * 3", "x * 5"], "Done.")
    await CodeActAgent(name="a", model=model).run("go")
    assert model.history()[-1][1] == "Observation:\n[6, 10]"


@pytest.mark.parametrize("first", ["return 1", '{"type": "error", "message": "no"}', "x = ("])
async def test_calls_of_which_one_could_end_the_script_are_corrected(first):
    model = Caller([first, "2"], "Done.")
    outcome = await CodeActAgent(name="a", model=model).run("go")
    assert "Make one call" in model.history()[-1][1]
    assert not logged(outcome.session, events.ScriptStarted)


@pytest.mark.parametrize("first", [["1 + 1"], script("1 + 1")])
async def test_a_hook_that_adds_to_a_reply_does_not_stop_its_script(first):
    model = Caller(first, "Two.")
    model.takes_tools = isinstance(first, list)
    await CodeActAgent(name="a", model=model, after_model=lambda call: f"{call.result}\nChecked.").run("go")
    assert model.history()[-1][1] == "Observation:\n2"


async def test_what_earlier_scripts_defined_tells_a_script_from_an_example():
    setup = "from pathlib import Path\nimport re\nfrom textwrap import dedent\ndef double(n): return n * 2"
    example = 'Use it so:\n```python\nre.escape(dedent(str(Path("a"))))\n```'
    model = Caller(script(setup), "Next.\n```python\ndouble(4)\n```", example)
    outcome = await CodeActAgent(name="a", model=model, script_format="fence").run("go")
    assert (model.history()[-1][1], outcome.value) == ("Observation:\n8", example)


async def test_a_fenced_script_runs_too_and_an_example_stays_in_the_answer():
    answer = "Use it so:\n```python\nprint(1)\n```"
    model = Caller(script('{"type": "observation", "value": 7}'), answer)
    outcome = await CodeActAgent(name="a", model=model).run("go")
    assert model.history()[-1] == ("user", "Observation:\n7", True)
    assert outcome.value == answer
    assert len(logged(outcome.session, events.ScriptStarted)) == 1


async def test_a_server_that_refuses_tools_gets_fences():
    model = Caller(script("1 + 1"), "Two.", refuses=True)
    assert (await CodeActAgent(name="a", model=model).run("go")).value == "Two."
    assert [request.offers_tool for request in model.requests] == [True, False, False]
    assert not any(native for _, _, native in model.history())
    assert "```python block" in model.requests[-1].messages[0].content


async def test_a_model_that_writes_its_call_as_prose_is_asked_for_a_fence():
    model = Caller('Call_tool("add", {})', script("1 + 1"), "Two.")
    assert (await CodeActAgent(name="a", model=model).run("go")).value == "Two."
    assert [request.offers_tool for request in model.requests] == [True, False, False]
    assert "Reply with one ```python block" in model.requests[1].messages[-1].content


async def test_the_format_can_be_chosen():
    model = Caller("Done.")
    await CodeActAgent(name="a", model=model, script_format="fence").run("go")
    assert not model.requests[0].offers_tool
    outcome = await CodeActAgent(name="a", model=Caller(refuses=True), script_format="tool").run("go")
    assert (outcome.status, outcome.message) == ("failed", "This server takes no tools.")
    with pytest.raises(ConfigurationError, match="script_format is 'auto', 'tool' or 'fence'"):
        agent_with(script_format="xml")


@pytest.mark.parametrize(("name", "passed_back"), [("caller", True), ("another", False)])
async def test_reasoning_goes_back_after_a_resume_unless_the_model_has_changed(
    root, store, name, passed_back
):
    code = rewrite("a.txt", "new\n")
    async with Workspace(root) as workspace:
        options = {"name": "a", "toolsets": [DevToolset(workspace)], "session_store": store}
        with (await CodeActAgent(model=Caller([code]), **options).run("go")).session as waiting:
            assert "signed" not in repr(logged(waiting))
        model = Caller("Done.", name=name)
        with store.open(waiting.id) as session:
            await CodeActAgent(model=model, **options).resume(session, session.pending.approve())
    assert model.requests[0].messages[2].provider_state == ({"signed": code} if passed_back else None)


async def test_reasoning_from_before_a_compaction_is_not_sent_again():
    model = Caller(["1"], "One.", ["2"], "Two.")
    agent = CodeActAgent(name="a", model=model)
    session = (await agent.run("go")).session
    session.record(events.Compacted(session.entries(events.UserMessage)[0].seq))
    await agent.run("again", session=session)
    assert [m.provider_state for m in model.requests[-1].messages if m.provider_state] == [{"signed": "2"}]


async def test_a_result_follows_its_call_though_the_user_ran_a_command_between(root):
    model = Caller([rewrite("a.txt", "new\n")], "Done.")
    async with Workspace(root) as workspace:
        agent = CodeActAgent(name="a", model=model, toolsets=[DevToolset(workspace)])
        session = (await agent.run("go")).session
        session.record(events.ModelTold("[The user ran ls.]", "state"))
        await agent.resume(session, session.pending.approve())
    _, call, result, said = model.history()
    assert (call[2], result[2], said) == (True, True, ("user", "[The user ran ls.]", False))


PIECES = st.lists(st.sampled_from(["```", "````", "```python\n", "\n", "x", "`", " "])).map("".join)


@given(PIECES, PIECES.filter(str.strip))
def test_any_call_survives_its_text_form(prose, code):
    assert split_script(with_script(prose.strip(), code)) == (prose.strip(), code.rstrip())
