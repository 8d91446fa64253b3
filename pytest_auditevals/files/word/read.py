"""The text of a Word file: all that a reader would see, and a mark in brackets for what is not plain text."""

import re
from collections import defaultdict
from collections.abc import Iterator

import docx
from docx.oxml.parser import parse_xml

from pytest_auditevals.errors import InputError
from pytest_auditevals.files import marks
from pytest_auditevals.files.archive import open_archive, parsing
from pytest_auditevals.files.marks import marked
from pytest_auditevals.files.reading import Reading
from pytest_auditevals.files.word.elements import Element, Styles, W, is_on, name_of, value
from pytest_auditevals.files.word.equations import M, linear
from pytest_auditevals.files.word.fields import Fields
from pytest_auditevals.files.word.numbering import Numbering

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_CHANGES = {"ins": "inserted", "moveTo": "inserted", "del": "deleted", "moveFrom": "deleted"}
_NOTES = ("footnote", "endnote", "comment")
# Formatting, the second copy of a text box that is kept for old programs, and the reading aid above
# Japanese words.
_SKIPPED = {"pPr", "rPr", "sdtPr", "tblPr", "trPr", "tcPr", "delInstrText", "Fallback", "rt"}
_LINK = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}id"
_OWN_SIGN = re.compile("[\ue000-\uf8ff]")  # Only its font knows what it is.
_SCRIPT_END = "\0"  # It stands until what follows is known. XML cannot hold it.
# Word cuts a passage into runs wherever it was once edited.
_SAME_MARK_AGAIN = re.compile(r"\[(struck out|inserted|deleted|hidden): ([^][]*)\]( *)\[\1: ")


def read_word(file: str, data: bytes, comments: bool) -> Reading:
    with parsing(file, "a Word file"):
        document = docx.Document(open_archive(file, data))
        parts = defaultdict(list)
        for link in sorted(document.part.rels.values(), key=lambda link: link.target_ref):
            kind = link.reltype.rpartition("/")[2].removesuffix("s")
            if kind in ("setting", "numbering", "style", *_NOTES) and not link.is_external:
                parts[kind].append(parse_xml(link.target_part.blob))
        kinds = _NOTES if comments else _NOTES[:-1]
        reader = _Reader(file, Styles(parts["style"]), parts["numbering"], kinds)
        body = reader.text(document.element.body).strip()
        if body and not body.replace(marks.PICTURE, "").strip():
            raise InputError(f"{file}: holds only pictures, with no text to read. Run it through OCR.")
        notes = [
            marked(f"{kind} {reader.numbers[kind][id]}", reader.text(note).strip())
            for kind in kinds
            for part in parts[kind]
            for note in part
            if (id := note.get(W + "id")) in reader.numbers[kind]
        ]
        has_even = any(is_on(value(part, "evenAndOddHeaders")) for part in parts["setting"])
        headers, footers = (
            [
                marked(kind + pages, reader.margin(parse_xml(document.part.related_parts[link].blob)))
                for link, pages in _margins(document.element.body, kind, has_even).items()
            ]
            for kind in ("header", "footer")
        )
    blocks = [*dict.fromkeys(headers), body, *notes, *dict.fromkeys(footers)]
    text = re.sub(r"\n{3,}", "\n\n", "\n\n".join(blocks)).strip()
    return Reading(text, comments=sum(map(len, parts["comment"])))


def _margins(body: Element, kind: str, has_even: bool) -> dict[str, str]:
    """The headers or footers that are switched on, by their link, each with the pages that have it."""
    used: dict[str, str] = {}
    links: dict[str, str] = {}  # A section keeps those of the one before, unless it names its own.
    sections = [each for each in body.iter(W + "sectPr") if name_of(each.getparent()) != "sectPrChange"]
    for number, section in enumerate(sections, 1):
        links |= {each.get(W + "type"): each.get(_LINK) for each in section.iterfind(f"{W}{kind}Reference")}
        has_first = is_on(value(section, "titlePg"))
        pages = {"first": " of the first page"} if has_first else {}
        pages["default"] = " of odd pages" if has_even else " of later pages" if has_first else ""
        pages |= {"even": " of even pages"} if has_even else {}
        for key in filter(links.get, pages):
            used.setdefault(links[key], pages[key] + (f" from section {number}" if number > 1 else ""))
    return used


