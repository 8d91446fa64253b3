"""The text of a Word file: all that a reader would see, and a mark in brackets for what is not plain text."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from pytest_auditevals.errors import InputError, missing_extra
from pytest_auditevals.files.archive import parsing, read_archive
from pytest_auditevals.files.text import shown

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_CHANGES = {"ins": "inserted", "moveTo": "inserted", "del": "deleted", "moveFrom": "deleted"}
_NOTES = ("footnote", "endnote", "comment")
# Formatting, the codes behind fields, and the second copy of a text box that is kept for old programs.
_SKIPPED = {"pPr", "rPr", "sdtPr", "tblPr", "trPr", "tcPr", "instrText", "delInstrText", "Fallback"}
_SYMBOLS = {
    "Symbol": {"A3": "≤", "B3": "≥", "B1": "±", "B0": "°", "6D": "µ", "B4": "×", "B9": "≠", "B7": "•"},
    "Wingdings": {"FE": "☑", "FD": "☒", "A8": "☐", "6F": "☐", "FC": "✓", "FB": "✗", "E0": "→"},
}
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def read_word(path: Path) -> str:
    try:
        import docx
        from docx.oxml.parser import parse_xml
    except ImportError:
        raise missing_extra(f"{shown(path)}: reading a Word file", "word") from None
    with parsing(path, "a Word file"):
        document = docx.Document(read_archive(path))
        parts = defaultdict(list)
        for link in sorted(document.part.rels.values(), key=lambda link: link.target_ref):
            kind = link.reltype.rpartition("/")[2].removesuffix("s")
            if kind in ("header", "footer", "numbering", "style", *_NOTES) and not link.is_external:
                parts[kind].append(parse_xml(link.target_part.blob))
        reader = _Reader(shown(path), _Numbering(parts["numbering"], parts["style"]))
        body = reader.text(document.element.body).strip()
        if body and not body.replace("[picture]", "").strip():
            raise InputError(f"{shown(path)}: holds only pictures, with no text to read. Run it through OCR.")
        notes = [
            f"[{kind} {note.get(_W + 'id')}: {text}]"
            for kind in _NOTES
            for part in parts[kind]
            for note in part
            if (text := reader.text(note).strip())
        ]
        headers, footers = (
            [f"[{kind}: {text}]" for part in parts[kind] if (text := reader.text(part).strip())]
            for kind in ("header", "footer")
        )
    blocks = [*dict.fromkeys(headers), body, *notes, *dict.fromkeys(footers)]
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(blocks)).strip()


def _value(element: Any, path: str) -> str | None:
    found = None if element is None else element.find("/".join(_W + step for step in path.split("/")))
    return None if found is None else str(found.get(_W + "val", ""))


class _Reader:
    """Walks the XML itself: python-docx's own text leaves out tracked changes, text boxes and form fields."""

    def __init__(self, file: str, numbering: "_Numbering") -> None:
        self._file, self._numbering = file, numbering

    def text(self, element: Any) -> str:
        tag = str(element.tag).rpartition("}")[2]
        if tag in _SKIPPED:
            return ""
        if tag in ("t", "delText"):
            return str(element.text or "")
        if tag == "p":
            return f"{self._numbering.label(element)}{self._inside(element)}\n\n"
        return self._mark(tag, element) or self._wrap(tag, element, self._inside(element))

    def _inside(self, element: Any) -> str:
        return "".join(map(self.text, element))

    def _mark(self, tag: str, element: Any) -> str | None:
        """What stands for an element that holds no text."""
        if tag == "altChunk":
            raise InputError(
                f"{self._file}: embeds another file as text. Open it in Word, and save it again."
            )
        if tag == "sym":
            font, code = element.get(_W + "font"), element.get(_W + "char", "")
            return _SYMBOLS.get(font, {}).get(code[-2:].upper(), f"[symbol {font} {code}]")
        if tag == "checkBox":
            ticked = _value(element, "checked")
            return (
                "☐"
                if (_value(element, "default") if ticked is None else ticked) in (None, "0", "false")
                else "☑"
            )
        if tag == "ddList":
            entries = [entry.get(_W + "val") for entry in element.iter(_W + "listEntry")] or [""]
            return str(entries[int(_value(element, "result") or 0)])
        if tag.removesuffix("Reference") in _NOTES and tag not in _NOTES:
            return f"[{tag.removesuffix('Reference')} {element.get(_W + 'id')}]"
        return "[embedded object]" if tag == "object" else _CHARACTERS.get(tag)

    def _wrap(self, tag: str, element: Any, text: str) -> str:
        if tag in ("drawing", "pict"):
            return f"[text box: {text.strip()}]" if text.strip() else "[picture]"
        if tag == "tc":
            return f" {' '.join(text.split())} |"
        if tag in ("tr", "tbl"):
            return f"|{text}\n" if tag == "tr" else f"{text}\n"
        if not text.strip():
            return text
        if tag in _CHANGES:
            return f"[{_CHANGES[tag]}: {text}]"
        if tag == "r" and _value(element, "rPr/strike") in ("", "1", "true"):
            return f"[struck out: {text}]"
        if tag == "r" and text[0] in "-−0123456789" and _value(element, "rPr/vertAlign") == "superscript":
            return f"^{text}"  # 10³ is not 103.
        return {"sup": f"^{text}", "den": f"/{text}"}.get(tag, text)  # in an equation


