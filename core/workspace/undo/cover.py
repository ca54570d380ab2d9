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
from greenroom.core.workspace.undo.baseline.baseline import Baseline
from greenroom.core.workspace.undo.baseline.path_state import LARGEST_KEPT, PathState, PathStates
from greenroom.core.workspace.undo.baseline.scanner import NoBaseline
from greenroom.core.workspace.undo.recording.effects import MOST_CHANGED_FILES

_MOST_NAMED = 3


class Cover:
    """Answers for one workspace's baseline. Its methods may wait for the disk, so call them in a thread."""

    def __init__(self, paths: Paths, baseline: Baseline) -> None:
        self._paths = paths
        self._baseline = baseline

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
            states: PathStates = {}
            for path, target in inside:
                if path is not None:
                    states |= self._states_hit(path, target)
            risks += [risk for path, state in states.items() if (risk := _uncovered(path, state))]
            if sum(state.kind == "file" for state in states.values()) > MOST_CHANGED_FILES:
                risks.append(f"more than {MOST_CHANGED_FILES:,} files at once")
        return first_few(dict.fromkeys(risks), _MOST_NAMED)

    def _inside(self, absolute: str) -> str | None:
        """The part of the workspace that lies at or below a path."""
        if within(self._paths.root, absolute):
            return ""
        return self._paths.relative(absolute)

    def _git_data(self, target: Target) -> str:
        """A path inside a `.git` of the workspace or around it, which the baseline has no states for."""
        top, git, _ = (target.path + "/").partition("/.git/")
        is_lock = target.path.endswith(".lock")
        is_ours = within(top, self._paths.root) or within(self._paths.root, top)
        if not git or is_lock or not is_ours or target.untracked_only:
            return ""
        relative = self._paths.relative(top)
        if relative is None:
            return _repository(top)
        if relative and self._is_generated(relative):
            return ""
        return _repository(relative)

    def _is_generated(self, path: str) -> bool:
        with suppress(NoBaseline, Stopped):
            self._baseline.mark()
        return any(
            self._baseline.state(f"{folder}/").kind == "generated" for folder in (path, *parents(path))
        )

    def _states_hit(self, path: str, target: Target) -> PathStates:
        hit = {
            inner: state
            for inner, state in self._baseline.states_below(path).items()
            if state.kind == "unread"
            or (state.kind in ("file", "repository") and target.matches(inner.rstrip("/")))
        }
        for folder in parents(path):
            state = self._baseline.state(f"{folder}/")
            if state.kind == "unread":
                hit[f"{folder}/"] = state
        if target.untracked_only:
            return self._cleaned(hit, target)
        return hit

    def _cleaned(self, states: PathStates, target: Target) -> PathStates:
        """Those of the states that `git clean` would remove."""
        top = Repository.around(target.path).top
        git = GitState(top)
        git.refresh()
        cleaned = {}
        for path, state in states.items():
            absolute = self._paths.absolute(path.rstrip("/"))
            if state.kind == "repository":
                absolute = os.path.dirname(absolute)
                if absolute == top or not target.nested_repositories:
                    continue
            elif (state.ignored or state.kind == "unread") and not target.ignored:
                continue
            folder, name = os.path.split(absolute)
            if not git.tracked_among(folder, (name,)):
                cleaned[path] = state
        return cleaned


def _uncovered(path: str, state: PathState) -> str:
    if state.kind == "repository":
        return _repository(parent(path[:-1]))
    if state.kind == "unread":
        return f"{path} (too many files, or closed)"
    if state.content:
        return ""
    if state.size > LARGEST_KEPT:
        return f"{path} (over {LARGEST_KEPT // MIB} MiB)"
    return f"{path} (no room for a copy)"


def _repository(folder: str) -> str:
    return f"the git repository in {folder}" if folder else "the git repository"
