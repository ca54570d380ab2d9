"""A script's value as the text that the model reads, in few tokens."""

from typing import Any

from greenroom.core.values import json_text

_LONGEST_PATH = 300


def render(value: Any) -> str:
    """A value as JSON, except that text of several lines stands as it is: a model copies code from it to edit."""
    if isinstance(value, str):
        return value
    if _is_list_of_places(value):
        return _render_places(value)
    if _has_lines(value):
        return _render_parts(value, "")
    return json_text(value)


def _render_parts(container: dict[str, Any] | list[Any], path: str) -> str:
    """Each long item of a dict or a list under a heading that gives its path. A dict's short ones share a line."""
    if isinstance(container, list):
        return "\n".join(_render_part(part, f"{path}[{index}]") for index, part in enumerate(container))
    short = {key: part for key, part in container.items() if not _has_lines(part)}
    lines = []
    if short and path:
        lines.append(f"--- {path}: {json_text(short)}")
    elif short:
        lines.append(json_text(short))
    for key, part in container.items():
        if key in short:
            continue
        if path:
            lines.append(_render_part(part, f"{path}.{key}"))
        else:
            lines.append(_render_part(part, key or '""'))
    return "\n".join(lines)


def _render_part(value: Any, path: str) -> str:
    path = path[-_LONGEST_PATH:]  # It is repeated for each part.
    if isinstance(value, str) and "\n" in value:
        return f"--- {path}\n" + value.removesuffix("\n")
    if _is_list_of_places(value):
        return f"--- {path}\n{_render_places(value)}"
    if _has_lines(value):
        return _render_parts(value, path)
    return f"--- {path}: {json_text(value)}"


def _render_places(places: list[dict[str, Any]]) -> str:
    """Matches or definitions as ripgrep lists them: each file's path once, and under it their numbered lines."""
    lines = []
    path = None
    for place in places:
        if place["path"] != path:
            path = place["path"]
            lines.append(path)
        words = [_labelled(key, part) for key, part in place.items() if key not in ("path", "line")]
        texts = " ".join(words).split("\n")
        lines += [f"{number}: {text}" for number, text in enumerate(texts, place["line"])]
    return "\n".join(lines)


def _labelled(key: str, value: Any) -> str:
    if key == "text" and isinstance(value, str):
        return value
    if isinstance(value, str) and "\n" not in value:
        return f"{key}={value}"
    return f"{key}={json_text(value)}"


def _is_list_of_places(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_place, value))


def _is_place(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("path"), str) and type(value.get("line")) is int


def _is_text_of_lines(value: Any) -> bool:
    return isinstance(value, str) and "\n" in value.rstrip("\n")


def _has_lines(value: Any) -> bool:
    """Whether the value is, or holds, something that is shown on several lines."""
    if isinstance(value, dict):
        return any(map(_has_lines, value.values()))
    if isinstance(value, list):
        return _is_list_of_places(value) or any(map(_has_lines, value))
    return _is_text_of_lines(value)
