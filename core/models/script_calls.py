"""The text form of a reply that made a native call: its prose, and then its script in a fence."""

import re

_BACKTICKS = re.compile(r"`{3,}")


def with_script(prose: str, code: str) -> str:
    """The reply as text. The fence is longer than any in the code, so that `split_script` can find it."""
    longest = max(map(len, _BACKTICKS.findall(code)), default=2)
    fence = "`" * (longest + 1)
    block = f"{fence}python\n{code.rstrip()}\n{fence}"
    if prose:
        return f"{prose}\n\n{block}"
    return block


def split_script(text: str) -> tuple[str, str] | None:
    """The prose and the code of a text that `with_script` made, or None if it does not end in such a fence."""
    body, _, fence = text.rpartition("\n")
    if not _BACKTICKS.fullmatch(fence):
        return None
    prose, opening, code = body.rpartition(f"{fence}python\n")
    if not opening:
        return None
    return prose.rstrip(), code
