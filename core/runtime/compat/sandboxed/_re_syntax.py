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

_ASCII_RANGES = {"d": [(48, 57)], "s": [(9, 13), (32, 32)], "w": [(48, 57), (65, 90), (95, 95), (97, 122)]}
_SPACES = [(9, 13), (28, 32), (0x85, 0x85), (0xA0, 0xA0), (0x1680, 0x1680), (0x2000, 0x200A)]
_SPACES += [(0x2028, 0x2029), (0x202F, 0x202F), (0x205F, 0x205F), (0x3000, 0x3000)]
_SURROGATES = (0xD800, 0xDFFF)
# These are no word characters in some mode, but the engine would match the letters that they fold to.
_FOLD_TO_LETTERS = [(0x17F, 0x17F), (0x345, 0x345), (0x212A, 0x212A)]
_LAST_LETTER = 0x33FFF

_word_ranges = []
_agreed = set()
_last_checked = ["", False]


class Syntax:
    """A valid pattern as tokens, each with the flags that hold at it, and what matching must know of it."""

    def __init__(self, pattern, flags):
        self.tokens = []
        self.groups = 0
        self.groupindex = {}
        self.closing_order = []
        self.flags = flags
        self._read(pattern)
        texts = [token for token, _ in self.tokens]
        self.has_dollar = any([token == "$" and not flags & MULTILINE for token, flags in self.tokens])
        self.has_words = engine.search(r"\\[wWbB]", pattern) is not None
        self.looks_ahead = "(?=" in texts or "(?!" in texts
        self.context = 0
        if "(?<=" in texts or "(?<!" in texts:  # No lookbehind is wider than this.
            self.context = len(pattern) + sum([int(count) for count in engine.findall(r"\{(\d+)", pattern)])
        elif set(texts) & {"^", r"\A", r"\b", r"\B"}:
            self.context = 1
        self.can_be_empty = _can_be_empty(texts)
        self.can_prefer_empty = self.can_be_empty and _can_prefer_empty(texts)
        _refuse_unequal_repeats(texts)

    def _read(self, pattern):
        flags, opened, position = self.flags, [], 0
        while position < len(pattern):
            token = _TOKEN.match(pattern[position:]).group()
            if flags & VERBOSE and token == "#":
                token = pattern[position:].partition("\n")[0]
            position += len(token)
            if token.startswith("(?#") or (flags & VERBOSE and token[0] in "# \t\n\r\f\v"):
                continue
            if inline := engine.fullmatch(r"\(\?([a-zA-Z]*)-?([a-z]*)([:)])", token):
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
            elif token == "(" or token.startswith("(?P<"):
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
            if (
                flags & ASCII
                and flags & IGNORECASE
                and token.lower() != token.upper()
                and not token.isascii()
            ):
                raise NotImplementedError(
                    "Monty cannot ignore the case of only ASCII letters in this pattern."
                )
            self.tokens.append((token, flags))

    def for_engine(self, final_newline, exact_words):
        """The exact forms of `$` and of words are slow, so they are used only on text that needs them."""
        parts = []
        for token, flags in self.tokens:
            if token == "$" and final_newline and not flags & MULTILINE:
                token = r"(?=\n?\Z)"
            elif token in (r"\b", r"\B") and (exact_words or flags & ASCII):
                word = "[" + _category(r"\w", flags, True) + "]"
                if token == r"\b":
                    token = f"(?-i:(?<={word})(?!{word})|(?<!{word})(?={word}))"
                else:
                    token = f"(?-i:(?<={word})(?={word})|(?<!{word})(?!{word}))"
            elif token[0] == "[":
                token = "".join(
                    [_category(part, flags, exact_words) for part in engine.split(r"(?s)(\\.)", token)]
                )
            elif token == "{":
                token = r"\{"
            elif _is_reference(token):
                token = f"(?:{token})"
            elif (members := _category(token, flags, exact_words)) != token:
                token = f"[{members}]"
            parts.append(token)
        return _opening(self.flags) + "".join(parts) + ")"