class _Reader:
    def __init__(self, file: str, styles: Styles, numbering: list[Element], notes: tuple[str, ...]) -> None:
        self._file, self._styles, self._numbering = file, styles, Numbering(numbering, styles)
        # By kind and id. Word shows notes by their order, and a note that nothing refers to not at all.
        self.numbers: dict[str, dict[str, int]] = {kind: {} for kind in notes}
        self._fields = Fields(on_every_page=False)

    def margin(self, part: Element) -> str:
        self._fields = Fields(on_every_page=True)
        return self.text(part).strip()

    def text(self, element: Element) -> str:
        tag = name_of(element)
        if tag in _SKIPPED:
            return ""
        if tag == "fldChar":  # A tick box or a list is kept inside the sign at its field's start.
            return self._inside(element) + self._fields.step(element)
        if tag == "instrText" or (self._fields.hide_text and tag in ("t", *_CHARACTERS)):
            self._fields.add_code(element.text or "")
            return ""
        if tag == "fldSimple":
            return self._fields.stand_in(element.get(W + "instr", "")) or self._inside(element)
        if tag in ("t", "delText"):
            return str(element.text or "")
        if tag == "p":
            return self._paragraph(element)
        if tag == "r":
            return self._run(element)
        if tag == "tr":
            return self._row(element)
        if str(element.tag).startswith(M):
            return linear(element, self._inside)
        return self._mark(tag, element) or self._wrap(tag, element, self._inside(element))

    def _inside(self, element: Element) -> str:
        return "".join(map(self.text, element))

    def _paragraph(self, paragraph: Element) -> str:
        if is_on(value(paragraph, "pPr/rPr/vanish")) and not self._inside(paragraph):
            return ""  # It is hidden whole, and takes no number.
        text, joined = self._numbering.label(paragraph) + self._inside(paragraph), 1
        self._fields.end_paragraph()
        text = re.sub(rf"{_SCRIPT_END}(?=\w)", " ", text.replace(f"{_SCRIPT_END}^", "")).replace(
            _SCRIPT_END, ""
        )
        while joined:
            text, joined = _SAME_MARK_AGAIN.subn(r"[\1: \2\3", text)
        frame = paragraph.find(f"{W}pPr/{W}framePr")  # A drop cap is a paragraph of its own.
        return text if frame is not None and frame.get(W + "dropCap", "none") != "none" else f"{text}\n\n"

    def _run(self, run: Element) -> str:
        look = self._styles.of_run(run, "vanish", "strike", "dstrike", "vertAlign", "caps", "color")
        if is_on(look["vanish"]):
            for sign in run.iterfind(W + "fldChar"):
                self._fields.step(sign)
            return ""
        fonts = run.find(f"{W}rPr/{W}rFonts")
        font, text = "" if fonts is None else fonts.get(W + "ascii", ""), ""
        for child in run:
            own = self.text(child)
            if name_of(child) in ("t", "delText"):
                own = _OWN_SIGN.sub(marks.SYMBOL, marks.with_signs(own, font))
                if is_on(look["caps"]) and marks.SYMBOL not in own:
                    own = "".join(letter if letter in "µß" else letter.upper() for letter in own)
            text += own
        if (
            look["vertAlign"] == "subscript"
            and (before := run.getprevious()) is not None
            and value(before, "rPr/vertAlign") != "subscript"
        ):
            text = marks.lowered(text, "".join(each.text or "" for each in before.iter(W + "t")))
        if look["vertAlign"] == "superscript":
            text = marks.raised(text)
            text += _SCRIPT_END * text.startswith("^")
        if (look["color"] or "").upper() == "FFFFFF" and self._styles.is_on_paper(run):
            return marked("hidden", text)
        return marked("struck out", text) if is_on(look["strike"]) or is_on(look["dstrike"]) else text

    def _row(self, row: Element) -> str:
        def count(element: Element, path: str) -> int:
            return min(int(value(element, path) or 0), 63)  # Word's most columns

        cells, own = [""] * count(row, "trPr/gridBefore"), list(_cells(row))
        if len(own) == 1 and own[0].find(W + "tbl") is not None:
            return f"\n{self._inside(own[0])}"  # It only frames another table.
        for cell in own:
            text = re.sub(r"\s*\n\s*", " <br> ", self._inside(cell).strip())
            if value(cell, "tcPr/vMerge") in ("", "continue"):
                text = marks.MERGED_UP
            elif value(cell, "tcPr/hMerge") in ("", "continue"):
                text = marks.MERGED_LEFT
            cells += [text, *[marks.MERGED_LEFT if text.strip() else ""] * (count(cell, "tcPr/gridSpan") - 1)]
        return marks.table_row(cells + [""] * count(row, "trPr/gridAfter")) + "\n"

    def _mark(self, tag: str, element: Element) -> str | None:
        """What stands for an element that holds no text."""
        if tag == "altChunk":
            raise InputError(
                f"{self._file}: embeds another file as text. Open it in Word, and save it again."
            )
        if tag == "sym":
            return marks.sign(element.get(W + "font", ""), int(element.get(W + "char", "0"), 16))
        if tag == "symEx":  # An emoji, which the copy for old programs has as text.
            return "".join(map(self.text, element.iterfind(f"../../*/{W}t"))) or marks.SYMBOL
        if tag == "checkBox":
            ticked = value(element, "checked")
            return (
                marks.TICKED
                if is_on(value(element, "default") if ticked is None else ticked)
                else marks.UNTICKED
            )
        if tag == "ddList":
            entries = [entry.get(W + "val") for entry in element.iter(W + "listEntry")] or [""]
            return str(entries[int(value(element, "result") or 0)])
        if tag.endswith("Reference") and (kind := tag.removesuffix("Reference")) in self.numbers:
            numbers = self.numbers[kind]
            return f"[{kind} {numbers.setdefault(element.get(W + 'id'), len(numbers) + 1)}]"
        return "[embedded object]" if tag == "object" else _CHARACTERS.get(tag)

    def _wrap(self, tag: str, element: Element, text: str) -> str:
        if tag in ("drawing", "pict"):
            # WordArt, and so a DRAFT watermark, keeps its words in an attribute.
            text += " ".join(each.get("string", "") for each in element.iterfind(".//{*}textpath"))
            return marked("text box", text.strip()) or marks.PICTURE
        if tag == "sdt" and is_on(value(element, "sdtPr/showingPlcHdr")) and element.find(f"*/{W}tr") is None:
            return marked("placeholder", text)
        if tag == "tbl" and any(len(list(_cells(row))) > 1 for row in element.iterancestors(W + "tr")):
            return marked("table", " // ".join(text.strip().splitlines())) + "\n"  # It must fit on one line.
        if tag == "tbl":
            return f"{text}\n"
        return marked(_CHANGES[tag], text) if tag in _CHANGES else text


def _cells(holder: Element) -> Iterator[Element]:
    """A cell may be wrapped in a form's control."""
    for child in holder:
        if name_of(child) == "tc":
            yield child
        else:
            yield from _cells(child)
