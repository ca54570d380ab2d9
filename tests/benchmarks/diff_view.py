"""Paging through a huge diff in the approval dialog, against paging through a short one.

Each figure is the time from a key to the terminal's first output, in a real pseudo-terminal.
"""

import statistics
import sys
import time
from pathlib import Path

from tests.support.terminal import Terminal

CASES = {"200 lines": (1, 200), "20,000 lines": (1, 20_000), "1,000 files": (1_000, 20)}


def show(files, lines):
    from greenroom.core.approval import FileChange
    from greenroom.tui.dialogs.approval import ApprovalDialog
    from tests.support.approvals import Host, request, staged_cart

    rows = (
        f"{sign}    total_{n} = {name}(item.price * {n}, 'EUR')\n"
        for n in range(lines // 2)
        for sign, name in (("-", "fetch"), ("+", "load"))
    )
    diff = f"@@ -1,{lines // 2} +1,{lines // 2} @@\n{''.join(rows)}"
    changes = tuple(FileChange(path=f"pkg/m{n}.py", kind="modified", diff=diff) for n in range(files))

    class Showing(Host):
        def key_f1(self):
            self.push_screen(ApprovalDialog(request(files=changes), staged_text=staged_cart))

    Showing().run()


def measure(files, lines):
    command = [sys.executable, "-m", "tests.benchmarks.diff_view", files, lines]
    with Terminal(command, cwd=Path(__file__).parents[2]) as terminal:
        terminal.pause(2)
        start = time.perf_counter()
        terminal.press("f1")
        terminal.wait_until(lambda: b"fetch" in terminal.raw, "the diff")
        opening = time.perf_counter() - start
        terminal.pause(1)
        waits = []
        # The short diff has few pages, so it is paged to and fro.
        for key in ["pagedown"] * 60 if files * lines > 200 else (["pagedown"] * 3 + ["pageup"] * 3) * 10:
            start = time.perf_counter()
            terminal.press(key)
            assert terminal.read(5)
            waits.append(time.perf_counter() - start)
            terminal.pause(0.12)
    return opening, statistics.median(waits), statistics.quantiles(waits, n=20)[-1]


def main():
    floor = None
    for name, size in CASES.items():
        opening, median, worst = measure(*size)
        floor = floor or median
        print(
            f"{name:>13}: opens in {opening * 1000:4.0f} ms; a page takes {median * 1000:3.0f} ms "
            f"({median / floor:.1f}x), {worst * 1000:3.0f} ms at the 95th percentile"
        )


if __name__ == "__main__":
    show(*map(int, sys.argv[1:])) if sys.argv[1:] else main()
