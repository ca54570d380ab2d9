"""A session's pictures. Each is in the vault once, under its digest, and events refer to it."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from greenroom.core.pictures.picture import Picture, PictureRef
from greenroom.core.session.session import Session

_TABLE = "pictures"


def store_pictures(
    session: Session, pictures: Iterable[Picture], mask: Callable[[str], str]
) -> tuple[PictureRef, ...]:
    """Have the pictures saved with the next step in the log. Returns a reference to each distinct one."""
    refs: dict[str, PictureRef] = {}
    for picture in pictures:
        ref = replace(picture.ref, name=mask(picture.name))
        session.vault.table(_TABLE).setdefault(ref.digest, picture.data)
        refs.setdefault(ref.digest, ref)
    return tuple(refs.values())


def stored_pictures(session: Session, refs: Iterable[PictureRef]) -> tuple[Picture, ...]:
    """The pictures that these refer to. The fork of a damaged session may have lost some, which are left out."""
    pictures = []
    for ref in refs:
        data = session.vault.table(_TABLE).get(ref.digest)
        if data is not None:
            pictures.append(Picture(ref.media_type, data, ref.width, ref.height, ref.name, ref.scaled_from))
    return tuple(pictures)
