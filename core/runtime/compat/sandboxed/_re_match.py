"""The `Match` of `re`, whichever matcher found it."""

import _re_syntax


class Groups:
    """The span and the text of each group. It stands in for a match of Monty's engine."""

    def __init__(self, names, spans, texts):
        self._names = names
        self._spans = spans
        self._texts = texts

    def _number(self, group):
        number = self._names.get(group, group)
        if not isinstance(number, int) or not 0 <= number < len(self._spans):
            raise IndexError("no such group")
        return number

    def span(self, group):
        return self._spans[self._number(group)]

    def group(self, group):
        return self._texts[self._number(group)]

    def groups(self):
        return tuple(self._texts[1:])


class Match:
    """One match of a pattern. `found` is a match of Monty's engine, or `Groups`."""

    def __init__(self, pattern, string, found, pos, endpos):
        self.re = pattern
        self.string = string
        self.pos = pos
        self.endpos = endpos
        self._found = found
        self._shown = found
        if type(found) is Groups:
            self._shown = repr(self)

    def group(self, group=0, *more):
        if more:
            return tuple([self._found.group(each) for each in (group, *more)])
        return self._found.group(group)

    def __getitem__(self, group):
        return self._found.group(group)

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
        return fill(_re_syntax.parse_template(template, self.re._syntax), self)

    def _find_last_group(self):
        """Set `lastindex` and `lastgroup`. Monty has no properties, so a rewritten script calls this first."""
        self.lastindex = self.lastgroup = None
        latest = 0
        for number in self.re._syntax.closing_order:
            if self.end(number) >= latest:
                self.lastindex = number
                latest = self.end(number)
        for name, number in self.re.groupindex.items():
            if number == self.lastindex:
                self.lastgroup = name

    def __repr__(self):
        return f"<re.Match object; span={self.span()}, match={repr(self.group())[:50]}>"


def bounds(string, pos, endpos):
    """`pos` and `endpos`, brought inside the string."""
    length = len(string)
    if endpos is None:
        endpos = length
    return min(max(pos, 0), length), min(max(endpos, 0), length)


def fill(template, match):
    """The text of a parsed template for one match."""
    return "".join([part if isinstance(part, str) else match.group(part) or "" for part in template])


def join(gaps, replacements):
    """The texts around the matches, with a replacement between each two. None stands for no text."""
    pieces = [gaps[0]]
    for index in range(len(replacements)):
        if replacements[index] is not None:
            pieces.append(replacements[index])
        pieces.append(gaps[index + 1])
    return "".join(pieces)
