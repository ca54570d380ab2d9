"""What a script gets for each kind of MCP result."""

import base64

import pytest
from mcp import types

from greenroom.core.mcp.results import script_value
from tests.support.pictures import RED, pixels, png

PNG = base64.b64encode(png()).decode()


def value(*content, structured=None):
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in content]
    result = types.CallToolResult.model_validate({"content": blocks, "structuredContent": structured})
    return script_value(result, "shoot")


def resource(blob, media_type):
    return {"type": "resource", "resource": {"uri": "file:///a", "mimeType": media_type, "blob": blob}}


def test_no_block_reaches_a_script_as_base64():
    text, picture, words, archive, sound, broken = value(
        "Here it is",
        resource(PNG, "application/octet-stream"),
        resource("aGk=", "text/plain"),
        resource("aGk=", "application/zip"),
        {"type": "audio", "mimeType": "audio/wav", "data": "ZG90"},
        {"type": "image", "mimeType": "image/png", "data": PNG[:60]},
    )
    assert text == {"type": "text", "text": "Here it is"}
    assert pixels(picture["resource"]["blob"]).getpixel((0, 0)) == RED
    assert words["resource"]["blob"] == "hi"
    assert archive["resource"]["blob"] == "[Left out: 2 bytes of application/zip.]"
    assert sound["data"] == "[Left out: 3 bytes of audio/wav.]"
    assert broken["data"].startswith("[Left out: the picture from shoot is a damaged PNG file")


def test_text_and_pictures_beside_structured_content_are_kept():
    image = {"type": "image", "mimeType": "image/png", "data": PNG}
    result = value("The page is stale.", image, structured={"status": 200, "shots": [PNG]})
    text, picture = result["_content"]
    assert (result["status"], text["text"]) == (200, "The page is stale.")
    assert result["shots"] == [picture["data"]] and picture["data"].width == 40


@pytest.mark.parametrize(
    ("texts", "structured"),
    [(['{\n  "a": 1\n}'], {"a": 1}), (["12"], {"result": "12"}), (["x", "2"], {"result": ["x", 2]})],
)
def test_text_that_only_repeats_structured_content_is_left_out(texts, structured):
    assert value(*texts, structured=structured) == structured
