"""The cases by keys, in a pseudo-terminal. Beside each step's time, this finds the longest stall of the screen."""

import sys
import time
from contextlib import contextmanager

from tests.benchmarks.scaling.cases import ANSWER
from tests.benchmarks.screen import written
from tests.support.command import scripted
from tests.support.terminal import Terminal

# Dialogs echo no keys, so a thread knocks on the screen's loop as a key would, and notes how long it waits.
_KNOCKING = """
import asyncio, sys, threading, time
from textual.app import App
from greenroom.tui.cli import main
notes, run = open(sys.argv.pop(1), "w", buffering=1), App.run_async
def knock(loop, heard=threading.Semaphore(0)):
    while True:
        began = time.monotonic() + 0.005  # Waiting for the GIL on waking counts too.
        time.sleep(0.005)
        loop.call_soon_threadsafe(heard.release)
        heard.acquire()
        print(began, time.monotonic() - began, file=notes)
def knocked(*arguments, **options):
    async def start():
        threading.Thread(target=knock, args=[asyncio.get_running_loop()], daemon=True).start()
        return await run(*arguments, **options)
    return start()
App.run_async = knocked
main()
"""
_IN_DIFF = "__init__"
"""Every module has this near a change, so it shows that a dialog's diff is drawn too."""
_SETTLING = 0.5
_BEFORE_A_CHOICE = 1.6
"""Dialogs ignore choices for a moment after typing."""


class _Screen:
    def __init__(self, case, terminal, notes):
        self._case, self._terminal, self._notes = case, terminal, notes

    def step(self, name, keys, sign, *, choice=False):
        """Time from the last of the keys until `sign` is drawn. Stalls count until a moment later."""
        terminal = self._terminal
        terminal.press(*keys[:-1])
        terminal.pause(_BEFORE_A_CHOICE if choice else _SETTLING)
        since, began = len(terminal.raw), time.monotonic()
        with self._case.timed(name):
            terminal.press(keys[-1])
            written(terminal, sign, since)
        terminal.pause(_SETTLING)
        knocks = (map(float, line.split()) for line in self._notes.read_text().split("\n")[:-1])
        self._case.stalls[name] = max(wait for at, wait in knocks if at + wait > began)


@contextmanager
def _open(case, *arguments, sign="sandboxed"):
    notes = case.folder / "knocks"
    arguments = arguments or (scripted(case.folder, *case.replies), f"--mode={case.mode}")
    with Terminal([sys.executable, "-P", "-c", _KNOCKING, notes, *arguments], cwd=case.root) as terminal:
        written(terminal, sign)
        terminal.pause(2)
        yield _Screen(case, terminal, notes)


def _review(screen, in_diff=""):
    screen.step("edit, up to the approval", ["go", "enter"], in_diff or "Change 1")
    screen.step("approve", ["y"], ANSWER, choice=True)
    screen.step("/diff", ["/diff", "enter"], in_diff or "session's changes")


def _undo(screen, *first, in_diff=""):
    screen.step("undo's dialog", [*first, "/undo", "enter"], in_diff or "take it back")
    screen.step("undo", ["y"], "Took back", choice=True)


def changeset(case):
    with _open(case) as screen:
        _review(screen, _IN_DIFF)
        _undo(screen, "escape", in_diff=_IN_DIFF)
        screen.step("redo", ["ctrl+u", "/redo", "enter"], "Brought back")
        screen.step("fork", ["/fork", "enter"], "Forked from")


def large_file(case):
    with _open(case) as screen:
        _review(screen)
        _undo(screen, "escape")
        screen.step("preview", ["f2", "end", "enter"], "import")


def command(case):
    with _open(case) as screen:
        screen.step("a command changes them all", ["go", "enter"], ANSWER)
        _undo(screen, in_diff=_IN_DIFF)


def outline(case):
    with _open(case) as screen:
        screen.step("outline", ["go", "enter"], ANSWER)
        screen.step("open its result", ["/calls", "enter"], "Esc")


def conversation(case):
    with _open(case) as screen:
        screen.step("run", ["go", "enter"], ANSWER)
        screen.step("one more message", ["again", "enter"], "Again.")
    with _open(case, "replay", sign="Replay") as screen:
        screen.step("replay: go to the end", ["space", "0", "9"], "Again.")
        screen.step("replay: step back", [","], "Paused")


def sessions(case):
    with _open(case) as screen:
        screen.step("list", ["ctrl+s"], f"task{case.size - 1}x")
        screen.step("search", ["sk7x"], "task7x")
