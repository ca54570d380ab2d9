"""The encodings in which a session has read and written files."""

import msgspec

from greenroom.core.session.vault import Vault
from greenroom.core.text.charsets import Encoding
from greenroom.core.text.content import Content, decode
from greenroom.core.workspace.fs.disk import Version

ByDigest = dict[str, Encoding]


class Encodings:
    """For each path, the encoding of those versions whose bytes alone might not show it.

    Detection could give another answer after an edit, and it does not know what the model has named. A version
    that something else wrote is detected afresh.
    """

    def __init__(self, vault: Vault) -> None:
        self._table = vault.table("files.encodings")

    def of(self, path: str, version: Version | None) -> Encoding | None:
        known = self._known(path)
        return known.get(version.digest) if known and version else None

    def everything(self) -> dict[str, ByDigest]:
        """A copy for a thread, which may not touch the vault."""
        return {path: self._known(path) for path in self._table.sorted_keys()}

    def keep(self, path: str, version: Version, encoding: Encoding | None, *, beside: Version | None) -> None:
        """Remember a version's encoding. Of the path's other versions, only that of `beside` stays."""
        if encoding is None or encoding.basis == "evident":
            return
        known = {version.digest: encoding}
        if beside and (other := self.of(path, beside)):
            known.setdefault(beside.digest, other)
        self._table[path] = msgspec.json.encode(known)

    def _known(self, path: str) -> ByDigest:
        stored = self._table.get(path)
        return msgspec.json.decode(stored, type=ByDigest) if stored else {}


def as_utf8(version: Version, known: ByDigest) -> Version:
    """The version converted for a reader that knows nothing of the session, if its encoding is known."""
    encoding = known.get(version.digest) if known else None
    if encoding and (content := decode(version.data, encoding)):
        return Version(version.mode, content.text.encode())
    return version


def named_in_result(content: Content) -> dict[str, str]:
    """What a tool's result says of a file that is not UTF-8."""
    return {} if content.codec == "utf-8" else {"encoding": content.codec}
