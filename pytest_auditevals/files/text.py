"""Bytes to text, and text made safe to show."""

import re
from pathlib import Path

from charset_normalizer import from_bytes

from pytest_auditevals.errors import InputError

MAX_FILE_BYTES = 200_000_000
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def shown(path: Path) -> str:
    """A path as the user would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{shown(path)}: larger than {MAX_FILE_BYTES // 10**6} MB. Split the file.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{shown(path)}: cannot be read ({error.strerror}). Check the path.") from None


def read_text(path: Path) -> str:
    """The file's text with plain line ends, however it was saved."""
    best = from_bytes(read_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best is None:
        raise InputError(f"{shown(path)}: not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return str(best).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Text that can neither drive a terminal nor break XML."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
