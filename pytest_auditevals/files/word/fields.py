"""Word's fields. Each has a code, which is not shown, and the result that it last gave, which is."""

import re
from dataclasses import dataclass

from pytest_auditevals.files import marks
from pytest_auditevals.files.word.elements import Element, W

# In a header these differ from page to page, and the stored result is that of any one of them.
_BY_PAGE = {"PAGE": "[page number]", "NUMPAGES": "[page count]", "SECTIONPAGES": "[page count]"}


@dataclass
class _Field:
    code: str = ""
    is_shown: bool = False  # whether its result has begun, and counts
    has_result: bool = False


class Fields:
    """Those that are open at a place in the text. One may be in the code of another."""

    def __init__(self, *, on_every_page: bool) -> None:
        self._open: list[_Field] = []
        self._on_every_page = on_every_page

    @property
    def hide_text(self) -> bool:
        return not all(field.is_shown for field in self._open)

    def add_code(self, code: str) -> None:
        if self._open and not self._open[-1].has_result:
            self._open[-1].code += code

    def step(self, sign: Element) -> str:
        """Takes the sign at a field's start, middle or end. Gives what its code alone shows."""
        if (kind := sign.get(W + "fldCharType")) == "begin":
            self._open.append(_Field())
            return ""
        if not self._open:
            return ""
        field = self._open.pop()
        text = "" if field.has_result or self.hide_text else self.stand_in(field.code)
        if kind == "separate":
            self._open.append(_Field(field.code, is_shown=not text, has_result=True))
        return text

    def end_paragraph(self) -> None:
        """A field that is never closed must not take the rest of the document with it."""
        self._open = [field for field in self._open if field.is_shown]

    def stand_in(self, code: str) -> str:
        if button := re.match(r"\s*(?:MACRO|GOTO)BUTTON\s+\S+\s+(.*)", code, re.IGNORECASE):
            return button[1]
        if sign := re.match(r'\s*SYMBOL\s+(\d+).*?\\f\s*"([^"]*)', code, re.IGNORECASE):
            return marks.sign(sign[2], int(sign[1]))
        name = next(iter(code.upper().replace("\\", " ").split()), "")
        if name == "EQ":
            return marks.marked("equation", code.strip()[2:].strip())
        return _BY_PAGE.get(name, "") if self._on_every_page else ""
