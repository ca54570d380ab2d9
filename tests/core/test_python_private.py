"""What core/python_private.py relies on. A failure here means that this Python has changed a private module."""

import re

import pytest

from greenroom.core.python_private import parse_regex

A, B = ("LITERAL", ord("a")), ("LITERAL", ord("b"))
GROUP = ("SUBPATTERN", (1, 0, 0, [A]))


@pytest.mark.parametrize(
    ("pattern", "nodes"),
    [
        ("a[^b].", [A, ("NOT_LITERAL", ord("b")), ("ANY", None)]),
        (r"[^a-b\d]", [("IN", [("NEGATE", None), ("RANGE", (97, 98)), ("CATEGORY", "CATEGORY_DIGIT")])]),
        (r"^\b$", [("AT", "AT_BEGINNING"), ("AT", "AT_BOUNDARY"), ("AT", "AT_END")]),
        ("ab|b", [("BRANCH", [[A, B], [B]])]),
        ("(?i:a)(?>b)", [("SUBPATTERN", (None, re.IGNORECASE, 0, [A])), ("ATOMIC_GROUP", [B])]),
        ("(?=a)(?<!b)", [("ASSERT", (1, [A])), ("ASSERT_NOT", (-1, [B]))]),
        (r"(a)\1(?(1)b)", [GROUP, ("GROUPREF", 1), ("GROUPREF_EXISTS", (1, [B], []))]),
        ("a*b{2,3}?", [("MAX_REPEAT", (0, None, [A])), ("MIN_REPEAT", (2, 3, [B]))]),
        ("a++", [("POSSESSIVE_REPEAT", (1, None, [A]))]),
    ],
)
def test_the_parser_of_re_gives_the_nodes_that_it_did(pattern, nodes):
    assert parse_regex(pattern, 0)[0] == nodes, "re._parser has changed: mend python_private.parse_regex"


def test_it_gives_the_flags_that_a_pattern_sets():
    assert parse_regex("(?a)b", re.IGNORECASE)[1] == re.ASCII | re.IGNORECASE
