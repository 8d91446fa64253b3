"""The figures in a Markdown file, each with the words and comments that say what it is about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from markdown_it import MarkdownIt

_NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+(?:[.,]\d+)?|\.\d+)"
_PERCENT = r"\s*(?:\\?[%％]|&\#37;|&percnt;|per\s?cent\b)"
_FIGURE = re.compile(
    rf"""(?<![\w.,$€£/^@§])(?:
      (?P<count>\d[\d,]*)(?:/|\s+(?:/|of|out\s+of)\s+(?:the\s+)?)(?P<total>\d(?:[\d,]*\d)?)(?![/\d]|\.\d)
    | (?P<low>{_NUMBER})(?:{_PERCENT})?(?:\s*[-–—]\s*|\s+to\s+)(?P<high>{_NUMBER})(?P<both>{_PERCENT})?
    | (?P<value>{_NUMBER})(?:(?P<percent>{_PERCENT})|(?P<points>\s*(?:percentage\s+)?(?:points?|pp)\b))?
    )(?!\w|[.,]\d)""",
    re.VERBOSE | re.IGNORECASE,
)
_SHARE = re.compile(r"0?\.\d+|0,\d+|1\.0+")
_UNIT = re.compile(r"\s*(?:×|(?:x|m?s|seconds?|min|minutes?|hours?|[kmg]i?b|usd)\b)", re.IGNORECASE)
_CONFIDENCE = re.compile(r"[\s-]*(?:confiden|interval|sure\b|ci\b)", re.IGNORECASE)
_COMMENT_OR_CODE = re.compile(r"<!--(?P<comment>.*?)-->|(?P<ticks>`+)(?P<code>.+?)(?P=ticks)", re.DOTALL)
_NOT_PROSE = re.compile(r"\]\([^)]*\)|\b\w+://\S+|</?[a-zA-Z][^<>]*>|&nbsp;|\*|(?<!\w)_+|(?<!_)_+(?!\w)")
_SENTENCE_END = re.compile(r"[.!?](?=\s+\D)")
_SETTING = re.compile(r"--\w|\w=\S|^\w+: |[{(]")  # Inline code such as `--max-drop 0.02` claims nothing.
_SOURCE = {"python", "py", "yaml", "yml", "toml", "ini", "sh", "bash", "shell", "markdown", "md"}
_UNCHECKED = re.compile(r"unchecked:\s*\S|retracted\b")


@dataclass(frozen=True)
class Claim:
    text: str
    form: Literal["value", "range", "fraction", "points"]
    numbers: tuple[Decimal, ...]  # as shares, with the precision that they were written in
    certain: bool  # False: a number such as 17.6, which is a figure only if a metric is named for it
    line: int = 0
    run: str = ""  # what the last `run:` comment says
    comment: str = ""
    before: str = ""  # the words of its sentence since the last figure of this form
    after: str = ""
    sentence: str = ""
    heading: str = ""  # of its column
    row: str = ""
    output: str = ""  # its whole line, in a block of code

    @property
    def unchecked(self) -> bool:
        return bool(_UNCHECKED.match(self.comment))


def find_claims(markdown: str) -> Iterator[Claim]:
    reader, tokens = _Reader(), MarkdownIt().enable("table").parse(markdown)
    headings: list[str] = []
    cells: list[str] | None = None
    for token in tokens:
        line = token.map[0] + 1 if token.map else 0
        if token.type == "table_open":
            headings = []
        elif token.type == "tr_open":
            cells, row_line = [], line
        elif token.type == "tr_close" and cells is not None:
            row = " | ".join(_prose(cell)[0] for cell in cells if not _FIGURE.fullmatch(cell))
            for i, cell in enumerate(cells):
                yield from reader.read(cell, row_line, headings[i] if headings else "", row)
            headings, cells = headings or cells, None
        elif token.type == "inline" and cells is not None:
            cells.append(token.content)
        elif token.type in ("inline", "html_block"):
            yield from reader.read(token.content, line)
        elif token.type in ("fence", "code_block") and token.info.partition(" ")[0] not in _SOURCE:
            for number, text in enumerate(token.content.split("\n"), line + (token.type == "fence")):
                if not text.startswith("$ "):
                    yield from (replace(c, output=text) for c in reader.figures(text, [], number, "", ""))
        if token.level == 0 and token.nesting < 1:
            reader.end_block()


def parse_figure(text: str) -> Claim | None:
    found = _FIGURE.fullmatch(text.strip())
    return _claim(found, percent=False) if found else None


class _Reader:
    def __init__(self) -> None:
        self._run = self._block_comment = self._next_block_comment = ""

    def end_block(self) -> None:
        self._block_comment, self._next_block_comment = self._next_block_comment, ""

    def read(self, source: str, line: int, heading: str = "", row: str = "") -> Iterator[Claim]:
        text, comments = _prose(source)
        for _, comment in comments:
            if comment.startswith("run:"):
                self._run = comment.removeprefix("run:").strip()
            elif not text.strip() and not row:  # On a line of its own, it speaks of the next block.
                self._next_block_comment = comment
        comments = [(at, comment) for at, comment in comments if not comment.startswith("run:")]
        yield from self.figures(text, comments, line, heading, row)

    def figures(
        self, text: str, comments: list[tuple[int, str]], line: int, heading: str, row: str
    ) -> Iterator[Claim]:
        start = 0
        for end in (*(found.end() for found in _SENTENCE_END.finditer(text)), len(text)):
            sentence = text[start:end]
            own = [(at - start, comment) for at, comment in comments if start <= at < end]
            for at, claim in _in_sentence(sentence, own, "%" in heading):
                yield replace(
                    claim,
                    line=line + sentence.count("\n", 0, at),
                    run=self._run,
                    comment=claim.comment or self._block_comment,
                    heading=heading,
                    row=row,
                )
            start, line = end, line + sentence.count("\n")


def _prose(source: str) -> tuple[str, list[tuple[int, str]]]:
    """The text with all else blanked, so that every position stays, and its comments by position."""
    comments = []

    def blank(found: re.Match[str]) -> str:
        return re.sub(".", " ", found[0])

    def comment_or_code(found: re.Match[str]) -> str:
        if found["comment"] is not None:
            comments.append((found.start(), found["comment"].strip()))
        claims = found["code"] and not _SETTING.search(found["code"]) and "<!--" not in found["code"]
        return found[0].replace("`", " ") if claims else blank(found)

    return _NOT_PROSE.sub(blank, _COMMENT_OR_CODE.sub(comment_or_code, source)), comments


def _in_sentence(
    sentence: str, comments: list[tuple[int, str]], percent: bool
) -> Iterator[tuple[int, Claim]]:
    """A metric's name, or a comment, speaks for one figure of each form. A second needs words of its own."""
    claims = [(found, claim) for found in _FIGURE.finditer(sentence) if (claim := _claim(found, percent))]
    since: dict[str, int] = {}
    for i, (found, claim) in enumerate(claims):
        at, comment = next((each for each in comments if each[0] >= found.end()), (0, ""))
        between = (c for other, c in claims[i + 1 :] if other.start() < at)
        if comment and any(c.form == claim.form and c.certain for c in between):
            comment = ""
        if not claim.certain and sentence[found.end() : at].strip():
            comment = ""
        before, after = sentence[since.get(claim.form, 0) : found.start()], sentence[found.end() :][:80]
        certain = claim.certain or bool(comment and "." in claim.text)
        if certain:
            since[claim.form] = found.end()
        words = {"before": before, "after": after, "sentence": sentence, "comment": comment}
        yield found.start(), replace(claim, certain=certain, **words)  # type: ignore[arg-type]


def _claim(found: re.Match[str], percent: bool) -> Claim | None:
    """`percent`: the column's heading holds the sign."""
    text, rest = " ".join(found[0].split()), found.string[found.end() : found.end() + 20]
    if found["count"]:
        count, total = (Decimal(found[name].replace(",", "")) for name in ("count", "total"))
        return Claim(text, "fraction", (count, total), True) if count <= total else None
    typed = [found["value"]] if found["value"] else [found["low"], found["high"]]
    percent = bool(found["percent"] or found["both"] or (percent and found[0] == found.string.strip()))
    if percent and _CONFIDENCE.match(rest) and typed[-1] in ("90", "95", "99"):
        return None
    if not percent and _UNIT.match(rest):
        return None
    numbers = tuple(_decimal(each).scaleb(-2 * percent) for each in typed)
    certain = percent or bool(found["points"]) or any(_SHARE.fullmatch(each) for each in typed)
    return Claim(
        text, "points" if found["points"] else "value" if found["value"] else "range", numbers, certain
    )


def _decimal(typed: str) -> Decimal:
    thousands = re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", typed)
    return Decimal(typed.replace(",", "" if thousands else "."))
