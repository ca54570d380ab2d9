import pytest

from greenroom.core import ConfigurationError, Session
from tests.support.agents import agent_with, script, told


def system(agent, request=-1):
    return agent.model.requests[request].messages[0].content


async def test_model_settings_reach_the_request():
    settings = {"temperature": 0, "top_p": 0.5, "top_k": 3, "max_output_tokens": 9}
    agent, plain = agent_with("ok", **settings, model_settings={"seed": 1}), agent_with("ok")
    await agent.run("go"), await plain.run("go")
    assert agent.model.requests[0].settings == settings | {"seed": 1}
    assert plain.model.requests[0].settings == {}


async def test_placeholders_take_the_state_and_other_braces_stay():
    others = '{"a": 1} {} {{name}} {a b} {0}'
    agent = agent_with("ok", instruction=f"{{name}} {{state.tags}} [{{nick?}}] {others}")
    await agent.run("go", state={"name": "{nick} Ann", "tags": ["é", 1]})
    assert system(agent).endswith(f'{{nick}} Ann ["é", 1] [] {others}')


async def test_a_missing_key_is_an_error_and_the_run_can_go_on_once_it_is_set():
    agent = agent_with("ok", instruction="Greet {name}.")
    outcome = await agent.run("go")
    assert outcome.status == "failed"
    assert "no 'name'" in outcome.message
    outcome.state["name"] = "Ann"
    assert (await agent.resume(outcome.session)).value == "ok"


async def test_functions_give_instructions_literally_at_every_turn():
    async def overall(context):
        return f"User {context.user_id}."

    agent = agent_with(
        script("1"),
        "ok",
        global_instruction=overall,
        instruction=lambda context: f"{{turn}} {context.state.get('turn')}",
        after_model=lambda call: call.context.state.update(turn=2),
    )
    await agent.run("go", user_id="ann")
    assert system(agent, 0).endswith("User ann.\n\n{turn} None")
    assert system(agent, 1).endswith("{turn} 2")


async def test_only_the_global_instruction_is_inherited():
    child = agent_with("ok", name="child", instruction="Child's own.")
    transfer = script("{'type': 'transfer_to_agent', 'agent_name': 'child'}")
    await agent_with(transfer, global_instruction="For all.", instruction="Mine.", sub_agents=[child]).run(
        "go"
    )
    assert system(child).endswith("For all.\n\nChild's own.")


@pytest.mark.parametrize(("contents", "remembers"), [("session", True), ("message", False)])
async def test_history_is_the_session_or_only_this_message(contents, remembers):
    agent, session = agent_with("one", script("'seen'"), "two", include_contents=contents), Session()
    await agent.run("first task", session=session)
    await agent.run("second task", session=session)
    sent = " ".join(message.content for message in agent.model.requests[-1].messages[1:])
    assert ("first task" in sent) == remembers
    assert "second task" in sent and "Observation:\nseen" in sent


async def test_skills_are_listed_and_loaded_on_demand(tmp_path):
    (tmp_path / "deploy").mkdir()
    (tmp_path / "deploy/SKILL.md").write_text(
        "---\nname: deploy\ndescription: Use when: shipping\n---\nTag it."
    )
    (tmp_path / "review.md").write_bytes(
        b"\xef\xbb\xbf---\r\nname: review\r\ndescription: Reviews\r\n---\r\nRead."
    )
    (tmp_path / "README.md").write_text("Our skills.")
    replies = [script(f"call_tool('load_skill', {{'name': '{name}'}})") for name in ("deploy", "reveiw")]
    agent = agent_with(*replies, "ok", skills=[tmp_path])
    await agent.run("go")
    assert "- deploy: Use when: shipping\n- review: Reviews" in system(agent)
    assert "Tag it." not in system(agent)
    assert "Tag it." in told(agent, 1)
    assert "Did you mean 'review'" in told(agent, 2)


def test_a_bad_skill_is_named(tmp_path):
    (tmp_path / "a.md").write_text("---\nname: a\n---\n")
    (tmp_path / "b.md").write_text("---\nname: b\ndescription: B\n---\n")
    for names, words in [
        ("a", r"a\.md needs `description:`"),
        ("bb", "Two skills are named 'b'"),
        ("c", r"c\.md"),
    ]:
        with pytest.raises(ConfigurationError, match=words):
            agent_with(skills=[tmp_path / f"{name}.md" for name in names])
