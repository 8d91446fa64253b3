"""A page's letters: what each is, and where it stands."""

import ctypes
import re
import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pypdfium2 as pdfium
from numpy.typing import NDArray

from pytest_auditevals.files.marks import UNKNOWN, sign_font, with_signs
from pytest_auditevals.files.pdf import native
from pytest_auditevals.files.pdf.drawings import Drawings
from pytest_auditevals.files.pdf.fonts import Fonts, is_of_signs
from pytest_auditevals.files.pdf.geometry import Box, upright
from pytest_auditevals.files.pdf.hidden import unseen

_LIGATURES = dict(zip(range(0xFB00, 0xFB07), ("ff", "fi", "fl", "ffi", "ffl", "st", "st"), strict=True))
_LINE_END_HYPHENS = {0x2: "-", 0xFFFE: "-", 0xAD: "-"}
_NO_LETTER = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ue000-\uf8ff]")
_POSING = re.compile("[A-Za-zÀ-ÖØ-öø-ÿ]")  # In a font of signs, these stand for something else.
_OWN_CODES = 0x100000  # From here on, a code stands for several letters that are drawn as one.
# TeX draws an accent apart from its letter.
_ACCENTS = dict(
    zip(
        map(ord, "`´ˆ˜¯˘˙¨˚˝ˇ¸˛"),
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_SPACE, _BLANK, _ACCENT = 1, 2, 3
_KINDS = np.zeros(0x10000, np.int8)  # by code
(
    _KINDS[[9, 32, 0xA0, 0x202F, *range(0x2000, 0x200B)]],
    _KINDS[[10, 13, 0x200B, 0xFEFF]],
    _KINDS[list(_ACCENTS)],
) = _SPACE, _BLANK, _ACCENT


class Letters:
    """Those that are drawn, without the spaces, as arrays in the order of the file."""

    def __init__(self, page: pdfium.PdfPage, fonts: Fonts, has_layers: bool) -> None:
        self._page, self._fonts = page.get_textpage(), fonts
        self._address, self._spelled = native.address(self._page.raw), _LIGATURES | _LINE_END_HYPHENS
        self._font_names: dict[int, str] = {}  # by address
        codes = self._codes()
        kinds = _KINDS.take(codes, mode="clip")
        self.index = np.flatnonzero((kinds != _SPACE) & (kinds != _BLANK))  # among PDFium's characters
        self.code, self.after_space = codes[self.index], (kinds[self.index - 1] == _SPACE) & (self.index > 0)
        sample = self.types(self.index[:: len(self.index) // 20 + 1])[1]
        angles = Counter((np.round(sample / 90).astype(int) % 4).tolist())
        self.turns: int = angles.most_common(1)[0][0] if angles else -page.get_rotation() // 90 % 4
        self.bounds = Box(*upright(self.turns, *page.get_bbox()))
        left, top, right, bottom = self.numbers("GetLooseCharBox", np.float32, 4, self.index)
        self.edges = np.array(upright(self.turns, left, bottom, right, top))
        (x, y), box = (self.edges[:2] + self.edges[2:]) / 2, self.bounds
        self._keep((box.left <= x) & (x <= box.right) & (box.top <= y) & (y <= box.bottom))
        self.drawings = Drawings(page, self.turns, self.bounds)
        self._name_unmapped()
        self.hidden = self._take_hidden(page, has_layers)
        self._drop_copies(is_level=len(angles) == 1)
        self._join_accents()

    def ask(self, what: str, index: NDArray[np.intp]) -> list[Any]:
        return native.each(f"FPDFText_{what}", self._address, index.tolist())

    def numbers(self, what: str, kind: type, width: int, index: NDArray[np.intp]) -> NDArray[Any]:
        found = native.written(f"FPDFText_{what}", kind, width, index.tolist(), self._address)
        return found if np.isfinite(found).all() else np.nan_to_num(found)

    def origins(self, index: NDArray[np.intp]) -> tuple[NDArray[np.float32], ...]:
        x, y = self.numbers("GetCharOrigin", np.float64, 2, index)
        return upright(self.turns, x, y, x, y)[:2]

    def types(self, index: NDArray[np.intp]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The size of each of these letters, and its angle. A size below zero turns it round."""
        a, b, c, d, *_ = self.numbers("GetMatrix", np.float32, 6, index)
        sizes = np.array(self.ask("GetFontSize", index))
        return np.abs(sizes) * np.hypot(c, d), np.degrees(np.arctan2(b, a)) + 180 * (sizes < 0)

    def fonts(self, index: NDArray[np.intp]) -> list[str]:
        fonts = list(map(native.function("FPDFTextObj_GetFont"), self.ask("GetTextObject", index)))
        self._font_names |= {font: _font_name(font) for font in set(fonts) - self._font_names.keys()}
        return [self._font_names[font] for font in fonts]

    def lack_a_font(self) -> bool:
        """PDFium drops East Asian text whose font is neither in the file nor on this machine."""
        fonts, is_embedded = self.drawings.texts.fonts(), native.function("FPDFFont_GetIsEmbedded")
        missing = [font for font in fonts if not is_embedded(font)]
        silent = [font for font in missing if font not in self._font_names]
        # So is one that draws only spaces, which are never most of a page that has letters.
        is_most = len(self.index) > 0 and sum(fonts[font] for font in silent) > max(0.75 * fonts.total(), 50)
        encodings = ((font, each) for font in missing for each in self._fonts.east_asian(_font_name(font)))
        return is_most or any(font in silent or encoding.endswith("V") for font, encoding in encodings)

    def are_plain(self) -> bool:
        """Whether each code is its letter, as on most pages."""
        code = self.code
        return not ((code < 32) | (code >= 0x7F) & (code <= 0xAD) & (code != 0xA7) | (code >= 0xD800)).any()

    def legible(self, text: str, font: str) -> str:
        if is_of_signs(font) and not sign_font(font):
            return _POSING.sub(UNKNOWN, self.legible(text, ""))
        # PDFium gives a letter beyond U+FFFF as two halves, which UTF-16 joins.
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return _NO_LETTER.sub(UNKNOWN, with_signs(text, font).translate(self._spelled))

    def _codes(self) -> NDArray[np.uint32]:
        count, text = self._page.count_chars(), self._page.get_text_range()
        if len(text) != count:  # It leaves out the letters that have no code.
            return np.array(self.ask("GetUnicode", np.arange(count)), np.uint32)
        return np.frombuffer(text.encode("utf-32-le"), np.uint32)

    def _keep(self, which: NDArray[Any]) -> None:
        if which.dtype != bool or not which.all():
            self.index, self.code, self.edges = self.index[which], self.code[which], self.edges[:, which]
            self.after_space = self.after_space[which]

    def _spell(self, letter: int, text: str) -> None:
        self.code[letter] = ord(text) if len(text) == 1 else _OWN_CODES + len(self._spelled)
        if len(text) > 1:
            self._spelled[_OWN_CODES + len(self._spelled)] = text

    def _name_unmapped(self) -> None:
        """For a letter that its font does not name, PDFium gives the glyph's number as if it were a code."""
        # Asking for every letter is slow, so one of each kind is asked first. Fonts differ in its size.
        width, height = np.round((self.edges[2:] - self.edges[:2]) * 16).astype(np.int64)
        kinds = (width % 2048 << 27) + (height % 2048 << 16) + self.code % 2**16
        kinds = np.sort((kinds << 25) + self.index)
        if 1 in self.ask("HasUnicodeMapError", kinds[np.diff(kinds >> 25, prepend=-1) != 0] % 2**25):
            unmapped = np.flatnonzero(np.array(self.ask("HasUnicodeMapError", self.index)) == 1)
            for i, font in zip(unmapped.tolist(), self.fonts(self.index[unmapped]), strict=True):
                if not sign_font(font):
                    self._spell(i, self._fonts.letter(font, int(self.code[i])) or UNKNOWN)
        if len(unknown := np.flatnonzero((self.code == ord(UNKNOWN)) | (self.code == 0))):
            # The dots that lead to a page number often have no name, but their ink tells them.
            left, right, bottom, top = self.numbers("GetCharBox", np.float64, 4, self.index[unknown])
            left, top, right, bottom = upright(self.turns, left, bottom, right, top)
            dot = 0.18 * (self.edges[3] - self.edges[1])[unknown]
            is_low = np.abs(self.origins(self.index[unknown])[1] - bottom) < dot / 4
            is_dot = (right - left < dot) & (bottom - top < dot) & (bottom - top > dot / 4) & is_low
            self.code[unknown[is_dot]] = ord(".")

    def _take_hidden(self, page: pdfium.PdfPage, has_layers: bool) -> str:
        doubtful, cut = self.drawings.doubtful_texts(has_layers), self.drawings.texts.cut_off(self.bounds)
        if not (doubtful or cut) or not len(self.index):
            return ""
        drawn_by = np.array([each or 0 for each in self.ask("GetTextObject", self.index)])
        if (hidden := np.isin(drawn_by, doubtful)).any():
            hidden[hidden] = unseen(page, self.turns, self.bounds, doubtful, self.edges[:, hidden])
        (x, y), outside = (self.edges[:2] + self.edges[2:]) / 2, np.zeros(len(hidden), bool)
        for i in np.flatnonzero(np.isin(drawn_by, list(cut))).tolist():
            outside[i] = not cut[drawn_by[i]].holds(x[i], y[i])
        # A word that is only partly cut off is kept whole: what is left of a figure would be another.
        word = np.cumsum(np.diff(self.index, prepend=0) > 1)
        hidden |= ~np.isin(word, word[~outside])
        words = np.split(self.code[hidden], np.flatnonzero(np.diff(self.index[hidden]) > 1) + 1)
        self._keep(~hidden)
        return self.legible(" ".join("".join(map(chr, word.tolist())) for word in words), "")

    def _drop_copies(self, is_level: bool) -> None:
        """Bold, shadows and halos are made by drawing twice: letter by letter, or in whatever fragments."""
        again = np.flatnonzero(self.code[1:] == self.code[:-1])
        near = 0.1 * (self.edges[2] - self.edges[0])[again]
        if len(again := again[(np.abs(self.edges[:, again + 1] - self.edges[:, again]) < near).all(0)]):
            # The ff of a ligature is drawn in one go.
            ones, others = (self.ask("GetTextObject", self.index[i]) for i in (again, again + 1))
            self._keep(
                np.delete(
                    np.arange(len(self.code)),
                    again[np.not_equal(ones, others) | (self.code[again] >= _OWN_CODES)] + 1,
                )
            )
        if is_level and (once := _each_once(self.index, self.code, self.edges)) is not None:
            self._keep(once)
            # It may have been a copy's.
            is_apart = np.abs(self.edges[0, 1:] - self.edges[2, :-1]) > 0.5
            self.after_space[1:] &= is_apart | (np.diff(self.index) == 2)

    def _join_accents(self) -> None:
        kept = np.ones(len(self.code), bool)
        for i in np.flatnonzero(_KINDS.take(self.code, mode="clip") == _ACCENT).tolist():
            accent = Box(*self.edges[:, i].tolist())
            for j in (j for j in (i + 1, i - 1) if 0 <= j < len(kept) and int(self.code[i]) in _ACCENTS):
                letter, box = chr(self.code[j]).replace("ı", "i"), Box(*self.edges[:, j].tolist())
                if (
                    letter.isalpha()
                    and box.left + 0.5 < accent.centre[0] < box.right - 0.5
                    and box.meets(accent)
                ):
                    self._spell(j, unicodedata.normalize("NFC", letter + _ACCENTS[int(self.code[i])]))
                    self.after_space[j] = self.after_space[min(i, j)]
                    if j < i < len(kept) - 1:
                        self.after_space[i + 1] = False  # A gap will tell.
                    kept[i] = False
                    break
        self._keep(kept)


def _font_name(font: int) -> str:
    name = ctypes.create_string_buffer(128)
    native.function("FPDFFont_GetBaseFontName")(font, name, len(name))
    return name.value.decode("latin-1")


def _each_once(
    index: NDArray[np.intp], codes: NDArray[np.uint32], edges: NDArray[np.float32]
) -> NDArray[np.intp] | None:
    """If lines are drawn over themselves, in whatever fragments: which letters to keep, in what order."""
    spots = np.sort((np.round(edges[3]).astype(np.int64) << 42) + (edges[0].astype(np.int64) << 21) + codes)
    if np.diff(spots).all():  # as on most pages
        return None
    left, line = edges[0], np.unique(np.round(edges[3]), return_inverse=True)[1]
    order = np.lexsort((left, codes, line))
    same = (np.diff(codes[order]) == 0) & (np.diff(line[order]) == 0) & (np.diff(left[order]) < 0.5)
    copies = order[1:][same & (np.abs(np.diff(index[order])) > 1)]  # The ff of a ligature is not one.
    if not len(copies) or runs_leftwards(codes).any():
        return None
    # A few are chance, where two different texts overlap.
    is_doubled = np.bincount(line[copies], minlength=line.max() + 1) > 0.1 * np.bincount(line)
    kept = np.setdiff1d(np.arange(len(codes)), copies[is_doubled[line[copies]]])
    doubled = is_doubled[line[kept]]
    rebuilt = kept[doubled]
    return np.concatenate([kept[~doubled], rebuilt[np.lexsort((np.round(left[rebuilt], 1), line[rebuilt]))]])


def runs_leftwards(codes: NDArray[np.uint32]) -> NDArray[np.bool_]:
    return (codes >= 0x590) & (codes < 0x900) | (codes >= 0xFB1D) & (codes < 0xFF00)
