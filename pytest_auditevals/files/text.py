"""Bytes to text, and text made safe to show."""

import math
import re
import unicodedata
from pathlib import Path

from charset_normalizer import CharsetMatch, from_bytes

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.limits import MAX_FILE_BYTES

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def shown(path: Path) -> str:
    """A path as the user would type it."""
    return file_name(str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))


def file_name(name: str) -> str:
    """The same text on any machine: macOS stores é as two characters, and the C locale gives raw bytes."""
    data = name.encode("utf-8", "surrogateescape")
    return unicodedata.normalize("NFC", data.decode("utf-8", "backslashreplace"))


def read_bytes(path: Path, most: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            size = path.stat().st_size  # A pipe has none.
            data = b"" if size > most else file.read(size or most + 1)
    except OSError as error:
        raise InputError(f"{shown(path)}: cannot be read ({error.strerror}). Check the path.") from None
    if max(size, len(data)) > most:
        raise InputError(f"{shown(path)}: larger than {most // 10**6} MB. Split the file.")
    return data


def decode(path: Path, most: int = MAX_FILE_BYTES) -> CharsetMatch:
    """The file's exact text (`str` of the result), with its `encoding` and whether it has a `bom`."""
    # A table of ids and signs does not look like language, so the order of _ENCODINGS decides, not the look.
    matches = from_bytes(
        read_bytes(path, most), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    for encoding in _ENCODINGS:
        for match in matches:
            if encoding in match.could_be_from_charset and "\0" not in str(match):
                return match
    raise InputError(f"{shown(path)}: not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")


def read_text(path: Path, most: int = MAX_FILE_BYTES) -> str:
    """The file's text with plain line ends, however it was saved."""
    return str(decode(path, most)).replace("\r\n", "\n").replace("\r", "\n")


def printable(text: str) -> str:
    """Text that can neither drive a terminal nor break XML."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)
