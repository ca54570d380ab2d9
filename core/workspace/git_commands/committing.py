"""Committing exactly the changes that the user has seen, with their own git."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from greenroom.core.approval import FileChange
from greenroom.core.text.strings import first_few, printable
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.threads import Stopped
from greenroom.core.workspace.git.repository import git_folder
from greenroom.core.workspace.git_commands.comparing import Comparison, Difference
from greenroom.core.workspace.git_commands.reader import GitError, GitReader, failure
from greenroom.core.workspace.shell.environment import user_environment

_UNDER_WAY = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_POLL = 0.1
_SECONDS_TO_END = 3
_MOST_NAMED = 5


class SeenChange(NamedTuple):
    """One file of a `CommitPlan`."""

    shown: FileChange
    difference: Difference
    signature: disk.Signature | None
    """That of the file in the work tree, from before it was read."""


class CommitPlan(NamedTuple):
    """What a commit would hold: what is staged, or if nothing is, every change in the workspace."""

    changes: Sequence[SeenChange]
    staged: bool
    left_out: frozenset[str]
    """The untracked files that should not go in unless the user says so: secrets and other repositories."""
    head: str
    branch: str
    """Empty with a detached HEAD."""
    signs: bool
    """Whether git will sign the commit, and so may ask for a passphrase on the terminal."""
    recent_subjects: str

    @property
    def files(self) -> list[FileChange]:
        return [change.shown for change in self.changes]


def plan_commit(git: GitReader) -> CommitPlan:
    comparison = Comparison(git)
    _require_nothing_under_way(git, comparison)
    head = comparison.head
    staged = comparison.staged()
    differences = staged or comparison.since("HEAD")
    if not differences:
        raise GitError("There is nothing to commit.")
    signatures = [_signature(comparison, each) for each in differences]
    changes = list(map(SeenChange, comparison.describe(differences), differences, signatures))
    return CommitPlan(
        changes,
        staged=bool(staged),
        left_out=frozenset(
            shown.path
            for shown, difference, _ in changes
            if difference.untracked and (comparison.is_private(difference) or difference.is_repository)
        ),
        head=head,
        branch=_branch(git),
        signs=git.text("config", "--type=bool", "commit.gpgSign") == "true",
        recent_subjects=git.workspace.secrets.mask(printable(git.text("log", "-10", "--format=%s"))),
    )


def commit(git: GitReader, plan: CommitPlan, message_file: Path, left_out: Collection[str]) -> str:
    """Make the commit, and say what was made. After a failure, nothing is staged that was not before."""
    comparison = Comparison(git)
    _require_nothing_under_way(git, comparison)
    if (comparison.head, _branch(git)) != (plan.head, plan.branch):
        raise GitError("HEAD has moved since you saw the changes.")
    if comparison.staged() != [change.difference for change in plan.changes if plan.staged]:
        raise GitError("What is staged has changed since you saw it.")
    chosen = [change for change in plan.changes if plan.staged or change.shown.path not in left_out]
    if not chosen:
        raise GitError("Every file is left out.")
    git.workspace.shell.resources.guard.check()  # A job that still runs may have changed a hook.
    own_git = _OwnGit(git, comparison.top, on_terminal=plan.signs)
    if plan.staged:
        return _commit_index(own_git, message_file)
    differences = [change.difference for change in chosen]
    paths = b"".join(
        os.fsencode(path) + b"\0" for each in differences for path in (each.moved_from, each.path) if path
    )
    try:
        # Unlike `git add`, this takes no path for a pattern or for a folder.
        own_git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=paths)
        if stale := [
            each.shown.path for each in chosen if _signature(comparison, each.difference) != each.signature
        ]:
            raise GitError(f"Changed since you saw it: {first_few(stale, _MOST_NAMED)}.")
        return _commit_index(own_git, message_file)
    except (GitError, Stopped):
        own_git.stop = threading.Event()
        with suppress(GitError):  # The first failure is the one to report.
            own_git.run(
                "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=_literal(paths)
            )
        raise


class _OwnGit:
    """Git as the user would run it: with their environment, identity, hooks and keys, and no sandbox."""

    def __init__(self, reader: GitReader, top: str, *, on_terminal: bool) -> None:
        self.stop = reader.stop
        self._reader = reader
        self._top = top
        self._on_terminal = on_terminal

    def run(self, *arguments: str, stdin: bytes = b"") -> str:
        """What it printed, masked. That goes to a file, since a hook's child could keep a pipe open for ever."""
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
            given.write(stdin)
            given.seek(0)
            try:
                process = subprocess.Popen(
                    [self._reader.program, *arguments],
                    cwd=self._top,
                    env=user_environment(self._reader.workspace.root),
                    stdin=given,
                    stdout=printed,
                    stderr=printed,
                    start_new_session=not self._on_terminal,
                )
            except OSError as error:
                raise GitError(f"Git could not start: {error}") from error
            self._wait(process)
            printed.seek(0)
            text = printed.read().decode(errors="replace").strip()
        if process.returncode:
            raise failure(self._reader.workspace, arguments[0], text)
        return self._reader.workspace.secrets.mask(text)

    def _wait(self, process: subprocess.Popen[bytes]) -> None:
        while not self.stop.is_set():
            with suppress(subprocess.TimeoutExpired):
                process.wait(_POLL)
                return
        for number in (signal.SIGTERM, signal.SIGKILL):  # The first lets git remove its locks.
            with suppress(OSError):
                if self._on_terminal:
                    process.send_signal(number)
                else:
                    os.killpg(process.pid, number)
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_END)
                break
        raise Stopped


def _commit_index(git: _OwnGit, message_file: Path) -> str:
    tree = git.run("write-tree")
    git.run("commit", "--quiet", "--cleanup=whitespace", "--file", str(message_file))
    git.stop = threading.Event()
    made = git.run("log", "-1", "--no-show-signature", "--no-color", "--format=%T %h %s")
    committed_tree, _, summary = made.partition(" ")
    if committed_tree != tree:
        return f"Committed {summary}\nA hook changed what it holds. /diff HEAD~..HEAD shows it."
    return f"Committed {summary}"


def _require_nothing_under_way(git: GitReader, comparison: Comparison) -> None:
    """Such a commit would hold more than its diff shows: another parent, or another author."""
    for name, verb in _UNDER_WAY.items():
        if os.path.exists(f"{git_folder(comparison.top)}/{name}"):
            raise GitError(f"A {verb} is under way. Finish it with `!git {verb} --continue`.")
    if git.output("ls-files", "--unmerged", "--", ":/"):
        raise GitError("Some files have conflicts. Resolve them, and stage them with `!git add`.")


def _branch(git: GitReader) -> str:
    return printable(git.text("branch", "--show-current"))


def _signature(comparison: Comparison, difference: Difference) -> disk.Signature | None:
    try:
        return disk.signature(os.lstat(os.path.join(comparison.top, difference.path)))
    except OSError:
        return None


def _literal(paths: bytes) -> bytes:
    """The paths, each of which ends in a NUL, as pathspecs that are no patterns."""
    return b"".join(b":(literal)" + path + b"\0" for path in paths.split(b"\0")[:-1])
