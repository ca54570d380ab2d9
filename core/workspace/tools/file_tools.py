"""One workspace's index and searches, and the file tools that each session gets over them."""

from collections.abc import Callable
from typing import Any

from greenroom.core.secrets.registry import Secrets
from greenroom.core.session.vault import Vault
from greenroom.core.tools.function import tool
from greenroom.core.tools.tool import Tool
from greenroom.core.workspace.changes.changeset import Changeset
from greenroom.core.workspace.fs.paths import Paths
from greenroom.core.workspace.index.file_index import FileIndex
from greenroom.core.workspace.policy import Policy
from greenroom.core.workspace.search.pool import SearchPools
from greenroom.core.workspace.tools.editing import EditTools
from greenroom.core.workspace.tools.reading import ReadTool, preview
from greenroom.core.workspace.tools.searching import SearchTools

_SEARCH_FIELDS = '"truncated"}'
# Of each result, only the keys that a script branches on. The model sees the others when it observes one.
_DESCRIPTIONS_AND_RESULTS = {
    "read_file": (
        'Numbered lines, also of a PDF or notebook. `name` reads a definition, such as "Class.method". '
        "`raw` gives the exact text, to process or write back. A picture is shown to you.",
        '{"content": str, "total_lines"}',
    ),
    "write_file": (
        "Create a file and its folders, or replace one that you have read.",
        '{"warning"?}',
    ),
    "edit_file": (
        "Replace text that occurs exactly once. `edits` is [[old, new], ...], made in order, all or none. "
        "Only `replace_all` needs a read first.",
        '{"replacements", "warning"?}',
    ),
    "delete_file": ("Delete a file.", '{"path"}'),
    "move_file": ("Move a file.", '{"path"}'),
    "glob": (
        "Files by a pattern such as **/*.{py,md}. Ignored folders are searched only if `path` names them.",
        '{"matches": [str], ' + _SEARCH_FIELDS,
    ),
    "grep": (
        "Lines that match a Python regex. `glob` is such as *.py. `context` adds lines around each, `after` "
        "only below; `line` is then where `text` starts.",
        '{"matches": [{"path", "line", "text"}], ' + _SEARCH_FIELDS,
    ),
    "outline": (
        "The definitions in a source file or folder.",
        '{"definitions": [{"path", "name", "kind", "line", "end_line"}], ' + _SEARCH_FIELDS,
    ),
}


class FileTools:
    """What all sessions of a workspace share, such as its index, and the maker of each session's file tools."""

    def __init__(self, policy: Policy, secrets: Secrets) -> None:
        self._policy = policy
        self._secrets = secrets
        self.paths = Paths(policy)
        self.index = FileIndex(self.paths, secrets)
        self._search_pools = SearchPools(self.paths.root, self.index, secrets)

    def changeset(self, vault: Vault) -> Changeset:
        return Changeset(self._policy, self.paths, self._secrets, vault)

    def tools(self, changeset: Changeset, *, at_once: bool = False) -> list[Tool]:
        """With `at_once`, each edit is written as it is made, and one that would always ask is refused."""
        reading = ReadTool(self.paths, self.index, self._secrets, changeset)
        searching = SearchTools(self.paths, self.index, self._search_pools, changeset)
        editing = EditTools(self._policy, self.paths, self.index, self._secrets, changeset, at_once)
        edits = (editing.write_file, editing.edit_file, editing.delete_file, editing.move_file)

        def documented(function: Callable[..., Any], **options: Any) -> Tool:
            description, returns = _DESCRIPTIONS_AND_RESULTS[function.__name__]
            return tool(function, description=description, returns=returns, **options)

        tools = [documented(reading.read_file, effects="none", idempotent=True, review=reading.review)]
        if not self._policy.read_only:
            effects = "outside" if at_once else "staged"
            listed = self._policy.mode != "plan"
            # Staging again after a crash is safe, since the vault is as it was before the call.
            tools += [
                documented(edit, effects=effects, idempotent=not at_once, listed=listed) for edit in edits
            ]
        for search in (searching.glob, searching.grep, searching.outline):
            tools.append(documented(search, effects="none", idempotent=True))
        return tools

    def preview(self, path: str) -> str:
        """A file's masked text, or a line that says why it is not shown."""
        return preview(self.paths, self._secrets, path)

    def warm(self) -> None:
        """Get ready, in the background, for the searches of a run that has just begun."""
        self._search_pools.warm()

    def release(self) -> None:
        """Drop the text that searches have cached, and end the processes that shared them."""
        self._search_pools.release()

    def close(self) -> None:
        self.index.close()
        self.release()
