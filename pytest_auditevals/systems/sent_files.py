"""`send: file`: a PDF or a picture goes to the model as it is."""

import base64
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pytest_auditevals.errors import InputError, some
from pytest_auditevals.files.documents import SENDABLE
from pytest_auditevals.files.hashing import sha256
from pytest_auditevals.files.text import read_bytes, shown
from pytest_auditevals.goldset.documents import list_documents
from pytest_auditevals.goldset.model import Case, Goldset
from pytest_auditevals.schema.config import SystemConfig


def unreadable_as_text(problems: list[str], systems: list[str]) -> InputError:
    needed = f"The text is needed by {some(systems)}. " if systems else ""
    remedy = f"{needed}A model that reads PDFs and pictures can be given `send: file`."
    return InputError(*problems[:-1], f"{problems[-1]}\n  {remedy}")


def needs_text(config: SystemConfig | None) -> bool:
    """None stands for a test's own code."""
    return config is None or not (config.send == "file" or config.spec.is_recorded)


@dataclass(frozen=True)
class File:
    """It is read only while a request is built. Its name is never sent: it can give the answer away."""

    sha256: str
    media_type: str
    path: Path = field(compare=False)
    pages: int = field(compare=False)
    text: str = field(compare=False, repr=False)  # Providers send a PDF's text beside a picture of each page.

    @property
    def is_picture(self) -> bool:
        return self.media_type.startswith("image/")

    def base64(self) -> str:
        if sha256(data := read_bytes(self.path)) != self.sha256:
            raise InputError(f"{shown(self.path)}: changed while the run was under way. Undo that.")
        return base64.b64encode(data).decode()

    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64()}"


class SentFiles:
    def __init__(self, goldset: Goldset) -> None:
        self._folder = (goldset.path or Path()) / goldset.manifest.documents

    @cached_property
    def _paths(self) -> dict[str, Path]:
        return list_documents(self._folder)

    def of(self, case: Case) -> list[str | File]:
        """Its PDFs and pictures, with the text of its other documents between. Empty if it has none."""
        content, end = list[str | File](), 0
        for part in case.parts:
            if media_type := SENDABLE.get(Path(part.file).suffix.lower()):
                path = self._paths.get(part.file, self._folder / part.file)
                file = File(
                    part.sha256, media_type, path, len(part.page_starts), case.text[part.start : part.end]
                )
                content += [case.text[end : part.start].strip(), file]
                end = part.end
        return list(filter(None, [*content, case.text[end:].strip()])) if content else []
