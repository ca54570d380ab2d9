"""Makes a `Picture` of a file or of bytes. Pillow does the work, in a worker process."""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path

from greenroom.core.checks import check_kind
from greenroom.core.pictures.formats import picture_format
from greenroom.core.pictures.picture import Picture, PictureError
from greenroom.core.text.strings import printable
from greenroom.core.workers.channel import ChannelClosed
from greenroom.core.workers.parent import WorkerProcess

PictureSource = Picture | str | os.PathLike[str] | bytes

_LARGEST_FILE = 64 << 20
_ONE_SOURCE = (Picture, str, os.PathLike, bytes, bytearray)
_FORMATS = "PNG, JPEG, GIF, WebP, AVIF, BMP or TIFF"


def load_picture(source: PictureSource, name: str = "") -> Picture:
    """The picture in a file or in some bytes: upright, without metadata, and of a size that every provider takes.

    The model and the user know it by `name`, by default the file's. Raises a `PictureError` that says what is wrong.
    """
    check_kind("A picture", source, _ONE_SOURCE, "a path, bytes or a Picture")
    if isinstance(source, Picture):
        return source
    if isinstance(source, str | os.PathLike):
        data = _read(os.fspath(source))
        name = name or Path(source).name
    else:
        data = bytes(source)
    name = " ".join(printable(name).split()) or "image"
    return _convert_in_worker(data, _supported_format(data, name), name)


async def load_pictures(sources: PictureSource | Iterable[PictureSource]) -> tuple[Picture, ...]:
    """`load_picture` for one source or several, without holding up the event loop."""
    check_kind("images", sources, (*_ONE_SOURCE, Iterable), "a list of paths, bytes or Pictures")
    if isinstance(sources, _ONE_SOURCE):
        sources = [sources]
    pictures = []
    for source in sources:
        if not isinstance(source, Picture):
            source = await asyncio.to_thread(load_picture, source)
        pictures.append(source)
    return tuple(pictures)


def _convert_in_worker(data: bytes, format_name: str, name: str) -> Picture:
    """The decoders are native code, and may take hundreds of megabytes. So each picture gets its own process."""
    try:
        worker = WorkerProcess("greenroom.core.pictures.converting")
    except OSError as error:
        raise PictureError(f"{name} was not read, since no process could start: {error.strerror}.") from None
    try:
        result: Picture | PictureError = worker.channel.request((data, format_name, name))
    except ChannelClosed:
        raise PictureError(f"{name} is damaged, or takes too much time or memory to unpack.") from None
    finally:
        worker.stop()
    if isinstance(result, PictureError):
        raise result
    return result


def _read(given: str) -> bytes:
    if given.startswith(("http://", "https://", "data:")):
        raise PictureError("A picture is given as a path or as bytes, and not as a URL.")
    path = Path(os.path.expanduser(given))
    shown = printable(given[:300])
    try:
        if path.exists() and not path.is_file():  # Opening a pipe could wait for ever.
            raise PictureError(f"{shown} is not a file.")
        with path.open("rb") as file:
            return file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise PictureError(f"Cannot read {shown}: {error.strerror}.") from None


def _supported_format(data: bytes, name: str) -> str:
    if len(data) > _LARGEST_FILE:
        raise PictureError(f"{name} is over {_LARGEST_FILE >> 20} MiB, which is too large for a picture.")
    if not data:
        raise PictureError(f"{name} is empty.")
    format_name = picture_format(data)
    if format_name == "HEIC":
        raise PictureError(f"{name} is in the HEIC format, which cannot be read. Save it as JPEG or PNG.")
    if format_name is None and b"<svg" in data[:1000]:
        raise PictureError(f"{name} is an SVG drawing. Give it as text, or save it as PNG.")
    if format_name is None:
        raise PictureError(f"{name} is not a picture in {_FORMATS} format.")
    return format_name
