"""Everything that the engine takes from Python's private modules, but for what `core.runtime` needs.

Each has no public equivalent, and a test in tests/core/test_python_private.py that fails if a new Python moves it.
"""

import importlib
from typing import Any

_re_parser = importlib.import_module("re._parser")

RegexNode = tuple[str, Any]
"""An operation's name, such as "LITERAL", and its argument. See `parse_regex`."""


def parse_regex(pattern: str, flags: int) -> tuple[list[RegexNode], int]:
    """The nodes of a pattern as `re` reads it, and its flags with those that it sets itself. Raises `re.error`.

    A `body` below is a list of nodes.

    | Name | Argument |
    |---|---|
    | LITERAL, NOT_LITERAL | a code point |
    | ANY, FAILURE | nothing of use |
    | IN | a list of NEGATE, LITERAL, RANGE (two code points) and CATEGORY (a name) nodes |
    | AT | a name, such as "AT_BOUNDARY" |
    | BRANCH | a list of bodies |
    | SUBPATTERN | the group's number or None, flags added, flags removed, body |
    | ATOMIC_GROUP | body |
    | ASSERT, ASSERT_NOT | 1 for ahead or -1 for behind, body |
    | GROUPREF | the group's number |
    | GROUPREF_EXISTS | the group's number, body if it matched, body if not |
    | MAX_REPEAT, MIN_REPEAT, POSSESSIVE_REPEAT | least, most or None, body |
    """
    tree = _re_parser.parse(pattern, flags)
    return _plain_nodes(tree), tree.state.flags


def _plain_nodes(nodes: Any) -> list[RegexNode]:
    return [(code.name, _plain_argument(code.name, argument)) for code, argument in nodes]


def _plain_argument(name: str, argument: Any) -> Any:
    """The argument without any of the parser's own classes and constants."""
    match name:
        case "AT" | "CATEGORY":
            return argument.name
        case "IN" | "ATOMIC_GROUP":
            return _plain_nodes(argument)
        case "BRANCH":
            return [_plain_nodes(body) for body in argument[1]]
        case "SUBPATTERN" | "ASSERT" | "ASSERT_NOT":
            return (*argument[:-1], _plain_nodes(argument[-1]))
        case "GROUPREF_EXISTS":
            group, if_matched, otherwise = argument
            return group, _plain_nodes(if_matched), _plain_nodes(otherwise or ())
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            least, most, body = argument
            if most == _re_parser.MAXREPEAT:
                most = None
            return least, most, _plain_nodes(body)
    return argument
