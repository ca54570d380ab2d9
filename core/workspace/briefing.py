"""What a model is told of the workspace with a user's message: its files, git's status, and the `@` files."""

import asyncio
import os
import re
import stat
from collections.abc import Mapping
from contextlib import suppress

from greenroom.core.pictures.picture import Picture, PictureError
from greenroom.core.text.strings import counted
from greenroom.core.tools.tool import Tool
from greenroom.core.tools.toolset import Attachments
from greenroom.core.workspace.fs.threads import Stopped
from greenroom.core.workspace.git.repository import Repository, setting_text
from greenroom.core.workspace.git.status import branch_in
from greenroom.core.workspace.tools.project_map import project_map
from greenroom.core.workspace.workspace import Workspace

_MENTION = re.compile(r"""(?<![^\s(])@(?:"([^"\n]+)"|([^\s@]+))""")
_AFTER_PATH = re.compile(r"""(?:[:#]L?\d[\d:L-]*|['’]s)?[.,;:!?)'"`]*$""")
_FILE_NAME = re.compile(r"(?<![\w./@-])[\w/.-]{1,200}\.\w{1,8}\b")
_LONGEST_SCANNED = 4_000
_SMALL_FILES_BYTES = 6_000
_PATIENCE = 1.0
"""Seconds to wait for the list of files or for git. In a huge folder, the model does without."""
_STATUS = "git --no-optional-locks status --short --branch"
_MOST_STATUS_LINES = 20
_MOST_MENTIONS = 50
_FILE_CHARACTERS = 30_000
_ALL_FILES_CHARACTERS = 60_000
_LEAST_SHOWN = 1_000


class Briefing:
    """Words the workspace for one session. It reads through `read_file`, and so under the same policy."""

    def __init__(self, workspace: Workspace, read_file: Tool, unattended: Mapping[str, Tool]) -> None:
        """`unattended` are the tools as they work with no agent, where what would ask is refused."""
        self._workspace = workspace
        self._read_file = read_file
        self._bash = unattended.get("bash")

    async def overview(self) -> str:
        files, status = await asyncio.gather(self._files(), self._git_status())
        return "\n".join(filter(None, [files, status]))

    async def mentioned_files(self, message: str) -> Attachments:
        """The files and folders that the message names with `@`. A word that names none is only a word."""
        parts = []
        pictures = []
        room = _ALL_FILES_CHARACTERS
        mentioned = await asyncio.to_thread(self._mentioned_paths, message)
        for path in mentioned:
            part = await self._mentioned(path, min(room, _FILE_CHARACTERS))
            if isinstance(part, Picture):
                pictures.append(part)
                part = f"--- @{path} is an attached picture."
            room = max(0, room - len(part))
            parts.append(part)
        for path in await asyncio.to_thread(self._small_files_named, message, mentioned):
            with suppress(OSError, ValueError):
                content = (await self._read_file.run({"path": path}))["content"]
                if isinstance(content, str):
                    parts.append(f"--- {path}\n{content}")
        return Attachments("\n".join(parts), pictures)

    async def _files(self) -> str:
        index = self._workspace.files.index
        try:
            async with asyncio.timeout(_PATIENCE):
                listed = await asyncio.to_thread(lambda: project_map(index.listing().paths))
        except (TimeoutError, Stopped):
            return ""
        return f"Files:\n{listed}"

    async def _git_status(self) -> str:
        """Git runs as the model's own inspection would, since its settings can name programs."""
        repository = await asyncio.to_thread(Repository.around, str(self._workspace.root))
        if not repository.folders:
            return ""
        if self._bash:
            with suppress(OSError):
                result = await self._bash.run({"command": _STATUS, "timeout_secs": _PATIENCE})
                if result["exit_code"] == 0:
                    return _describe_status(result["stdout"].splitlines())
        head = setting_text(f"{repository.folders[0]}/HEAD")
        return f"Git: on {branch_in(head)}"

    def _mentioned_paths(self, message: str) -> list[str]:
        paths = self._workspace.files.paths
        found: dict[str, None] = {}
        for quoted, word in _MENTION.findall(message)[:_MOST_MENTIONS]:
            for spelling in filter(None, [quoted, word, _AFTER_PATH.sub("", word[:4096])]):
                with suppress(OSError, ValueError):
                    if os.path.exists(paths.absolute(paths.resolve(spelling))):
                        found[spelling] = None
                        break
        return list(found)

    def _small_files_named(self, message: str, mentioned: list[str]) -> list[str]:
        """The files that a short message names by their paths, with no `@`. Reading them would take a turn."""
        if len(message) > _LONGEST_SCANNED:
            return []
        paths = self._workspace.files.paths
        found = []
        room = _SMALL_FILES_BYTES
        for word in dict.fromkeys(_FILE_NAME.findall(message)):
            with suppress(OSError, ValueError):
                status = os.stat(paths.absolute(paths.resolve(word)))
                if word not in mentioned and stat.S_ISREG(status.st_mode) and status.st_size <= room:
                    room -= status.st_size
                    found.append(word)
        return found

    async def _mentioned(self, path: str, room: int) -> str | Picture:
        files = self._workspace.files
        if os.path.isdir(files.paths.absolute(files.paths.resolve(path))):
            children = await asyncio.to_thread(files.index.children, path)
            names = [child.name + "/" if child.is_folder else child.name for child in children]
            return f"--- @{path} holds\n{_first_lines(names, 200)}"
        if room < _LEAST_SHOWN:  # A read would let the model overwrite it unseen.
            return f"--- @{path} is not shown, for lack of room. Use read_file."
        try:
            read = await self._read_file.run({"path": path})
        except PictureError as error:
            return f"--- @{path} is not shown: {error}"
        except (OSError, ValueError):
            return f"--- @{path} is not shown. Try read_file."
        content = read["content"]
        if isinstance(content, Picture):
            return content
        if len(content) <= room:
            return f"--- @{path}\n{content}".rstrip("\n")
        shown = content[:room].rpartition("\n")[0]
        next_line = len(shown.splitlines()) + 1
        return f"--- @{path}\n{shown}\n[… cut. read_file with offset {next_line} gives the rest …]"


def _describe_status(lines: list[str]) -> str:
    branch, *changes = lines or [""]
    heading = f"Git: on {branch.removeprefix('## ')}"
    if not changes:
        return f"{heading}, with nothing to commit"
    return f"{heading}\n{_first_lines(changes, _MOST_STATUS_LINES)}"


def _first_lines(lines: list[str], most: int) -> str:
    shown = lines[:most]
    if len(lines) > most:
        shown.append(f"and {counted(len(lines) - most, 'more line')}")
    return "\n".join(shown)