def _can_be_empty(tokens):
    """Whether these match no text if every assertion holds."""
    parts = []
    for token in tokens:
        if token in ("^", "$", r"\A", r"\Z", r"\z", r"\b", r"\B") or _is_reference(token):
            token = _ANYTHING_EMPTY
        elif token in ("(?=", "(?!", "(?<=", "(?<!") or token.startswith("(?("):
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


def _refuse_unequal_repeats(tokens):
    """The engine and CPython end such a repeat at different rounds, so they would capture different text."""
    opened = []
    for index, token in enumerate(tokens[:-1]):
        if token[0] == "(" and not _is_reference(token):
            opened.append(index)
        elif token == ")":
            group = tokens[opened.pop() : index + 1]
            captures = any([part == "(" or part.startswith("(?P<") for part in group])
            repeated = engine.match(r"[*+]|\{.", tokens[index + 1])
            if repeated and captures and _is_lazy(group[-2]):
                raise NotImplementedError(
                    f"Monty cannot repeat {''.join(group)}, which ends in a lazy repeat."
                )
            if repeated and (captures or _can_prefer_empty(group)) and _can_be_empty(group):
                raise NotImplementedError(
                    f"Monty cannot repeat {''.join(group)}, which can match nothing. Make it need a character."
                )


def _opening(flags):
    on = "".join([letter for letter in "ims" if flags & _FLAGS[letter]])
    off = "".join([letter for letter in "ims" if not flags & _FLAGS[letter]])
    return f"(?{on}-{off}:" if off else f"(?{on}:"


def _is_reference(token):
    return token.startswith("(?P=") or (token[0] == "\\" and len(token) < 4 and token[1] in "123456789")


def _category(escape, flags, exact_words):
    """The members of a class such as `\\w`, spelled out if the engine has other ones."""
    if escape not in (r"\d", r"\D", r"\s", r"\S", r"\w", r"\W"):
        return escape
    kind = escape[1].lower()
    if flags & ASCII:
        ranges = _ASCII_RANGES[kind]
    elif kind == "s":
        ranges = _SPACES
    elif kind == "w" and exact_words:
        ranges = _words()
    else:
        return escape
    if escape[1].isupper():
        ranges = _complement(ranges + _FOLD_TO_LETTERS if kind == "w" and flags & IGNORECASE else ranges)
    return "".join([f"\\U{first:08x}-\\U{last:08x}" for first, last in ranges])


def _complement(ranges):
    gaps, start = [], 0
    for first, last in sorted([*ranges, _SURROGATES, (0x110000, 0x110000)]):
        if start < first:
            gaps.append((start, first - 1))
        start = max(start, last + 1)
    return gaps


def _words():
    if not _word_ranges:
        first = None
        for code in range(_LAST_LETTER + 1):
            is_word = not _SURROGATES[0] <= code <= _SURROGATES[1] and (chr(code).isalnum() or code == 95)
            if is_word and first is None:
                first = code
            elif not is_word and first is not None:
                _word_ranges.append((first, code - 1))
                first = None
    return _word_ranges


def has_disputed_words(text):
    """Whether the engine and CPython disagree on a character of it, as on combining marks and fractions."""
    if text is not _last_checked[0]:
        disputed = False
        for character in set(text) - _agreed:
            if (engine.match(r"\w", character) is not None) == (character.isalnum() or character == "_"):
                _agreed.add(character)
            else:
                disputed = True
        _last_checked[:] = [text, disputed]
    return _last_checked[1]


def parse_template(template, syntax):
    """A replacement as a list of texts and group numbers."""
    parts, position = [], 0
    for index, piece in enumerate(_TEMPLATE_ESCAPE.split(template)):
        if piece:
            parts.append(_template_escape(piece, position, syntax) if index % 2 else piece)
        position += len(piece)
    return parts


def _template_escape(escape, position, syntax):
    body = escape[1:]
    if not body:
        raise engine.error(f"bad escape (end of pattern) at position {position}")
    if body.startswith("g<"):
        body, position = body[2:-1], position + 2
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
