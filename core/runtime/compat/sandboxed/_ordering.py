"""`sorted`, `list.sort`, `min` and `max`, for a rewritten script.

Monty's own cannot pause in a key function, and cannot compare paths or objects that have `__lt__`.
"""

from pathlib import Path


def _less(a, b):
    if isinstance(a, Path) and isinstance(b, Path):
        return a.parts < b.parts
    if hasattr(a, "__lt__"):
        return a.__lt__(b)
    if hasattr(b, "__gt__"):
        return b.__gt__(a)
    if isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)):
        for first, second in zip(a, b):
            if first is not second and first != second:
                return _less(first, second)
    return a < b


def _merge_sort(indexes, keys):
    if len(indexes) < 2:
        return indexes
    middle = len(indexes) // 2
    right = _merge_sort(indexes[middle:], keys)
    merged = []
    taken = 0
    for index in _merge_sort(indexes[:middle], keys):
        while taken < len(right) and _less(keys[right[taken]], keys[index]):
            merged.append(right[taken])
            taken += 1
        merged.append(index)
    return merged + right[taken:]


def _listed(items):
    if hasattr(items, "can_pause"):
        return [item for item in items]
    return list(items)


def _keys(items, key):
    if key is None:
        return items
    return [key(item) for item in items]


def _sorted(iterable, /, *, key=None, reverse=False):
    items = _listed(iterable)
    keys = _keys(items, key)
    try:
        if key is None:
            return sorted(items, reverse=reverse)
        order = sorted(range(len(keys)), key=lambda index: keys[index], reverse=reverse)
    except TypeError:
        if all([isinstance(each, Path) for each in keys]):
            order = sorted(range(len(keys)), key=lambda index: keys[index].parts, reverse=reverse)
        elif reverse:  # Equal items keep their order.
            order = _merge_sort(list(range(len(keys)))[::-1], keys)[::-1]
        else:
            order = _merge_sort(list(range(len(keys))), keys)
    return [items[index] for index in order]


def _extreme(built_in, beats):
    def find(first, *more, key=None, **options):
        items = [first, *more] if more else _listed(first)
        if not items:
            return built_in(items, **options)
        keys = _keys(items, key)
        try:
            return items[keys.index(built_in(keys))]
        except TypeError:
            best = 0
            for index in range(1, len(keys)):
                if beats(keys[index], keys[best]):
                    best = index
            return items[best]

    return find


_COMPARING = {
    "sorted": (sorted, _sorted),
    "min": (min, _extreme(min, _less)),
    "max": (max, _extreme(max, lambda a, b: _less(b, a))),
}


def comparing(function, name):
    """Greenroom's version of a built-in. A script's own function of that name is kept."""
    built_in, replacement = _COMPARING[name]
    if function is built_in:
        return replacement
    return function


class _Sortable:
    def __init__(self, items):
        self._items = items

    def sort(self, *, key=None, reverse=False):
        self._items[:] = _sorted(self._items, key=key, reverse=reverse)


def with_sort(value):
    if type(value) is list:
        return _Sortable(value)
    return value
