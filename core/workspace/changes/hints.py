"""Error messages for an `old_string` or a path that was not found. They suggest, and never change anything."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from greenroom.core.text.content import split_lines
from greenroom.core.text.line_window import is_numbered

_MOST_LINES = 12
_MOST_PLACES = 10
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
    lines = split_lines(text)
    wanted = split_lines(old.strip("\n"))
    first = _nearest_block(lines, wanted)
    if first is None:
        return f"{start} Nothing in the file is like it. Read the file again."
    near = lines[first : first + len(wanted)]
    at, difference = _first_difference(near, wanted)
    top = max(0, min(at - 2, len(near) - _MOST_LINES))
    shown = "\n".join(
        f"{first + number + 1:>6}\t{_excerpt(near[number], wanted[number])}"
        for number in range(top, min(len(near), top + _MOST_LINES))
    )
    if difference:
        start += f" In line {first + at + 1}, {difference}."
    return f"{start} The nearest lines are:\n{shown}"


def explain_ambiguity(lines: Iterable[int], count: str) -> str:
    """What to do about an `old_string` that matches at all these lines."""
    first = [str(line) for line in islice(lines, _MOST_PLACES + 1)]
    if len(first) > _MOST_PLACES:
        first[-1] = "…"
    return (
        f"old_string matches {count} places, at lines {', '.join(first)}. Quote more of the lines around one, or "
        "pass replace_all."
    )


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
    if not near:
        return ""
    if any(score > 95 for _, score, _ in scored):
        near = near[:1]
    # `repr` shows characters that look like others, such as a no-break space.
    return f" Did you mean {' or '.join(map(repr, near[:3]))}?"


def _nearest_block(lines: Sequence[str], wanted: Sequence[str]) -> int | None:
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
    """The first line in which the file and the quotation differ, and a clause that says how."""
    from rapidfuzz.distance import Prefix

    for number, (line, quoted) in enumerate(zip(near, wanted, strict=False)):
        # The first and last lines of a quotation may be parts of lines.
        open_start = number == 0
        open_end = number == len(wanted) - 1
        if open_start:
            line = line[_intended_start(line, quoted) :]
        if line == quoted or (open_end and line.startswith(quoted)) or (open_start and line.endswith(quoted)):
            continue
        same = Prefix.similarity(line, quoted)
        in_file = line[same : same + 1] or "\n"
        in_quotation = quoted[same : same + 1] or "\n"
        clause = f"the file has {_describe_character(in_file)} where old_string has {_describe_character(in_quotation)}"
        if re.sub(r"\s", "", quoted) in re.sub(r"\s", "", line):
            clause = f"the whitespace differs: {clause}"
        return number, clause
    return 0, ""


def _intended_start(line: str, quoted: str) -> int:
    """Where in the line the quotation was meant to start. Wrong indentation is compared from the margin."""
    words = quoted.lstrip()
    blanks = quoted.removesuffix(words)
    before = line[: _best_offset(line, words)]
    if before.endswith(blanks):
        return len(before) - len(blanks)
    if before.strip():
        return _best_offset(line, quoted)
    return 0


def _best_offset(line: str, quoted: str) -> int:
    """The position in the line at which the start of the quotation fits best."""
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


def _excerpt(line: str, quoted: str) -> str:
    """The line, or of a long one the part that is like the quotation."""
    if len(line) <= _WIDEST:
        return line
    start = max(0, _best_offset(line, quoted) - _WIDEST // 4)
    part = line[start : start + _WIDEST]
    if start > 0:
        part = f"…{part}"
    if start + _WIDEST < len(line):
        part += "…"
    return part


def _describe_character(character: str) -> str:
    if character.isascii():
        return _BLANKS.get(character, repr(character))
    return f"{character!r} (U+{ord(character):04X} {unicodedata.name(character, 'unnamed').lower()})"
