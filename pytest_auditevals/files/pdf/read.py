"""The text of a PDF. A page whose words cannot be had is named, since nobody would see them missing."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from logging.handlers import BufferingHandler
from typing import NamedTuple

import pypdfium2 as pdfium
from pypdf import PageObject, PdfReader
from pypdf.generic import DictionaryObject, StreamObject
from pypdfium2 import raw

from pytest_auditevals.errors import InputError, some
from pytest_auditevals.files.archive import parsing
from pytest_auditevals.files.limits import MAX_FILE_BYTES, MAX_PAGE_BYTES, MAX_PAGES
from pytest_auditevals.files.marks import DRAWING, OCR, PICTURE, UNKNOWN, marked
from pytest_auditevals.files.pdf.annotations import Annotations, read_annotations
from pytest_auditevals.files.pdf.drawings import Drawings
from pytest_auditevals.files.pdf.fonts import Fonts
from pytest_auditevals.files.pdf.geometry import Piece
from pytest_auditevals.files.pdf.layout import lay_out
from pytest_auditevals.files.pdf.letters import Letters
from pytest_auditevals.files.pdf.lines import beside_labels
from pytest_auditevals.files.pdf.runs import pieces_of
from pytest_auditevals.files.reading import Reading, Unread

_STAMP = 300  # characters: a scan may carry a page number and a "controlled copy" notice as real text
_OUTLINES = 200  # curves: letters that were turned into drawings
_BROKEN_WORD = re.compile(rf"[a-z]{{2}}{UNKNOWN}+[a-z]|{UNKNOWN}[a-z]{{2}}|{UNKNOWN}\d")


class _Page(NamedTuple):
    text: str
    unread: Unread | None
    comments: list[str]


def read_pdf(file: str, data: bytes, comments: bool) -> Reading:
    texts, starts, unread, size, comment_count = list[str](), list[int](), list[tuple[int, Unread]](), 0, 0
    with parsing(file, "a PDF"), _complaints() as complaints:
        structure = PdfReader(io.BytesIO(data))
        _check(file, structure, complaints)
        has_layers = _has_layers_off(structure)
        with closing(pdfium.PdfDocument(data)) as document:
            if len(document) != len(structure.pages):
                raise InputError(f"{file}: its list of pages is damaged. Export the PDF again.")
            for i, described in enumerate(structure.pages):
                with closing(document[i]) as drawn:
                    page = _read_page(drawn, described, has_layers)
                notes = [marked("comment", words) for words in page.comments if comments]
                starts.append(size)
                if text := "\n".join([page.text, *notes]).strip("\n"):
                    texts.append(text)
                    size += len(text) + 2
                if page.unread:
                    unread.append((i + 1, page.unread))
                comment_count += len(page.comments)
                if size > MAX_FILE_BYTES:
                    raise InputError(
                        f"{file}: holds more than {MAX_FILE_BYTES // 10**6} MB of text. Split it."
                    )
    # A field's value can hold half of a surrogate pair, which no request could carry.
    text = "\n\n".join(texts).encode("utf-8", "replace").decode()
    if not unread and not text.replace(PICTURE, "").replace(DRAWING, "").strip():
        unread = [(number, Unread.SCAN) for number in range(1, len(starts) + 1) if text]
    return Reading(text, tuple(starts), tuple(unread), comment_count)


def _check(file: str, structure: PdfReader, complaints: list[logging.LogRecord]) -> None:
    """PDFium unpacks a page whatever its size, and takes a damaged one for a blank."""
    if len(structure.pages) > MAX_PAGES:
        raise InputError(f"{file}: has more than {MAX_PAGES:,} pages. Split it.")
    if "/Collection" in structure.root_object or structure.root_object.get("/NeedsRendering") == True:  # noqa: E712
        raise InputError(
            f"{file}: is a portfolio or a dynamic form, whose pages hold only a cover. Print it to a new PDF."
        )
    damaged = []
    for number, page in enumerate(structure.pages, 1):
        complaints.clear()
        contents = page.get_inherited("/Contents")
        streams = [each.get_object() for each in contents] if isinstance(contents, list) else [contents]
        size = sum(len(each.get_data()) for each in streams if isinstance(each, StreamObject))
        if size > MAX_PAGE_BYTES:
            raise InputError(
                f"{file}: page {number} unpacks to more than {MAX_PAGE_BYTES // 10**6} MB. Simplify it."
            )
        if any(not size or each.name == "pypdf.filters" for each in complaints):
            damaged.append(str(number))
    if damaged:
        raise InputError(f"{file}: page {some(damaged)} is damaged. Export the PDF again.")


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


def _has_layers_off(structure: PdfReader) -> bool:
    layers = structure.root_object.get_inherited("/OCProperties")
    view = layers.get_inherited("/D") if isinstance(layers, DictionaryObject) else None
    return isinstance(view, DictionaryObject) and any(map(view.get_inherited, ("/OFF", "/AS", "/BaseState")))


def _has_notes(page: pdfium.PdfPage) -> bool:
    """More than links. PDFium tells that far sooner than pypdf."""
    notes = [raw.FPDFPage_GetAnnot(page.raw, i) for i in range(raw.FPDFPage_GetAnnotCount(page.raw))]
    kinds = {raw.FPDFAnnot_GetSubtype(note) for note in notes}
    for note in notes:
        raw.FPDFPage_CloseAnnot(note)
    return bool(kinds - {raw.FPDF_ANNOT_LINK})


def _read_page(drawn: pdfium.PdfPage, described: PageObject, has_layers: bool) -> _Page:
    letters = Letters(drawn, Fonts(described), has_layers)
    drawings = letters.drawings
    annotations = (
        read_annotations(described, letters.turns, letters.bounds) if _has_notes(drawn) else Annotations()
    )
    words = pieces_of(letters, drawings.rules, annotations.struck)
    text = lay_out(
        drawings.with_marks(words + beside_labels(annotations.fields, words)), drawings.rules, letters.bounds
    )
    unread = Unread.FONT if letters.lack_a_font() else _unread(words, drawings)
    parts = (OCR * drawings.is_ocr, text, marked("hidden", letters.hidden))
    return _Page("\n\n".join(filter(None, parts)), unread, annotations.comments)


def _unread(words: list[Piece], drawings: Drawings) -> Unread | None:
    text = "".join(piece.text for piece in words).replace(" ", "")
    # A lone sign with no name is shown as such. In a word or a figure, it changes what is said.
    if UNKNOWN in text and (
        any(_BROKEN_WORD.search(piece.text) for piece in words)
        or text.count(UNKNOWN) > max(len(text) / 10, 3)
        or sum(UNKNOWN * 3 in piece.text for piece in words) > 1
    ):
        return Unread.FONT
    if len(text) < _STAMP and drawings.pictured > 0.5 and not drawings.is_ocr:
        return Unread.SCAN
    if not text and (drawings.pictured > 0.1 or drawings.curves > _OUTLINES):
        return Unread.SCAN
    return None
