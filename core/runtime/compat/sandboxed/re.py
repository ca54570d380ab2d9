"""CPython's `re` for text, on Monty's own engine.

That engine takes no start position, and skips some empty matches. Both are made up for by matching on a slice.
"""

import re as _engine

import _re_syntax

NOFLAG = 0
I = IGNORECASE = _re_syntax.IGNORECASE
M = MULTILINE = _re_syntax.MULTILINE
S = DOTALL = _re_syntax.DOTALL
U = UNICODE = _re_syntax.UNICODE
X = VERBOSE = _re_syntax.VERBOSE
A = ASCII = _re_syntax.ASCII
error = PatternError = _engine.error
escape = _engine.escape

_FLAG_NAMES = {I: "IGNORECASE", M: "MULTILINE", S: "DOTALL", X: "VERBOSE", A: "ASCII"}
_MOST_CACHED = 512
_cache = {}


class _Spans:
    """Stands in for the engine's match on a slice, which would keep that slice in memory."""

    def __init__(self, pattern, string, found, offset, start=None):
        """`found` is a match on `string[offset:]`. With a `start`, what it matched before that was context."""
        self._string = string
        self._names = pattern.groupindex
        spans = [found.span(number) for number in range(pattern.groups + 1)]
        self._spans = [span if span[0] < 0 else (span[0] + offset, span[1] + offset) for span in spans]
        if start is not None:
            self._spans[0] = (start, self._spans[0][1])

    def span(self, group):
        number = self._names.get(group, group)
        if not isinstance(number, int) or not 0 <= number < len(self._spans):
            raise IndexError("no such group")
        return self._spans[number]

    def group(self, group):
        start, end = self.span(group)
        return None if start < 0 else self._string[start:end]

    def groups(self):
        return tuple([self.group(number) for number in range(1, len(self._spans))])


class Match:
    def __init__(self, pattern, string, found, pos, endpos):
        self.re = pattern
        self.string = string
        self.pos = pos
        self.endpos = endpos
        self._found = found
        self._shown = repr(self) if type(found) is _Spans else found

    def group(self, group=0, *more):
        if more:
            return tuple([self._found.group(each) for each in (group, *more)])
        return self._found.group(group)

    def __getitem__(self, group):
        return self.group(group)

    def groups(self, default=None):
        if default is None:
            return self._found.groups()
        return tuple([default if text is None else text for text in self._found.groups()])

    def groupdict(self, default=None):
        groups = self.groups(default)
        return {name: groups[number - 1] for name, number in self.re.groupindex.items()}

    def span(self, group=0):
        return self._found.span(self.re.groupindex.get(group, group))

    def start(self, group=0):
        return self.span(group)[0]

    def end(self, group=0):
        return self.span(group)[1]

    def expand(self, template):
        return _fill(_re_syntax.parse_template(template, self.re._syntax), self)

    def _find_last_group(self):
        self.lastindex = self.lastgroup = None
        latest = 0
        for number in self.re._syntax.closing_order:
            if self.end(number) >= latest:
                self.lastindex, latest = number, self.end(number)
        for name, number in self.re.groupindex.items():
            if number == self.lastindex:
                self.lastgroup = name

    def __repr__(self):
        return f"<re.Match object; span={self.span()}, match={repr(self.group())[:50]}>"


