"""What a line must hold before its secrets are masked, if a pattern is to match it afterwards.

grep searches masked text, or it would reveal secrets. Masking by shape is slow, so text is ruled out first. That
must lose no match whatever the secrets are, since a lost match would reveal something too.

A mask is `[masked:NAME]`. The pattern is cut into runs of nodes that cannot match its punctuation, so each run
matches either wholly outside masks or inside one of a mask's two words. NAME is one of `shapes.NAMES`, or else
an upper-case name that stands on the same line.
"""

import re
import string
from collections.abc import Iterable, Iterator
from itertools import groupby

from greenroom.core.python_private import RegexNode
from greenroom.core.secrets import shapes
from greenroom.core.secrets.masks import PUNCTUATION, mask_for
from greenroom.core.text.prefilter import prefilter
from greenroom.core.workspace.search.pattern import GrepPattern, bodies
from greenroom.core.workspace.search.translation import flags_in_group

_FIXED_MASKS = "".join(map(mask_for, shapes.NAMES)).encode()
_NAME_CHARACTERS = string.ascii_uppercase + string.digits + "_"
_CHARACTER_NODES = ("LITERAL", "NOT_LITERAL", "IN", "ANY", "GROUPREF")
_MAX_RUNS = 8
_MAX_ALTERNATIVES = 32


def required_before_masking(pattern: GrepPattern) -> list[str]:
    """Patterns for prefilters, each of which matches every unmasked line that may match once it is masked."""
    try:
        return _required(pattern, pattern.nodes, pattern.flags)[:_MAX_RUNS]
    except RecursionError:
        return []


def _required(pattern: GrepPattern, nodes: list[RegexNode], flags: int) -> list[str]:
    def avoids_punctuation(node: RegexNode) -> bool:
        return not any(_matches_any(pattern, leaf, flags, PUNCTUATION) for leaf in _character_nodes([node]))

    runs = []
    anywhere = []
    for is_run, group in groupby(nodes, avoids_punctuation):
        if is_run:
            runs.append(list(group))
        else:
            for node in group:
                anywhere += _required_inside(pattern, node, flags)

    in_order = []
    for run in runs[:_MAX_RUNS]:
        spelled = pattern.for_prefilter(run, flags)
        may_match = prefilter(spelled)
        if may_match is None or may_match(_FIXED_MASKS):
            continue
        if _may_fit_a_name(pattern, run, flags):
            anywhere.append(spelled)  # A mask repeats its name, out of the line's order.
        else:
            in_order.append(spelled)
    anywhere.sort(key=len, reverse=True)
    if in_order:
        return [".*".join(in_order), *anywhere]
    return anywhere


def _required_inside(pattern: GrepPattern, node: RegexNode, flags: int) -> list[str]:
    """What a group or an alternation requires, though it may reach into a mask."""
    kind, value = node
    if kind == "SUBPATTERN":
        _, added, removed, body = value
        return _required(pattern, body, flags_in_group(flags, added, removed))
    if kind == "BRANCH" and len(value) <= _MAX_ALTERNATIVES:
        alternatives = [_required(pattern, body, flags) for body in value]
        if all(alternatives):
            return ["|".join(required[0] for required in alternatives)]
    return []


def _may_fit_a_name(pattern: GrepPattern, run: list[RegexNode], flags: int) -> bool:
    """It cannot if it must match a character that no name has."""
    return all(
        _matches_any(pattern, node, flags, _NAME_CHARACTERS) for node in run if node[0] in _CHARACTER_NODES
    )


def _matches_any(pattern: GrepPattern, node: RegexNode, flags: int, ascii_characters: str) -> bool:
    import regex

    kind, value = node
    if kind == "LITERAL" and value < 0x80:  # The usual case needs no engine.
        character = chr(value)
        if flags & re.IGNORECASE and character.swapcase() in ascii_characters:
            return True
        return character in ascii_characters
    return regex.search("(?V1)" + pattern.for_prefilter([node], flags), ascii_characters) is not None


def _character_nodes(nodes: Iterable[RegexNode]) -> Iterator[RegexNode]:
    """The nodes, at any depth, that match characters themselves."""
    for node in nodes:
        if node[0] in _CHARACTER_NODES:
            yield node
        for body in bodies(node):
            yield from _character_nodes(body)
