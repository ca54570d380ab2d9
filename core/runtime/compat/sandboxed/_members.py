"""Methods, attributes and functions that Monty lacks, for a rewritten script."""

import re as montys_re
import sys
from pathlib import Path


def method(bind, owner, name):
    """A method of a built-in type is no value in Monty, so `bind` makes a function that calls it."""
    if isinstance(owner, (str, list, tuple, dict, set, frozenset)) and not hasattr(owner, name):
        return bind(owner)
    return getattr(owner, name)


class _Text:
    def __init__(self, text):
        self._text = text

    def translate(self, table):
        pieces = []
        for character in self._text:
            try:
                found = table[ord(character)]
            except LookupError:
                found = character
            if isinstance(found, int):
                pieces.append(chr(found))
            elif found is not None:
                pieces.append(found)
        return "".join(pieces)

    def maketrans(self, old, new=None, removed=""):
        if new is None:
            return {ord(key) if isinstance(key, str) else key: value for key, value in old.items()}
        return {ord(a): ord(b) for a, b in zip(old, new, strict=True)} | {ord(each): None for each in removed}


class _Path:
    def __init__(self, path):
        self._path = path
        parents = []
        while path.parts not in ((), ("/",)):
            path = Path(*path.parts[:-1])
            parents.append(path)
        self.parents = tuple(parents)

    def is_relative_to(self, other):
        return Path(other) == self._path or Path(other) in self.parents

    def relative_to(self, other):
        if not self.is_relative_to(other):
            raise ValueError(f"{str(self._path)!r} is not in the subpath of {str(other)!r}")
        return Path(*self._path.parts[len(Path(other).parts) :])


class _Address:
    """One of `hostname` and `port`, from the `netloc` of a split URL."""

    def __init__(self, netloc, name):
        host = netloc.rpartition("@")[2]
        if "[" in host:
            host, _, rest = host.partition("[")[2].partition("]")
            port = rest.partition(":")[2]
        else:
            host, _, port = host.partition(":")
        self.hostname = self.port = None
        if host:
            host, percent, zone = host.partition("%")
            self.hostname = host.lower() + percent + zone
        if name == "port" and port:
            if not (port.isascii() and port.isdigit() and int(port) <= 65535):
                raise ValueError(f"Port {port!r} is no number from 0 to 65535")
            self.port = int(port)


def having(value, name):
    """Something that has this member of the value: the value itself, unless Monty's type lacks the member."""
    if name in ("lastindex", "lastgroup") and hasattr(value, "_find_last_group"):
        value._find_last_group()
    elif name in ("translate", "maketrans") and (value is str or isinstance(value, str)):
        return _Text(value)
    elif name in ("parents", "relative_to", "is_relative_to") and isinstance(value, Path):
        return _Path(value)
    elif name in ("hostname", "port") and isinstance(value, tuple) and hasattr(value, "netloc"):
        return _Address(value.netloc, name)
    return value


def asdict(instance):
    if not hasattr(instance, "__dataclass_fields__") or isinstance(instance, type):
        raise TypeError("asdict() should be called on dataclass instances")
    return _plain(instance)


def _plain(value):
    if hasattr(value, "__dataclass_fields__") and not isinstance(value, type):
        return {name: _plain(getattr(value, name)) for name in value.__dataclass_fields__}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if hasattr(value, "_fields"):
        return type(value)(*[_plain(item) for item in value])
    if isinstance(value, (list, tuple, set)):
        return type(value)([_plain(item) for item in value])
    return value


def _print(*values, sep=None, end=None, file=None, flush=False):
    if file is None or file is sys.stdout or file is sys.stderr:
        print(*values, sep=sep, end=end, file=file or sys.stdout)
        return
    if sep is None:
        sep = " "
    if end is None:
        end = "\n"
    file.write(sep.join([str(value) for value in values]) + end)


def printing_to_files(function):
    if function is print:
        return _print
    return function


class StaticMethod:
    """Unlike a function, it is not given the instance. `find` returns the function."""

    def __init__(self, find):
        self._find = find

    def __call__(self, /, *args, **kwargs):
        return self._find()(*args, **kwargs)


def _length(value):
    if hasattr(value, "__len__"):
        return value.__len__()
    return len(value)


def truth(value):
    """Monty takes every instance of a class for true."""
    if isinstance(value, type):
        return True
    if hasattr(value, "__bool__"):
        return value.__bool__()
    if hasattr(value, "__len__"):
        return value.__len__() > 0
    return bool(value)


def measuring(function):
    """A `len` or a `bool` that calls a class's own method."""
    if function is len:
        return _length
    if function is bool:
        return truth
    return function


def testing_truth(function, name):
    """An `any`, an `all` or a `filter` that calls a class's own method."""

    def search(items):
        decisive = name == "any"
        for item in items:
            if truth(item) == decisive:
                return decisive
        return not decisive

    def keep(test, items):
        if test is None:
            return function(truth, items)
        return function(lambda item: truth(test(item)), items)

    if name == "filter":
        return keep
    return search


def operand(value):
    """The left side of `and` or `or`."""
    if value and not truth(value):
        raise NotImplementedError(
            "Monty takes this empty object for true in `and` and `or`. Put it in bool()."
        )
    return value


def refuse_method(name):
    raise NotImplementedError(f"Monty never calls {name}. Give the method an ordinary name, and call that.")


def for_exec(source):
    """Code in a string is not rewritten, so it would get Monty's own `re`."""
    if isinstance(source, str) and montys_re.search(r"\bimport\b[\w ,.]*\bre\b|\bfrom\s+re\s", source):
        raise NotImplementedError("Import re in the script itself, and not inside exec.")
    return source
