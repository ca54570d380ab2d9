"""The paths that can make git or Greenroom run programs, so that a write to them asks in every mode."""

import os

from greenroom.core.workspace.fs.paths import Paths, join, within
from greenroom.core.workspace.git.repository import Repository
from greenroom.core.workspace.policy import PROJECT_SETTINGS

_REASONS = {
    ".git": "It is part of git's own data, where hooks and settings can run commands.",
    PROJECT_SETTINGS: "It is part of Greenroom's settings.",
}


class ProtectedPaths:
    """The protected places of a workspace as they are now, with the links that lead to them followed."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        # Any of these may be a link to a place with a harmless name.
        entries = [".git", ".git/hooks", ".git/config", PROJECT_SETTINGS]
        if os.path.isdir(settings := paths.absolute(PROJECT_SETTINGS)):
            entries += [join(PROJECT_SETTINGS, name) for name in os.listdir(settings)]
        self._places = {
            os.path.realpath(paths.absolute(entry)).lower(): _REASONS[entry.partition("/")[0]]
            for entry in entries
        }
        for hooks in Repository.around(paths.root).other_hooks():
            self._places[hooks.lower()] = "It is in the folder that git runs hooks from."

    def reason(self, path: str) -> str:
        """Why a write to the path asks, or nothing."""
        for name in path.lower().split("/"):
            if name in _REASONS:
                return _REASONS[name]
        absolute = self._paths.absolute(path).lower()
        return next((why for place, why in self._places.items() if within(absolute, place)), "")
