"""Excel and Word files, which are zip archives of XML."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.limits import MAX_UNPACKED_BYTES, MAX_XML_BYTES
from pytest_auditevals.files.text import read_bytes, shown


@contextmanager
def parsing(path: Path, kind: str) -> Iterator[None]:
    """On a damaged file, the libraries raise whatever their code trips over."""
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about styles and the like.
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{shown(path)}: cannot be read as {kind} ({str(error)[:100] or type(error).__name__}). Open it, "
            "remove any password, and save it again."
        ) from None


def read_archive(path: Path) -> io.BytesIO:
    """The file, if it unpacks to a sensible size. zipfile gives no more than the sizes that it lists."""
    from zipfile import ZipFile

    data = io.BytesIO(read_bytes(path))
    with ZipFile(data) as archive:
        members = archive.infolist()
    xml = sum(member.file_size for member in members if "/media/" not in member.filename)
    if xml > MAX_XML_BYTES or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{shown(path)}: unpacks to more than {MAX_XML_BYTES // 10**6} MB, or "
            f"{MAX_UNPACKED_BYTES // 10**6} MB with its pictures. Split the file."
        )
    return data
