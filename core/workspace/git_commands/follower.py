"""Keeps git's status current. Git runs only after something has changed."""

import asyncio
import os
import time
from collections.abc import Callable, Set

from greenroom.core.workspace.git.repository import Repository, setting_text
from greenroom.core.workspace.git.status import COMMAND, GitStatus, branch_in, parse_status
from greenroom.core.workspace.git_commands.reader import GitError, GitReader, with_git
from greenroom.core.workspace.workspace import Workspace

_SHORTEST_REST = 0.1
_REST = 4
"""While changes keep coming, git rests this many times as long as it ran."""
_LONGEST_REST = 10.0


class StatusFollower:
    """Publishes a workspace's `GitStatus`, at first and whenever it differs. Use it on one event loop."""

    def __init__(self, workspace: Workspace, publish: Callable[[GitStatus], None]) -> None:
        self._workspace = workspace
        self._publish = publish
        self._watched: Set[str] = frozenset()
        self._outdated = asyncio.Event()
        self._outdated.set()
        self._task = asyncio.create_task(self._follow())

    def refresh(self) -> None:
        """Say that files or the repository may have changed."""
        self._outdated.set()

    async def aclose(self) -> None:
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _follow(self) -> None:
        last = None
        while await self._outdated.wait():
            self._outdated.clear()
            started = time.monotonic()
            repository = await asyncio.to_thread(Repository.around, str(self._workspace.root))
            status = await self._status(repository)
            if status != last:
                last = status
                self._publish(status)
            rest = max(_SHORTEST_REST, _REST * (time.monotonic() - started))
            if repository.folders:
                await self._watch_all_folders()
            await asyncio.sleep(min(rest, _LONGEST_REST))

    async def _watch_all_folders(self) -> None:
        """Only a folder that has been listed is watched. A change just before that would go unnoticed."""
        listing = await asyncio.to_thread(self._workspace.files.index.listing)
        if not listing.folders.keys() <= self._watched:
            self.refresh()
        self._watched = listing.folders.keys()

    async def _status(self, repository: Repository) -> GitStatus:
        if not repository.folders:
            return GitStatus()
        try:
            return await with_git(self._workspace, lambda git: self._ask(git, repository))
        except GitError:
            return GitStatus(branch_in(setting_text(f"{repository.folders[0]}/HEAD")))

    def _ask(self, git: GitReader, repository: Repository) -> GitStatus:
        # Git writes its index and HEAD, and locks HEAD for a commit, directly in its folder.
        for folder in repository.folders:
            for path in filter(os.path.isdir, (folder, f"{folder}/info", f"{folder}/reftable")):
                self._workspace.files.index.follow(path)
        prefix = os.path.join(self._workspace.root, "").removeprefix(os.path.join(repository.top, ""))
        return parse_status(git.output(*COMMAND, *git.submodule_options, "--", "."), prefix)
