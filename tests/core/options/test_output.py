import re
from dataclasses import dataclass
from datetime import date

import pytest
from pydantic import BaseModel, Field, field_validator

from greenroom.core import Blocked, Session, block_words, events, limit_length, redact_secrets
from tests.support.agents import agent_with, logged, script, told

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
TOKEN = "ghp_" + "a1" * 18


def final(value):
    return script(f"{{'type': 'final_result', 'value': {value!r}}}")


class Report(BaseModel):
    total: float = Field(alias="grandTotal")
    day: date

    @field_validator("total")
    @classmethod
    def positive(cls, total):
        assert total > 0, "a total is positive"
        return total


@dataclass
class Point:
    x: int


async def test_a_schema_is_shown_and_a_violation_is_corrected():
    agent = agent_with(final({"n": "1"}), final({"n": 1}), output_schema=SCHEMA, output_key="result")
    outcome = await agent.run("go")
    assert (outcome.value, outcome.state) == ({"n": 1}, {"result": {"n": 1}})
    assert '{"n": int}' in agent.model.requests[0].messages[0].content
    assert "n: '1' is not of type 'integer'" in told(agent)


@pytest.mark.parametrize(("options", "attempts"), [({}, 4), ({"output_max_retries": 0}, 1)])
async def test_corrections_are_bounded(options, attempts):
    agent = agent_with(*[final({})] * 9, output_schema=SCHEMA, output_key="result", **options)
    outcome = await agent.run("go")
    assert (outcome.status, outcome.state, len(agent.model.requests)) == ("failed", {}, attempts)
    assert "'n' is a required property" in outcome.message


async def test_a_type_gives_an_instance_and_its_validators_correct_the_model():
    given = {"grandTotal": 2, "day": "2027-01-02"}
    agent = agent_with(
        final(given | {"grandTotal": -1}), final(given), output_type=Report, output_key="report"
    )
    outcome = await agent.run("go")
    assert outcome.value == Report(grandTotal=2, day=date(2027, 1, 2))
    assert outcome.state["report"] == given
    assert "a total is positive" in told(agent)


@pytest.mark.parametrize(
    ("kind", "reply", "value"),
    [
        (list[Point], final([{"x": 1}]), [Point(1)]),
        (tuple[int, str], final((1, "a")), (1, "a")),
        (int, "42", 42),
        (str, "42", "42"),
        (Point, '```json\n{"x": 1}\n```', Point(1)),
        (Point | None, final(None), None),
    ],
)
async def test_other_types_and_answers_in_prose(kind, reply, value):
    outcome = await agent_with(reply, output_type=kind).run("go")
    assert (outcome.status, outcome.value) == ("done", value)


async def test_guardrails_pass_transform_or_block_in_order():
    async def shout(text):
        return text.upper()

    def no_pleading(text):
        if "PLEASE" in text:
            raise Blocked("no pleading")

    agent = agent_with("ok", input_guardrails=[shout, no_pleading], output_guardrails=[shout])
    assert (await agent.run("go")).value == "OK"
    assert told(agent) == "GO"
    blocked = await agent.run("please")
    assert (blocked.status, blocked.message) == ("failed", "A guardrail blocked the message: no pleading")
    assert len(agent.model.requests) == 1
    assert not logged(blocked.session, events.UserMessage)


async def test_a_predicate_is_a_guardrail():
    def is_short(text):
        return len(text) < 5

    agent = agent_with("ok", input_guardrails=[is_short])
    await agent.run("go")
    assert told(agent) == "go"
    assert "is_short returned False" in (await agent.run("go on and on")).message


async def test_a_blocked_result_is_neither_given_nor_stored():
    agent = agent_with(
        final({"a": ["Top\n  SECRET."]}), output_guardrails=[block_words(["top secret"])], output_key="k"
    )
    outcome = await agent.run("go")
    assert (outcome.status, outcome.value, outcome.state) == ("failed", None, {})
    assert not logged(outcome.session, events.FinalResult)


async def test_words_are_blocked_only_whole_and_length_is_limited():
    agent = agent_with("ok", input_guardrails=[block_words(["ass", "c++"]), limit_length(10)])
    statuses = [(await agent.run(text)).status for text in ("class pass", "C++ here", "x" * 11)]
    assert statuses == ["done", "failed", "failed"]


async def test_secrets_are_redacted_before_the_log_and_the_model():
    key = "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\nMIIEow\n-----END RSA PRIVATE KEY-----"
    redact = redact_secrets("hunter2")
    agent = agent_with(final({"a": [TOKEN, 1]}), input_guardrails=[redact], output_guardrails=[redact])
    outcome = await agent.run(f"use {TOKEN}, hunter2 and {key} then")
    assert told(agent) == "use [redacted], [redacted] and [redacted] then"
    assert logged(outcome.session, events.UserMessage)[0].text == told(agent)
    assert outcome.value == {"a": ["[redacted]", 1]}


async def test_a_message_during_the_run_is_guarded_too():
    session = Session()
    agent = agent_with(
        lambda request: session.steer(f"try {TOKEN}") or script("1"),
        "ok",
        input_guardrails=[redact_secrets()],
    )
    await agent.run("go", session=session)
    assert told(agent).endswith("try [redacted]")


async def test_a_result_that_a_hook_supplies_is_guarded_too():
    agent = agent_with(before_agent=lambda call: f"cached {TOKEN}", output_guardrails=[redact_secrets()])
    assert (await agent.run("go")).value == "cached [redacted]"


@pytest.mark.parametrize("value", [True, False])
async def test_a_verdict_never_replaces_a_result_that_is_a_bool(value):
    passing = agent_with(final(value), output_guardrails=[lambda value: True, redact_secrets()])
    assert (await passing.run("go")).value is value
    refusing = agent_with(final(True), output_guardrails=[lambda value: False])
    assert "blocked the result" in (await refusing.run("go")).message


async def test_a_message_is_not_replaced_by_the_text_of_an_object():
    agent = agent_with("Hello.", input_guardrails=[re.compile("refund").search])
    assert "input guardrail returned a Match" in (await agent.run("A refund, please.")).message
