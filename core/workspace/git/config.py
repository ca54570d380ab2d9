"""Git's configuration files, with the files that they include."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from greenroom.core.workspace.fs.disk import MIB, Signature, read_setting, signature_at
from greenroom.core.workspace.git.wildcards import translate

_MOST_FILES = 100
"""Files can include each other in a circle."""
_ENTRY = re.compile(
    r"""
      [#;].*
    | \[ (?P<section>[\w.-]+) (?:[ \t]+"(?P<subsection>(?:\\.|[^"\\\n])*+)")? \]
    | (?P<name>[A-Za-z][\w-]*+) [ \t]*+ (?:=(?P<value>(?:\\\n|\\.|"(?:\\\n|\\.|[^"\\\n])*+"|[^"\\\n#;])*+))?
    """,
    re.VERBOSE,
)
_QUOTING = re.compile(r'\\(.)|"', re.DOTALL)
_ESCAPES = {"\n": "", "n": "\n", "t": "\t", "b": "\b"}
_REMOTE_URL = "hasconfig:remote.*.url:"


class GitConfig:
    """The settings in some files, of which a later one wins. Keys are like `core.excludesfile`, in lower case."""

    def __init__(self, files: Sequence[str], git_folder: str) -> None:
        self._git_folder = git_folder
        self._values: defaultdict[str, list[str]] = defaultdict(list)
        self._sources: dict[str, Signature | None] = {}
        self._remote_urls: list[str] = []
        self._read_all(files)
        # A condition on remotes also counts those that a later file defines.
        if any(key.startswith(f"includeif.{_REMOTE_URL}") for key in self._values):
            for key, values in self._values.items():
                if key.startswith("remote.") and key.endswith(".url"):
                    self._remote_urls += values
            self._read_all(files)

    def get(self, key: str) -> str | None:
        values = self.get_all(key)
        return values[-1] if values else None

    def get_all(self, key: str) -> list[str]:
        return self._values.get(key, [])

    def is_true(self, key: str) -> bool:
        return (self.get(key) or "").lower() in ("true", "yes", "on", "1")

    def is_outdated(self) -> bool:
        """Whether any file that decided the settings has changed since."""
        return any(signature_at(path) != signature for path, signature in self._sources.items())

    def _read_all(self, files: Sequence[str]) -> None:
        self._values.clear()
        self._files_left = _MOST_FILES
        for path in files:
            self._read(path)

    def _read(self, path: str) -> None:
        if self._files_left == 0 or "\0" in path:
            return
        self._files_left -= 1
        for key, value in _entries(self._text(path)):
            self._values[key].append(value)
            if self._is_include(key, path):
                self._read(os.path.join(os.path.dirname(path), os.path.expanduser(value)))

    def _text(self, path: str) -> str:
        self._sources[path] = signature_at(path)
        return os.fsdecode(read_setting(path, MIB)).replace("\r\n", "\n").replace("\0", "")

    def _is_include(self, key: str, file: str) -> bool:
        """Whether the key names a file to include, under a condition that holds."""
        if key == "include.path":
            return True
        if not (key.startswith("includeif.") and key.endswith(".path")):
            return False
        condition = key.removeprefix("includeif.").removesuffix(".path")
        if condition.startswith(_REMOTE_URL):
            return any(_matches(condition.removeprefix(_REMOTE_URL), url) for url in self._remote_urls)
        kind, _, pattern = condition.partition(":")
        if pattern.endswith("/"):
            pattern += "**"
        if kind == "onbranch":
            _, is_on_branch, branch = self._text(f"{self._git_folder}/HEAD").partition("ref: refs/heads/")
            return bool(is_on_branch) and _matches(pattern, branch.strip())
        if kind == "gitdir":
            return _matches(_folder_pattern(pattern, file), self._git_folder)
        if kind == "gitdir/i":
            return _matches(_folder_pattern(pattern, file).lower(), self._git_folder.lower())
        return False


def user_config_folder() -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")


def outer_config_files() -> list[str]:
    """The system's files and the user's, which apply to every repository."""
    files = []
    if os.environ.get("GIT_CONFIG_NOSYSTEM", "").lower() in ("", "0", "false", "no", "off"):
        files.append(os.environ.get("GIT_CONFIG_SYSTEM", "/etc/gitconfig"))
    if "GIT_CONFIG_GLOBAL" in os.environ:
        return [*files, os.environ["GIT_CONFIG_GLOBAL"]]
    return [*files, f"{user_config_folder()}/config", os.path.expanduser("~/.gitconfig")]


def _entries(text: str) -> Iterator[tuple[str, str]]:
    """Each key and value of one file. A key without a value is true."""
    section = ""
    for entry in _ENTRY.finditer(text):
        if entry["section"]:
            section = entry["section"].lower()
            if entry["subsection"] is not None:
                section += "." + re.sub(r"\\(.)", r"\1", entry["subsection"])
        elif entry["name"]:
            value = "true" if entry["value"] is None else entry["value"].strip()
            yield f"{section}.{entry['name'].lower()}", _QUOTING.sub(_unquoted, value)


def _unquoted(found: re.Match[str]) -> str:
    escaped = found[1] or ""
    return _ESCAPES.get(escaped, escaped)


def _folder_pattern(pattern: str, file: str) -> str:
    """A `gitdir:` pattern of the given file, as one for whole paths."""
    if pattern.startswith("~/"):
        return os.path.realpath(os.path.expanduser("~")) + pattern[1:]
    if pattern.startswith("./"):
        return os.path.dirname(os.path.realpath(file)) + pattern[1:]
    if pattern.startswith("/"):
        return pattern
    return f"**/{pattern}"


def _matches(pattern: str, text: str) -> bool:
    return re.fullmatch(translate(pattern), text, re.DOTALL) is not None
