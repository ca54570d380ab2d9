"""Gives a module that a script imports from a mount the same corrections as the script."""

import os
from pathlib import Path, PurePosixPath

from greenroom.core.runtime.compat import library
from greenroom.core.runtime.compat.rewriting.script import rewrite
from greenroom.core.runtime.compat.rewriting.syntax import parse, parts
from greenroom.core.runtime.grants import Mount

_OPENS_A_BLOCK = ("def ", "async ", "class ", "@", "if ", "try", "with ", "for ", "while ", "match ")
_LARGEST_MODULE = 16 << 20


def corrected_source(path: PurePosixPath, mount: Mount) -> str | None:
    """The source to run for the module at a script's path. With None, Monty reads it or refuses it itself.

    A module cannot see the script's globals, so its first line loads what it needs of Greenroom's modules.
    """
    code = _read(path, mount)
    if code is None:
        return None
    module = rewrite(code, library.supplied(Path(mount.host)), refuses_methods=False)
    if not module.modules:
        return None
    # Nor can it call a function that it does not define, so it imports the host's.
    loading = "; ".join([f"import {library.HOST_REGEX}", *library.loading_statements(module.modules, {})])
    source = module.code.encode()
    futures = [node for node in parts(parse(source)) if node.type == "future_import_statement"]
    if futures:
        end = futures[-1].end_byte
        return f"{source[:end].decode()}; {loading}{source[end:].decode()}"
    if module.code.startswith(_OPENS_A_BLOCK):
        return f"{loading}\n{module.code}"
    return f"{loading}; {module.code}"


def _read(path: PurePosixPath, mount: Mount) -> str | None:
    """The text of a regular file inside the mount. No link is followed, since one could lead out of it."""
    if not path.is_relative_to(mount.path) or ".." in path.parts:
        return None
    descriptors = []
    try:
        descriptors.append(os.open(mount.host, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW))
        for name in path.relative_to(mount.path).parts:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            descriptors.append(os.open(name, flags, dir_fd=descriptors[-1]))
        size = os.fstat(descriptors[-1]).st_size
        if not 0 < size <= _LARGEST_MODULE:  # A pipe or a device has no size.
            return None
        return os.read(descriptors[-1], size).decode("utf-8-sig")
    except (OSError, UnicodeDecodeError):
        return None
    finally:
        for descriptor in descriptors:
            os.close(descriptor)
