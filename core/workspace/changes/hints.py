"""What to tell a model whose edit or path missed. Nothing here is ever applied."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from greenroom.core.text.content import split_lines
from greenroom.core.text.line_window import is_numbered

_MOST_LINES = 12
_WIDEST = 200
_SLACK = 16
_BLANKS = {"\t": "a tab", " ": "a space", "\n": "a line break"}


def explain_miss(text: str, old: str, new: str) -> str:
    """Why `old` is not in the text, which must be masked already."""
    start = "old_string was not found, and nothing was changed."
    if old in text:
        return f"{start} It holds a mask, which stands for a secret. Quote only the text beside the mask."
    if is_numbered(old):
        return f"{start} It holds the line numbers of read_file. Leave out each number and its tab."
    if len(new.strip()) > 15 and new in text and new not in old:
        start += " new_string is there already, so the edit may have been made."
    lines, wanted = split_lines(text), split_lines(old.strip("\n"))
    first = _nearest(lines, wanted)
    if first is None:
        return f"{start} Nothing in the file is like it. Read the file again."
    near = lines[first : first + len(wanted)]
    at, difference = _first_difference(near, wanted)
    top = max(0, min(at - 2, len(near) - _MOST_LINES))
    shown = "\n".join(
        f"{first + number + 1:>6}\t{_around(near[number], wanted[number])}"
        for number in range(top, min(len(near), top + _MOST_LINES))
    )
    where = f" In line {first + at + 1}, {difference}." if difference else ""
    return f"{start}{where} The nearest lines are:\n{shown}"


def nearest_paths(wrong: str, paths: Sequence[str]) -> str:
    """A sentence to append that offers the nearest paths, or nothing."""
    from rapidfuzz import fuzz, process

    name = "/" + os.path.basename(wrong)
    namesakes = [path for path in paths if ("/" + path).endswith(name)]
    scored = [
        *process.extract(wrong, namesakes, scorer=fuzz.ratio, limit=2),
        *process.extract(wrong.lower(), paths, scorer=fuzz.ratio, processor=str.lower, score_cutoff=75),
    ]
    near = list(dict.fromkeys(path for path, _, _ in sorted(scored, key=lambda found: -found[1])))
    near = near[:1] if any(score > 95 for _, score, _ in scored) else near[:3]
    # `repr` shows characters that look like others, such as a no-break space.
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""


def _nearest(lines: Sequence[str], wanted: Sequence[str]) -> int | None:
    """The first line of the block most like `wanted`. Its longest lines each vote for a place."""
    from rapidfuzz import fuzz, process

    votes: Counter[int] = Counter()
    stripped = [line.strip() for line in lines]
    for number in sorted(range(len(wanted)), key=lambda number: -len(wanted[number].strip()))[:6]:
        query = wanted[number].strip()[:_WIDEST]
        found = process.extract(query, stripped, scorer=fuzz.ratio, limit=20, score_cutoff=65)
        if not found and len(lines) < 50_000:
            # The quoted text may be only a part of its line.
            longer = [line if len(line) > len(query) else "" for line in stripped]
            found = process.extract(query[:64], longer, scorer=fuzz.partial_ratio, score_cutoff=75)
        for _, score, at in found:
            votes[max(0, at - number)] += round(score * len(query))
    return votes.most_common(1)[0][0] if votes else None


def _first_difference(near: Sequence[str], wanted: Sequence[str]) -> tuple[int, str]:
    from rapidfuzz.distance import Prefix

    for number, (line, quoted) in enumerate(zip(near, wanted, strict=False)):
        # The first and last lines of a quotation may be parts of lines.
        open_start, open_end = number == 0, number == len(wanted) - 1
        if open_start:
            line = line[_start(line, quoted) :]
        if line == quoted or (open_end and line.startswith(quoted)) or (open_start and line.endswith(quoted)):
            continue
        same = Prefix.similarity(line, quoted)
        has, given = line[same : same + 1] or "\n", quoted[same : same + 1] or "\n"
        kind = "the whitespace differs: " if re.sub(r"\s", "", quoted) in re.sub(r"\s", "", line) else ""
        return number, f"{kind}the file has {_named(has)} where old_string has {_named(given)}"
    return 0, ""


def _start(line: str, quoted: str) -> int:
    """Where in the line the quotation was meant to start. Wrong indentation is compared from the margin."""
    words = quoted.lstrip()
    blanks, before = quoted.removesuffix(words), line[: _offset(line, words)]
    if before.endswith(blanks):
        return len(before) - len(blanks)
    return _offset(line, quoted) if before.strip() else 0


def _offset(line: str, quoted: str) -> int:
    from rapidfuzz import fuzz
    from rapidfuzz.distance import Hamming, Levenshtein

    head = quoted[:64]

    def misfit(start: int) -> tuple[int, int]:
        lengths = range(max(0, len(head) - _SLACK), len(head) + _SLACK + 1)
        edits = min(Levenshtein.distance(head, line[start : start + length]) for length in lengths)
        return edits, Hamming.distance(head, line[start : start + len(head)])

    # This alignment ignores what stands at its edges, so it may be some characters off.
    aligned = fuzz.partial_ratio_alignment(head, line)
    rough = aligned.dest_start if aligned else 0
    return min(range(max(0, rough - _SLACK), rough + _SLACK + 1), key=misfit)


def _around(line: str, quoted: str) -> str:
    if len(line) <= _WIDEST:
        return line
    start = max(0, _offset(line, quoted) - _WIDEST // 4)
    before = "…" if start > 0 else ""
    after = "…" if start + _WIDEST < len(line) else ""
    return f"{before}{line[start : start + _WIDEST]}{after}"


def _named(character: str) -> str:
    if character.isascii():
        return _BLANKS.get(character, repr(character))
    return f"{character!r} (U+{ord(character):04X} {unicodedata.name(character, 'unnamed').lower()})"
