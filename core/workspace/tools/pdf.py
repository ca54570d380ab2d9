"""The text of a PDF, page by page."""

from typing import NamedTuple

from greenroom.core.text.content import SNIFFED
from greenroom.core.text.strings import counted, first_few
from greenroom.core.workspace.syntax.isolation import Unparsed, run_isolated

_HEADER = b"%PDF-"
_HYPHEN_AT_LINE_END = "\x02"
"""PDFium gives this in place of the hyphen and the line break."""
_MAX_PAGES_NAMED = 10


class PdfText(NamedTuple):
    """The text with a line that marks each page, and a note on what it lacks."""

    text: str
    note: str


def is_pdf(path: str, data: bytes) -> bool:
    """Whether it is a PDF, or was meant to be. Plain text with that suffix, such as a Git LFS pointer, is not."""
    if data.startswith(_HEADER):
        return True
    start = data[:SNIFFED]
    return path.lower().endswith(".pdf") and (_HEADER in start or b"\0" in start)


def pdf_text(path: str, data: bytes) -> PdfText:
    """It blocks. A PDF that gives no text raises a `ValueError` that says why."""
    try:
        pages = run_isolated(_page_texts, path, data)
    except Unparsed as reason:
        raise ValueError(f"{path} is a PDF that is {reason}.") from None
    if all(page is None for page in pages):
        raise _damaged(path)
    if not any(pages):
        raise ValueError(
            f"{path} is a PDF of {counted(len(pages), 'page')} with no text. It is probably scanned, and needs OCR."
        )
    notes = []
    for lacking, problem in [("", "Pages with no text, blank or scanned"), (None, "Damaged pages")]:
        if numbers := [str(number) for number, page in enumerate(pages, 1) if page == lacking]:
            notes.append(f"{problem}: {first_few(numbers, _MAX_PAGES_NAMED)}.")
    text = "".join(f"[page {number} of {len(pages)}]\n{page or ''}" for number, page in enumerate(pages, 1))
    return PdfText(text, " ".join(notes))


def _page_texts(path: str, data: bytes) -> list[str | None]:
    """The lines of each page, or None if it is damaged. PDFium is native code, so this runs in the worker."""
    import pypdfium2  # type: ignore[import-untyped]

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise ValueError(
                f"{path} is an encrypted PDF. Ask the user for a copy with no password."
            ) from None
        raise _damaged(path) from None
    pages: list[str | None] = []
    with document:
        for index in range(len(document)):
            try:
                page = document[index]
                text = page.get_textpage().get_text_bounded()
            except pypdfium2.PdfiumError:
                pages.append(None)
                continue
            page.close()
            lines = text.replace(_HYPHEN_AT_LINE_END, "-\n").strip().splitlines()
            pages.append("".join(f"{line}\n" for line in lines))
    return pages


def _damaged(path: str) -> ValueError:
    return ValueError(f"{path} is a damaged PDF, and cannot be read.")
