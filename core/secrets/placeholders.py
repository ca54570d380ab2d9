"""Recognising text that stands where a secret would, such as `${TOKEN}` or `your-key-here`.

There are two tests. A value in a secret file is probably real, so only `is_placeholder`, which looks at the
whole value, exempts it. A value in code or a manual probably is not, so there `may_be_placeholder` is enough.
"""

import os
import re

from greenroom.core.secrets.value_kinds import is_random, is_words
from greenroom.core.secrets.variable_names import kind_of_name, words_of

_REFERENCE = r"""
    \$[A-Z]++\d?(?:_[A-Z0-9]++)*+ | \$\d | \$\{\w++(?::?-|:?\?[\w ]*+)?\} | [$#%]\{[a-z]++[.:][\w.:/-]++\}
    | \$?\{\{-?(?:[ ][^{}]++|[.a-z_A-Z]++)\}\} | %[sr] | %\([a-z_]++\)s | \[masked:\w++\]
"""
_ONLY_REFERENCES = re.compile(rf"(?:{_REFERENCE})(?:[-_:@. ]?(?:{_REFERENCE}))*+(?:/[\w./-]*)?", re.VERBOSE)
_LOOKUP = re.compile(
    r"""\$\([a-z./<][\w./-]*+(?:[ ].*)?\) | `[a-z./][\w./-]*+(?:[ ].*)?` | <%[=-]?[ ].*%>
    | (?:[A-Z]+_)+(?:KEY|TOKEN|SECRET|PASS|PASSWORD|PWD)(?:_[A-Z]+)*
    | (?:var|local|data|module)\.[a-z_.]+ | process\.env\.\w+
    | op://.+ | arn:aws.+ | env:[A-Z_]+ | (?:vault|file):[\w.]*+/[\w./#-]+""",
    re.VERBOSE,
)
"""Ways to say where the secret is kept: a command, another variable, or an address in a secret manager."""
_BRACKETED = re.compile(r"<([A-Za-z_ .:/-]+\d?)>|[%#]?\{([A-Za-z_.]+)\}")
_MARKED_NAME = re.compile(r"\$(\w+)|\[([\w -]+)\]|%(\w+)%|__(\w+)__|@(\w+)@")
_BLANKED = re.compile(r"[\W_]{0,3}|[-_.*•…#? xX]+|(?:[A-Za-z]{2,6}[-_]){1,3}(?:[-xX*]{3,}|\.{3}|…)")
_SWITCH = re.compile(r"true|false|yes|no|on|off|null|none|nil|undefined|required|optional|(en|dis)abled|[01]")
_SCHEME = re.compile(r"(?i)^(bearer|basic|token) +")

_PROMPT = "your|here|change|replace|fill|insert|placeholder|todo|redacted"
_SECRET_NOUN = "key|token|secret|password|passphrase|pass"
_FILLER = (
    "me|this|it|with|in|to|a|an|the|put|add|enter|paste|set|goes|please|own|real|actual|value|string|random"
    "|api|access|auth|app|client|personal|private|super|secure|strong|production|prod|db|database|sk"
)
_PROMPT_WORDS = re.compile(rf"(?:{_PROMPT}|{_SECRET_NOUN}|{_FILLER}){{1,5}}")
"""One word of a request to fill in a value, or several that are run together, as in `changeme`."""

_CODE_SIGN = re.compile(r"^(?:\$[\w@*#?({]|`|[<\[{].*[>\]}]$|[%#]\{)|\$\{|\$\([a-z]+ |\{\{|\{\w*\}|\[masked:")
_OMISSION_SIGN = re.compile(r"[xX]{6}|\*{3}|\.{3}|…|^[\W_]*$")
_PROMPT_SIGN = re.compile(
    r"(?<![a-z])(your(?![a-z])|your(api|key|token|pass|secret)"
    r"|(change|replace|fill)[-_ ]?(me|this|it|with|in)|placeholder|todo|redacted)|[-_ ]here$"
)
_ADDRESS_SIGN = re.compile(r"(?:var|local|data|module)\.[\w.]+$|(?:op|vault|arn|env|file):")


def is_placeholder(value: str) -> bool:
    """Whether all of the value is a reference, a blank, a switch, a path or a request to fill it in."""
    value = without_scheme(value)
    if _ONLY_REFERENCES.fullmatch(value) or _LOOKUP.fullmatch(value) or _is_name_in_brackets(value):
        return True
    if _BLANKED.fullmatch(value) or _SWITCH.fullmatch(value.lower()):
        return True
    return _is_path(value) or _asks_to_be_filled_in(value)


def may_be_placeholder(value: str) -> bool:
    """Whether the value is a placeholder or holds a sign of one, as `v1-${ID}` and `abc123...` do."""
    if is_placeholder(value) or _CODE_SIGN.search(value) or _OMISSION_SIGN.search(value):
        return True
    if _ADDRESS_SIGN.match(value) or _MARKED_NAME.fullmatch(value):
        return True
    has_symbols = re.search(r"[^\w .:/-]", value)
    return bool(_PROMPT_SIGN.search(value.lower())) and not has_symbols and not is_random(value)


def without_scheme(value: str) -> str:
    """The value of an `Authorization` header, without the word such as `Bearer` that starts it."""
    return _SCHEME.sub("", value)


def _is_name_in_brackets(value: str) -> bool:
    if bracketed := _BRACKETED.fullmatch(value):
        return is_words(bracketed[1] or bracketed[2])
    marked = _MARKED_NAME.fullmatch(value)
    if not marked:
        return False
    # People dress passwords in these marks too, as in `$uperman`, so the name must speak of a secret.
    name = "".join(marked.groups(""))
    return is_words(name) and (kind_of_name(name) != "ordinary" or _asks_to_be_filled_in(name))


def _asks_to_be_filled_in(value: str) -> bool:
    """True of `changeme` and `your-stripe-key-here`, but not of the passphrase `your-horse-is-here`."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z_ -]{0,80}", value) or not re.search(_PROMPT, value.lower()):
        return False
    words = words_of(value)
    other_words = [word for word in words if not _PROMPT_WORDS.fullmatch(word)]
    if not other_words:
        return True
    # One other word may name the service, before the word for the secret.
    words_after = words[words.index(other_words[0]) + 1 :]
    return len(other_words) == 1 and any(re.search(_SECRET_NOUN, word) for word in words_after)


def _is_path(value: str) -> bool:
    if not re.fullmatch(r"[\w./~@+: -]+", value):
        return False
    if value.startswith(("./", "../", "~/")):
        return True
    # Base64 may start with a slash too, but then its first part is no folder.
    top = value.lstrip("/").partition("/")[0]
    return value.startswith("/") and os.path.isdir(f"/{top}")
