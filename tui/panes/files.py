"""The files pane: the workspace's files, marked with git's status and with what the session has done."""

import posixpath
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding, BindingType

from greenroom.core import events as e
from greenroom.core.approval import FileChange
from greenroom.core.service.updates import GitMark
from greenroom.tui.messages import FileRequested, GitDiffRequested, MentionRequested, SessionDiffRequested
from greenroom.tui.sources.source import Source
from greenroom.tui.text.visible import visible
from greenroom.tui.theming import Theme
from greenroom.tui.widgets.file_label import LETTERS
from greenroom.tui.widgets.pane import Pane
from greenroom.tui.widgets.rows import Painter, Row, spread

_MARKS = {
    "read": ("·", "secondary"),
    "staged": ("◆", "warning"),
    **LETTERS,
    "renamed": ("R", "secondary"),
    "untracked": ("?", "diff.added"),
    "conflict": ("U", "error"),
}
_STAGING_TOOLS = ("write_file", "edit_file", "delete_file", "move_file")
_HANDFUL = 8
_MOST_REVEALED = 16
"""Folders open by themselves to show a handful of marked files, until this many have."""

Listing = list[tuple[str, bool]]
"""A folder's children: each one's name, and whether it is a folder."""


class FilesPane(Pane):
    """A tree of the workspace. A folder is listed only once it is open."""

    TITLE = "Files"
    GROUP = "Files"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left", "fold(True)", "Close the folder", show=False),
        Binding("right", "fold(False)", "Open the folder", show=False),
    ]
    HINTS = (
        ("diff", "diff"),
        ("zoom", "zoom"),
        ("open", "view"),
        ("mention", "mention"),
        ("search", "search"),
    )

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source
        self._listings: dict[str, Listing] = {}
        self._outdated: set[str] = set()
        self._is_listing = False
        self._opened_by_user: dict[str, bool] = {"": True}
        """The folders that the user opened or closed."""
        self._git_marks: Mapping[str, GitMark] | None = None

    def clear(self) -> None:
        self._read: set[str] = set()
        self._staged: set[str] = set()
        self._changed: dict[str, str] = {}
        self._revealed: set[str] = set()
        """The folders that opened by themselves."""

    def detail(self) -> str:
        if self._staged:
            return self._fitting_count(len(self._staged), "staged", "◆")
        if changes := self._shown_changes():
            return self._fitting_count(len(changes), "changed", "±")
        return ""

    def take_git_marks(self, marks: Mapping[str, GitMark] | None) -> None:
        if marks != self._git_marks:
            self._git_marks = marks
            self.changed()

    def _shown_changes(self) -> Mapping[str, str]:
        """Git's, and where it has no word the session's, as in a recording."""
        if self._git_marks is None:
            return self._changed
        return self._git_marks

    def _fitting_count(self, count: int, word: str, sign: str) -> str:
        in_words = f"{count:,} {word}"
        if len(in_words) <= self.outer_size.width - 14:
            return in_words
        return f"{sign}{count:,}"

    def take(self, entry: e.Entry) -> None:
        match entry.event:
            case e.CallFinished(tool="read_file", result={"path": str(path)}):
                self._mark(self._read, [path])
            case e.CallFinished(tool=tool, result={"path": str(path)}) if tool in _STAGING_TOOLS:
                self._mark(self._staged, [path])
            case e.ApprovalRequested(request):
                self._staged.clear()
                self._mark(self._staged, [file.path for file in request.files])
            case e.ChangesApplied(files):
                self._staged.clear()
                self._note_changes(files)
            case e.FilesChanged(files=files):
                self._note_changes(files)
            case e.ScriptFinished(held=held) if held:
                self._staged.clear()
                self._mark(self._staged, held)
            case e.ChangesDiscarded() | e.ScriptFinished() if self._staged:
                self._staged.clear()
            case _:
                return
        self.changed()

    def take_earlier(self, entries: list[e.Entry]) -> None:
        """Mark the changes from before the entries that are shown."""
        later = self._changed
        self._changed = {}
        for entry in entries:
            if isinstance(entry.event, e.ChangesApplied | e.FilesChanged):
                self._note_changes(entry.event.files)
        for path, kind in later.items():
            self._note_change(path, kind)
        self.changed()

    def _mark(self, marked: set[str], paths: Iterable[str]) -> None:
        inside = [path for path in paths if not path.startswith(("/", "../"))]
        marked.update(inside)
        if marked is self._staged or len(marked) <= _HANDFUL:
            self._reveal(inside)

    def _note_changes(self, files: Sequence[FileChange]) -> None:
        self._reveal([file.path for file in files])
        for file in files:
            self._note_change(file.path, file.kind)
            if file.moved_from:
                self._note_change(file.moved_from, "deleted")

    def _note_change(self, path: str, kind: str) -> None:
        """Combine a change with the path's earlier ones."""
        match self._changed.get(path), kind:
            case "added", "deleted":
                del self._changed[path]
                self._read.discard(path)
            case "added", _:
                pass
            case "deleted", "added":
                self._changed[path] = "modified"
            case _:
                self._changed[path] = kind

    def _reveal(self, paths: Sequence[str]) -> None:
        if len(paths) <= _HANDFUL and len(self._revealed) < _MOST_REVEALED:
            self._revealed.update(folder for path in paths for folder in _parents(path))

    def _open_folders(self) -> set[str]:
        return {
            folder
            for folder in (*self._revealed, *self._opened_by_user)
            if self._opened_by_user.get(folder, True)
        }

    def files_moved(self) -> None:
        """Have the folders listed again, since files have come or gone."""
        self._outdated = {*self._listings, *self._open_folders()}
        self.changed()

    @property
    def busy(self) -> bool:
        return super().busy or self._is_listing

    async def _list_open_folders(self) -> None:
        try:
            while folders := self._unlisted():
                self._outdated -= folders
                for folder in folders:
                    self._listings[folder] = await self._source.children(folder)
                self.changed()
        finally:
            self._is_listing = False

    def _unlisted(self) -> set[str]:
        return {name for name in self._open_folders() if name not in self._listings or name in self._outdated}

    def painter(self) -> Painter:
        if not self._is_listing and self._unlisted():
            self._is_listing = True
            self.run_worker(self._list_open_folders())
        marks = {
            **dict.fromkeys(self._read, "read"),
            **self._shown_changes(),
            **dict.fromkeys(self._staged, "staged"),
        }
        return partial(_rows, dict(self._listings), marks, self._open_folders())

    def open(self, target: Hashable) -> None:
        path = str(target)
        if path.endswith("/"):
            folder = path.removesuffix("/")
            self._opened_by_user[folder] = folder not in self._open_folders()
            self.changed()
        elif self._git_marks and self._git_marks.get(path) == "deleted":
            self.post_message(GitDiffRequested(path))
        elif self._shown_changes().get(path) == "deleted":
            self.post_message(SessionDiffRequested(path))
        else:
            self.post_message(FileRequested(path))

    def action_fold(self, closing: bool) -> None:
        """Right opens a folder. Left closes it, or goes to the one above."""
        path = self.copied()
        if path.endswith("/") and (path[:-1] in self._open_folders()) == closing:
            self.open(path)
        elif path and closing:
            parent = posixpath.dirname(path.rstrip("/")) + "/"
            self.go_to(next((at for at, row in enumerate(self.rows) if row.target == parent), self.cursor))

    def action_mention(self) -> None:
        if path := self.copied():
            self.post_message(MentionRequested(path))

    def copied(self) -> str:
        if not self.rows:
            return ""
        return str(self.rows[self.cursor].target or "")


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _rows(
    listings: dict[str, Listing], marks: dict[str, str], opened: set[str], width: int, theme: Theme
) -> list[Row]:
    """The tree's rows. A row's target is its path, which for a folder ends in a slash."""
    # A staged or deleted file is in no listing, and a recording has no listings at all.
    named: dict[str, set[tuple[str, bool]]] = {}
    for path in marks:
        for child in (path, *_parents(path)):
            folder, _, name = child.rpartition("/")
            if name:
                named.setdefault(folder, set()).add((name, child != path))
    touched = {folder for path, mark in marks.items() if mark != "read" for folder in _parents(path)}
    muted = theme.style("muted")

    def walk(folder: str, indent: str, untracked: bool) -> Iterator[Row]:
        """Git names an untracked folder, and not the files in it."""
        children = {*listings.get(folder, ()), *named.get(folder, ())}
        for name, is_folder in sorted(children, key=lambda child: (not child[1], child[0].lower(), child[0])):
            path = posixpath.join(folder, name)
            label = visible(name, one_line=True)
            mark = marks.get(f"{path}/" if is_folder else path)
            if untracked and mark != "staged":
                mark = "untracked"
            if is_folder:
                is_open = path in opened
                left = Text.assemble(indent, ("▾ " if is_open else "▸ ", muted), label)
                hint = Text()
                if mark:
                    sign, color = _MARKS[mark]
                    hint = Text(sign, theme.style(color, bold=True))
                elif path in touched and not is_open:
                    hint = Text("•", theme.style("accent"))
                yield Row(spread(left, hint, width), f"{path}/")
                if is_open:
                    yield from walk(path, f"{indent}  ", mark == "untracked")
            elif mark:
                sign, color = _MARKS[mark]
                style = theme.style(color, strike=mark == "deleted")
                left = Text.assemble(indent, (f"{sign} ", theme.style(color, bold=True)), (label, style))
                yield Row(spread(left, Text(), width), path)
            else:
                text = f"{indent}  {label}"
                if cell_len(text) <= width:
                    yield Row(text, path)
                else:
                    yield Row(spread(Text(text), Text(), width), path)

    return list(walk("", "", "" in marks))
