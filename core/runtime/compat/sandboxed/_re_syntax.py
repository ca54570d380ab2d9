"""Reads patterns and templates as CPython does, and writes a pattern so that Monty's engine agrees."""

import re as engine

IGNORECASE, LOCALE, MULTILINE, DOTALL, UNICODE, VERBOSE, ASCII = 2, 4, 8, 16, 32, 64, 256
_FLAGS = {"i": IGNORECASE, "L": LOCALE, "m": MULTILINE, "s": DOTALL, "u": UNICODE, "x": VERBOSE, "a": ASCII}

_TOKEN = engine.compile(
    r"(?s)\\N\{[^}]*\}|\\[0-3][0-7][0-7]|\\[1-9][0-9]?|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]"
    r"|\(\?#(?:\\.|[^)\\])*\)|\(\?P=\w+\)|\(\?P<\w+>|\(\?\(\w+\)|\(\?<?[=!]|\(\?>|\(\?[a-zA-Z-]*[:)]"
    r"|(?:[*+?]|\{[0-9]*,[0-9]*\}|\{[0-9]+\})[?+]?|."
)
_TEMPLATE_ESCAPE = engine.compile(r"(?s)(\\(?:g<[^>]*>|0[0-7]{0,2}|[0-7]{3}|[0-9]{1,2}|.|\Z))")
_CONTROLS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "\\": "\\"}
_ANYTHING_EMPTY = "(?:x?)"

# The engine's `\s` leaves out the separators U+001C to U+001F, so these spell out CPython's.
_SPACE_CLASSES = {
    r"\s": r"\s\x1c-\x1f",
    r"\S": r"\x00-\x08\x0e-\x1b!-\x84\x86-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e"
    r"\u2030-\u205e\u2060-\u2fff\u3001-\ud7ff\ue000-\U0010ffff",
}
_LOOKAROUNDS = ("(?=", "(?!", "(?<=", "(?<!")


class Syntax:
    """A valid pattern as tokens, each with the flags that hold at it, and what matching must know of it."""

    def __init__(self, pattern, flags):
        self.tokens = []
        self.groups = 0
        self.groupindex = {}
        self.closing_order = []
        self.flags = flags
        self._read(pattern)
        self.tokens = _unroll_repeats(self.tokens)
        texts = [token for token, _ in self.tokens]
        self.has_dollar = any([token == "$" and not flags & MULTILINE for token, flags in self.tokens])
        self.has_words = engine.search(r"\\[wWbB]", pattern) is not None
        self.has_ascii_flag = any([flags & ASCII for _, flags in self.tokens])
        # Such a pattern cannot tell one character outside ASCII from another of the same class.
        self.names_only_ascii = pattern.isascii() and not engine.search(
            r"\\([uUN]|x[^0-7]|[23]\d\d)", pattern
        )
        self.looks_ahead = "(?=" in texts or "(?!" in texts
        # Whether a regular pattern matches at all does not depend on the order in which an engine tries things.
        self.is_regular = not any([_needs_backtracking(token) for token in texts])
        # How many characters before a match it can look at.
        self.context = 0
        if "(?<=" in texts or "(?<!" in texts:  # No lookbehind is wider than this.
            self.context = len(pattern) + sum([int(count) for count in engine.findall(r"\{(\d+)", pattern)])
        elif set(texts) & {"^", r"\A", r"\b", r"\B"}:
            self.context = 1
        self.can_be_empty = _can_be_empty(texts)
        self.can_prefer_empty = self.can_be_empty and _can_prefer_empty(texts)
        self.has_unequal_repeat = _has_unequal_repeat(texts)

    def _read(self, pattern):
        flags = self.flags
        opened = []
        position = 0
        while position < len(pattern):
            token = _TOKEN.match(pattern[position:]).group()
            if flags & VERBOSE and token == "#":
                token = pattern[position:].partition("\n")[0]
            position += len(token)
            if token.startswith("(?#") or (flags & VERBOSE and token[0] in "# \t\n\r\f\v"):
                continue
            inline = engine.fullmatch(r"\(\?([a-zA-Z]*)-?([a-z]*)([:)])", token)
            if inline:
                on, off, end = inline.groups()
                outer = flags
                flags = (flags | sum([_FLAGS[c] for c in set(on)])) & ~sum([_FLAGS[c] for c in set(off)])
                if "u" in on:
                    flags &= ~ASCII
                if end == ")":
                    self.flags = flags
                    continue
                opened.append((outer, None))
                token = _opening(flags)
            elif _captures(token):
                self.groups += 1
                opened.append((flags, self.groups))
                if token != "(":
                    self.groupindex[token[4:-1]] = self.groups
            elif token[0] == "(" and not token.startswith("(?P="):
                opened.append((flags, None))
            elif token == ")":
                flags, group = opened.pop()
                if group:
                    self.closing_order.append(group)
            self.tokens.append((token, flags))

    def for_engine(self, dollar):
        """The pattern in the engine's syntax, with `dollar` for each `$` that is not multiline."""
        parts = []
        for token, flags in self.tokens:
            if token == "$" and not flags & MULTILINE:
                token = dollar
            elif token[0] == "[" and not flags & ASCII:
                token = "".join(
                    [_SPACE_CLASSES.get(part, part) for part in engine.split(r"(?s)(\\.)", token)]
                )
            elif token == "{":
                token = r"\{"
            elif _is_reference(token):
                token = f"(?:{token})"
            elif token in _SPACE_CLASSES and not flags & ASCII:
                token = f"[{_SPACE_CLASSES[token]}]"
            parts.append(token)
        return _opening(self.flags) + "".join(parts) + ")"


