"""Pictures on the wire, through litellm, against servers that refuse what the real ones do."""

import pytest

from greenroom.core.models.model import ContextOverflow, Message, ModelError
from greenroom.core.models.parts.pictures import fit_pictures
from greenroom.core.pictures.picture import Picture
from tests.support.provider import Fault
from tests.support.strict.server import FORMATS, OPENING, StrictServer, called, result


def picture(number, size=0):
    return Picture("image/png", b"\x89PNG\r\n\x1a\n%d" % number + bytes(size), 640, 480)


def showing(*numbers, size=0):
    """A conversation in which each of those pictures is the result of a script."""
    messages = list(OPENING)
    for number in numbers:
        messages += [called("", "look()"), result("Read.", picture(number, size))]
    return messages


def numbers_in(seen):
    return [int(data[8:]) for kind, data in seen if kind == "picture"]


def left_out(seen):
    return sum(text.count("640x480 is left out here") for kind, text in seen if kind != "picture")


@pytest.mark.parametrize("kind", [*FORMATS, "mistral", "openrouter"])
async def test_pictures_arrive_from_the_user_and_from_a_result(kind):
    messages = [
        OPENING[0],
        Message("user", "", (picture(1),)),
        called("", "look()"),
        result("Read.", picture(2), picture(3)),
    ]
    with StrictServer(kind) as server:
        await server.ask(messages)
        assert numbers_in(server.seen) == [1, 2, 3]
        heard = await server.ask([*messages, Message("user", "And this?", (picture(4),))])
    assert numbers_in(server.seen) == [1, 2, 3, 4]
    assert ("result", "Read.") in server.seen
    assert (server.refusals, heard.completion.notices) == ([], ())


@pytest.mark.parametrize(("kind", "limit"), [("bedrock", 20), ("mistral", 8)])
async def test_the_oldest_pictures_make_room_for_the_newest(kind, limit):
    with StrictServer(kind) as server:
        heard = await server.ask(showing(*range(limit + 1)))
    assert numbers_in(server.seen) == list(range(limit // 2 + 1, limit + 1))
    assert left_out(server.seen) == limit // 2 + 1
    assert "the oldest are left out" in heard.completion.notices[0]
    assert not server.refusals


def test_pictures_stay_within_the_size_of_a_request_and_earlier_messages_seldom_change():
    messages = showing(*range(30), size=1_000_000)
    previous, changes = [], 0
    for end in range(2, len(messages) + 1, 2):
        fitted, _ = fit_pictures(messages[:end], "gemini/model", "gemini", {})
        assert fitted[-1] == messages[end - 1]
        assert sum(len(sent.data) for message in fitted for sent in message.pictures) * 4 / 3 < 20_000_000
        changes += fitted[: len(previous)] != previous
        previous = fitted
    assert changes == 3


async def test_a_model_listed_as_blind_gets_text_and_the_user_is_told():
    with StrictServer("deepseek") as server:
        heard = await server.ask(showing(1))
    assert (numbers_in(server.seen), left_out(server.seen)) == ([], 1)
    assert "cannot see pictures" in heard.completion.notices[0]
    assert not server.refusals


@pytest.mark.parametrize(
    ("kind", "status", "words"),
    [
        ("ollama", 400, "this model does not support image input"),
        ("openrouter", 404, "No endpoints found that support image input"),
        ("chat", 500, "image input is not supported - hint: you may need to provide the mmproj"),
        ("chat", 400, "Qwen/Qwen3-8B is not a multimodal model"),
        ("chat", 400, "messages[3].content must be a string"),
        ("anthropic", 400, "Could not process image"),
    ],
)
async def test_a_picture_that_the_server_refuses_is_replaced_by_text_from_then_on(kind, status, words):
    with StrictServer(kind) as server:
        server.objection = lambda seen: 1 in numbers_in(seen) and Fault(status, words)
        heard = await server.ask(showing(1))
        assert "cannot see" in heard.completion.notices[0]
        await server.ask(showing(1, 2))
    assert (numbers_in(server.seen), left_out(server.seen)) == ([2], 1)
    assert (len(server.refusals), heard.retries) == (1, [])


@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, "At most 2 image(s) may be provided in one request."),
        Fault(413, "Request Entity Too Large"),
    ],
)
async def test_a_server_with_a_lower_limit_gets_the_newest_pictures(fault):
    with StrictServer("chat") as server:
        server.objection = lambda seen: len(numbers_in(seen)) > 2 and fault
        await server.ask(showing(*range(7)))
    assert (numbers_in(server.seen), left_out(server.seen)) == ([5, 6], 5)


async def test_pictures_are_not_given_up_for_a_refusal_that_they_did_not_cause():
    with StrictServer("chat") as server:
        server.add(*[Fault(400, "The deployment's container image is being replaced.")] * 2)
        with pytest.raises(ModelError, match="being replaced"):
            await server.ask(showing(1))
        await server.ask(showing(1))
    assert numbers_in(server.seen) == [1]


async def test_a_full_window_is_left_to_compaction_even_if_the_server_mentions_pictures():
    words = "The prompt is longer than the maximum model length. Its tokens depend on the number of images."
    with StrictServer("chat") as server:
        server.add(Fault(400, words))
        with pytest.raises(ContextOverflow):
            await server.ask(showing(1, 2))
