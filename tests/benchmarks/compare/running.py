"""One launch of a subject in a pseudo-terminal, and the processes that come of it."""

import re
import signal
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.benchmarks.compare.replies import Script
from tests.benchmarks.screen import echo
from tests.support.provider import Provider
from tests.support.terminal import Terminal

_PATIENCE = 300
_GRACE = 2
_QUIET_SHARE = 0.1
_FIRST_KEY = "Ω"
_MESSAGE = "Go on."


class Running:
    """With `commands`, the subject is given a task at launch, in which the model runs those."""

    def __init__(self, subject, root, commands=None):
        self._subject = subject
        self.script = Script(subject)
        self.script.plan(commands or ())
        self._provider = provider = Provider(then=self.script)
        home = root.with_name(f"home-{subject.name.replace(' ', '-')}")
        home.mkdir(exist_ok=True)
        environment = {
            "HOME": str(home),
            "OPENAI_API_KEY": "sk-for-the-scripted-provider",
            "OPENAI_API_BASE": provider.url,
            "OPENAI_BASE_URL": provider.url,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_OFFLINE_MODE": "True",
            "LITELLM_MODE": "PRODUCTION",
            "DO_NOT_TRACK": "1",
            **subject.environment,
        }
        command = [word.replace("{url}", provider.url) for word in subject.command]
        command += [] if commands is None else [*subject.task, _MESSAGE]
        self.began = time.monotonic()
        self.terminal = Terminal(command, cwd=root, env=environment)
        self.process = psutil.Process(self.terminal.child.pid)
        self._searched = 0
        self._ended = ""

    def __enter__(self):
        return self

    def __exit__(self, *error):
        """End it as closing its terminal would. What it leaves running stays."""
        child, end = self.terminal.child, time.monotonic() + _GRACE
        child.kill(signal.SIGHUP)
        while child.isalive():
            self.terminal.read()
            if time.monotonic() > end:
                child.kill(signal.SIGKILL)
        child.close()
        self._provider.close()

    def wait(self, condition, what):
        self.terminal.wait_until(condition, what, _PATIENCE)

    def first_key(self):
        """Seconds from launch until a key is drawn. It is pressed over and over: some drop early keys."""
        terminal, pressed = self.terminal, 0.0

        def is_drawn():
            nonlocal pressed
            if time.monotonic() - pressed > 0.04:
                terminal.type(_FIRST_KEY)
                pressed = time.monotonic()
            return _FIRST_KEY.encode() in terminal.raw

        self.wait(is_drawn, "a key's echo")
        return time.monotonic() - self.began

    def send(self, commands=()):
        """Type a message, and give the time of the Enter."""
        self.script.plan(commands)
        self.terminal.type(_MESSAGE)
        echo(self.terminal)
        self.terminal.pause(0.4)  # An Enter straight after other keys may be taken for part of a paste.
        sent = time.monotonic()
        self.terminal.type(self._subject.submit if not self._ended else "\r")
        return sent

    def first_request(self):
        self.wait(lambda: self.script.turns, "a request")
        return self.script.turns[0]

    def has_finished(self):
        """Whether the run's last reply has been drawn."""
        raw, ending = self.terminal.raw, self.script.ending
        if raw.find(ending.encode(), self._searched) >= 0:
            self._ended = ending
        self._searched = max(len(raw) - len(ending), 0)
        return self._ended == ending

    def finish(self):
        self.wait(self.has_finished, "the last reply")
        return time.monotonic()

    def settle(self):
        """Wait until all has loaded that loads by itself."""
        self.wait(lambda: self.busy_share(1) < _QUIET_SHARE, "rest")

    def busy_share(self, seconds):
        before, began = _processor_seconds(), time.monotonic()
        self.terminal.pause(seconds)
        used = sum(now - before.get(pid, 0) for pid, now in _processor_seconds().items())
        return used / (time.monotonic() - began)

    def peak_memory(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) << 10


def family():
    """All that was started here. Orphans count, since this is the first process of its namespace."""
    return psutil.Process().children(recursive=True)


def family_memory():
    """A page that several processes share is counted once."""
    return sum(_each(lambda process: process.memory_full_info().pss).values())


def end_family():
    while processes := family():
        _each(psutil.Process.kill)
        psutil.wait_procs(processes, 5)


def _processor_seconds():
    return _each(lambda process: sum(process.cpu_times()[:2]))


def _each(action):
    results = {}
    for process in family():
        with suppress(psutil.NoSuchProcess):
            results[process.pid] = action(process)
    return results
