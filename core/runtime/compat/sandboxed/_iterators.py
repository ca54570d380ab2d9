"""Lazy generator expressions and iterators, for a rewritten script.

Monty can pause for a tool in an iterator written in Python, if a `for`, a comprehension or `next` draws from it.
It cannot when a built-in function does. So such an iterator has `can_pause`, and is `gathered` for those functions.
"""

import itertools

iterator = iter


class generator:
    """A generator expression. Monty runs one at once, so `step` is that expression over at most one item a loop.

    `step(current, enter)` takes each loop's item from `current`. Where it has none yet, it evaluates the loop's
    iterable and passes it to `enter`.
    """

    can_pause = True

    def __init__(self, step, loops):
        self._step = step
        self._current = [None] * loops
        self._iterators = []
        step(self._current, self._enter)

    def _enter(self, iterable):
        self._iterators.append(iter(iterable))
        return ()

    def __iter__(self):
        return self

    def __next__(self):
        iterators = self._iterators
        while iterators:
            level = len(iterators) - 1
            for item in iterators[level]:
                self._current[level] = (item,)
                values = self._step(self._current, self._enter)
                if values:
                    return values[0]
                if len(iterators) > level + 1:
                    break
            else:
                iterators.pop()
                self._current[level] = None
        raise StopIteration


class Search:
    """The outer loop of a generator expression inside `any`, `all` or `next`. It ends once the answer is known.

    The expression stays a comprehension, so a name that it assigns with `:=` is seen outside.
    """

    def __init__(self, items):
        self.items = iter(items)
        self.ended = False

    def __iter__(self):
        return self

    def __next__(self):
        if self.ended:
            raise StopIteration
        return self, next(self.items)

    def inner(self, items):
        return _map(lambda _, item: item, iter(lambda: self.ended, True), items)

    def for_any(self, value):
        self.ended = bool(value)
        return self.ended

    def for_all(self, value):
        self.ended = not value
        return not self.ended

    def for_next(self, value):
        self.ended = True
        return value


class _Computed:
    """An iterator whose items come from calling `advance`, until that raises `StopIteration`."""

    can_pause = True

    def __init__(self, advance):
        self._advance = advance

    def __iter__(self):
        return self

    def __next__(self):
        return self._advance()


def gathered(items):
    """The same items, in a form that a built-in function can draw from."""
    if hasattr(items, "can_pause"):
        return iter([item for item in items])
    return items


def _any_can_pause(iterables):
    return any([hasattr(iterable, "can_pause") for iterable in iterables])


def _is_built_in(function):
    return function is None or type(function).__name__ in ("builtin_function_or_method", "type")


def _map(function, *iterables):
    if not iterables or (_is_built_in(function) and not _any_can_pause(iterables)):
        return map(function, *iterables)
    iterators = [iter(iterable) for iterable in iterables]
    if len(iterators) == 1:
        only = iterators[0]
        return _Computed(lambda: function(next(only)))
    return _Computed(lambda: function(*[next(each) for each in iterators]))


def _filter(function, iterable):
    if _is_built_in(function) and not hasattr(iterable, "can_pause"):
        return filter(function, iterable)
    if function is None:
        function = bool
    items = iter(iterable)

    def advance():
        for item in items:
            if function(item):
                return item
        raise StopIteration

    return _Computed(advance)


def _enumerate(iterable, start=0):
    numbers = itertools.count(start)
    if type(iterable) in (list, tuple, str, range):
        # Two walks in step are faster than a function call an item.
        return itertools.zip_longest(itertools.compress(numbers, itertools.batched(iterable, 1)), iterable)
    if hasattr(iterable, "can_pause"):
        return _map(lambda item: (next(numbers), item), iterable)
    return map(lambda item, number: (number, item), iterable, numbers)


def _zip(*iterables, strict=False):
    if strict or not iterables:
        return iter(zip(*[gathered(iterable) for iterable in iterables], strict=strict))
    if _any_can_pause(iterables):
        return _map(lambda *items: items, *iterables)
    return map(lambda *items: items, *iterables)


def _reversed(sequence):
    if not isinstance(sequence, list):
        return iter(reversed(sequence))
    indexes = itertools.takewhile(lambda index: index < len(sequence), range(len(sequence) - 1, -1, -1))
    return map(lambda index: sequence[index], indexes)


def _islice(iterable, *bounds):
    if not hasattr(iterable, "can_pause"):
        return itertools.islice(iterable, *bounds)
    wanted = itertools.islice(itertools.count(), *bounds)
    drawn = itertools.count()

    def advance():
        index = next(wanted)
        for item in iterable:
            if next(drawn) == index:
                return item
        raise StopIteration

    return _Computed(advance)


def _chain(*iterables):
    if _any_can_pause(iterables):
        return _flatten(iterables)
    return itertools.chain(*iterables)


def _from_iterable(iterables):
    if hasattr(iterables, "can_pause"):
        return _flatten(iterables)
    return itertools.chain.from_iterable(iterables)


def _flatten(iterables):
    def step(current, enter):
        return [item for inner in current[0] or enter(iterables) for item in current[1] or enter(inner)]

    return generator(step, 2)


def _any(items):
    if not hasattr(items, "can_pause"):
        return any(items)
    for item in items:
        if item:
            return True
    return False


def _all(items):
    if not hasattr(items, "can_pause"):
        return all(items)
    for item in items:
        if not item:
            return False
    return True


def is_among(wanted, items):
    """`wanted in items`"""
    for item in items:
        if item is wanted or item == wanted:
            return True
    return False


_LAZY = {
    "enumerate": (enumerate, _enumerate),
    "zip": (zip, _zip),
    "reversed": (reversed, _reversed),
    "map": (map, _map),
    "filter": (filter, _filter),
    "any": (any, _any),
    "all": (all, _all),
    "islice": (itertools.islice, _islice),
    "chain": (itertools.chain, _chain),
    "from_iterable": (itertools.chain.from_iterable, _from_iterable),
}


def lazy(function, name):
    """The version of a built-in that draws no item early, and can pause. A script's own of that name is kept."""
    built_in, replacement = _LAZY[name]
    if function == built_in:
        return replacement
    return function


class _Growing:
    """A collection that takes each item of a generator before the next is made."""

    def __init__(self, collection):
        self._collection = collection

    def extend(self, items):
        if not hasattr(items, "can_pause"):
            self._collection.extend(items)
            return
        for item in items:
            self._collection.extend([item])

    def update(self, items):
        if not hasattr(items, "can_pause"):
            self._collection.update(items)
            return
        for item in items:
            self._collection.update([item])


def item_by_item(value):
    """Monty gathers all the items before it adds any, so a generator would not see the collection grow."""
    if type(value).__name__.rpartition(".")[2] in ("list", "set", "dict", "deque", "Counter", "defaultdict"):
        return _Growing(value)
    return value


def added_to(target, items):
    """The right side of `target += items`."""
    if type(target) is list:
        _Growing(target).extend(items)
        return []
    return gathered(items)
