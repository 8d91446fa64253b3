"""The text of a PDF. A page whose words cannot be had is refused, since nobody would see them missing."""

import io
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from pytest_auditevals.errors import InputError, missing_extra, refuse, some
from pytest_auditevals.files.archive import parsing
from pytest_auditevals.files.limits import MAX_FILE_BYTES, MAX_PAGE_BYTES, MAX_PAGES
from pytest_auditevals.files.text import read_bytes, shown

_STAMP = 150  # characters: a scan may carry a page number or a "controlled copy" line as real text
_OUTLINES = 200  # curves: letters that were turned into drawings


def read_pdf(path: Path, picture_pages: Collection[int]) -> str:
    file = shown(path)
    try:
        from pypdf import PdfReader
    except ImportError:
        raise missing_extra(f"{file}: reading a PDF", "pdf") from None
    texts, scans, damaged, size = list[str](), list[str](), list[str](), 0
    with parsing(path, "a PDF"), _complaints() as complaints:
        pages = PdfReader(io.BytesIO(read_bytes(path))).pages
        if len(pages) > MAX_PAGES:
            raise InputError(f"{file}: has more than {MAX_PAGES:,} pages. Split it.")
        for number, page in enumerate(pages, 1):
            complaints.clear()
            if (contents := page.get_contents()) is not None and len(contents.get_data()) > MAX_PAGE_BYTES:
                raise InputError(
                    f"{file}: page {number} unpacks to more than {MAX_PAGE_BYTES // 10**6} MB. Simplify it."
                )
            text, is_scan = _read_page(page)
            if any(not text or each.name == "pypdf.filters" for each in complaints):
                damaged.append(str(number))
            elif is_scan and number not in picture_pages:
                scans.append(str(number))
            texts.append("\n".join([text, *_annotations(page)]).strip())
            if (size := size + len(texts[-1])) > MAX_FILE_BYTES:
                raise InputError(f"{file}: holds more than {MAX_FILE_BYTES // 10**6} MB of text. Split it.")
    problems = [f"{file}: page {some(damaged)} is damaged. Export the PDF again."] if damaged else []
    if scans and len(scans) == len(texts):
        problems.append(f"{file}: is a scan, with no text to read. Run it through OCR first.")
    elif scans:
        problems.append(
            f"{file}: page {some(scans, 20)} of {len(texts)} is a scan, with no text to read. Run it through "
            "OCR, or list a page that is only a picture under `picture_pages` in manifest.yaml."
        )
    refuse(problems)
    # A font's table can yield half of a surrogate pair, which no request could carry.
    return "\n\n".join(filter(None, texts)).encode("utf-8", "replace").decode()


@contextmanager
def _complaints() -> Iterator[list[logging.LogRecord]]:
    """pypdf reads on past damage, and only logs it."""
    logger, handler = logging.getLogger("pypdf"), BufferingHandler(1 << 30)
    handler.setLevel(logging.WARNING)
    level = logger.level
    logger.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _read_page(page: Any) -> tuple[str, bool]:
    """The page's text, and whether it shows much that the text does not hold."""
    pictured, curves = 0.0, 0

    def visit(operator: bytes, operands: Any, matrix: list[float], text_matrix: Any) -> None:
        nonlocal pictured, curves
        if operator in (b"Do", b"INLINE IMAGE"):  # A picture is a unit square, which the matrix scales.
            pictured += abs(matrix[0] * matrix[3] - matrix[1] * matrix[2])
        curves += operator == b"c"

    text = page.extract_text(visitor_operand_before=visit).strip()
    share = pictured / (abs(page.mediabox.width * page.mediabox.height) or 1)
    if not text:
        return text, pictured > 0 or curves > _OUTLINES
    return text, len(text) < _STAMP and share > 0.5


def _annotations(page: Any) -> Iterator[str]:
    """What was typed into a form's fields or over the page, which is not part of the page's own text."""
    for reference in page.annotations or ():
        note = reference.get_object()
        if not isinstance(note, dict):
            continue
        field = note if "/T" in note or "/Parent" not in note else note["/Parent"]
        if note.get("/Subtype") == "/Widget" and "/V" in field:
            value = field["/V"]
            shown_value = "signed" if field.get("/FT") == "/Sig" else str(value).removeprefix("/")
            yield f"[field {field.get('/T', '')}: {shown_value}]"
        elif note.get("/Subtype") not in ("/Link", "/Popup") and "/Contents" in note and note["/Contents"]:
            yield f"[comment: {note['/Contents']}]"
