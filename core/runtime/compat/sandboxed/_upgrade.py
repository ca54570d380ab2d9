"""Finds Monty's own `re` in variables that were saved before scripts had Greenroom's."""

import re as montys_re

_FUNCTIONS = "compile search match fullmatch findall finditer sub split".split()
_PLAIN_DATA = (str, bytes, int, float, bool, type(None))


def in_place_of(value):
    """What replaces Monty's `re`, or a function or a pattern of it. For anything else, None."""
    ours = __support__.modules["re"]
    if isinstance(value, montys_re.Pattern):
        return ours.compile(value.pattern, value.flags)
    if type(value) is type(montys_re) and hasattr(value, "fullmatch"):
        return ours
    if type(value) is type(montys_re.sub):
        for name in _FUNCTIONS:
            if value == getattr(montys_re, name):
                return getattr(ours, name)
    return None


def _upgrade_items(container, keys):
    """Replace the items that can be, and return the others that are not plain data."""
    others = []
    for key in keys:
        item = container[key]
        if isinstance(item, _PLAIN_DATA):
            continue
        replacement = in_place_of(item)
        if replacement is None:
            others.append(item)
        else:
            container[key] = replacement
    return others


def _upgrade_contents(value):
    """Replace what its lists and dicts hold. Returns whether that was all: code cannot be looked into."""
    waiting = [value]
    seen = set()
    complete = True
    while waiting:
        value = waiting.pop()
        if isinstance(value, _PLAIN_DATA) or id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict):
            waiting += [*value.keys(), *_upgrade_items(value, list(value))]
        elif isinstance(value, list):
            waiting += _upgrade_items(value, range(len(value)))
        elif isinstance(value, (tuple, set, frozenset)):
            waiting += list(value)
        elif in_place_of(value) is not None or _has_code(value):
            complete = False
    return complete


def _has_code(value):
    """Whether it is a function or a class of the script's, or an instance of such a class."""
    if type(value).__name__ == "function":
        return not repr(value).endswith(" external>")
    return isinstance(value, type) or (not isinstance(value, montys_re.Match) and hasattr(value, "__init__"))


def sort_out(variables):
    """The names whose values can be replaced, and those that must be defined again."""
    replaceable = []
    stale = []
    for name, value in variables.items():
        if name.startswith("__"):
            continue
        if in_place_of(value) is not None:
            replaceable.append(name)
        elif not _upgrade_contents(value):
            stale.append(name)
    return replaceable, stale
