"""The variables that may be set before a command, as in `PYTHONPATH=src pytest`, without putting it beyond all rules.

Both lists name what is allowed. The variables that make some program run another, such as `PATH`, `LD_PRELOAD`,
`BASH_ENV`, `GIT_SSH_COMMAND`, `NODE_OPTIONS` or `PYTEST_ADDOPTS`, are too many to list.
"""

import re

_ASSIGNMENT = re.compile(r"""(\w+)=(['"]?)([\w./:,*+-]+)\2""", re.ASCII)
_COSMETIC = re.compile(
    r"""CI | NO_COLOR | FORCE_COLOR | CLICOLOR(_FORCE)? | PY_COLORS | CARGO_TERM_COLOR | COLUMNS | LINES
    | LANG | LC_(ALL|COLLATE|CTYPE|MESSAGES|NUMERIC|TIME) | TZ
    | PYTHON(UNBUFFERED|DONTWRITEBYTECODE|HASHSEED|UTF8|FAULTHANDLER|DEVMODE) | NODE_NO_WARNINGS
    | RUST_(BACKTRACE|LOG|TEST_THREADS) | (OMP|MKL|OPENBLAS)_NUM_THREADS | GOMAXPROCS""",
    re.VERBOSE,
)
_SELECTING = re.compile(
    r"""PYTHONPATH | MYPYPATH | NODE_PATH | DJANGO_SETTINGS_MODULE | FLASK_(APP|DEBUG)
    | (NODE|RAILS|RACK|MIX|FLASK|APP)_ENV | DEBUG | LOG_LEVEL | PORT | GOOS | GOARCH | CGO_ENABLED
    | CUDA_VISIBLE_DEVICES""",
    re.VERBOSE,
)


def rule_words(assignment: str) -> list[str] | None:
    """What a rule must spell out of an assignment before a command, or None if no rule may allow it.

    A variable that only changes how output looks, or the like, needs no word. One that selects which of the
    project's code or settings are used is part of the rule, with its value.
    """
    found = _ASSIGNMENT.fullmatch(assignment)
    if found is None:
        return None
    name, _, value = found.groups()
    if any(path.startswith("/") or ".." in path for path in value.split(":")):
        return None
    if _COSMETIC.fullmatch(name):
        return []
    if _SELECTING.fullmatch(name):
        return [f"{name}={value}"]
    return None


def is_assignment(word: str) -> bool:
    """Whether a word is one that `rule_words` gives."""
    return rule_words(word) == [word]