class Pattern:
    def __init__(self, pattern, flags):
        if flags & ~(I | M | S | U | X | A):
            raise ValueError(f"cannot use the flags {flags} with a str pattern")
        _engine.compile(f"(?x){pattern}" if flags & X else pattern)  # It raises CPython's syntax errors.
        self._syntax = syntax = _re_syntax.Syntax(pattern, flags)
        self.pattern = pattern
        self.flags = syntax.flags if syntax.flags & A else syntax.flags | U
        self.groups = syntax.groups
        self.groupindex = syntax.groupindex
        self._plain = _engine.compile(syntax.for_engine(False, False))
        self._variants = {}
        self._shown = repr(self)

    def _engine_for(self, text, before="", after=""):
        if not isinstance(text, str):
            raise TypeError(f"expected string or bytes-like object, got {type(text).__name__!r}")
        syntax = self._syntax
        final_newline = syntax.has_dollar and text.endswith("\n")
        exact_words = syntax.has_words and not text.isascii() and _re_syntax.has_disputed_words(text)
        if not (final_newline or exact_words or before or after):
            return self._plain
        key = (final_newline, exact_words, before, after)
        if key not in self._variants:
            self._variants[key] = _engine.compile(
                before + syntax.for_engine(final_newline, exact_words) + after
            )
        return self._variants[key]

    def search(self, string, pos=0, endpos=None):
        if pos or endpos is not None:
            pos, endpos = _bounds(string, pos, endpos)
            return self._search_from(string, pos, pos, endpos)
        found = self._engine_for(string).search(string)
        return found and Match(self, string, found, 0, len(string))

    def match(self, string, pos=0, endpos=None):
        if pos or endpos is not None:
            pos, endpos = _bounds(string, pos, endpos)
            return self._match_at(string, pos, pos, endpos, "any")
        found = self._engine_for(string).match(string)
        return found and Match(self, string, found, 0, len(string))

    def fullmatch(self, string, pos=0, endpos=None):
        if pos or endpos is not None:
            pos, endpos = _bounds(string, pos, endpos)
            return self._match_at(string, pos, pos, endpos, "full")
        found = self._engine_for(string).fullmatch(string)
        return found and Match(self, string, found, 0, len(string))

    def _search_from(self, string, at, pos, endpos):
        if at > endpos:
            return None
        context = min(at, self._syntax.context)
        text = string[at - context : endpos]
        found = self._engine_for(text, f"(?<=(?s:.{{{context}}}))" if context else "").search(text)
        return found and Match(self, string, _Spans(self, string, found, at - context), pos, endpos)

    def _match_at(self, string, at, pos, endpos, length):
        """A match that starts there, and whose `length` is any, full, empty or not empty."""
        if at > endpos:
            return None
        context = min(at, self._syntax.context)
        stop = endpos
        if length == "empty" and not self._syntax.looks_ahead:
            stop = min(endpos, at + 2)  # All that `$` can see.
        text = string[at - context : stop]
        moved = f"(?s:.{{{context + 1}}})"
        after = {"any": "", "full": r"\Z", "empty": f"(?<!{moved})", "not empty": f"(?<={moved})"}[length]
        found = self._engine_for(text, f"\\A(?s:.{{{context}}})" if context else r"\A", after).search(text)
        return found and Match(self, string, _Spans(self, string, found, at - context, at), pos, endpos)

    def _matches(self, string, pos=0, endpos=None):
        engine = self._engine_for(string)
        pos, endpos = _bounds(string, pos, endpos)
        if pos > endpos or self._syntax.can_prefer_empty or (pos and self._syntax.context):
            return self._one_at_a_time(string, pos, endpos)
        text = string
        if endpos - pos < len(string):
            text = string[pos:endpos]
            engine = self._engine_for(text)
        every = engine.finditer(text)
        if pos:
            every = [_Spans(self, string, found, pos) for found in every]
        matches = [Match(self, string, found, pos, endpos) for found in every]
        if not self._syntax.can_be_empty:
            return matches
        # The engine skips an empty match that directly follows another match.
        spans = [match.span() for match in matches]
        starts = {start for start, _ in spans}
        complete = []
        for match, (_, end) in list(zip(matches, spans)):
            complete.append(match)
            if end not in starts and (empty := self._match_at(string, end, pos, endpos, "empty")):
                complete.append(empty)
        return complete

    def _one_at_a_time(self, string, pos, endpos):
        matches = []
        match = self._search_from(string, pos, pos, endpos)
        while match:
            matches.append(match)
            start, end = match.span()
            if start < end:
                match = self._search_from(string, end, pos, endpos)
            else:
                longer = self._match_at(string, end, pos, endpos, "not empty")
                match = longer or self._search_from(string, end + 1, pos, endpos)
        return matches

    def _cut(self, string, count):
        """The first `count` matches, or all for 0, and the texts around them."""
        matches = self._matches(string)
        if count:
            matches = matches[: max(count, 0)]
        if matches and not self._syntax.can_be_empty:  # Positions are slow to get in text that is not ASCII.
            return matches, self._engine_for(string).split(string, len(matches))[:: self.groups + 1]
        gaps, done = [], 0
        for match in matches:
            start, end = match.span()
            gaps.append(string[done:start])
            done = end
        return matches, [*gaps, string[done:]]

    def finditer(self, string, pos=0, endpos=None):
        return iter(self._matches(string, pos, endpos))

    def findall(self, string, pos=0, endpos=None):
        if not (pos or endpos is not None or self._syntax.can_be_empty):
            return self._engine_for(string).findall(string)
        matches = self._matches(string, pos, endpos)
        if self.groups > 1:
            return [match.groups("") for match in matches]
        return [match.group(self.groups) or "" for match in matches]

    def split(self, string, maxsplit=0):
        if maxsplit >= 0 and not self._syntax.can_be_empty:
            return self._engine_for(string).split(string, maxsplit)
        matches, gaps = self._cut(string, maxsplit)
        pieces = []
        for match, gap in zip(matches, gaps):
            pieces += [gap, *match.groups()]
        return [*pieces, gaps[-1]]

    def sub(self, repl, string, count=0):
        if isinstance(repl, str) and "\\" not in repl and not self._syntax.can_be_empty:
            return self._engine_for(string).sub(repl, string, count)
        return self.subn(repl, string, count)[0]

    def subn(self, repl, string, count=0):
        template = _re_syntax.parse_template(repl, self._syntax) if isinstance(repl, str) else None
        matches, gaps = self._cut(string, count)
        pieces = []
        for index in range(len(matches)):
            text = repl(matches[index]) if template is None else _fill(template, matches[index])
            pieces += [gaps[index], "" if text is None else text]
        return "".join([*pieces, gaps[-1]]), len(matches)

    def __eq__(self, other):
        return isinstance(other, Pattern) and (self.pattern, self.flags) == (other.pattern, other.flags)

    def __hash__(self):
        return hash((self.pattern, self.flags))

    def __repr__(self):
        flags = "|".join([f"re.{name}" for flag, name in _FLAG_NAMES.items() if self.flags & flag])
        return f"re.compile({self.pattern!r}, {flags})" if flags else f"re.compile({self.pattern!r})"


def _bounds(string, pos, endpos):
    if endpos is None:
        endpos = len(string)
    return min(max(pos, 0), len(string)), min(max(endpos, 0), len(string))


def _fill(template, match):
    return "".join([part if isinstance(part, str) else match.group(part) or "" for part in template])


def compile(pattern, flags=0):
    if not isinstance(pattern, str):
        if isinstance(pattern, _engine.Pattern):
            return compile(pattern.pattern, pattern.flags)
        if not isinstance(pattern, Pattern):
            raise TypeError("first argument must be string or compiled pattern")
        if flags:
            raise ValueError("cannot process flags argument with a compiled pattern")
        return pattern
    key = (pattern, flags) if flags else pattern
    compiled = _cache.get(key)
    if compiled is None:
        if len(_cache) >= _MOST_CACHED:
            purge()
        compiled = _cache[key] = Pattern(pattern, flags)
    return compiled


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