def _can_be_empty(tokens):
    """Whether these match no text if every assertion holds."""
    parts = []
    for token in tokens:
        if token in ("^", "$", r"\A", r"\Z", r"\z", r"\b", r"\B") or _is_reference(token):
            token = _ANYTHING_EMPTY
        elif token in _LOOKAROUNDS or token.startswith("(?("):
            token = f"(?:{_ANYTHING_EMPTY}|"
        parts.append(token)
    return engine.fullmatch("".join(parts), "") is not None


def _can_prefer_empty(tokens):
    """Whether a lazy repeat or an alternative can put an empty match before a longer one."""
    branch_starts = [0]
    for index in range(len(tokens)):
        token = tokens[index]
        if _is_lazy(token) or (token == "|" and _can_be_empty(tokens[branch_starts.pop() : index])):
            return True
        if token == "|" or (token[0] == "(" and not _is_reference(token)):
            branch_starts.append(index + 1)
        elif token == ")":
            branch_starts.pop()
    return False


def _is_lazy(token):
    return token[0] in "*+?{" and token[1:].endswith("?")


def _needs_backtracking(token):
    is_possessive = token[0] in "*+?{" and token[1:].endswith("+")
    return is_possessive or token in _LOOKAROUNDS or token.startswith(("(?(", "(?>")) or _is_reference(token)


def _unroll_repeats(tokens):
    """Write each `(?:a*|b)*` as `a*(?:(?:b)a*)*?`, which tries the same texts in CPython's order.

    It is a stock way to match a quoted string, and would otherwise be an unequal repeat.
    """
    unrolled = []
    opened = []
    closed_at = None
    for token, flags in tokens:
        if token == "*" and closed_at is not None and _can_unroll([text for text, _ in unrolled[closed_at:]]):
            opening, atom, star, _, *others, closing = unrolled[closed_at:]
            repeat = [opening, opening, *others, closing, atom, star, closing, ("*?", flags)]
            unrolled[closed_at:] = [opening, atom, star, *repeat, closing]
        else:
            unrolled.append((token, flags))
        closed_at = None
        if token[0] == "(" and not _is_reference(token):
            opened.append(len(unrolled) - 1)
        elif token == ")":
            closed_at = opened.pop()
    return unrolled


def _can_unroll(group):
    if len(group) < 6 or group[2:4] != ["*", "|"] or _is_reference(group[1]):
        return False
    if any([_captures(token) or _needs_backtracking(token) for token in group]):
        return False
    return not _can_be_empty(group[4:-1])


def _captures(token):
    return token == "(" or token.startswith("(?P<")


def _has_unequal_repeat(tokens):
    """Whether the engine and CPython could end a repeat at different rounds, as they do in `(a*)*`."""
    opened = []
    for index, token in enumerate(tokens[:-1]):
        if token[0] == "(" and not _is_reference(token):
            opened.append(index)
        elif token == ")":
            group = tokens[opened.pop() : index + 1]
            captures = any([_captures(part) for part in group])
            repeated = engine.match(r"[*+]|\{.", tokens[index + 1])
            if repeated and captures and _is_lazy(group[-2]):
                return True
            if repeated and (captures or _can_prefer_empty(group)) and _can_be_empty(group):
                return True
    return False


def _opening(flags):
    on = "".join([letter for letter in "ims" if flags & _FLAGS[letter]])
    off = "".join([letter for letter in "ims" if not flags & _FLAGS[letter]])
    if off:
        return f"(?{on}-{off}:"
    return f"(?{on}:"


def _is_reference(token):
    return token.startswith("(?P=") or (token[0] == "\\" and len(token) < 4 and token[1] in "123456789")


def parse_template(template, syntax):
    """A replacement as a list of texts and group numbers."""
    parts = []
    position = 0
    for index, piece in enumerate(_TEMPLATE_ESCAPE.split(template)):
        if index % 2:
            parts.append(_template_escape(piece, position, syntax))
        elif piece:
            parts.append(piece)
        position += len(piece)
    return parts


def _template_escape(escape, position, syntax):
    body = escape[1:]
    if not body:
        raise engine.error(f"bad escape (end of pattern) at position {position}")
    if body.startswith("g<"):
        body = body[2:-1]
        position += 2
        if body.isidentifier():
            if body not in syntax.groupindex:
                raise IndexError(f"unknown group name {body!r}")
            return syntax.groupindex[body]
        if not (body.isascii() and body.isdigit()):
            raise engine.error(f"bad character in group name {body!r} at position {position + 1}")
    elif body[0] == "0" or len(body) == 3:
        if int(body, 8) > 0o377:
            raise engine.error(f"octal escape value {escape} outside of range 0-0o377 at position {position}")
        return chr(int(body, 8))
    elif body in _CONTROLS:
        return _CONTROLS[body]
    elif body.isascii() and body.isalpha():
        raise engine.error(f"bad escape {escape} at position {position}")
    elif body[0] not in "123456789":
        return escape
    if int(body) > syntax.groups:
        raise engine.error(f"invalid group reference {int(body)} at position {position + 1}")
    return int(body)
