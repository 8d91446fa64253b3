"""The numbers that Word puts before steps and headings. They are not in the text, and get cited."""

import re
from collections import defaultdict
from collections.abc import Sequence

from pytest_auditevals.files.marks import TICKED, UNTICKED, with_signs
from pytest_auditevals.files.word.elements import Element, Styles, W, by_id, is_on, value

_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}

_UNITS = "One Two Three Four Five Six Seven Eight Nine Ten Eleven Twelve"
_ORDINALS = "First Second Third Fourth Fifth Sixth Seventh Eighth Ninth Tenth Eleventh Twelfth"
_HAN = [
    (tens + units).removeprefix("一" if tens else "")
    for tens in ("", *(f"{n}十" for n in "一二三四五六七八九"))
    for units in ("", *"一二三四五六七八九")
][1:]
# By how a format's name starts. Past the end of its list, a number is written in digits.
_NAMED: dict[str, Sequence[str]] = {
    "cardinalText": _UNITS.split(),
    "ordinalText": _ORDINALS.split(),
    "decimalEnclosedCircle": "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳",
    "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя",
    "russianUpper": "АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ",
    "arabicAlpha": "أبتثجحخدذرزسشصضطظعغفقكلمنهوي",
    "arabicAbjad": "أبجدهوزحطيكلمنسعفصقرشتثخذضظغ",
    "hebrew": "אבגדהוזחטי",
    "ideographTraditional": "甲乙丙丁戊己庚辛壬癸",
    **dict.fromkeys(("chineseCounting", "japaneseCounting", "taiwaneseCounting"), _HAN),
}


class Numbering:
    def __init__(self, parts: list[Element], styles: Styles) -> None:
        self._styles = styles
        self._lists = by_id(parts, "num", "numId")
        self._kinds = by_id(parts, "abstractNum", "abstractNumId")
        self._counts: defaultdict[str | None, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str | None, int]] = set()

    def _kind(self, list_id: str | None) -> str | None:
        """A list that takes its look from a list style names the style, which names the list that has it."""
        kind = value(self._lists.get(list_id), "abstractNumId")
        if style := value(self._kinds.get(kind), "numStyleLink"):
            return value(self._lists.get(self._styles.of_style(style, "pPr/numPr/numId")), "abstractNumId")
        return kind

    def _depth(self, paragraph: Element, levels: dict[int, Element]) -> int:
        if (own := value(paragraph, "pPr/numPr/ilvl")) is not None:
            return int(own)
        style = value(paragraph, "pPr/pStyle")
        named = (depth for depth, level in levels.items() if style and value(level, "pStyle") == style)
        return next(named, int(self._styles.of_paragraph(paragraph, "numPr/ilvl") or 0))

    def label(self, paragraph: Element) -> str:
        list_id = self._styles.of_paragraph(paragraph, "numPr/numId")
        if (kind := self._kind(list_id)) is None or kind not in self._kinds:
            return ""
        own = self._lists[list_id]
        levels = {
            int(level.get(W + "ilvl")): level
            for holder in (self._kinds[kind], own)
            for level in holder.iter(W + "lvl")
        }
        depth = self._depth(paragraph, levels)
        if value(levels.get(depth), "numFmt") == "bullet":
            return f"{_bullet(levels[depth])} "
        counts = self._counts[kind]
        for level in range(min(depth, 8) + 1):
            first = int(value(levels.get(level), "start") or 0)
            counts.setdefault(level, first - (level == depth))
        counts[depth] = counts.get(depth, 0) + 1
        if (list_id, depth) not in self._begun:
            self._begun.add((list_id, depth))
            for override in own.iter(W + "lvlOverride"):
                if override.get(W + "ilvl") == str(depth) and (start := value(override, "startOverride")):
                    counts[depth] = int(start)
        for deeper in [level for level in counts if level > depth]:
            # A level restarts after the one that it names, counted from 1, or any above that. 0 is never.
            if depth < int(value(levels.get(deeper), "lvlRestart") or deeper):
                del counts[deeper]
        is_legal = is_on(value(levels.get(depth), "isLgl"))  # Section 1.01 under Article I

        def numeral(found: re.Match[str]) -> str:
            level = int(found[1]) - 1
            form = value(levels.get(level), "numFmt") or ""
            return _numeral(counts.get(level, 1), "decimal" if is_legal and form != "decimalZero" else form)

        label = re.sub(r"%(\d)", numeral, value(levels.get(depth), "lvlText") or "")
        return label and f"{label} "


def _bullet(level: Element) -> str:
    """A checklist may have boxes or ticks for bullets."""
    fonts = level.find(f"{W}rPr/{W}rFonts")
    sign = with_signs(value(level, "lvlText") or "", "" if fonts is None else fonts.get(W + "ascii", ""))
    return sign if sign in (TICKED, UNTICKED, "☒", "✓", "✗") else "-"


def _numeral(number: int, form: str) -> str:
    for name, numerals in _NAMED.items():
        if form.startswith(name) and 0 < number <= len(numerals):
            return numerals[number - 1]
    if form == "ordinal":
        endings = {} if number // 10 % 10 == 1 else {1: "st", 2: "nd", 3: "rd"}
        return f"{number}{endings.get(number % 10, 'th')}"
    if not (form.endswith(("Letter", "Roman")) and 0 < number < 4000):
        return "" if form == "none" else str(number).zfill(2 if form == "decimalZero" else 1)
    text = ""
    if form.endswith("Letter"):
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    else:
        for letters, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            text += letters * times
    return text.upper() if form.startswith("upper") else text
