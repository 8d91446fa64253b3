"""What a page's fonts say of their letters, where PDFium has not understood it."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from pypdf import PageObject
from pypdf.generic import DictionaryObject, NameObject

from pytest_auditevals.files.marks import sign_font

_EAST_ASIAN = re.compile("/((GB|B5|ETen|CNS|KSC|90|83|EUC|Uni).*-[HV]|(Identity-)?V)$")  # encodings
_OF_SIGNS = re.compile("Pi(?![a-z])|Dingbat|Ornament|AdvP4C4E")  # The last are the maths of many journals.
_WESTERN = re.compile("Times|Arial(?!Uni)|Helvetica|Courier")


def family(font: str) -> str:
    """Without the tag of a subset, as in ABCDEF+Arial."""
    return font.rpartition("+")[2].removeprefix("/")


@lru_cache(maxsize=256)
def is_of_signs(font: str) -> bool:
    return bool(sign_font(font) or _OF_SIGNS.search(font))


class Fonts:
    def __init__(self, page: PageObject) -> None:
        self._page = page

    def letter(self, font: str, code: int) -> str | None:
        """By the glyph's name, such as f_i. None if it has none, or if two fonts of one name disagree."""
        from pdfminer.encodingdb import name2unicode

        try:
            (name,) = self._glyphs.get((family(font), code), set())
            return name2unicode(name)
        except (KeyError, ValueError):
            return None

    @cached_property
    def _glyphs(self) -> dict[tuple[str, int], set[str]]:
        glyphs: dict[tuple[str, int], set[str]] = {}
        for font in _all_fonts(self._page, set()):
            encoding, code = font.get_inherited("/Encoding"), 0
            for entry in (
                encoding.get_inherited("/Differences", ()) if isinstance(encoding, DictionaryObject) else ()
            ):
                if isinstance(entry, NameObject):
                    glyphs.setdefault((_family_of(font), code), set()).add(entry[1:])
                code = entry if isinstance(entry, int) else code + 1
        return glyphs

    def east_asian(self, font: str) -> list[str]:
        """The East Asian encodings of the fonts of this name. One that ends in V runs down the page."""
        if _WESTERN.match(font):  # Looking it up is slow.
            return []
        named = (each for each in _all_fonts(self._page, set()) if _family_of(each).startswith(family(font)))
        return [name for each in named if _EAST_ASIAN.match(name := str(each.get("/Encoding")))]


def _family_of(font: DictionaryObject) -> str:
    return family(str(font.get_inherited("/BaseFont", "")))


def _listed(holder: DictionaryObject, kind: str) -> dict[str, DictionaryObject]:
    resources = holder.get_inherited("/Resources")
    listed = resources.get_inherited(kind) if isinstance(resources, DictionaryObject) else None
    found = {name: listed[name] for name in listed} if isinstance(listed, DictionaryObject) else {}
    return {name: each for name, each in found.items() if isinstance(each, DictionaryObject)}


def _all_fonts(holder: DictionaryObject, seen: set[int]) -> Iterator[DictionaryObject]:
    """With those of the figures that are placed on the page."""
    seen.add(id(holder))
    yield from _listed(holder, "/Font").values()
    for figure in _listed(holder, "/XObject").values():
        if id(figure) not in seen:
            yield from _all_fonts(figure, seen)
