"""Running a failed script again with a correction, so that the model need not write it all a second time."""

import ast
from typing import Annotated

import msgspec

from greenroom.core.agent.turn import script_shape


class _Retry(msgspec.Struct, forbid_unknown_fields=True):
    type: str
    replace: list[tuple[Annotated[str, msgspec.Meta(min_length=1)], str]] = []


def script_to_run(code: str, failed: str) -> str:
    """The code itself, or if it asks for a retry the `failed` script as corrected.

    Raises `ValueError`, with words for the model, if that cannot be done.
    """
    retry = _parse(code)
    if retry is None:
        return code
    if not failed:
        raise ValueError("There is no failed script that can be run again.")
    for old, new in retry.replace:
        count = failed.count(old)
        if count != 1:
            raise ValueError(
                f"{old[:200]!r} stands {count} times in the failed script's source, and must stand once."
            )
        failed = failed.replace(old, new)
    return failed


def _parse(code: str) -> _Retry | None:
    if "retry" not in code:
        return None
    tree = script_shape.parse(code)
    if tree is None or "retry" not in script_shape.result_tags(tree):
        return None
    match tree.body:
        case [ast.Expr(literal)]:
            try:
                return msgspec.convert(ast.literal_eval(literal), _Retry)
            except (ValueError, TypeError, msgspec.ValidationError):
                pass
    raise ValueError(
        "A retry must be the whole script, with `replace` as a list of [old, new] pairs of literals."
    )
