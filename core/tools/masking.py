"""Hiding the secrets that a tool was given."""

import re
from collections.abc import Callable, Iterable

_SHORTEST = 4


def masker(secrets: Iterable[tuple[str, str]]) -> Callable[[str], str]:
    """A function that replaces each value in a text with a mask that holds its name."""
    masks = {
        value.strip(): "[masked:" + re.sub(r"\W", "_", name) + "]"
        for name, value in secrets
        if len(value.strip()) >= _SHORTEST
    }
    if not masks:
        return lambda text: text
    pattern = re.compile("|".join(map(re.escape, sorted(masks, key=len, reverse=True))))
    return lambda text: pattern.sub(lambda found: masks[found[0]], text)
