"""Turns the result of an MCP tool into a value for a script, with pictures in the place of their base64."""

import base64
import json
from contextlib import suppress
from typing import Any

from mcp import types

from greenroom.core.pictures.formats import picture_format
from greenroom.core.pictures.loading import load_picture
from greenroom.core.pictures.picture import Picture, PictureError
from greenroom.core.text.strings import counted


def script_value(result: types.CallToolResult, tool: str) -> Any:
    """Text if it is all text, and else a list of blocks. Structured content comes as it is, with any blocks
    that say more under `_content`. This waits for pictures to be converted, so call it in a thread."""
    structured = result.structured_content
    decoded: dict[str, Picture | str] = {}
    blocks = [_block(block, tool, decoded) for block in result.content]
    if structured is None:
        if all(block["type"] == "text" for block in blocks):
            return "\n".join(block["text"] for block in blocks)
        return blocks
    blocks = [block for block in blocks if block["type"] != "text" or not _repeats(block["text"], structured)]
    if not blocks:
        return structured
    if not isinstance(structured, dict):
        structured = {"result": structured}
    return {"_content": blocks} | _without_base64(structured, decoded)


def _block(block: types.ContentBlock, tool: str, decoded: dict[str, Picture | str]) -> dict[str, Any]:
    """A block as a dict. What takes the place of its base64 is also noted in `decoded`."""
    fields = block.model_dump(mode="json", by_alias=True, exclude_none=True)
    match block:
        case types.ImageContent(data=data) | types.AudioContent(data=data):
            decoded[data] = _decode(data, block.mime_type, f"from {tool}")
        case types.EmbeddedResource(resource=types.BlobResourceContents(blob=data) as resource):
            decoded[data] = _decode(data, resource.mime_type or "data", str(resource.uri)[:200])
        case _:
            return fields
    return dict(_without_base64(fields, decoded))


def _decode(encoded: str, media_type: str, name: str) -> Picture | str:
    """A picture or a text, or else a note of what was left out."""
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return "[Left out: it is not valid base64.]"
    if media_type.startswith("text/") or media_type.endswith(("json", "xml")):
        return data.decode(errors="replace")
    if media_type.startswith("image/") or picture_format(data):
        try:
            return load_picture(data, name)
        except PictureError as error:
            return f"[Left out: the picture {error}]"
    return f"[Left out: {counted(len(data), 'byte')} of {media_type}.]"


def _without_base64(value: Any, decoded: dict[str, Picture | str]) -> Any:
    if isinstance(value, dict):
        return {key: _without_base64(part, decoded) for key, part in value.items()}
    if isinstance(value, list):
        return [_without_base64(part, decoded) for part in value]
    if isinstance(value, str) and value:
        return decoded.get(value, value)
    return value


def _repeats(text: str, structured: Any) -> bool:
    """Whether the text only spells out the structured content, as the protocol asks servers to do.

    The SDKs wrap a value that is no object as `{"result": ...}`, and give each item of a list a block of its own.
    """
    candidates = [structured]
    if isinstance(structured, dict) and len(structured) == 1:
        candidates += structured.values()
    if isinstance(candidates[-1], list):
        candidates += candidates[-1]
    with suppress(ValueError, RecursionError):
        if json.loads(text) in candidates:
            return True
    return text in candidates
