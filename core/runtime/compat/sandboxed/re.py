"""CPython's `re` for text.

Two matchers stand behind it. Monty's own engine is quick to call, and answers whenever it can be made to agree with
CPython at little cost. The host's `re` answers the rest, but costs a round trip, and Monty cannot make one from
inside a built-in function.
"""

import re as _montys

import _re_engine
import _re_host
import _re_match
import _re_syntax

NOFLAG = 0
I = IGNORECASE = _re_syntax.IGNORECASE
M = MULTILINE = _re_syntax.MULTILINE
S = DOTALL = _re_syntax.DOTALL
U = UNICODE = _re_syntax.UNICODE
X = VERBOSE = _re_syntax.VERBOSE
A = ASCII = _re_syntax.ASCII
error = PatternError = _montys.error
escape = _montys.escape
Match = _re_match.Match

_FLAG_NAMES = {I: "IGNORECASE", M: "MULTILINE", S: "DOTALL", X: "VERBOSE", A: "ASCII"}
_MOST_CACHED = 512
_cache = {}


class Pattern:
    """A compiled regular expression."""

    def __init__(self, pattern, flags):
        if flags & ~(I | M | S | U | X | A):
            raise ValueError(f"cannot use the flags {flags} with a str pattern")
        _check_syntax(pattern, flags)
        self._syntax = syntax = _re_syntax.Syntax(pattern, flags)
        self.pattern = pattern
        self.flags = syntax.flags
        if not self.flags & A:
            self.flags |= U
        self.groups = syntax.groups
        self.groupindex = syntax.groupindex
        self._engine = _re_engine.EngineMatcher(self)
        self._shown = repr(self)

    def search(self, string, pos=0, endpos=None):
        return self._run(self._engine.search, "search", string, pos, endpos)

    def match(self, string, pos=0, endpos=None):
        return self._run(self._engine.match, "match", string, pos, endpos)

    def fullmatch(self, string, pos=0, endpos=None):
        return self._run(self._engine.fullmatch, "fullmatch", string, pos, endpos)

    def findall(self, string, pos=0, endpos=None):
        return self._run(self._engine.findall, "findall", string, pos, endpos)

    def finditer(self, string, pos=0, endpos=None):
        return iter(self._run(self._engine.matches, "matches", string, pos, endpos))

    def split(self, string, maxsplit=0):
        return self._run(self._engine.split, "split", string, maxsplit, None)

    def sub(self, repl, string, count=0):
        if isinstance(repl, str):
            return self._run(self._engine.sub, "sub", string, repl, count)
        return self.subn(repl, string, count)[0]

    def subn(self, repl, string, count=0):
        if isinstance(repl, str):
            return self._run(self._engine.subn, "subn", string, repl, count)
        matches, gaps = self._run(self._engine.cut, "cut", string, count, None)
        return _re_match.join(gaps, [repl(match) for match in matches]), len(matches)

    def _run(self, on_engine, operation, string, first, second):
        """Do an operation on the better matcher, or on the other if that one cannot."""
        if not isinstance(string, str):
            raise TypeError(f"expected string or bytes-like object, got {type(string).__name__!r}")
        if len(string) > _re_engine.LONG_TEXT and self._engine.is_slow(operation, string, first):
            try:
                return _re_host.run(self, operation, string, first, second)
            except NotImplementedError:  # Monty cannot pause here.
                pass
        try:
            return on_engine(string, first, second)
        except error:  # The engine gave up, or would not agree. CPython words a bad template's error itself.
            return _re_host.run(self, operation, string, first, second)

    def __eq__(self, other):
        return isinstance(other, Pattern) and (self.pattern, self.flags) == (other.pattern, other.flags)

    def __hash__(self):
        return hash((self.pattern, self.flags))

    def __repr__(self):
        flags = "|".join([f"re.{name}" for flag, name in _FLAG_NAMES.items() if self.flags & flag])
        if flags:
            return f"re.compile({self.pattern!r}, {flags})"
        return f"re.compile({self.pattern!r})"


def _check_syntax(pattern, flags):
    """Monty checks a pattern as CPython does, before it gives it to its engine."""
    if flags & X:
        pattern = f"(?x){pattern}"
    _montys.compile(pattern)


def compile(pattern, flags=0):
    if not isinstance(pattern, str):
        return _recompile(pattern, flags)
    compiled = _cache.get((pattern, flags))
    if compiled is None:
        if len(_cache) >= _MOST_CACHED:
            purge()
        compiled = _cache[pattern, flags] = Pattern(pattern, flags)
    return compiled


def _recompile(pattern, flags):
    """It may be Monty's own from a stored session, or come from a mounted module's copy of this one."""
    if not (isinstance(pattern, _montys.Pattern) or hasattr(pattern, "_syntax")):
        raise TypeError("first argument must be string or compiled pattern")
    if flags:
        raise ValueError("cannot process flags argument with a compiled pattern")
    if isinstance(pattern, Pattern):
        return pattern
    return compile(pattern.pattern, pattern.flags)


def purge():
    _cache.clear()


def search(pattern, string, flags=0):
    return compile(pattern, flags).search(string)


def match(pattern, string, flags=0):
    return compile(pattern, flags).match(string)


def fullmatch(pattern, string, flags=0):
    return compile(pattern, flags).fullmatch(string)


def findall(pattern, string, flags=0):
    return compile(pattern, flags).findall(string)


def finditer(pattern, string, flags=0):
    return compile(pattern, flags).finditer(string)


def split(pattern, string, maxsplit=0, flags=0):
    return compile(pattern, flags).split(string, maxsplit)


def sub(pattern, repl, string, count=0, flags=0):
    return compile(pattern, flags).sub(repl, string, count)


def subn(pattern, repl, string, count=0, flags=0):
    return compile(pattern, flags).subn(repl, string, count)
