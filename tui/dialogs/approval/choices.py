"""What the user has changed about a request so far. Nothing here is decided until they approve."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from msgspec import structs

from greenroom.core.approval import ApprovalRequest, Decision, FileChange, Reach
from greenroom.core.text.content import plain_lines
from greenroom.core.workspace.changes.diff import unified


@dataclass(frozen=True)
class Choices:
    request: ApprovalRequest
    left_out: frozenset[str] = frozenset()
    skip_call: bool = False
    granted: Reach | None = None
    new_command: str | None = None
    edits: Mapping[str, str] = field(default_factory=dict)
    edit_diffs: Mapping[str, str] = field(default_factory=dict)
    """For each edited file, the hunks that lead from its staged text to the user's."""

    @classmethod
    def of(cls, request: ApprovalRequest, decision: Decision) -> Self:
        command = (decision.arguments or {}).get("command")
        return cls(request, frozenset(decision.skip_files), decision.skip_call, decision.reach, command)

    @property
    def runs_call(self) -> bool:
        return bool(self.request.tool) and not self.skip_call and not self.left_out

    @property
    def command(self) -> str:
        return self.request.ask.command if self.new_command is None else self.new_command

    @property
    def reach(self) -> Reach | None:
        return self.granted or self.request.ask.reach

    @property
    def rules(self) -> tuple[str, ...]:
        """What "always" would add. The sandbox is lifted, and a command edited, for one run only."""
        offered = self.runs_call and self.new_command is None and self.granted != "unsandboxed"
        return self.request.ask.rules if offered else ()

    def files(self) -> list[FileChange]:
        return [
            structs.replace(file, diff=file.diff + self.edit_diffs[file.path])
            if file.path in self.edit_diffs
            else file
            for file in self.request.files
        ]

    def toggle_file(self, file: FileChange) -> Self:
        """All files in a chain of moves go together: applying a part of it could lose one."""
        links: dict[str, list[str]] = {each.path: [] for each in self.request.files}
        for each in self.request.files:
            if each.moved_from in links:
                links[each.path].append(each.moved_from)
                links[each.moved_from].append(each.path)
        paths, ahead = set(), [file.path]
        while ahead:
            paths.add(path := ahead.pop())
            ahead += links.pop(path, ())
        return replace(
            self, left_out=self.left_out - paths if file.path in self.left_out else self.left_out | paths
        )

    def toggle_call(self) -> Self:
        return replace(self, skip_call=not self.skip_call)

    def toggle_reach(self, reach: Reach) -> Self:
        return replace(self, granted=None if self.granted == reach else reach)

    def with_command(self, command: str) -> Self:
        return replace(self, new_command=None if command == self.request.ask.command else command)

    def with_edit(self, path: str, staged: str, text: str, mask: Callable[[str], str]) -> Self:
        edits, diffs = dict(self.edits), dict(self.edit_diffs)
        hunks = unified(plain_lines(mask(staged)), plain_lines(mask(text))).text
        diffs[path] = re.sub(r"^@@.*", r"\g<0> your edit, on top", hunks, flags=re.MULTILINE)
        edits[path] = text
        if text == staged:
            del edits[path], diffs[path]
        return replace(self, edits=edits, edit_diffs=diffs)

    def approve(self, always: Literal["session", "project"] | None = None) -> Decision:
        edited = self.runs_call and self.new_command is not None
        return self.request.approve(
            skip_files=sorted(self.left_out),
            skip_call=self.skip_call,
            always=always,
            reach=self.granted if self.runs_call else None,
            arguments={**self.request.arguments, "command": self.command} if edited else None,
            edits={path: text for path, text in self.edits.items() if path not in self.left_out},
        )
