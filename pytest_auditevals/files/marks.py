"""How every kind of document writes what is not plain text."""

import re
from collections.abc import Sequence
from functools import lru_cache

PICTURE, DRAWING, SYMBOL = "[picture]", "[drawing]", "[symbol]"
UNKNOWN = "\ufffd"  # a letter that its font does not name
OCR = "[scan, read by OCR]"
MERGED_LEFT, MERGED_UP = "[←]", "[↑]"  # part of the cell to the left, or of the one above
TICKED, UNTICKED = "☑", "☐"
_SCRIPT = re.compile(r"(?!(st|nd|rd|th|ST|ND|RD|TH|er|re|ère|ème|TM|SM)\b)[-−\w]")
# These fonts draw a sign where others have a letter. By the letter's code.
_SIGNS = {
    "symbol": dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_", 0x20))
    | dict(enumerate("αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼", 0x61))
    | dict(enumerate("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…", 0xA0))
    | dict(enumerate("⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑", 0xC4)),
    "wingdings": dict(
        zip(b" \xfe\xfdx\xa8opqr\xfc\xfb\xe0\xe8\xa7\x9fln\xd8v", " ☑☒☒☐☐☐☐☐✓✗→→••●■••", strict=True)
    ),
    "wingdings2": dict(zip(b" \xa3*RSTQPO", " ☐☐☑☒☒☒✓✗", strict=True)),
    "wingdings3": dict(zip(b" tupq}", " ◄►▲▼▸", strict=True)),
    "zapfdingbats": dict(zip(b" 345678lnopqrstuH", " ✓✔✕✖✗✘●■☐☐☐☐▲▼◆★", strict=True)),
    "rupee": {code: chr(code) for code in range(32, 256)} | {ord("`"): "₹"},
    "webdings": dict(zip(b" acr", " ✓☐✗", strict=True)),
}


def marked(kind: str, text: str) -> str:
    """`[struck out: 30]`, with the spaces around the words left outside."""
    if not (words := text.strip()):
        return text
    before, _, after = text.partition(words)
    return f"{before}[{kind}: {words}]{after}"


def raised(text: str) -> str:
    """10³ is not 103, nor is a note's letter part of its word. 1st and a raised star read as they are."""
    return f"^{text}" if _SCRIPT.match(text) else text


def lowered(text: str, before: str) -> str:
    """CO2 reads as it is, but a letter would run into a letter, and a digit into a digit."""
    pair = before[-1:] + text[:1]
    return (
        f"_{text}" if len(pair) == 2 and (pair[1].isalpha() or pair.isdigit() or pair[0] == UNKNOWN) else text
    )


def table_row(cells: Sequence[str]) -> str:
    if all(cell == MERGED_LEFT for cell in cells[1:]):  # A heading across the table is in no column.
        cells = cells[:1]
    return "|" + "".join(" " + " ".join(cell.replace("|", "\\|").split()) + " |" for cell in cells)


@lru_cache(maxsize=256)
def sign_font(font: str) -> str | None:
    """The font's family, if it is one of signs. PDFs add to the name: ABCDEF+Wingdings-Regular."""
    family = font.rpartition("+")[2].lower().replace(" ", "").partition("-")[0].removesuffix("mt")
    return next((name for name in _SIGNS if name == family or name == "rupee" in family), None)


def sign(font: str, code: int) -> str:
    """What a font of signs draws for a code, which may have been moved up to U+F000."""
    return _SIGNS.get(sign_font(font) or "", {}).get(code & 0xFF, SYMBOL)


def with_signs(text: str, font: str) -> str:
    """Text that is set in this font, with its signs as they look."""
    if not (family := sign_font(font)):
        return text
    lettered = family != "symbol"  # Programs mostly know Symbol, and give its signs their own codes.
    return "".join(
        sign(font, code) if code >> 8 == 0xF0 or (lettered and 32 <= code < 256) else chr(code)
        for code in map(ord, text)
    )
