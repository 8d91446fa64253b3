"""The text of a document under review."""

from pathlib import Path

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.text import read_text, shown


def read_document(path: Path) -> str:
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{shown(path)}: holds no text. Restore the document.")
    return text
