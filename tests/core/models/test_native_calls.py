"""The script as a native call, through litellm, against servers that refuse what the real ones do."""

import json
import random
from types import SimpleNamespace

import pytest

from greenroom.core.models.model import Message, ModelError, ToolsRefused
from greenroom.core.models.parts.tool_calls import CallReader
from tests.support.provider import Fault
from tests.support.strict.common import Turn
from tests.support.strict.server import (
    FORMATS,
    OPENING,
    SEEN_OPENING,
    SERVERS,
    StrictServer,
    called,
    python,
    result,
    stored,
)

CODE = 'text = "é😀\\n<think>"\nprint(text)\t# ```'
every_server = pytest.mark.parametrize("kind", SERVERS)
every_format = pytest.mark.parametrize("kind", FORMATS)


@every_server
async def test_a_call_streams_as_a_script_and_goes_back_with_its_result(kind):
    with StrictServer(kind) as server:
        heard = await server.ask(OPENING, Turn("I will look.", calls=[python(CODE)]))
        assert (heard.text, heard.script) == ("I will look.", CODE)
        assert (heard.completion.scripts, heard.completion.finish) == ((CODE,), "tool_call")
        assert "Run a Python script" in json.dumps(server.body)

        await server.ask([*OPENING, stored(heard), result("42")])
        assert server.seen == [*SEEN_OPENING, ("assistant", "I will look."), ("call", CODE), ("result", "42")]
        assert kind == "ollama" or json.dumps(server.body).count('"given0000"') == 2


@every_format
async def test_several_calls_go_back_as_one(kind):
    with StrictServer(kind) as server:
        other = "read_file", '{"path": "a.py", "whole": true, "end": null}'
        heard = await server.ask(OPENING, Turn(calls=[python("a = 1"), python("b = 2"), other]))
        third = "call_tool(\"read_file\", {'path': 'a.py', 'whole': True, 'end': None})"
        assert heard.completion.scripts == ("a = 1", "b = 2", third)
        assert heard.script == "a = 1\nb = 2"

        await server.ask([*OPENING, stored(heard), result("")])
        assert server.seen[2:] == [("call", f"a = 1\nb = 2\n{third}"), ("result", "(empty)")]


@every_server
async def test_calls_with_no_id_or_the_same_id_and_words_after_a_result_are_taken(kind):
    same = {"call_id": "call00001"}
    history = [
        called("", "a"),
        result("1"),
        called("", "b", same),
        result("2"),
        called("", "c", same),
        result("3"),
    ]
    with StrictServer(kind) as server:
        await server.ask([*OPENING, *history, Message("user", "Stop.")])
    assert [text for role, text in server.seen[2:] if role != "assistant"] == [*"a1b2c3", "Stop."]
    assert not server.refusals


@every_format
async def test_half_of_a_call_and_its_result_is_sent_as_text(kind):
    history = [
        called("", "a", {"call_id": "given0000"}),
        Message("user", "Never mind."),
        Message("assistant", "No script.", native=True, provider_state=["of no known form"]),
        result("1"),
    ]
    with StrictServer(kind) as server:
        await server.ask([*OPENING, *history])
    assert server.seen[2:] == [(message.role, message.content) for message in history]


async def test_two_messages_from_the_user_are_sent_as_one():
    with StrictServer("chat") as server:
        await server.ask([*OPENING, Message("user", "Again")], offers_tool=False)
    assert server.seen[1:] == [("user", "Hello\n\nAgain")]
    assert "tools" not in server.body


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ('{"code": "a = "b""}', "not valid JSON"),
        ('{"code": "\\d"}', "not valid JSON"),
        ('{"code": "a", "n": NaN}', "not valid JSON"),
        ("print(1)", "not valid JSON"),
        ('["a"]', "not a JSON object"),
        ('{"script": "a"}', "no code"),
        ('{"code": 1}', "no code"),
        ("", "no code"),
    ],
)
async def test_a_broken_call_stops_all_the_calls_of_its_reply(arguments, problem):
    with StrictServer("chat") as server:
        heard = await server.ask(OPENING, Turn(calls=[python("a = 1"), ("python", arguments)]))
    assert problem in heard.completion.problem
    assert heard.completion.scripts == ()


async def test_geminis_malformed_call_is_a_problem_for_the_model():
    with StrictServer("gemini") as server:
        heard = await server.ask(OPENING, Turn(finish="MALFORMED_FUNCTION_CALL"))
    assert "could not be read" in heard.completion.problem


@every_format
async def test_a_call_that_met_the_output_limit_gives_no_script(kind):
    name, arguments = python("remove('build/tmp')")
    if kind not in ("gemini", "ollama"):
        arguments = arguments[:22]
    with StrictServer(kind) as server:
        limit = {"max_output_tokens": 10} if kind == "ollama" else {}
        turn = Turn(calls=[(name, arguments)], finish="length")
        completion = (await server.ask(OPENING, turn, **limit)).completion
    assert (completion.finish, completion.scripts, completion.problem) == ("length", (), "")


