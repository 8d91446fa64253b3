"""What was put over a page: the values of a form, stamps, strike-outs and comments."""

import re
from dataclasses import dataclass, field

from pypdf import PageObject
from pypdf.generic import DictionaryObject, StreamObject, create_string_object

from pytest_auditevals.files.marks import DRAWING, TICKED, UNTICKED, marked
from pytest_auditevals.files.pdf.geometry import Box

_HIDDEN = 0b100010
_PUSH_BUTTON, _DROP_DOWN = 1 << 16, 1 << 17
_LINE = 11  # points
_MARKS = {"/Ink": DRAWING, "/FileAttachment": "[attached file]"}


@dataclass
class Annotations:
    fields: list[tuple[str, Box]] = field(default_factory=list)
    struck: list[Box] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)


def read_annotations(page: PageObject, turns: int, bounds: Box) -> Annotations:
    found = Annotations()
    for reference in page.annotations or ():
        note = reference.get_object()
        if not isinstance(note, DictionaryObject) or int(note.get_inherited("/F", 0)) & _HIDDEN:
            continue
        kind, words = note.get("/Subtype"), " ".join(str(note.get_inherited("/Contents", "")).split())
        boxes = _boxes(note, "/Rect", 4, turns) or [bounds._replace(top=bounds.bottom)]
        if kind == "/Widget":
            text = _field(page, note, boxes[0].height)
        elif kind in ("/Stamp", "/Watermark"):
            text = marked("stamp", _shown(page, note)) or "[stamp]"
        elif kind == "/FreeText" and str(note.get("/IT")).lower() == "/freetexttypewriter":
            text = marked("typed", words)  # A form that has no fields is filled in this way.
        else:
            text = _MARKS.get(str(kind), "")
        if kind == "/StrikeOut":
            found.struck += _boxes(note, "/QuadPoints", 8, turns) or boxes
        if words and kind not in ("/Link", "/Popup", "/Widget") and words not in text:
            found.comments.append(words)
        if text and boxes[0].meets(bounds):
            found.fields.append((text, boxes[0]))
    return found


def _boxes(note: DictionaryObject, key: str, size: int, turns: int) -> list[Box]:
    numbers = [float(number.get_object()) for number in note.get_inherited(key, ())]
    groups = (numbers[i : i + size] for i in range(0, len(numbers) - size + 1, size))
    return [Box.of_points(turns, zip(group[::2], group[1::2], strict=True)) for group in groups]


def _shown(page: PageObject, note: DictionaryObject) -> str:
    """The words in its picture of itself."""
    looks = note.get_inherited("/AP")
    look = looks.get_inherited("/N") if isinstance(looks, DictionaryObject) else None
    if not isinstance(look, StreamObject) or not re.search(b"T[Jj]|Do", look.get_data()):
        return ""
    return " ".join(page.extract_xform_text(look).split())  # type: ignore[arg-type]


def _field(page: PageObject, widget: DictionaryObject, height: float) -> str:
    kind, value = widget.get_inherited("/FT"), widget.get_inherited("/V") or ""
    flags = int(widget.get_inherited("/Ff", 0))
    if kind == "/Btn":
        if flags & _PUSH_BUTTON:
            return marked("button", _shown(page, widget))
        # The value is that of a whole group of buttons, and the state this one's own.
        return UNTICKED if widget.get_inherited("/AS", value) in ("/Off", "") else TICKED
    if kind == "/Sig":
        return marked(
            "field", ": ".join(filter(None, ("signed" if value else "not signed", _shown(page, widget))))
        )
    if isinstance(value, StreamObject):  # A long text is kept as a stream.
        value = create_string_object(value.get_data())
    options = [option.get_object() for option in widget.get_inherited("/Opt", ())]
    labels = {str(option[0]): str(option[-1]) for option in options if isinstance(option, list)}
    chosen = [labels.get(str(each), str(each)) for each in (value if isinstance(value, list) else [value])]
    if (
        kind == "/Ch" and not flags & _DROP_DOWN and height > 2 * _LINE
    ):  # A list box shows the choices that fit.
        choices = [str(option[-1] if isinstance(option, list) else option) for option in options]
        choices = choices[int(widget.get_inherited("/TI", 0)) :][: int(height // _LINE)]
        chosen = [
            f"{TICKED if each in chosen else UNTICKED} {each}"
            for each in dict.fromkeys(choices + chosen)
            if each
        ]
    text = ", ".join(chosen)
    if kind == "/Tx" and (not text or "/F" in widget.get_inherited("/AA", ())):  # It may show 0.5 as 50%.
        text = _shown(page, widget) or text
    return marked("field", " ".join(text.split())) or "[blank field]"
