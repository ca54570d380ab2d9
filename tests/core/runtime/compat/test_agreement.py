"""Scripts give CPython's results, or fail."""

import ast
import random
import re
import warnings
from pathlib import Path

import pytest

from greenroom.core import OneShotExecutor
from greenroom.core.runtime.monty import MODULES

LINES = Path(__file__).with_name("expressions.txt").read_text("utf-8").split("\n")
CASES = [line for line in LINES if line and not line.startswith("#")]


def in_cpython(statements, expression, **names):
    with warnings.catch_warnings(action="ignore"):
        exec(statements, names)
        return eval(expression, names)


async def difference(case):
    *lines, last = case.removeprefix("!").split("⏎")
    imports = [f"import {name}" for name in MODULES if re.search(rf"\b{name}\.", case)]
    statements = "\n".join([*imports, "from pathlib import Path", *lines])
    expression = f"repr(({last}))"
    ast.parse(f"{statements}\n{expression}")
    done = await OneShotExecutor().execute(f"{statements}\n{expression}")
    error = done.stderr.rpartition("\n")[2]
    try:
        expected = in_cpython(statements, expression)
    except Exception as raised:
        kind = "PatternError" if isinstance(raised, re.error) else type(raised).__name__
        return None if kind in error.partition(":")[0] else f"{done.output or error}, not {kind}"
    if case.startswith("!"):
        return None if done.status == "failed" else f"{done.output}, and no longer fails"
    return None if done.output == expected else f"{done.output or error}, not {expected}"


async def test_ordinary_expressions_agree_or_fail_loudly():
    assert len(CASES) > 250
    differences = [f"{case}\n    {found}" for case in CASES if (found := await difference(case))]
    assert not differences, "\n".join(differences)


ATOMS = ["a", "b", "A", "é", " ", ",", ".", r"\n", r"\w", r"\W", r"\s", r"\S", r"\d", "[ab]", r"[^\w\n]"]
ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\Z"]
REPEATS = ["", "", "", "*", "+", "?", "*?", "+?", "??", "{1,2}"]
EVERY_METHOD = r"""
import re

def seen(match):
    return match and (match.span(), match.group(), match.groups())

def results(pattern, flags, text):
    p = re.compile(pattern, flags)
    return repr([
        [seen(match) for match in p.finditer(text)], p.findall(text), p.findall(text, 2), p.split(text),
        p.subn(r"<\g<0>\n", text), p.sub("-", text, 2), seen(p.fullmatch(text)),
        seen(p.search(text)), seen(p.search(text, 1)), seen(p.match(text)), seen(p.match(text, 1, 4)),
    ])
"""


def random_pattern(rng, depth=0, nested_repeats=True):
    parts = []
    for _ in range(rng.randint(1, 3)):
        kind = rng.random()
        if kind < 0.2:
            parts.append(rng.choice(ANCHORS))
        elif kind < 0.3:
            parts.append(f"(?{rng.choice(['=', '!', '<=', '<!'])}{rng.choice(ATOMS)})")
        elif kind < 0.8 or depth:
            parts.append(rng.choice(ATOMS) + rng.choice(REPEATS))
        elif not nested_repeats:  # On a long text, they can take CPython itself for ever.
            parts.append(f"({random_pattern(rng, 1)})")
        elif kind < 0.87:
            parts.append(f"(?:{rng.choice(ATOMS)}*|{random_pattern(rng, 1)})*")
        else:
            parts.append(f"({random_pattern(rng, 1)}){rng.choice(['', '', '?', '*', '*?', '+'])}")
    if rng.random() < 0.15:
        parts.append(f"|{random_pattern(rng, 1)}")
    return "".join(parts)


@pytest.mark.parametrize(("padding", "count"), [("", 300), ("-" * 40 + "\n", 12)], ids=["short", "long"])
async def test_random_patterns_agree(padding, count):
    rng = random.Random(12)
    flags = [0, 0, re.M.value, re.S.value, re.I.value, re.A.value]
    cases = [
        [
            random_pattern(rng, nested_repeats=not padding),
            rng.choice(flags),
            padding * 100 + "".join(rng.choices("aabb A,\n\né1²\u0301", k=rng.randint(2, 7))),
        ]
        for _ in range(count)
    ]
    expression = "[results(*case) for case in input]"
    done = await OneShotExecutor().execute(EVERY_METHOD + expression, input=cases)
    assert done.stderr == ""
    expected = in_cpython(EVERY_METHOD, expression, input=cases)
    assert [
        case for case, ours, theirs in zip(cases, done.output, expected, strict=True) if ours != theirs
    ] == []
