"""The text of a document under review: Markdown, plain text, PDF or Word."""

from collections.abc import Collection
from importlib.util import find_spec
from pathlib import Path

from pytest_auditevals.errors import InputError, missing_extra, some
from pytest_auditevals.files.text import read_text, shown

_UNREADABLE = (".doc", ".docm", ".rtf", ".odt", ".pages", ".ppt", ".pptx", ".xls", ".xlsx", ".msg")
_PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".gif", ".heic")
_EXTRAS = {".pdf": ("pdf", "pypdf"), ".docx": ("word", "docx")}  # Each with the module that it brings.


def missing_extras(names: Collection[str]) -> list[str]:
    """What must be installed before these documents can be read."""
    return [
        str(missing_extra(f"Reading {some(needing)}", extra))
        for suffix, (extra, module) in _EXTRAS.items()
        if (needing := [name for name in names if name.lower().endswith(suffix)]) and not find_spec(module)
    ]


def read_document(path: Path, picture_pages: Collection[int] = ()) -> str:
    """`picture_pages` are the pages of a PDF that are known to be pictures with nothing to read."""
    suffix = path.suffix.lower()
    if suffix in _UNREADABLE:
        raise InputError(f"{shown(path)}: {suffix} files cannot be read. Save it as .docx, PDF or text.")
    if suffix in _PICTURES:
        raise InputError(f"{shown(path)}: is a picture. Run it through OCR, and save it as PDF or text.")
    if suffix == ".pdf":
        from pytest_auditevals.files.pdf import read_pdf

        text = read_pdf(path, picture_pages)
    elif suffix == ".docx":
        from pytest_auditevals.files.word import read_word

        text = read_word(path)
    else:
        text = read_text(path)
    if not text.strip():
        raise InputError(f"{shown(path)}: holds no text. Restore the document.")
    if text.startswith("%PDF-"):
        raise InputError(f"{shown(path)}: is a PDF. End its name in .pdf.")
    if text.startswith("version https://git-lfs"):
        raise InputError(f"{shown(path)}: is a Git LFS pointer, not the document. Run: git lfs pull")
    return text
