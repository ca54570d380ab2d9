"""How quick and how light the workbench is, in a real pseudo-terminal, against a bare Textual app.

    python -m tests.benchmarks.screen [launch] [keys] [idle] [memory] [stalls] [open] [mention]

The model is a provider on loopback, reached through litellm.
"""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from greenroom.core import events as e
from greenroom.core.service.stores import store_for
from tests.support.provider import Provider, Reply
from tests.support.terminal import GREENROOM, Terminal

BARE = """
from textual.app import App
from textual.widgets import Input
class Bare(App):
    def compose(self):
        yield Input()
Bare().run()
"""
PARAGRAPH = "Some **prose** with `code` in it, and a list:\n\n- one\n- two\n\n```text\nx = 1\n```\n\n"
ROUNDS = 7

_marks = (chr(code) for code in itertools.cycle(range(0x4E00, 0x9F00)))


def written(terminal, text, since=0):
    """Wait for bytes, without the cost of drawing them."""
    end = time.monotonic() + 40
    while terminal.raw.find(text.encode(), since) < 0:
        assert time.monotonic() < end, f"{text!r} never came:\n{terminal.text}"
        since = max(since, len(terminal.raw) - 64)
        terminal.read()


def echo(terminal):
    """Seconds from a key to its being drawn."""
    mark, since, began = next(_marks), len(terminal.raw), time.perf_counter()
    terminal.type(mark)
    written(terminal, mark, since)
    return time.perf_counter() - began


def echoes(terminal, until):
    times = []
    while len(times) < 5 or not until():
        assert len(times) < 600, f"No end came:\n{terminal.text}"
        times.append(echo(terminal))
        terminal.pause(0.02)
        terminal.press("backspace")
        terminal.pause(0.02)
    return times


