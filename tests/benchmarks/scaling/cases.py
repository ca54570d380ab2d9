"""The inputs that every interface is timed on: real modules of the installed packages, and scripted replies."""

import asyncio
import functools
import random
import sysconfig
import time
from contextlib import contextmanager
from pathlib import Path

from greenroom.core.service.stores import store_for
from tests.support.agents import agent_with, bash, script

ANSWER = "Alldone."
SIZES = {
    "changeset": (100, "files"),
    "command": (100, "files"),
    "outline": (40, "files"),
    "large_file": (1_000, "KB"),
    "conversation": (30, "turns"),
    "sessions": (100, "sessions"),
}
_RENAME = """
for path in call_tool("glob", {"pattern": "**/*.py"})["matches"]:
    call_tool("read_file", {"path": path, "limit": 1})
    call_tool("edit_file", {"path": path, "old_string": "self", "new_string": "this", "replace_all": True})
"""
_EDIT = """
size = len(call_tool("read_file", {"path": "big.py", "raw": True})["content"])
call_tool("edit_file", {"path": "big.py", "old_string": "MIDDLE = 1", "new_string": "MIDDLE = 2"})
"""


@functools.cache
def _modules():
    paths = sorted(Path(sysconfig.get_path("purelib")).rglob("*.py"))
    random.Random(0).shuffle(paths)
    texts = (path.read_bytes() for path in paths if path.stat().st_size < 30_000)
    return [text for text in texts if b"def __init__(self" in text]


class Case:
    """Each name in `SIZES` is a method that lays out a workspace, and says what the model replies."""

    def __init__(self, folder, name, size):
        self.folder, self.root, self.size = folder, folder / "project", size
        self.root.mkdir()
        self.store = store_for(self.root)
        self.seconds, self.stalls = {}, {}
        self.mode, self.replies = "ask", []
        getattr(self, f"_{name}")()
        self.replies += [ANSWER, "Again."]

    @contextmanager
    def timed(self, step):
        began = time.perf_counter()
        yield
        self.seconds[step] = time.perf_counter() - began

    def _put(self, count):
        for number in range(count):
            (folder := self.root / f"package{number // 50}").mkdir(exist_ok=True)
            (folder / f"m{number}.py").write_bytes(_modules()[number % len(_modules())])

    def _changeset(self):
        self._put(self.size)
        self.replies = [script(_RENAME)]

    def _command(self):
        self._put(self.size)
        self.mode = "auto"
        self.replies = [script(bash("find . -name '*.py' -exec perl -pi -e s/self/this/g {} +"))]

    def _outline(self):
        self._put(self.size)
        self.replies = [script('call_tool("outline", {"path": "."})')]

    def _large_file(self):
        half = b"".join(_modules())[: self.size * 500].rpartition(b"\n\n\nclass ")[0]
        (self.root / "big.py").write_bytes(half + b"\nMIDDLE = 1\n" + half)
        self.replies = [script(_EDIT)]

    def _conversation(self):
        self._put(3)
        self.replies = [
            script('call_tool("grep", {"pattern": "def "})', "I will **search** again.")
        ] * self.size

    def _sessions(self):
        async def fill():
            for number in range(self.size):
                with self.store.create() as session:
                    await agent_with(ANSWER).run(f"task{number}x", session=session)

        asyncio.run(fill())
