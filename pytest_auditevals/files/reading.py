"""What a reader makes of a document's bytes."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from pytest_auditevals.errors import some


class Unread(StrEnum):
    """Why the words of a page cannot be had."""

    SCAN = "scan"
    FONT = "font"
    PICTURE = "picture"  # the whole file is one


@dataclass(frozen=True)
class Reading:
    """It depends on the content alone, and names no file, so that it can be kept."""

    text: str
    page_starts: tuple[int, ...] = ()  # where in the text each page of a PDF starts
    unread: tuple[tuple[int, Unread], ...] = ()  # by page number
    comments: int = 0  # how many the file has, whether or not they are in the text

    def unread_problems(self, file: str, name: str = "", picture_pages: Collection[int] = ()) -> list[str]:
        """Why the text cannot stand for the file, which a manifest calls `name`.

        `picture_pages` are known to hold nothing to read.
        """

        def pages(cause: Unread) -> list[str]:
            return [str(page) for page, why in self.unread if why is cause and page not in picture_pages]

        problems, total = [], len(self.page_starts)
        if pages(Unread.PICTURE):
            problems.append(f"{file}: is a picture. Run it through OCR, and save it as PDF or text.")
        if (scans := pages(Unread.SCAN)) and len(scans) == total:
            problems.append(f"{file}: is a scan, with no text to read. Run it through OCR first.")
        elif scans:
            remedy = "Run it through OCR."
            if name:
                listed = f'{{"{name}": [{", ".join(scans)}]}}'
                remedy += f" If it is only a picture, list it in manifest.yaml: picture_pages: {listed}"
            problems.append(
                f"{file}: page {some(scans, 20)} of {total} is a scan, with no text to read. {remedy}"
            )
        if garbled := pages(Unread.FONT):
            problems.append(
                f"{file}: page {some(garbled, 20)} of {total} has no readable text, as its font is missing "
                "or has no Unicode table. Export the PDF again, or run it through OCR."
            )
        return problems