def report_echoes(what, times):
    times = sorted(each * 1000 for each in times)
    median, high = times[len(times) // 2], times[len(times) * 95 // 100]
    figures = f"median {median:3.0f} ms, 95% {high:3.0f} ms, worst {times[-1]:3.0f} ms"
    print(f"key echo, {what:<29} {figures} ({len(times)} keys)")


@contextmanager
def greenroom(root, provider, *flags):
    command = [*GREENROOM, "--model", "openai/mock", "--api-base", provider.url, *flags]
    with Terminal(command, cwd=root) as terminal:
        yield terminal
        terminal.press("ctrl+q")
        terminal.wait_exit()


def bare():
    return Terminal([sys.executable, "-P", "-c", BARE])


def project(folder, files):
    root = folder / f"project-{files}"
    if not root.exists():
        for number in range(files):
            package = root / f"part{number // 2000}" / f"package{number // 50}"
            if number % 50 == 0:
                package.mkdir(parents=True)
            (package / f"module_{number}.py").touch()
        subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    return root


def store_session(root, turns, calls):
    with store_for(root).create() as session:
        for turn in range(1, turns + 1):
            events = [
                e.UserMessage(f"Question {turn}"),
                e.TurnStarted(turn),
                e.ReplyFinished(turn, "", PARAGRAPH),
            ]
            events.append(
                e.ScriptStarted(turn, "for path in paths:\n    call_tool('read_file', {'path': path})")
            )
            for call in range(calls):
                events.append(e.CallStarted(f"{turn}.{call}", "read_file", {"path": "a.py"}, 2))
                events.append(
                    e.CallFinished(f"{turn}.{call}", "read_file", {"path": "a.py", "content": "x" * 500})
                )
            session.record(
                *events,
                e.ScriptFinished(turn, "observation", {"read": calls}),
                e.FinalResult(f"Answer{turn}."),
            )
        return session.id


def scroll_to_the_start(terminal):
    terminal.press("f3")
    while b"Answer1." not in terminal.raw:
        terminal.press("home")
        terminal.pause(0.3)
    terminal.press("i")
    terminal.pause(0.3)


def timed(start, done):
    began = time.perf_counter()
    with start() as terminal:
        done(terminal)
        return time.perf_counter() - began


def compare(floor_name, cases):
    """Each case in turn, several times over, so that drift touches all alike."""
    rounds = [{name: timed(*case) for name, case in cases.items()} for _ in range(ROUNDS)]
    medians = {name: statistics.median(each[name] for each in rounds) for name in cases}
    for name, median in medians.items():
        print(f"{name:<44} {median * 1000:5.0f} ms  {median / medians[floor_name]:.2f}x")


def launch(folder, provider):
    small, large = project(folder, 50), project(folder, 200_000)
    cases = {
        "launch to typing, bare Textual": (bare, echo),
        "launch to typing, 50 files": (lambda: greenroom(small, provider), echo),
        "launch to typing, 200,000 files": (lambda: greenroom(large, provider), echo),
    }
    compare("launch to typing, bare Textual", cases)

    def whole_screen(terminal):
        for text in ("@file", "all keys", "script appears", "result appears", "output appears", "part0"):
            written(terminal, text)

    cases = {
        "the whole screen, bare Textual": (bare, lambda terminal: written(terminal, "▁")),
        "the whole screen and its tree, 50 files": (lambda: greenroom(small, provider), whole_screen),
        "the whole screen and its tree, 200,000 files": (lambda: greenroom(large, provider), whole_screen),
    }
    compare("the whole screen, bare Textual", cases)


def keys(folder, provider):
    root = project(folder, 50)

    def during(terminal, message, end):
        terminal.wait_gone("Esc stops")
        since = len(terminal.raw)
        terminal.type(f"{message}\r")
        return echoes(terminal, lambda: terminal.raw.find(end.encode(), since) >= 0)

    with bare() as terminal:
        echo(terminal)
        report_echoes("bare Textual", echoes(terminal, iter([False] * 30 + [True]).__next__))
    provider.add("Loaded.", Reply(PARAGRAPH * 300 + "Streamed.", piece=4, pace=0.0005))
    with greenroom(root, provider, "hello") as terminal:
        echo(terminal)
        report_echoes("while engine and litellm load", echoes(terminal, lambda: b"Loaded." in terminal.raw))
        report_echoes("at rest", echoes(terminal, iter([False] * 30 + [True]).__next__))
        report_echoes("in a fast token stream", during(terminal, "stream", "Streamed."))
        floods = ((f"!seq 1 2000000; echo seq-$((0+{number}))", f"seq-{number}") for number in range(ROUNDS))
        report_echoes(
            "during seq 1 2000000", [echoed for each in floods for echoed in during(terminal, *each)]
        )
        # The flood can stop inside an escape sequence, which then takes the next letter.
        flood = "!timeout 5 seq 1 2000000000; echo x end-$((1+1))"
        report_echoes("in an output flood", during(terminal, flood, "end-2"))
        # The flood can stop inside an escape sequence, which then takes the next letter.
        flood = "!timeout 5 yes $(printf '\\033[31mred\\033[0m-%s' {1..9}); echo x end-$((1+2))"
        report_echoes("in a coloured flood", during(terminal, flood, "end-3"))
    provider.add(Reply(PARAGRAPH * 40 + "Spun.", piece=4, pace=0.005))
    with greenroom(root, provider, "--resume", store_session(root, 500, 0)) as terminal:
        written(terminal, "Answer500.")
        scroll_to_the_start(terminal)
        report_echoes("2,000 entries and a spinner", during(terminal, "more", "Spun."))


def idle(folder, provider):
    def measure(name, terminal):
        terminal.pause(3)
        process = psutil.Process(terminal.child.pid)
        before = sum(process.cpu_times()[:2])
        terminal.pause(20)
        share = (sum(process.cpu_times()[:2]) - before) / 20
        own, tree = (
            sum(each.memory_info().rss for each in group) >> 20
            for group in ([process], [process, *process.children(recursive=True)])
        )
        print(f"idle, {name:<14} {share:.2%} CPU, {own} MiB; with its children {tree} MiB")

    with bare() as terminal:
        measure("bare Textual", terminal)
    provider.add("```python\ncall_tool('bash', {'command': 'ls'})\n```", "Resting.")
    with greenroom(project(folder, 50), provider, "hello") as terminal:
        written(terminal, "Resting.")
        measure("after a task", terminal)


def memory(folder, provider):
    def report(what):
        terminal.pause(4)
        print(f"memory, idle {what:<42} {psutil.Process(terminal.child.pid).memory_info().rss >> 20} MiB")

    root = project(folder, 50)
    provider.add(PARAGRAPH + "Ready.")
    with greenroom(root, provider, "hello") as terminal:
        written(terminal, "Ready.")
        report("after an answer")
        colours = "timeout 5 yes $(printf '\\033[31mred\\033[0m-%s' {1..9})"
        floods = {command: command for command in ("seq 1 2000000", "seq 1 20000000", "seq 1 200000000")}
        for number, (what, flood) in enumerate([*floods.items(), *[("a coloured flood", colours)] * 2]):
            terminal.type(f"!{flood}; echo end-$((0+{number}))\r")
            written(terminal, f"end-{number}")
            report(f"after {what}")
    with greenroom(root, provider, "--resume", store_session(root, 500, 0)) as terminal:
        written(terminal, "Answer500.")
        report("with a session of 500 turns")
        scroll_to_the_start(terminal)
        report("and scrolled to its start")


def stalls(folder, provider):
    """What a key waits for when it follows something large."""
    root = project(folder, 50)
    (root / "long.txt").write_text("".join(f"{number % 1000}\n" for number in range(50_000)))
    with greenroom(root, provider) as terminal:
        written(terminal, "sandboxed")
        terminal.pause(6)
        times = []
        for number in range(ROUNDS):
            terminal.paste(f"line {number} of a pasted log\r" * 10_000)
            times.append(echo(terminal))
            terminal.press("ctrl+u")
            terminal.pause(0.3)
        report_echoes("after a 200 KB paste", times)
        terminal.press("f2", "end", "enter")
        terminal.wait_for("Esc close")
        terminal.press("/")
        terminal.pause(1)
        times = []
        for _ in range(ROUNDS):
            times.append(echo(terminal))
            terminal.pause(0.4)
        report_echoes("searching 50,000 rows", times)
    (root / "long.txt").unlink()


def open_session(folder, provider):
    root = project(folder, 50)

    def case(turns, calls):
        session = store_session(root, turns, calls)
        return lambda: greenroom(root, provider, "--resume", session), lambda it: written(
            it, f"Answer{turns}."
        )

    cases = {
        "open a session of one turn": case(1, 0),
        "open 10,000 events in 500 turns": case(500, 7),
        "open 10,000 events in one turn": case(1, 5000),
    }
    compare("open a session of one turn", cases)


def mention(folder, provider):
    with greenroom(project(folder, 200_000), provider) as terminal:
        written(terminal, "sandboxed")
        terminal.pause(6)
        for what, typed, found in (
            ("the first, with the scan", "module_77777", "module_77777.py"),
            ("by name", "module_199998", "module_199998.py"),
            ("by scattered letters", "mdl123456", "module_123456.py"),
        ):
            since, began = len(terminal.raw), time.perf_counter()
            terminal.paste(f"@{typed}")
            written(terminal, found, since)
            print(f"@file in 200,000 files, {what:<26} {(time.perf_counter() - began) * 1000:5.0f} ms")
            terminal.press("ctrl+u")
            terminal.pause(0.3)


def main():
    sys.setswitchinterval(0.0005)  # The provider's threads must not hold up the one that keeps the time.
    parts = {"launch": launch, "keys": keys, "idle": idle, "memory": memory, "stalls": stalls}
    parts |= {"open": open_session, "mention": mention}
    with tempfile.TemporaryDirectory() as folder, Provider() as provider:
        os.environ["GREENROOM_HOME"] = f"{folder}/home"
        os.environ["GREENROOM_KEEP_WARM"] = "0"  # Or litellm would load in the first launch alone.
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder).resolve(), provider)


if __name__ == "__main__":
    main()
