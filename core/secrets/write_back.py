"""Putting secrets back into a text that was read with masks, changed, and is now written whole."""

import re
from collections import defaultdict
from collections.abc import Iterator

from greenroom.core.secrets.masks import MASK, Masks

_LINE = re.compile(r"[^\r\n]+")


def with_secrets_restored(text: str, original: str, masks: Masks) -> str:
    """The text, where each line that holds a mask has become the line of `original` that was shown so.

    Raises `ValueError` if there is any doubt which line that is, or if the result would show a secret.
    """
    shown = masks.mask(original)
    if not MASK.search(text) or (shown == original and MASK.search(original)):
        return text  # A file that only quotes masks, as a manual may, is free to go on doing so.
    if text == shown:
        return original
    real_lines = _LINE.findall(original)
    shown_lines = list(_lines_with_leads(shown))
    meanings = defaultdict[str, set[str]](set)
    if len(real_lines) == len(shown_lines):  # Otherwise a mask stands for several lines.
        for real, (line, lead) in zip(real_lines, shown_lines, strict=True):
            meanings[line[0]].add(real)
            meanings[lead].add(real)
    parts, done = [], 0
    for line, lead in _lines_with_leads(text):
        if mask := MASK.search(line[0]):
            sure = [choices for choices in (meanings[line[0]], meanings[lead]) if len(choices) == 1]
            if not sure:
                raise _refusal(mask[0])
            parts += [text[done : line.start()], *sure[0]]
            done = line.end()
    restored = "".join([*parts, text[done:]])
    if masks.mask(restored) != masks.mask(text):
        raise _refusal("a mask")
    return restored


def _lines_with_leads(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each line, and what tells it from its like: the last line without a mask, and how far back that is."""
    last_plain, distance = "", 0
    for line in _LINE.finditer(text):
        distance += 1
        yield line, f"{last_plain}\n{distance}\n{line[0]}"
        if not MASK.search(line[0]):
            last_plain, distance = line[0], 0


def _refusal(mask: str) -> ValueError:
    return ValueError(
        f"The text holds {mask}, which would be written in place of the secret that it stands for. Leave each "
        "line with a mask, and the line above it, as the file has them. Or use edit_file on only the text "
        "beside the mask, or copy the file with bash."
    )
