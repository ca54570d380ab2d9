"""The four bytes that Greenroom puts before each of Monty's dumps. They are part of the stored format."""

from dataclasses import dataclass

_HEADER_BYTES = 4
_REWRITTEN = 1 << 31
_HAS_MODULES = 1 << 30
_CHECKS_TRUTH = 1 << 29


@dataclass
class DumpHeader:
    """What the host must know of a Monty session to go on with it."""

    feeds: int = 0
    """How many pieces of code it has run. Only this number tells a script's lines from an earlier one's."""
    rewritten: bool = True
    """False for a session that was stored before scripts were rewritten."""
    has_modules: bool = False
    checks_truth: bool = False

    def pack(self, dump: bytes) -> bytes:
        number = self.feeds
        if self.rewritten:
            number |= _REWRITTEN
        if self.has_modules:
            number |= _HAS_MODULES
        if self.checks_truth:
            number |= _CHECKS_TRUTH
        return number.to_bytes(_HEADER_BYTES) + dump


def unpack(stored: bytes) -> tuple[DumpHeader, bytes]:
    number = int.from_bytes(stored[:_HEADER_BYTES])
    header = DumpHeader(
        feeds=number & ~(_REWRITTEN | _HAS_MODULES | _CHECKS_TRUTH),
        rewritten=bool(number & _REWRITTEN),
        has_modules=bool(number & _HAS_MODULES),
        checks_truth=bool(number & _CHECKS_TRUTH),
    )
    return header, stored[_HEADER_BYTES:]
