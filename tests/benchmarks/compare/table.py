"""The medians as Markdown, with each target and whether it is met."""

from typing import NamedTuple

from tests.benchmarks.compare.subjects import FLOORS, HEADLESS, LITELLM, MINI, PEERS, PIPE, TEXTUAL, WORKBENCH

_UNITS = {
    "s": (1, ".2f"),
    "ms": (0.001, ".0f"),
    "x": (1, ".2f"),
    "%": (0.01, ".1f"),
    "MiB": (1 << 20, ".0f"),
    "KB": (1000, ".1f"),
}


class Target(NamedTuple):
    limit: float
    """In the row's unit, or as a ratio if there is something to hold it against."""
    against: str = ""
    rivals: tuple = ()
    figure: str = ""
    """The rivals' figure, if it is not the row's."""


class Row(NamedTuple):
    figure: str
    label: str
    unit: str
    targets: tuple = ()


def _textual_peer(limit):
    return Target(limit, "the best Textual peer", tuple(peer for peer in PEERS if peer.textual))


_TYPING = (_textual_peer(0.3), Target(1.3, TEXTUAL.name, (TEXTUAL,)))
ROWS = (
    Row("typing", "Launch to typing", "s", _TYPING),
    Row("typing large", "… in a 200,000-file repository", "s", _TYPING),
    Row("first enter", "Enter to request once warm: first message", "ms", (Target(30),)),
    Row("later enter", "… a later message", "ms", (Target(30),)),
    Row("cold", "Launch with a task to first request", "s", (Target(1.05, LITELLM.name, (LITELLM,)),)),
    Row("again", "… soon after another launch", "s", (Target(0.5, "the best peer", PEERS),)),
    Row("turn", "A turn with one command, mean of 100", "ms", (Target(0.5, MINI.name, (MINI,)),)),
    Row("growth", "… the last 20 against the first 20", "x", (Target(1.2),)),
    Row("flood", "`seq 1 2000000`", "s", (_textual_peer(0.5),)),
    Row("echo", "… worst key echo", "ms", (Target(50),)),
    Row("peak", "… peak memory of the screen's process", "MiB"),
    Row("flood tenfold", "`seq 1 20000000`", "s", (Target(3, f"a {PIPE.name}", (PIPE,)),)),
    Row("echo tenfold", "… worst key echo", "ms", (Target(50),)),
    Row("peak tenfold", "… peak memory", "MiB", (Target(1.2, "that at a tenth", (WORKBENCH,), "peak"),)),
    Row("idle", "Idle CPU, all processes", "%", (Target(0.5),)),
    Row("memory", "Idle memory, the screen's process (RSS)", "MiB", (Target(80),)),
    Row("tree", "Idle memory, all processes (PSS)", "MiB"),
    Row("size", "First request", "KB", (Target(8),)),
)


def table(medians, subjects):
    """`medians` maps a subject's name and a figure to its value."""
    agents = [subject.name for subject in subjects if subject.is_agent]
    lines = [["Measure", *agents, "Floor", "Target"], ["---", *["---:"] * (len(agents) + 1), "---"]]
    for row in ROWS:
        if any(figure == row.figure for _, figure in medians):
            floor = "".join(_shown(medians.get((floor.name, row.figure)), row.unit) for floor in FLOORS)
            cells = [_shown(medians.get((name, row.figure)), row.unit) for name in agents]
            verdicts = "; ".join(_verdict(row, target, medians) for target in row.targets)
            lines.append([row.label, *cells, floor, verdicts])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _shown(value, unit):
    scale, form = _UNITS[unit]
    return "" if value is None else f"{value / scale:{form}}{_suffix(unit)}"


def _suffix(unit):
    return unit if unit in ("x", "%") else f" {unit}"


def _verdict(row, target, medians):
    wanted = f"≤ {target.limit:g}" + (f"x {target.against}" if target.rivals else _suffix(row.unit))
    theirs = [medians.get((rival.name, target.figure or row.figure)) for rival in target.rivals]
    base = min(filter(None, theirs), default=None) if target.rivals else _UNITS[row.unit][0]
    if base is None or (WORKBENCH.name, row.figure) not in medians:
        return f"{wanted}: not measured"

    def judged(subject):
        value = medians[subject.name, row.figure] / base
        word = "met" if value <= target.limit else "**missed**"
        return f"{value:.2f}x, {word}" if target.rivals else word

    headless = f" (`run`: {judged(HEADLESS)})" if (HEADLESS.name, row.figure) in medians else ""
    return f"{wanted}: {judged(WORKBENCH)}{headless}"