def fragment(arguments, name=None, call_id=None):
    return SimpleNamespace(index=0, id=call_id, function=SimpleNamespace(name=name, arguments=arguments))


def test_the_streamed_code_is_the_script_wherever_the_arguments_are_cut():
    chance = random.Random(0)
    for _ in range(500):
        code = "x" + "".join(
            chance.choices(['"', "\\", "\n", "u", "d8", "é", "😀", "\0", "}", '"code": "'], k=12)
        )
        fields = chance.choice([{"code": code}, {"why": '"code": "', "code": code, "more": "text"}])
        text = json.dumps(fields, ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
        text = text.replace("😀", "\ud83d\ude00")  # A chunk may end between the halves.
        cuts = sorted(chance.choices(range(len(text)), k=chance.randrange(40)))
        shown = []
        reader = CallReader(shown.append)
        reader.read(fragment("", "python", "id"))
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            reader.read(fragment(text[start:end]))
        assert "".join(delta.text for delta in shown) == reader.calls[0].script() == code


def test_calls_that_share_an_index_are_told_apart_by_their_ids():
    reader = CallReader(lambda delta: None)
    reader.read(fragment('{"code": "a\n', "python", "first"))
    reader.read(fragment('b"}', "python", "first"))
    reader.read(fragment('{"code": "c"}', "python", "second"))
    assert [call.script() for call in reader.calls] == ["a\nb", "c"]


@pytest.mark.parametrize(
    ("kind", "status", "words"),
    [
        ("ollama", 400, "registry.ollama.ai/library/gemma3:latest does not support tools"),
        (
            "chat",
            400,
            '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
        ),
        ("chat", 500, "tools param requires --jinja flag"),
        ("chat", 500, "Unsupported param: tools"),
        ("chat", 400, "`tool calling` is not supported with this model"),
        ("chat", 400, "Unrecognized request argument supplied: tools"),
        ("openrouter", 404, 'No endpoints found that support tool use. Try disabling "python".'),
        ("bedrock", 400, "This model doesn't support tool use in streaming mode."),
        ("gemini", 400, "Function calling is not enabled for models/gemma-3-27b-it"),
    ],
)
async def test_a_server_that_refuses_tools_is_not_asked_again(kind, status, words):
    with StrictServer(kind) as server:
        server.model.max_retries = 5
        server.add(Fault(status, words))
        assert server.model.takes_tools
        with pytest.raises(ToolsRefused):
            await server.ask(OPENING)
        assert not server.model.takes_tools
        assert len(server.requests) == 1


@pytest.mark.parametrize("model", ["openai/gpt-5-chat", "bedrock/amazon.titan-text-express-v1"])
async def test_a_model_that_litellm_knows_to_take_no_tools_is_sent_nothing(model):
    with StrictServer("chat", model) as server, pytest.raises(ToolsRefused):
        await server.ask(OPENING)
    assert not server.requests


async def test_the_user_can_overrule_the_table():
    with StrictServer("chat", "openai/gpt-5-chat") as server:
        await server.ask(OPENING, allowed_openai_params=["tools"])
    assert server.body["tools"][0]["function"]["name"] == "python"


async def test_another_refusal_that_mentions_tools_is_an_ordinary_failure():
    with StrictServer("chat") as server:
        server.add(Fault(400, "Invalid 'tools[0].function.name': string too long."))
        with pytest.raises(ModelError, match="too long"):
            await server.ask(OPENING)
        assert server.model.takes_tools


def blocks_in_order(body):
    """What Claude caches, in its order, and the positions of the blocks that end a cached prefix."""
    blocks, marks = [body.get("tools") or body["toolConfig"]], []
    for message in [{"content": body.get("system", [])}, *body["messages"]]:
        content = message.get("content") or []
        if isinstance(content, str):
            content = [{"type": "text", "text": content}]
        for block in [*content, *message.get("tool_calls", ())]:
            if "cachePoint" not in block:
                blocks.append({name: value for name, value in block.items() if name != "cache_control"})
            if "cachePoint" in block or "cache_control" in block:
                marks.append(len(blocks))
    return blocks, marks


@pytest.mark.parametrize("kind", ["anthropic", "bedrock", "openrouter"])
async def test_each_request_to_claude_begins_with_all_that_the_last_one_cached(kind):
    messages = list(OPENING)
    cached = []
    with StrictServer(kind) as server:
        for more in ([result("1")], [result("2"), Message("user", "Go on.")], [result("3")], []):
            heard = await server.ask(messages, Turn("Next.", reasoning="Hm.", calls=[python("a")]))
            blocks, marks = blocks_in_order(server.body)
            assert blocks[: len(cached)] == cached
            assert marks == [2, len(blocks)]
            cached = blocks
            messages += [stored(heard), *more]
