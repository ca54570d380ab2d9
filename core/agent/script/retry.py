"""Running a failed script again with a correction, so that the model need not write it all a second time."""

import ast
from typing import Annotated

import msgspec

_WORTH_OFFERING = 400
"""The length from which a correction is shorter than the script."""


class _Retry(msgspec.Struct, forbid_unknown_fields=True):
    type: str
    replace: list[tuple[Annotated[str, msgspec.Meta(min_length=1)], str]] = []
    start: str = ""


def retry_offer(code: str, *, had_effects: bool) -> str:
    """What to tell the model after this script has failed."""
    if len(code) < _WORTH_OFFERING:
        return ""
    offer = (
        "Do not write it all again. This, as your whole script, corrects its source and runs it from the top: "
        '{"type": "retry", "replace": [["old source text", "new"]]}'
    )
    if had_effects:
        offer += ' To skip what is done, add "start": the text of the line to start at.'
    return offer


def script_to_run(code: str, failed: str) -> str:
    """The code itself, or if it asks for a retry the `failed` script as corrected.

    Raises `ValueError`, with words for the model, if that cannot be done.
    """
    retry = _parse(code)
    if retry is None:
        return code
    if not failed:
        raise ValueError("There is no failed script to retry.")
    for old, new in retry.replace:
        _require_once(old, failed)
        failed = failed.replace(old, new)
    if retry.start:
        _require_once(retry.start, failed)
        line_start = failed.rfind("\n", 0, failed.index(retry.start)) + 1
        failed = failed[line_start:]
    return failed


def _parse(code: str) -> _Retry | None:
    if "retry" not in code or not code.lstrip().startswith("{"):
        return None
    try:
        value = ast.literal_eval(code.strip())
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None
    if not isinstance(value, dict) or value.get("type") != "retry":
        return None
    try:
        return msgspec.convert(value, _Retry)
    except msgspec.ValidationError as error:
        raise ValueError(f"A retry takes `replace`, a list of [old, new] pairs: {error}.") from None


def _require_once(text: str, script: str) -> None:
    count = script.count(text)
    if count != 1:
        raise ValueError(
            f"{text[:200]!r} stands {count} times in the failed script's source, and must stand once."
        )
