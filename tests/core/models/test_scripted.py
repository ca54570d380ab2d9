import json

import pytest

from greenroom.core.errors import ConfigurationError
from greenroom.core.models.model import Completion, Delta, Message, ModelError, ModelRequest
from greenroom.core.models.resolve import resolve_model
from greenroom.core.models.scripted import ScriptedModel


async def play(model, used=0):
    request = ModelRequest([Message("user", "hello")], replies_used=used)
    return [piece async for piece in model.stream(request)]


async def test_the_session_decides_which_reply_is_next():
    model = ScriptedModel(["one", lambda request: request.messages[-1].content.upper()])
    assert await play(model, used=1) == [Delta("HELLO"), Completion()]
    assert await play(model, used=0) == [Delta("one"), Completion()]
    assert [request.replies_used for request in model.requests] == [1, 0]


async def test_a_paced_reply_comes_whole_in_pieces():
    *pieces, _ = await play(ScriptedModel(["a reply of several pieces"], pace=0.001))
    assert len(pieces) > 2
    assert "".join(piece.text for piece in pieces) == "a reply of several pieces"


async def test_running_out_is_an_error():
    with pytest.raises(ModelError, match="it has 1, and reply 2"):
        await play(ScriptedModel(["one"]), used=1)


def test_one_string_is_not_taken_for_its_characters():
    with pytest.raises(TypeError, match="list"):
        ScriptedModel("one")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_replies_come_from_a_file(tmp_path, encoding):
    path = tmp_path / "replies.json"
    path.write_text(json.dumps(["café"], ensure_ascii=False), encoding=encoding)
    assert resolve_model(f"script:{path}").replies == ["café"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "No such file"), ("[", "line 1"), ("", "not JSON"), ("{}", "array"), ('["a", 2]', "item 2")],
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    path = tmp_path / "replies.json"
    if content is not None:
        path.write_text(content)
    with pytest.raises(ConfigurationError, match=f"replies.json.*{cause}"):
        resolve_model(f"script:{path}")
