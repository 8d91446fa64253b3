"""Where a quote stands in a document, however it was spaced, cased or punctuated."""

import re
import unicodedata
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, islice
from typing import NamedTuple

# Scripts that put no spaces between words have no edges for a word to end at.
UNSPACED = r"\u0e00-\u0eff\u2e80-\u9fff"
ACCENTS = r"\u0300-\u036f\u0900-\u0963\u0980-\u0dff"  # marks that `\w` leaves out
# All that counts in a quote: words, whole numbers with their signs, and the symbols that change a number.
_TOKEN = re.compile(
    rf"([^\W\d_{UNSPACED}]+(?:[{ACCENTS}]+[^\W\d_]*)*|(?:(?<![\w)%.–-])[-−–])?\d+(?:[.,]\d+)*"
    r"|[^\W_]|[%$€£¥₹≤≥±]|(?<=[^\n])[<>](?= ?\d))"
)
_LEFT_OUT = re.compile(r"\.\s?\.\s?\.|…")
_OTHER_PLACE = re.compile(r"\[\s*(?:\.\.\.|…)\s*\]")
_NEGATIONS = {"no", "not", "never", "neither", "nor", "without", "cannot", "non", "t"}  # "t" as in "isn't"
_TELLING = 25  # A piece with fewer letters could be from anywhere,
_NEAR = 400  # so it must be within this many of the piece beside it.
_MOST_PLACES = 200  # that are tried, of words that stand all over a document


class Span(NamedTuple):
    """`text[start:end]`."""

    start: int
    end: int


Spans = tuple[Span, ...]


def find_quote(quote: str, text: str) -> Spans:
    """Where it first stands, with a span for each piece between `...`. Empty if it is not in the text."""
    return next(iter(occurrences(quote, text)), ())


def places(quote: str) -> list[str]:
    """Of a label's quote, in which `[...]` stands between places, any of which counts."""
    return [place.strip() for place in _OTHER_PLACE.split(quote) if place.strip()]


@lru_cache(maxsize=4096)
def label_spans(quote: str, text: str) -> Spans:
    """All that a label's quote points at, in the order of its places."""
    return tuple(span for place in places(quote) for spans in occurrences(place, text) for span in spans)


@lru_cache(maxsize=4096)
def occurrences(quote: str, text: str) -> tuple[Spans, ...]:
    return tuple(_occurrences(quote, text))


def _occurrences(quote: str, text: str) -> Iterator[Spans]:
    if not (pieces := [piece for piece in map(letters, _LEFT_OUT.split(quote)) if piece]):
        return
    document = _indexed(text)
    for first in islice(document.find(pieces[0]), _MOST_PLACES):
        found = [first]
        for piece in pieces[1:]:
            if (following := document.after(found[-1], piece)) is None:
                break
            found.append(following)
        else:
            yield tuple(map(document.span, found))


def closest_text(quote: str, text: str) -> str:
    """The stretch of the text that has most of the quote's words, for a message about a slip."""
    document, wanted = _indexed(text), tokens(quote)
    known, size = set(wanted), min(len(wanted), len(document.tokens))
    shared = [0, *accumulate(len(token) * (token in known) for token in document.tokens)]
    start = max(range(len(shared) - size), key=lambda at: shared[at + size] - shared[at])
    return " ".join(text[slice(*document.span(range(start, start + size)))].split()) if size else ""


def tokens(text: str) -> list[str]:
    return [*map(_folded, _TOKEN.findall(text))]


def letters(text: str) -> str:
    """The form in which two passages are the same."""
    if "<" in text or ">" in text:  # Whether these count depends on what is beside them.
        return "".join(tokens(text))
    return "".join(map(_word_letters, text.split()))


@lru_cache(maxsize=65536)
def _word_letters(word: str) -> str:
    return "".join(tokens(word))


@lru_cache(maxsize=65536)
def _folded(token: str) -> str:
    if token[-1].isdecimal():  # Fenced, so that `1 5` is not `15`.
        return f"({unicodedata.normalize('NFKC', token).replace('−', '-').replace('–', '-')})"
    return unicodedata.normalize("NFKC", token).casefold()


class _Document:
    """Its tokens run together, so that a word broken at a line's end is whole. A range is of tokens."""

    def __init__(self, text: str) -> None:
        parts = _TOKEN.split(text)  # Every second one is a token.
        self.tokens = [*map(_folded, parts[1::2])]
        self._letters = "".join(self.tokens)
        self._edges = array("q", accumulate(map(len, self.tokens), initial=0))
        self._offsets = array("q", accumulate(map(len, parts)))

    def span(self, found: range) -> Span:
        return Span(self._offsets[2 * found.start], self._offsets[2 * found.stop - 1])

    def find(self, piece: str, first: int = 0, within: int | None = None) -> Iterator[range]:
        """Only from one word's edge to another's: `authorised` is not in `unauthorised`."""
        at = self._edges[first] - 1
        limit = None if within is None else at + within + len(piece)
        while (at := self._letters.find(piece, at + 1, limit)) >= 0:
            start, stop = bisect_left(self._edges, at), bisect_left(self._edges, at + len(piece))
            if (self._edges[start], self._edges[stop]) == (at, at + len(piece)):
                yield range(start, stop)

    def after(self, before: range, piece: str) -> range | None:
        """Where a quote goes on after `...`, which must not stand for a `not`."""
        telling = min(len(piece), self._edges[before.stop] - self._edges[before.start]) >= _TELLING
        found = next(self.find(piece, before.stop, None if telling else _NEAR), None)
        if found is None:
            return next(self.find(piece), None) if telling else None
        left_out = range(before.stop, found.start)
        ends = (*left_out[:2], *left_out[-2:]) if len(left_out) < 5 else (left_out[0], left_out[-1])
        return found if _NEGATIONS.isdisjoint(self.tokens[at] for at in ends) else None


_indexed = lru_cache(maxsize=64)(_Document)
