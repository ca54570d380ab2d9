"""Kills the scenario with SIGKILL, resumes it, and checks it. The model is scripted.

python -m tests.crashes.killer boundaries     at each kind of journal boundary, and amid a changeset's writes
python -m tests.crashes.killer random 1000    at that many random moments

Each life is a fork of this process, which has everything imported and so starts in milliseconds.
"""

import os
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from pathlib import Path

from greenroom.core.session import log
from greenroom.core.session.log import Log
from tests.crashes import scenario


def live(action, folder, on_boundary=lambda name: None, seconds=None):
    """Run an action in a child, and say whether it got to its end."""
    if not (child := os.fork()):
        try:
            _watch_boundaries(on_boundary)
            if seconds is not None:
                threading.Timer(seconds, die).start()
            action(folder)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), "a session did not resume"
    scenario.check_not_torn(folder)
    return status == 0


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def _watch_boundaries(on_boundary):
    def around(function, name_of):
        def wrapped(*args, **kwargs):
            on_boundary(f"before {name_of(*args)}")
            result = function(*args, **kwargs)
            on_boundary(f"after {name_of(*args)}")
            return result

        return wrapped

    Log.append = around(Log.append, lambda log, new, *_: new[-1].type if new else "vault")
    log._connect = around(log._connect, lambda path, *_: f"opening a {path.suffix}")
    for name in ("rename", "replace", "ftruncate"):
        setattr(os, name, around(getattr(os, name), lambda *_, name=name: name))


PHASES = ((scenario.work, scenario.check_worked), (scenario.undo, scenario.check_undone))


def fresh(base, name):
    scenario.prepare(folder := base / str(name))
    return folder


def survey(base):
    """How often each phase meets each boundary, and how long it takes."""
    folder, found = fresh(base, "survey"), []
    for action, check in PHASES:
        with open(base / "boundaries", "w+", buffering=1) as notes:
            began = time.monotonic()
            live(action, folder, lambda name: notes.write(f"{name}\n"))
            seconds = time.monotonic() - began
            notes.seek(0)
            found.append((Counter(notes.read().splitlines()), seconds))
        check(folder)
    return found


def at_boundaries(base, chance):
    kills = []
    for phase, (counts, _) in enumerate(survey(base)):
        for boundary, count in sorted(counts.items()):
            folder, remaining = fresh(base, len(kills)), [boundary] * chance.randint(1, count)

            def strike(name, remaining=remaining):
                if name in remaining and remaining.pop() and not remaining:
                    die()

            for number, (action, check) in enumerate(PHASES):
                if number != phase or not live(action, folder, strike):
                    kills += [boundary] * (number == phase)
                    live(action, folder)
                check(folder)
            folder.rename(base / f"{phase} {boundary}")
    print("\n".join(kills))


def at_random(base, chance, wanted):
    lengths = [seconds for _, seconds in survey(base)]
    kills = sessions = 0
    while kills < wanted:
        folder = fresh(base, sessions := sessions + 1)
        for (action, check), seconds in zip(PHASES, lengths, strict=True):
            while not live(action, folder, seconds=chance.uniform(0, seconds) if kills < wanted else None):
                kills += 1
            check(folder)
    print(
        f"{kills} kills in {sessions} sessions: none repeated an effect, lost an edit, tore a file or stuck."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GREENROOM_HOME"] = f"{scratch}/home"
        scenario.load()
        if sys.argv[1] == "boundaries":
            at_boundaries(Path(scratch), random.Random(1))
        else:
            at_random(Path(scratch), random.Random(1), int(sys.argv[2]))
