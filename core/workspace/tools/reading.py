"""The read_file tool, and the preview that the workbench shows."""

import asyncio
from collections import Counter
from pathlib import Path
from typing import Any

from greenroom.core.approval import Ask
from greenroom.core.pictures.formats import picture_format
from greenroom.core.pictures.loading import load_picture
from greenroom.core.secrets.files.file_names import is_secret_file
from greenroom.core.secrets.registry import Secrets
from greenroom.core.text import charsets
from greenroom.core.text.charsets import Encoding
from greenroom.core.text.content import Content, decode, plain_lines
from greenroom.core.text.strings import counted
from greenroom.core.tools.context import ToolContext
from greenroom.core.workspace.changes.changeset import Changeset
from greenroom.core.workspace.changes.encodings import named_in_result
from greenroom.core.workspace.changes.hints import nearest_paths
from greenroom.core.workspace.changes.notebook import parse_notebook
from greenroom.core.workspace.fs import disk
from greenroom.core.workspace.fs.disk import MIB, Version
from greenroom.core.workspace.fs.paths import Paths, parents
from greenroom.core.workspace.fs.threads import sized
from greenroom.core.workspace.index.file_index import FileIndex
from greenroom.core.workspace.tools.excerpts import LARGEST_READ, Selection, excerpt
from greenroom.core.workspace.tools.notebook_view import notebook_excerpt
from greenroom.core.workspace.tools.pdf import is_pdf, pdf_text

_LONGEST_PREVIEW = 200_000


class ReadTool:
    """`read_file` for one session. It sees staged edits, and notes what the model has read."""

    def __init__(self, paths: Paths, index: FileIndex, secrets: Secrets, changeset: Changeset) -> None:
        self._paths = paths
        self._index = index
        self._secrets = secrets
        self._changeset = changeset

    async def review(self, arguments: dict[str, Any], context: ToolContext) -> Ask | None:
        """Ask before a secret file is read, if it exists."""
        path = self._changeset.resolve(arguments["path"])
        if not is_secret_file(path) and not is_secret_file(arguments["path"]):
            return None
        exists = self._changeset.staged_to_exist(path)
        if exists is None:
            exists = disk.status_of(self._paths.root, path) is not None
        if not exists:
            return None
        return Ask(reason=f"{path} may hold secrets. Values that Greenroom knows to be secret stay masked.")

    async def read_file(
        self,
        path: str,
        offset: int | None = None,
        limit: int | None = None,
        raw: bool = False,
        encoding: str | None = None,
        name: str | None = None,
        *,
        context: ToolContext,
    ) -> dict[str, Any]:
        if (offset is not None and offset < 0) or (limit is not None and limit < 1):
            raise ValueError("offset is a line number from 1, and limit a number of lines from 1.")
        file = await self._changeset.open(self._changeset.resolve(path))
        version = file.now
        if version is None or version.is_link:
            raise await missing(file.path, self._index)
        if is_secret_file(file.path):
            # The path may have led to another file when it was reviewed.
            if context.decision is None:
                raise PermissionError(f"Reading {file.path} needs the user's approval. Call read_file again.")
            self._secrets.watch(Path(self._paths.absolute(file.path)))
        if not raw and not encoding and picture_format(version.data):
            self._changeset.note_read(file)
            return {
                "path": file.path,
                "content": await asyncio.to_thread(load_picture, version.data, file.path),
            }
        selection = Selection(offset or 1, limit, name, raw)
        # A script may write raw text back, so that is never the text drawn from a PDF.
        if not raw and not encoding and is_pdf(file.path, version.data):
            self._changeset.note_read(file)
            return await asyncio.to_thread(self._pdf_window, file.path, version, selection)
        known = self._changeset.encodings.of(file.path, version)

        def work() -> tuple[Content, dict[str, Any]] | None:
            content = decode(version.data, known)
            if encoding:
                content = self._read_as(charsets.named(encoding), file.path, version, content)
            if content is None:
                return None
            return content, self._window(file.path, content, selection)

        if name:
            read = await asyncio.to_thread(work)
        else:
            read = await sized(len(version.data), work)
        # Of a binary file there is no more to be seen, so it may be replaced from now on.
        self._changeset.note_read(file)
        if read is None and is_pdf(file.path, version.data):
            raise ValueError(f"{file.path} is binary. Read it without 'raw' for the text of its pages.")
        if read is None:
            raise ValueError(
                f"{file.path} is binary ({counted(len(version.data), 'byte')}). Inspect it with bash, or "
                "give its 'encoding' if it is text."
            )
        content, result = read
        if encoding:
            self._changeset.set_encoding(file, content.encoding)
        return result

    def _read_as(self, encoding: Encoding, path: str, version: Version, usual: Content | None) -> Content:
        """The text in an encoding that the model named. `usual` is the text as it would be read otherwise."""
        content = decode(version.data, encoding)
        if content is None:
            raise ValueError(f"{path} is not valid {encoding.codec}.")
        # Read in the wrong encoding, a secret would pass the masks, and a script could convert it back.
        usual_text = usual.text if usual else version.data.decode(errors="replace")
        if not self._secrets_in(usual_text) <= self._secrets_in(content.text):
            raise PermissionError(f"{path} holds a secret that could not be masked in {encoding.codec}.")
        return content

    def _secrets_in(self, text: str) -> Counter[str]:
        return Counter(text[span[0] : span[1]] for span in self._secrets.spans(text))

    def _window(self, path: str, content: Content, selection: Selection) -> dict[str, Any]:
        notebook = None
        if not selection.raw and not selection.name:
            notebook = parse_notebook(path, content.text)
        if notebook:
            result = notebook_excerpt(path, notebook, selection, self._secrets.mask)
        else:
            result = excerpt(path, self._secrets.mask(content.text), selection)
        return _with_note(result, _encoding_notes(content)) | named_in_result(content)

    def _pdf_window(self, path: str, version: Version, selection: Selection) -> dict[str, Any]:
        text, note = pdf_text(path, version.data)
        return _with_note(excerpt(path, self._secrets.mask(text), selection), note)


