"""The operations of `re` on Monty's own engine, with CPython's results.

That engine takes no start position, and skips some empty matches. Both are made up for by matching on a slice.
Where it cannot be made to agree, an operation raises `re.error`, as the engine does when it backtracks too much.
"""

import re as montys

import _re_match
import _re_syntax
import _re_words

# From this many characters, a round trip to the host costs less than the engine's slow ways.
LONG_TEXT = 4000
# From this many, filling in a template for each match can take too much time and memory.
_HUGE_TEXT = 500_000

# The engine's `$` is only the very end. CPython's is also before a last newline, which takes backtracking.
_END_OF_TEXT = "$"
_EXACT_DOLLAR = r"(?=\n?\Z)"
_END_OF_ANY_LINE = "(?m:$)"


class EngineMatcher:
    """Runs one `Pattern`. Each operation takes the text and two more arguments, so that one call fits all."""

    def __init__(self, pattern):
        self._pattern = pattern
        self._syntax = syntax = pattern._syntax
        self._variants = {}
        self._plain = self._compiled(_END_OF_TEXT)
        self._depends_on_text = (
            syntax.has_dollar or syntax.has_words or syntax.has_ascii_flag or syntax.has_unequal_repeat
        )

    def is_slow(self, operation, text, first):
        """Whether the host would be quicker, on this long text. `first` is the operation's next argument."""
        syntax = self._syntax
        if operation in ("match", "fullmatch"):
            return False
        fills_many = operation in ("sub", "subn") and len(text) > _HUGE_TEXT
        starts_inside = operation in ("matches", "findall") and bool(first)
        skips_empty = syntax.can_be_empty and operation != "search"
        backtracks = syntax.has_dollar and text.endswith("\n")
        return (fills_many or starts_inside or skips_empty or backtracks) and self._may_match(text)

    def search(self, string, pos, endpos):
        if pos or endpos is not None:
            pos, endpos = _re_match.bounds(string, pos, endpos)
            return self._search_from(string, pos, pos, endpos)
        found = self._engine_for(string).search(string)
        if found is None:
            return None
        return _re_match.Match(self._pattern, string, found, 0, len(string))

    def match(self, string, pos, endpos):
        if pos or endpos is not None:
            pos, endpos = _re_match.bounds(string, pos, endpos)
            return self._match_at(string, pos, pos, endpos, "any")
        found = self._engine_for(string).match(string)
        if found is None:
            return None
        return _re_match.Match(self._pattern, string, found, 0, len(string))

    def fullmatch(self, string, pos, endpos):
        if pos or endpos is not None:
            pos, endpos = _re_match.bounds(string, pos, endpos)
            return self._match_at(string, pos, pos, endpos, "full")
        found = self._engine_for(string).fullmatch(string)
        if found is None:
            return None
        return _re_match.Match(self._pattern, string, found, 0, len(string))

    def matches(self, string, pos, endpos):
        """An iterable of all the matches."""
        pos, endpos = _re_match.bounds(string, pos, endpos)
        if pos > endpos or self._syntax.can_prefer_empty or (pos and self._syntax.context):
            return self._one_at_a_time(string, pos, endpos)
        text = string
        if endpos - pos < len(string):
            text = string[pos:endpos]
        every = self._engine_for(text).finditer(text)
        if pos:
            every = [self._shifted(found, pos) for found in every]
        matches = map(lambda found: _re_match.Match(self._pattern, string, found, pos, endpos), every)
        if self._syntax.can_be_empty:
            return self._with_skipped(list(matches), string, pos, endpos)
        return matches

    def findall(self, string, pos, endpos):
        if not (pos or endpos is not None or self._syntax.can_be_empty):
            return self._engine_for(string).findall(string)
        matches = self.matches(string, pos, endpos)
        if self._syntax.groups > 1:
            return [match.groups("") for match in matches]
        return [match.group(self._syntax.groups) or "" for match in matches]

    def cut(self, string, count, _):
        """The first `count` matches, or all for 0, and the texts around them."""
        matches = list(self.matches(string, 0, None))
        if count:
            matches = matches[: max(count, 0)]
        if matches and not self._syntax.can_be_empty:  # Positions are slow to get in text that is not ASCII.
            return matches, self._engine_for(string).split(string, len(matches))[:: self._syntax.groups + 1]
        gaps = []
        done = 0
        for match in matches:
            start, end = match.span()
            gaps.append(string[done:start])
            done = end
        return matches, [*gaps, string[done:]]

    def split(self, string, maxsplit, _):
        if maxsplit >= 0 and not self._syntax.can_be_empty:
            return self._engine_for(string).split(string, maxsplit)
        matches, gaps = self.cut(string, maxsplit, None)
        pieces = []
        for index in range(len(matches)):
            pieces += [gaps[index], *matches[index].groups()]
        return [*pieces, gaps[-1]]

    def sub(self, string, template, count):
        syntax = self._syntax
        # To replace a skipped empty match by nothing would change nothing.
        may_skip = not (template or count or syntax.can_prefer_empty)
        if "\\" not in template and (may_skip or not syntax.can_be_empty):
            return self._engine_for(string).sub(template, string, count)
        return self.subn(string, template, count)[0]

    def subn(self, string, template, count):
        parts = _re_syntax.parse_template(template, self._syntax)
        matches, gaps = self.cut(string, count, None)
        return _re_match.join(gaps, [_re_match.fill(parts, match) for match in matches]), len(matches)

    def _engine_for(self, text, before="", after=""):
        """What matches this text as CPython would. `before` and `after` are put around the pattern."""
        if not (self._depends_on_text or before or after):
            return self._plain
        syntax = self._syntax
        if syntax.has_ascii_flag and not (text.isascii() and syntax.names_only_ascii):
            raise montys.error("the engine has no ASCII mode")
        if syntax.has_unequal_repeat and self._may_match(text):
            raise montys.error("the engine would end a repeat at another round")
        compiled = self._plain
        if syntax.has_dollar and text.endswith("\n") and (len(text) <= LONG_TEXT or self._may_match(text)):
            compiled = self._compiled(_EXACT_DOLLAR, before, after)
        elif before or after:
            compiled = self._compiled(_END_OF_TEXT, before, after)
        if syntax.has_words and not text.isascii():
            return self._with_exact_words(compiled, text)
        return compiled

    def _with_exact_words(self, compiled, text):
        swaps = _re_words.stand_ins_for(text)
        if not swaps:
            return compiled
        if not self._syntax.names_only_ascii:
            raise montys.error("the pattern could tell a character from its stand-in")
        return _re_words.WithStandIns(compiled, self._syntax, swaps)

    def _may_match(self, text):
        """False only if nothing in the text matches. It takes linear time, where CPython can take far longer."""
        syntax = self._syntax
        if not syntax.is_regular or syntax.has_ascii_flag:
            return True
        compiled = self._compiled(_END_OF_ANY_LINE)
        if syntax.has_words and not text.isascii():
            if not syntax.names_only_ascii:
                return True
            compiled = self._with_exact_words(compiled, text)
        try:
            return compiled.search(text) is not None
        except montys.error:
            return True

    def _compiled(self, dollar, before="", after=""):
        key = (dollar, before, after)
        if key not in self._variants:
            self._variants[key] = montys.compile(before + self._syntax.for_engine(dollar) + after)
        return self._variants[key]

    def _shifted(self, found, offset, context=0):
        """A match on the slice from `offset`. The first `context` characters that it matched are no part of it."""
        spans = []
        for number in range(self._syntax.groups + 1):
            start, end = found.span(number)
            if start >= 0:
                start += offset
                end += offset
            spans.append((start, end))
        spans[0] = (spans[0][0] + context, spans[0][1])
        return _re_match.Groups(self._syntax.groupindex, spans, [found.group(0)[context:], *found.groups()])

    def _search_from(self, string, at, pos, endpos):
        if at > endpos:
            return None
        context = min(at, self._syntax.context)
        text = string[at - context : endpos]
        before = ""
        if context:
            before = f"(?<=(?s:.{{{context}}}))"
        found = self._engine_for(text, before).search(text)
        if found is None:
            return None
        return _re_match.Match(self._pattern, string, self._shifted(found, at - context), pos, endpos)

    def _match_at(self, string, at, pos, endpos, length):
        """A match that starts there, and whose `length` is any, full, empty or not empty."""
        if at > endpos:
            return None
        context = min(at, self._syntax.context)
        stop = endpos
        if length == "empty" and not self._syntax.looks_ahead:
            stop = min(endpos, at + 2)  # All that `$` can see.
        text = string[at - context : stop]
        before = r"\A"
        if context:
            before += f"(?s:.{{{context}}})"
        moved = f"(?s:.{{{context + 1}}})"
        after = {"any": "", "full": r"\Z", "empty": f"(?<!{moved})", "not empty": f"(?<={moved})"}[length]
        found = self._engine_for(text, before, after).search(text)
        if found is None:
            return None
        return _re_match.Match(
            self._pattern, string, self._shifted(found, at - context, context), pos, endpos
        )

    def _with_skipped(self, matches, string, pos, endpos):
        """Add the empty matches that directly follow another match, which the engine skips."""
        spans = [match.span() for match in matches]
        starts = {start for start, _ in spans}
        complete = []
        for index in range(len(matches)):
            complete.append(matches[index])
            end = spans[index][1]
            if end not in starts:
                empty = self._match_at(string, end, pos, endpos, "empty")
                if empty:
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
                match = self._match_at(string, end, pos, endpos, "not empty")
                if match is None:
                    match = self._search_from(string, end + 1, pos, endpos)
        return matches
