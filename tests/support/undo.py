"""A project in which each turn runs the commands that a test gives, and can be undone."""

import asyncio
import subprocess
import time
from contextlib import AsyncExitStack

from greenroom.core import CodeActAgent, Completion, Delta, DevToolset, Workspace, events
from tests.support.agents import bash, logged, script, until_logged
from tests.support.files import put


class OneScriptATurn:
    """A model that answers each message with the script that the message is."""

    name = "one script a turn"

    async def stream(self, request):
        last = request.messages[-1].content
        yield Delta(script(last.rpartition("SCRIPT\n")[2]) if "SCRIPT\n" in last else "Done.")
        yield Completion()


class Project:
    """One Greenroom in `auto`, with a session of its own."""

    def __init__(self, root, store, session_id=None, **options):
        self.root, self.store = root, store
        self.workspace = Workspace(root, **{"mode": "auto"} | options)
        self.agent = CodeActAgent(name="coder", model=OneScriptATurn(), toolsets=[DevToolset(self.workspace)])
        self.session = store.open(session_id) if session_id else store.create()
        self.asked = []
        self._closing = AsyncExitStack()
        self._closing.callback(self.session.close)
        self._closing.push_async_callback(self.workspace.aclose)

    async def aclose(self):
        await self._closing.aclose()

    async def script(self, code):
        """A turn. What asks is noted in `asked`, and approved."""

        def approve(request):
            self.asked.append(request.ask.reason)
            return True

        outcome = await self.agent.run(f"SCRIPT\n{code}", session=self.session, approve=approve)
        assert outcome.status == "done", outcome.message
        assert self.session.latest(events.ScriptFinished).status == "observation"

    async def turn(self, *commands):
        await self.script("".join(map(bash, commands)))

    async def begin(self, command):
        """Start a turn, and return its task once the command has printed something."""
        printed = len(logged(self.session, events.CallProgress))
        task = asyncio.create_task(self.turn(command))
        await until_logged(
            self.session,
            events.CallProgress,
            lambda _: len(logged(self.session, events.CallProgress)) > printed,
        )
        return task

    async def undo(self, **options):
        return await self.agent.rewind(self.session, **options)

    async def redo(self):
        return await self.agent.redo(self.session)

    async def restore(self, what):
        return await self.agent.restore(self.session, what)

    def put(self, files):
        put(self.root, files)

    def text(self, path):
        return (self.root / path).read_text()

    def has(self, path):
        return (self.root / path).exists()

    def sh(self, line):
        """A command of the user's, in another terminal."""
        done = subprocess.run(line, shell=True, cwd=self.root, check=True, capture_output=True, text=True)
        time.sleep(0.02)  # No person is quicker than the clock that files are stamped with.
        return done.stdout
