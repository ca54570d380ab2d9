"""Whether undo could bring back what a command is about to destroy."""

import os
from contextlib import suppress

from greenroom.core.text.strings import first_few
from greenroom.core.workspace.fs.disk import MIB
from greenroom.core.workspace.fs.paths import Paths, parent, parents, within
from greenroom.core.workspace.fs.threads import Stopped
from greenroom.core.workspace.git.repository import Repository
from greenroom.core.workspace.git.state import GitState
from greenroom.core.workspace.shell.rules.destruction import Target, targets
from greenroom.core.workspace.undo.baseline import Baseline
from greenroom.core.workspace.undo.effects import MOST_CHANGED_FILES
from greenroom.core.workspace.undo.rows import LARGEST_KEPT, PathState, PathStates
from greenroom.core.workspace.undo.survey import NoBaseline

_MOST_NAMED = 3


class Cover:
    """Answers for one workspace's baseline. Its methods may wait for the disk, so call them in a thread."""

    def __init__(self, paths: Paths, baseline: Baseline) -> None:
        self._paths, self._baseline = paths, baseline

    def missing(self) -> str:
        """Why nothing that commands do here can be undone, if that is so."""
        try:
            self._baseline.check()
        except NoBaseline as excuse:
            return str(excuse)
        except Stopped:
            pass
        return ""

    def at_risk(self, line: str) -> str:
        """What a command line shows that it would destroy for good, in words, or nothing."""
        found = list(targets(line, self._paths.root))
        risks = [risk for target in found if (risk := self._git_data(target))]
        inside = [(self._inside(target.path), target) for target in found]
        if any(path is not None for path, _ in inside):
            try:
                self._baseline.mark()
            except (NoBaseline, Stopped) as excuse:
                return f"files, since {excuse}"
            rows: PathStates = {}
            for path, target in inside:
                if path is not None:
                    rows |= self._rows_hit(path, target)
            risks += [risk for path, row in rows.items() if (risk := _uncovered(path, row))]
            if sum(row.kind == "file" for row in rows.values()) > MOST_CHANGED_FILES:
                risks.append(f"more than {MOST_CHANGED_FILES:,} files at once")
        return first_few(dict.fromkeys(risks), _MOST_NAMED)

    def _inside(self, absolute: str) -> str | None:
        """The part of the workspace that lies at or below a path."""
        return "" if within(self._paths.root, absolute) else self._paths.relative(absolute)

    def _git_data(self, target: Target) -> str:
        """A path inside a `.git` of the workspace or around it, which the baseline has no rows for."""
        top, git, _ = (target.path + "/").partition("/.git/")
        is_lock = target.path.endswith(".lock")
        is_ours = within(top, self._paths.root) or within(self._paths.root, top)
        if not git or is_lock or not is_ours or target.untracked_only:
            return ""
        relative = self._paths.relative(top)
        if relative and self._is_generated(relative):
            return ""
        return _repository(relative if relative is not None else top)

    def _is_generated(self, path: str) -> bool:
        with suppress(NoBaseline, Stopped):
            self._baseline.mark()
        return any(self._baseline.row(f"{folder}/").kind == "generated" for folder in (path, *parents(path)))

    def _rows_hit(self, path: str, target: Target) -> PathStates:
        rows = self._baseline.rows_below(path)
        for folder in parents(path):
            if (row := self._baseline.row(f"{folder}/")).kind == "unread":
                rows[f"{folder}/"] = row
        rows = {inner: row for inner, row in rows.items() if row.kind in ("file", "unread", "repository")}
        if target.names:
            rows = {
                inner: row for inner, row in rows.items() if row.kind == "unread" or target.matches(inner)
            }
        return self._cleaned(rows, target) if target.untracked_only else rows

    def _cleaned(self, rows: PathStates, target: Target) -> PathStates:
        """Those of the rows that `git clean` would remove."""
        top = Repository.around(target.path).top
        git = GitState(top)
        git.refresh()
        cleaned = {}
        for path, row in rows.items():
            absolute = self._paths.absolute(path.rstrip("/"))
            if row.kind == "repository":
                absolute = os.path.dirname(absolute)
                if absolute == top or not target.nested_repositories:
                    continue
            elif (row.ignored or row.kind == "unread") and not target.ignored:
                continue
            folder, name = os.path.split(absolute)
            if not git.tracked_among(folder, (name,)):
                cleaned[path] = row
        return cleaned


def _uncovered(path: str, row: PathState) -> str:
    if row.kind == "repository":
        return _repository(parent(path[:-1]))
    if row.kind == "unread":
        return f"{path} (too many files, or closed)"
    if row.content:
        return ""
    if row.size > LARGEST_KEPT:
        return f"{path} (over {LARGEST_KEPT // MIB} MiB)"
    return f"{path} (no room for a copy)"


def _repository(folder: str) -> str:
    return f"the git repository in {folder}" if folder else "the git repository"
