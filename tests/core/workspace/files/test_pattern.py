import random
import re
import warnings

import pytest

from greenroom.core.workspace.search import matcher

_ATOMS = [
    *"abikI.^$| é-ıİſ}]#<",
    *r"\b \B \w \W \s \S \d \D \A \Z \1 \< \x1c \N{COMMA} (?!) {i} {e<=1} {id} {s} {} {,} abab".split(),
]
_MEMBERS = [*"abikI ^[&|~-é", *r"\w \W \s \S \d \D a-k \x00-\x7f à-ÿ && -- || \b \]".split()]
_GROUPS = (
    "(%s) (%s) (?:%s) (?=%s) (?!%s) (?<=%s) (?<!%s) (?i:%s) (?-i:%s) (?>%s) (?s:%s) (?x:%s) (?(1)%s)".split()
)
_REPEATS = "* + ? {2} {,2} {0} *? +? ?? ++ ?+".split()
_ASCII = "aabbikIKAB 1_{}-,<\t\r\x1c"
_BEYOND = _ASCII + "éÉ²٣ıİſ\u212a\u0301\x85\xa0\u203f"


def _pattern(chance, depth):
    def piece():
        kind = chance.random()
        if kind < 0.2:
            return f"[{chance.choice(['', '^'])}{''.join(chance.choices(_MEMBERS, k=chance.randint(1, 3)))}]"
        return (
            chance.choice(_GROUPS) % _pattern(chance, depth - 1)
            if kind < 0.45 and depth
            else chance.choice(_ATOMS)
        )

    return "".join(
        piece() + chance.choice(_REPEATS) * (chance.random() < 0.25) for _ in range(chance.randint(1, 3))
    )


def _found(pattern, lines, fold=False):
    data = "".join(f"{line}\n" for line in lines).encode()
    return [line for _, line in matcher.Matcher(pattern, fold).lines("f", data)]


@pytest.mark.parametrize("block", [0, 2048], ids=["a line at a time", "many lines at once"])
def test_what_re_accepts_matches_as_in_re(block, monkeypatch):
    monkeypatch.setattr(matcher, "_BLOCK_SIZE", block)
    chance, compared = random.Random(block), 0
    while compared < 800:
        pattern, fold = (
            chance.choice(["", "", "", "(?a)", "(?x)"]) + _pattern(chance, 2),
            chance.random() < 0.3,
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                plain = re.compile(pattern, re.IGNORECASE * fold)
        except re.error:
            continue
        letters = chance.choice([_ASCII, _BEYOND])
        lines = ["".join(chance.choices(letters, k=chance.randrange(5))) for _ in range(30)]
        assert _found(pattern, lines, fold) == list(filter(plain.search, lines)), (pattern, fold)
        compared += 1


@pytest.mark.parametrize(
    ("pattern", "hit", "miss"),
    [
        ("key={i}", "<A key={i} />", "const key = 1"),
        ("/users/{id}", "/users/{id}", "/users/7"),
        (r"\p{Lu}={e}", "É={e}", "É=1"),
        ("^[[:alpha:]_]+$", "a_b", "a]"),
        ("[^[:space:]]", " a", " \t"),
        ("[:alpha:]", ":", "z"),
        ("[[(]$", "f[", "f"),
        (r"(?<word>a)\h\x{e9}\z", "a é", "a éb"),
        (r"(?<=a+)b", "aab", "b"),
        (r"\\p\{L}", r"\p{L}", "a"),
        ("(?x) a  # first\n b", "ab", "a b"),
    ],
)
def test_braces_are_plain_and_common_extensions_work(pattern, hit, miss, recwarn):
    assert _found(pattern, [miss, hit]) == [hit]
    assert not recwarn.list


@pytest.mark.parametrize(
    "pattern",
    [
        "maxSize={1048576}",
        "((a{99}){99}){99}",
        r"\p{L}{999999}",
        "(?=a{999}){999}",
        "(" * 19 + "a" + ")+" * 19,
    ],
)
def test_a_pattern_that_would_take_too_much_memory_is_refused(pattern):
    with pytest.raises(ValueError, match=r"too large.*re\.escape"):
        matcher.Matcher(pattern, False)


def test_a_high_upper_bound_costs_nothing():
    assert _found("^a{2,999999999}$", ["a", "a" * 300]) == ["a" * 300]
