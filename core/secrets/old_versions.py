"""Learning the secrets in an old version of a secret file, as a command such as `git show REV:PATH` prints it."""

import re

from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.core.secrets.registry import Secrets

_AFTER_REVISION = re.compile(r""":([^\s:'"`;|&()<>]{1,1024})""")
_MOST_BYTES = 256 * 1024
_MOST_READINGS = 64


class OldVersionReader:
    """Reads a command's output as the secret files that it names after a revision. Give it each chunk first.

    No file on disk need hold those values any more, and the output has no header that would mark them.
    """

    def __init__(self, command: str, secrets: Secrets) -> None:
        self._secrets = secrets
        self._names: set[str] = set()
        if re.search(r"\bgit\b", command):
            paths = filter(is_secret_file, _AFTER_REVISION.findall(command))
            self._names = {path.rpartition("/")[2] for path in paths}
        self._output = b""
        self._readings = 0

    def read(self, chunk: bytes) -> None:
        if not self._names or len(self._output) >= _MOST_BYTES or self._readings >= _MOST_READINGS:
            return
        self._output += chunk
        self._readings += 1
        for name in self._names:
            self._secrets.learn_file(name, self._output.decode(errors="replace"))
