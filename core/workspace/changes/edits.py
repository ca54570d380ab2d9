"""The edits of one `edit_file` call: reading them from its arguments, and making all of them or none."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

GivenEdit = list[str] | dict[str, Any]


class Edit(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One replacement of exact text."""

    old_string: str
    new_string: str
    replace_all: bool = False


class Edited(NamedTuple):
    """A text after some edits, and the number of places that they changed."""

    text: str
    replacements: int


def edits_from(
    old_string: str | None, new_string: str | None, replace_all: bool, edits: Sequence[GivenEdit] | None
) -> list[Edit]:
    """The edits that the arguments of `edit_file` ask for."""
    if not edits and old_string is not None and new_string is not None:
        return [Edit(old_string, new_string, replace_all)]
    if not edits or old_string or new_string:
        raise TypeError("Give either old_string and new_string, or edits: a list of [old, new] pairs.")
    return [_edit_from(given, index, replace_all) for index, given in enumerate(edits)]


def make_all(text: str, edits: Sequence[Edit], make: Callable[[str, Edit], Edited]) -> Edited:
    """Make each edit in the result of those before it. If any fail, one error explains them all."""
    if len(edits) == 1:
        return make(text, edits[0])
    so_far = Edited(text, 0)
    failures = []
    for index, edit in enumerate(edits):
        try:
            step = make(so_far.text, edit)
        except ValueError as error:
            failures.append(f"edits[{index}]: {_explained(error, text, so_far.text, edit, make)}")
        else:
            so_far = Edited(step.text, so_far.replacements + step.replacements)
    if failures:
        heading = f"{len(failures)} of {len(edits)} edits failed, so none was made."
        raise ValueError("\n".join([heading, *failures]))
    return so_far


def _edit_from(given: GivenEdit, index: int, replace_all: bool) -> Edit:
    if isinstance(given, list):
        if len(given) != 2:
            raise TypeError(f"edits[{index}] must be a pair, [old, new], but its length is {len(given)}.")
        return Edit(given[0], given[1], replace_all)
    try:
        return msgspec.convert({"replace_all": replace_all} | given, Edit)
    except msgspec.ValidationError as error:
        raise TypeError(
            f"edits[{index}] must be [old, new], or a dict of old_string and new_string. {error}."
        ) from None


def _explained(
    error: ValueError, original: str, edited: str, edit: Edit, make: Callable[[str, Edit], Edited]
) -> str:
    """Why an edit failed, in terms of the original text, since that is what the file keeps."""
    if edited == original:
        return str(error)
    try:
        make(original, edit)
    except ValueError as in_original:
        return str(in_original)
    return f"It fits the file, but not the result of the edits before it. In that result: {error}"