async def missing(path: str, index: FileIndex) -> FileNotFoundError:
    """The error for a path that has no file, with the nearest paths that do."""

    def hint() -> str:
        # The nearest folder is looked at afresh, since the sample may be old or leave it out.
        known = index.sample()
        beside = next(filter(None, map(index.children, [*parents(path), ""])), [])
        others = [*known, *(child.path for child in beside)]
        return nearest_paths(path, [other for other in others if other != path])

    advice = await asyncio.to_thread(hint) or " glob lists the files."
    return FileNotFoundError(f"There is no {path!r}.{advice}")


def preview(paths: Paths, secrets: Secrets, given: str) -> str:
    """A file's masked text, or a line that says why it is not shown."""
    try:
        path = paths.resolve(given)
        if is_secret_file(path):
            return "This file may hold secrets, so it is not shown."
        version = disk.load(paths.root, path, LARGEST_READ)
    except disk.TooLarge:
        return f"This file is over {LARGEST_READ // MIB} MiB, so it is not shown."
    except (OSError, ValueError) as error:
        return str(error)
    if version is None:
        return "This file no longer exists."
    content = decode(version.data)
    if content is None:
        return f"A binary file of {counted(len(version.data), 'byte')}."
    text = plain_lines(secrets.mask(content.text))
    if len(text) > _LONGEST_PREVIEW:
        return f"{text[:_LONGEST_PREVIEW]}\n[… {len(text) - _LONGEST_PREVIEW:,} more characters …]"
    return text


def _with_note(result: dict[str, Any], note: str) -> dict[str, Any]:
    if not note:
        return result
    return result | {"note": f"{result.get('note', '')} {note}".lstrip()}


def _encoding_notes(content: Content) -> str:
    notes = []
    if content.guessed:
        notes.append(
            f"The file is not valid UTF-8, and reading it as {content.codec} is a guess. If the text looks "
            "wrong, or before you add characters beyond ASCII, read it again with its 'encoding'."
        )
    if content.strays:
        notes.append(
            f"Bytes that are not {content.codec} stand as characters from U+10FE80 on, and are written back "
            "as they were."
        )
    if not content.exact:
        notes.append(f"It cannot be edited, since writing it as {content.codec} would alter other bytes.")
    return " ".join(notes)
