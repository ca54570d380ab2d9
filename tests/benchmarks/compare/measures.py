"""Each measure takes one sample of one subject, and yields it as figures by name. Times are in seconds."""

import subprocess
import time
from itertools import pairwise
from statistics import mean, median

from tests.benchmarks.compare.running import Running, family_memory
from tests.benchmarks.compare.subjects import LITELLM, LITELLM_LOOP, PIPE, WORKBENCH
from tests.benchmarks.screen import echo, project

TURNS = 100
LINES = 2_000_000
_SIZES = {"": LINES, " tenfold": 10 * LINES}
_IDLE_SECONDS = 10


def typing(subject, folder):
    if subject.takes_keys:
        with Running(subject, project(folder, 50)) as running:
            yield "typing", running.first_key()


def large(subject, folder):
    if subject.takes_keys:
        with Running(subject, project(folder, 200_000)) as running:
            yield "typing large", running.first_key()


def launch(subject, folder):
    for figure in ("cold", "again") if subject.task is not None else ():
        with Running(subject, project(folder, 50), commands=()) as running:
            request = running.first_request()
            yield figure, request.at - running.began
            if subject.is_agent:
                yield "size", len(request.raw)
                running.finish()


def talk(subject, folder):
    """Two messages, the second with a command, and then rest."""
    if not subject.takes_keys:
        return
    with Running(subject, project(folder, 50)) as running:
        running.first_key()
        messages = {"first enter": (), "later enter": ["ls"]} if subject.is_agent else {}
        for figure, commands in messages.items():
            running.settle()
            sent = running.send(commands)
            yield figure, running.first_request().at - sent
            running.finish()
        running.settle()
        yield "idle", running.busy_share(_IDLE_SECONDS)
        yield "memory", running.process.memory_info().rss
        yield "tree", family_memory()


def turns(subject, folder):
    """Each turn runs one command, whose output adds about 1 KB to the history."""
    subject = LITELLM_LOOP if subject is LITELLM else subject
    if not subject.is_agent:
        return
    commands = [f"seq {turn * 1000} {turn * 1000 + 150}" for turn in range(100, 100 + TURNS)]
    with Running(subject, project(folder, 50), commands) as running:
        running.finish()
    requests = running.script.turns
    assert len(requests) == TURNS + 1, f"It made {len(requests)} requests."
    assert commands[-1].split()[1][:-1].encode() + b"7" in requests[-1].raw, "The last command did not run."
    gaps = [later.at - earlier.at for earlier, later in pairwise(requests)]
    yield "turn", mean(gaps)
    yield "growth", median(gaps[-20:]) / median(gaps[:20])


def flood(subject, folder):
    """From the reply that asks for the command until the reply after it is drawn."""
    if subject is PIPE:
        yield from ((f"flood{size}", _through_a_pipe(lines)) for size, lines in _SIZES.items())
    if not (subject.takes_keys and subject.is_agent):
        return
    # At ten times the size the target is against a pipe, and a peer can take minutes.
    sizes = _SIZES if subject.name == WORKBENCH.name else {"": LINES}
    for size, lines in sizes.items():
        with Running(subject, project(folder, 50), ["ls"]) as running:
            running.finish()
            running.settle()
            running.send([f"seq 1 {lines}"])
            began = running.first_request().at
            yield f"flood{size}", running.finish() - began
            assert len(running.script.turns) == 2
            yield f"peak{size}", running.peak_memory()
            if subject.textual or subject.name == WORKBENCH.name:
                yield f"echo{size}", _worst_echo(running, lines)


def _worst_echo(running, lines):
    """In a run of its own, so that the keys do not slow the one that is timed."""
    running.settle()
    running.send([f"seq 2 {lines}"])
    running.first_request()
    times = []
    while not (times and running.has_finished()):
        times.append(echo(running.terminal))
        running.terminal.pause(0.04)
    return max(times)


def _through_a_pipe(lines):
    began = time.monotonic()
    subprocess.run(f"seq 1 {lines} | cat", shell=True, stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began


MEASURES = {measure.__name__: measure for measure in (typing, large, launch, talk, turns, flood)}
