"""The file tools on a real folder, as a script would call them."""

import os
import stat
import subprocess
from pathlib import Path

from greenroom.core import DevToolset, Workspace
from greenroom.core.approval import Decision
from greenroom.core.session.vault import Vault
from greenroom.core.tools.context import ToolContext

SECRET = "s3cr3t-Value-0123456789"
APPROVED = ToolContext(decision=Decision(request_id="1", approved=True))


class ProjectTools:
    """A workspace whose file tools are methods, with their arguments in order. Edits stay staged until `apply`."""

    def __init__(self, root, *, vault=None, at_once=False, **options):
        self.root = Path(root).resolve()
        self.root.mkdir(exist_ok=True)
        self.workspace = Workspace(self.root, **options)
        self.policy = self.workspace.policy
        self.files = self.workspace.files
        self.vault = vault or Vault()
        self.changeset = self.files.changeset(self.vault)
        if at_once:
            self.tools = DevToolset(self.workspace).tools
        else:
            self.tools = {tool.name: tool for tool in self.files.tools(self.changeset)}

    def __getattr__(self, name):
        tool = self.tools[name]
        return lambda *args, **more: tool.run(
            dict(zip(tool.parameters["properties"], args, strict=False)) | more
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.files.close()

    def put(self, files):
        put(self.root, files)

    def data(self, path):
        return (self.root / path).read_bytes()

    async def text(self, path):
        return (await self.read_file(path, raw=True))["content"]

    async def edit(self, path, old, new, **more):
        await self.read_file(path)
        return await self.edit_file(path, old, new, **more)

    async def found(self, pattern="**", **more):
        return (await self.glob(pattern, **more))["matches"]

    async def hits(self, pattern, **more):
        return [(hit["path"], hit["line"]) for hit in (await self.grep(pattern, **more))["matches"]]

    async def apply(self):
        return await self.changeset.apply(self.changeset.paths())

    def sh(self, line):
        return subprocess.run(line, shell=True, cwd=self.root, check=True, capture_output=True).stdout


def put(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(content.encode() if isinstance(content, str) else content)


def tree(root):
    """Every file, link and folder outside `.git`, with its mode and content."""
    found = {}
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in (*folders, *names)):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else path.is_file() and path.read_bytes()
            found[str(path.relative_to(root))] = (mode, content)
    return found
