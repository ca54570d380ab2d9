"""Putting secrets back into a text that was read with masks, changed, and is now written whole."""

import re
from collections import defaultdict
from collections.abc import Iterator

from greenroom.core.secrets.mask_pattern import MASK
from greenroom.core.secrets.masks import Masks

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
    shown_lines = list(_lines_with_anchors(shown))
    originals = defaultdict[str, set[str]](set)
    if len(real_lines) == len(shown_lines):  # Otherwise a mask stands for several lines.
        for real, (line, anchor) in zip(real_lines, shown_lines, strict=True):
            originals[line[0]].add(real)
            originals[anchor].add(real)
    parts = []
    done = 0
    for line, anchor in _lines_with_anchors(text):
        if mask := MASK.search(line[0]):
            certain = [choices for choices in (originals[line[0]], originals[anchor]) if len(choices) == 1]
            if not certain:
                raise _refusal(mask[0])
            parts += [text[done : line.start()], *certain[0]]
            done = line.end()
    restored = "".join([*parts, text[done:]])
    if masks.mask(restored) != masks.mask(text):
        raise _refusal("a mask")
    return restored


def _lines_with_anchors(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each line, and an anchor that tells it from equal lines: the last line without a mask, and its distance."""
    last_plain = ""
    distance = 0
    for line in _LINE.finditer(text):
        distance += 1
        yield line, f"{last_plain}\n{distance}\n{line[0]}"
        if not MASK.search(line[0]):
            last_plain = line[0]
            distance = 0


def _refusal(mask: str) -> ValueError:
    return ValueError(
        f"The text holds {mask}, which would be written in place of the secret that it stands for. Leave each "
        "line with a mask, and the line above it, as the file has them. Or use edit_file on only the text "
        "beside the mask, or copy the file with bash."
    )
