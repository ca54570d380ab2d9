"""The user's amendments to an approval request."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from msgspec import structs

from greenroom.core.approval import ApprovalRequest, Decision, FileChange, LineComment, Reach
from greenroom.core.text.content import plain_lines
from greenroom.core.workspace.changes.diff import unified


@dataclass(frozen=True)
class Choices:
    """What the user has changed about a request so far. Nothing here takes effect until they approve."""

    request: ApprovalRequest
    left_out: frozenset[str] = frozenset()
    skip_call: bool = False
    granted: Reach | None = None
    new_command: str | None = None
    edits: Mapping[str, str] = field(default_factory=dict)
    edit_diffs: Mapping[str, str] = field(default_factory=dict)
    """For each edited file, the hunks that lead from its staged text to the user's."""
    left_out_hunks: frozenset[tuple[str, int]] = frozenset()
    """Each is a path, and an index in that file's hunks."""
    run_anyway: bool = False
    """Whether the call runs although a whole file is left out."""
    comments: tuple[LineComment, ...] = ()

    @classmethod
    def of(cls, request: ApprovalRequest, decision: Decision) -> Self:
        """The choices that a recorded decision was made with."""
        command = (decision.arguments or {}).get("command")
        hunks = [(path, index) for path, indexes in decision.skip_hunks.items() for index in indexes]
        return cls(
            request,
            left_out=frozenset(decision.skip_files),
            skip_call=decision.skip_call,
            granted=decision.reach,
            new_command=command,
            left_out_hunks=frozenset(hunks),
            run_anyway=decision.run_anyway,
            comments=decision.comments,
        )

    @property
    def runs_call(self) -> bool:
        return bool(self.request.tool) and not self.skip_call and (self.run_anyway or not self.left_out)

    @property
    def skipped_hunks(self) -> dict[str, list[int]]:
        """The hunks that are left out of the files that are not left out whole."""
        by_path: dict[str, list[int]] = {}
        for path, index in sorted(self.left_out_hunks):
            if path not in self.left_out:
                by_path.setdefault(path, []).append(index)
        return by_path

    @property
    def command(self) -> str:
        if self.new_command is None:
            return self.request.ask.command
        return self.new_command

    @property
    def reach(self) -> Reach | None:
        return self.granted or self.request.ask.reach

    @property
    def rules(self) -> tuple[str, ...]:
        """What "always" would add. The sandbox is lifted, and a command edited, for one run only."""
        if not self.runs_call or self.new_command is not None or self.granted == "unsandboxed":
            return ()
        return self.request.ask.rules

    def files(self) -> list[FileChange]:
        """The request's files, with the user's own edits shown below the model's."""
        files = []
        for file in self.request.files:
            if file.path in self.edit_diffs:
                file = structs.replace(file, diff=file.diff + self.edit_diffs[file.path])
            files.append(file)
        return files

    def toggle_file(self, file: FileChange) -> Self:
        """Leave a file out, or put it back. A chain of moves goes together: a part of it could lose a file."""
        paths = self._linked_by_moves(file.path)
        if file.path in self.left_out:
            return replace(self, left_out=self.left_out - paths)
        return replace(self, left_out=self.left_out | paths, run_anyway=False)

    def _linked_by_moves(self, start: str) -> set[str]:
        links: dict[str, list[str]] = {each.path: [] for each in self.request.files}
        for each in self.request.files:
            if each.moved_from in links:
                links[each.path].append(each.moved_from)
                links[each.moved_from].append(each.path)
        found = set()
        to_visit = [start]
        while to_visit:
            path = to_visit.pop()
            found.add(path)
            to_visit += links.pop(path, ())
        return found

    def toggle_hunk(self, file: FileChange, index: int) -> Self:
        """Leave a hunk out, or put it back. A new or a deleted file is one piece."""
        if not file.divisible:
            return replace(self.toggle_file(file), run_anyway=self.run_anyway or not self.left_out)
        return replace(self, left_out_hunks=self.left_out_hunks ^ {(file.path, index)})

    def comment_at(self, place: LineComment) -> str:
        """The text of the comment on a line. `place` is that comment without its text."""
        return next((each.text for each in self.comments if structs.replace(each, text="") == place), "")

    def with_comment(self, place: LineComment, text: str) -> Self:
        """Set the comment on a line, or with no text remove it."""
        comments = [each for each in self.comments if structs.replace(each, text="") != place]
        if text:
            comments.append(structs.replace(place, text=text))
        return replace(self, comments=tuple(sorted(comments, key=lambda each: (each.path, each.line))))

    def toggle_call(self) -> Self:
        if self.left_out:
            return replace(self, skip_call=False, run_anyway=not self.runs_call)
        return replace(self, skip_call=not self.skip_call)

    def toggle_reach(self, reach: Reach) -> Self:
        if self.granted == reach:
            return replace(self, granted=None)
        return replace(self, granted=reach)

    def with_command(self, command: str) -> Self:
        if command == self.request.ask.command:
            return replace(self, new_command=None)
        return replace(self, new_command=command)

    def with_edit(self, path: str, staged: str, text: str, mask: Callable[[str], str]) -> Self:
        """Put the user's `text` in place of a file's `staged` text. `mask` hides secrets in the diff."""
        edits = dict(self.edits)
        diffs = dict(self.edit_diffs)
        if text == staged:
            edits.pop(path, None)
            diffs.pop(path, None)
        else:
            hunks = unified(plain_lines(mask(staged)), plain_lines(mask(text))).text
            edits[path] = text
            diffs[path] = re.sub(r"^@@.*", r"\g<0> your edit, on top", hunks, flags=re.MULTILINE)
        return replace(self, edits=edits, edit_diffs=diffs)

    def approve(self, always: Literal["session", "project"] | None = None) -> Decision:
        reach = None
        arguments = None
        if self.runs_call:
            reach = self.granted
            if self.new_command is not None:
                arguments = {**self.request.arguments, "command": self.new_command}
        return self.request.approve(
            skip_files=sorted(self.left_out),
            skip_hunks=self.skipped_hunks,
            skip_call=self.skip_call,
            run_anyway=self.runs_call and bool(self.left_out),
            always=always,
            reach=reach,
            arguments=arguments,
            edits=self._kept_edits(),
            comments=self.comments,
        )

    def send_back(self) -> Decision:
        return self.request.send_back(
            comments=self.comments,
            skip_files=sorted(self.left_out),
            skip_hunks=self.skipped_hunks,
            edits=self._kept_edits(),
        )

    def deny(self, reason: str = "") -> Decision:
        return self.request.deny(reason, comments=self.comments)

    def _kept_edits(self) -> dict[str, str]:
        return {path: text for path, text in self.edits.items() if path not in self.left_out}
