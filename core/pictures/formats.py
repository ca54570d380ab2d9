"""Telling a picture's format from its name or its first bytes, without loading Pillow."""

import re

_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".bmp", ".tif", ".tiff", ".heic", ".heif")
_SIGNATURES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "GIF": rb"GIF8[79]a.{0,12}[\x00-\x08\x80-\xff]",
    "WEBP": rb"RIFF.{4}WEBPVP8",
    "AVIF": rb"\0\0..ftyp(?:.{4}){0,8}avi[fs]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "TIFF": rb"II\*\0|MM\0\*",
    "HEIC": rb"\0\0..ftyp(?:hei[cxms]|hev[cx]|m[is]f1)",
}


def has_picture_suffix(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES)


def picture_format(data: bytes) -> str | None:
    """The name of the format that these bytes start like, or None if they are no picture."""
    for name, signature in _SIGNATURES.items():
        if re.match(signature, data[:64], re.DOTALL):
            return name
    return None
