"""The encodings in which a session has read and written files."""

import msgspec

from greenroom.core.session.vault import Vault
from greenroom.core.text.charsets import Encoding
from greenroom.core.text.content import Content, decode
from greenroom.core.workspace.fs.disk import Version

ByDigest = dict[str, Encoding]


class KnownEncodings:
    """For each path, the encoding of those versions whose bytes alone might not show it.

    Detection could give another answer after an edit, and it does not know what the model has named. A version
    that something else wrote is detected afresh.
    """

    def __init__(self, vault: Vault) -> None:
        self._table = vault.table("files.encodings")

    def of(self, path: str, version: Version | None) -> Encoding | None:
        """The encoding that is known for this version of the file, if any."""
        known = self._known(path)
        # Most files have none, and need no digest then.
        if not known or version is None:
            return None
        return known.get(version.digest)

    def everything(self) -> dict[str, ByDigest]:
        """A copy for a thread, which may not touch the vault."""
        return {path: self._known(path) for path in self._table.sorted_keys()}

    def keep(self, path: str, version: Version, encoding: Encoding | None, *, beside: Version | None) -> None:
        """Remember a version's encoding. Of the path's other versions, only that of `beside` stays."""
        if encoding is None or encoding.basis == "evident":
            return
        known = {version.digest: encoding}
        other = self.of(path, beside)
        if beside and other:
            known.setdefault(beside.digest, other)
        self._table[path] = msgspec.json.encode(known)

    def _known(self, path: str) -> ByDigest:
        stored = self._table.get(path)
        if not stored:
            return {}
        return msgspec.json.decode(stored, type=ByDigest)


def as_utf8(version: Version, known: ByDigest) -> Version:
    """The version converted for a reader that knows nothing of the session, if its encoding is known."""
    if not known or version.digest not in known:
        return version
    content = decode(version.data, known[version.digest])
    if content is None:
        return version
    return Version(version.mode, content.text.encode())


def named_in_result(content: Content) -> dict[str, str]:
    """What a tool's result says of a file that is not UTF-8."""
    if content.codec == "utf-8":
        return {}
    return {"encoding": content.codec}
