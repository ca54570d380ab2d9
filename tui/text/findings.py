"""The findings of a review, read from the model's answer."""

import re
from typing import Any, NamedTuple

RANKS = ("high", "medium", "low")

_LONGEST_ANSWER = 200_000
_FINDING = re.compile(
    r"""[\s*-]{0,8} (?:\d{1,4}[.)])? [\s*`]{0,8} \[(?P<rank>high|medium|low)\] [\s*`]{1,8}
    (?P<path>[^:`*]{1,500}) : (?P<line>\d{1,9}) (?:[-:]\d{1,9})? [\s*`:–—-]* (?P<text>.*)""",
    re.VERBOSE | re.IGNORECASE,
)


class Finding(NamedTuple):
    """One fault, at a line of a file in the workspace."""

    rank: str
    path: str
    line: int
    text: str


def findings_in(answer: Any) -> list[Finding]:
    """The lines like `1. [high] app.py:12 - Words`, the worst first. An indented line continues the one above."""
    if not isinstance(answer, str):
        return []
    findings: list[Finding] = []
    is_open = False
    for line in answer[:_LONGEST_ANSWER].splitlines():
        if found := _FINDING.match(line):
            path = found["path"].removeprefix("./")
            is_open = not path.startswith(("/", "~")) and ".." not in path.split("/")
            if is_open:
                findings.append(
                    Finding(found["rank"].lower(), path, max(1, int(found["line"])), found["text"])
                )
        elif is_open and line.startswith(" "):
            findings[-1] = findings[-1]._replace(text=f"{findings[-1].text}\n{line.strip()}".strip())
        elif line:
            is_open = False
    return sorted(findings, key=lambda finding: RANKS.index(finding.rank))
