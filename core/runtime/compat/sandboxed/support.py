"""What a rewritten script calls. Like all in this folder, it runs inside Monty and is never imported."""

import itertools
import re as montys_re

modules = {}
versions = {}
iterator = iter
_this = []


class module:
    """It has the name of Python's own type, so it is described and reported as a module."""


def start(names, version):
    versions["support"] = version
    _this.append(_module_of(names))
    return _this[0]


def load(name, code, version):
    names = {"__support__": _this[0]}
    exec(code, names)
    modules[name] = _module_of(names)
    versions[name] = version
    for full_name in list(modules):
        package, _, last = full_name.rpartition(".")
        if package:
            setattr(modules.setdefault(package, module()), last, modules[full_name])


def _module_of(names):
    made = module()
    for name, value in names.items():
        if not name.startswith("_"):
            setattr(made, name, value)
    return made


def import_from(module_name, name):
    if not hasattr(modules[module_name], name):
        raise ImportError(f"cannot import name {name!r} from {module_name!r}")
    return getattr(modules[module_name], name)


class Search:
    """The outer loop of a generator expression inside `any`, `all` or `next`. It ends once the answer is known.

    The expression stays a comprehension, so it can still call tools.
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
        return map(lambda _, item: item, iter(lambda: self.ended, True), items)

    def for_any(self, value):
        self.ended = bool(value)
        return self.ended

    def for_all(self, value):
        self.ended = not value
        return not self.ended

    def for_next(self, value):
        self.ended = True
        return value


def generator(comprehension):
    """A lazy generator expression. `comprehension` runs once to give its outer iterable, then once an item."""
    outer = []
    comprehension(lambda evaluate: outer.append(evaluate()) or ())
    return itertools.chain.from_iterable(map(lambda item: comprehension(lambda _: (item,)), outer[0]))


def _enumerate(iterable, start=0):
    if type(iterable) in (
        list,
        tuple,
        str,
        range,
    ):  # Two walks in step are faster than a function call an item.
        numbers = itertools.compress(itertools.count(start), itertools.batched(iterable, 1))
        return itertools.zip_longest(numbers, iterable)
    return map(lambda item, number: (number, item), iterable, itertools.count(start))


def _zip(*iterables, strict=False):
    if strict or not iterables:
        return iter(zip(*iterables, strict=strict))
    return map(lambda *items: items, *iterables)


def _reversed(sequence):
    if not isinstance(sequence, list):
        return iter(reversed(sequence))
    indexes = itertools.takewhile(lambda index: index < len(sequence), range(len(sequence) - 1, -1, -1))
    return map(lambda index: sequence[index], indexes)


def lazy(function):
    """Monty's own versions of these return lists. A script's function of the same name is left alone."""
    for builtin, replacement in ((enumerate, _enumerate), (zip, _zip), (reversed, _reversed)):
        if function is builtin:
            return replacement
    return function


def method(bind, owner, name):
    """A method of a built-in type is no value in Monty, so `bind` makes a function that calls it."""
    if isinstance(owner, (str, list, tuple, dict, set, frozenset)) and not hasattr(owner, name):
        return bind(owner)
    return getattr(owner, name)


class _Text:
    def __init__(self, text):
        self.text = text

    def translate(self, table):
        pieces = []
        for character in self.text:
            try:
                found = table[ord(character)]
            except LookupError:
                found = character
            pieces.append(chr(found) if isinstance(found, int) else found or "")
        return "".join(pieces)

    def maketrans(self, old, new=None, removed=""):
        if new is None:
            return {ord(key) if isinstance(key, str) else key: value for key, value in old.items()}
        return {ord(a): ord(b) for a, b in zip(old, new, strict=True)} | {ord(each): None for each in removed}


def with_translate(value):
    """Monty's strings have no `translate` or `maketrans`."""
    return _Text(value) if value is str or isinstance(value, str) else value


class _Growing:
    def __init__(self, collection):
        self.collection = collection

    def extend(self, items):
        for item in items:
            self.collection.extend([item])

    def update(self, items):
        for item in items:
            self.collection.update([item])


def item_by_item(value):
    """Monty gathers all the items before it adds any, so a generator would not see the collection grow."""
    return _Growing(value) if type(value) in (list, set, dict) else value


def refuse_method(name):
    raise NotImplementedError(f"Monty never calls {name}. Give the method an ordinary name, and call that.")


def for_exec(source):
    """Code in a string is not rewritten, so it would get Monty's own `re`."""
    if isinstance(source, str) and montys_re.search(r"\bimport\b[\w ,.]*\bre\b|\bfrom\s+re\s", source):
        raise NotImplementedError("Import re in the script itself, and not inside exec.")
    return source


def with_last_group(value):
    if "re" in modules and isinstance(value, modules["re"].Match):
        value._find_last_group()
    return value


def in_place_of(value):
    """What replaces Monty's `re`, or a function or a pattern of it. For anything else, None."""
    ours = modules["re"]
    if isinstance(value, montys_re.Pattern):
        return ours.compile(value.pattern, value.flags)
    if type(value) is type(montys_re):
        return ours if hasattr(value, "fullmatch") else None
    if type(value) is type(montys_re.sub):
        for name in "compile search match fullmatch findall finditer sub split".split():
            if value == getattr(montys_re, name):
                return getattr(ours, name)
    return None


def holding_montys_re(variables):
    return [name for name, value in variables.items() if in_place_of(value) is not None]