class _Numbering:
    """The numbers that Word puts before steps and headings. They are not in the text, and get cited."""

    def __init__(self, numbering: list[Any], styles: list[Any]) -> None:
        def by(parts: list[Any], tag: str, key: str) -> dict[str | None, Any]:
            return {each.get(_W + key): each for part in parts for each in part.iter(_W + tag)}

        self._styles = by(styles, "style", "styleId")
        self._lists = by(numbering, "num", "numId")
        self._kinds = by(numbering, "abstractNum", "abstractNumId")
        self._counts: defaultdict[str | None, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str | None, int]] = set()

    def _setting(self, paragraph: Any, name: str) -> str | None:
        """The paragraph's own, or else its style's."""
        holder, style = paragraph, _value(paragraph, "pPr/pStyle")
        for _ in range(20):  # Styles could be based on each other in a circle.
            if (found := _value(holder, f"pPr/numPr/{name}")) is not None or style not in self._styles:
                break
            holder = self._styles[style]
            style = _value(holder, "basedOn")
        return found

    def label(self, paragraph: Any) -> str:
        list_id = self._setting(paragraph, "numId")
        kind = _value(self._lists.get(list_id), "abstractNumId")
        if kind is None or kind not in self._kinds:
            return ""
        own, depth = self._lists[list_id], int(self._setting(paragraph, "ilvl") or 0)
        levels = {
            int(level.get(_W + "ilvl")): level
            for holder in (self._kinds[kind], own)
            for level in holder.iter(_W + "lvl")
        }
        if _value(levels.get(depth), "numFmt") == "bullet":
            return "- "
        counts = self._counts[kind]
        for level in range(min(depth, 8) + 1):
            first = int(_value(levels.get(level), "start") or 0)
            counts.setdefault(level, first - (level == depth))
        counts[depth] = counts.get(depth, 0) + 1
        if (list_id, depth) not in self._begun:
            self._begun.add((list_id, depth))
            for override in own.iter(_W + "lvlOverride"):
                if override.get(_W + "ilvl") == str(depth) and (start := _value(override, "startOverride")):
                    counts[depth] = int(start)
        for deeper in [level for level in counts if level > depth]:
            del counts[deeper]

        def numeral(found: re.Match[str]) -> str:
            level = int(found[1]) - 1
            return _numeral(counts.get(level, 1), _value(levels.get(level), "numFmt") or "")

        label = re.sub(r"%(\d)", numeral, _value(levels.get(depth), "lvlText") or "")
        return label and f"{label} "


def _numeral(number: int, form: str) -> str:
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
