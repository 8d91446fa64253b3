"""The rule `quote`: whether an issue points at the place in the document where a finding is."""

import re
from functools import lru_cache

from pytest_auditevals.goldset.quotes import Span, Spans, label_spans, occurrences
from pytest_auditevals.schema.answer import Issue
from pytest_auditevals.schema.reasons import Why
from pytest_auditevals.scoring.words import QUOTED

_TELLING = 30  # So many characters in common are no accident.
_PASSAGE = 25  # Fewer characters in quotation marks are a term, and point at no one place.
_AROUND = 300  # The most of its paragraph, on each side, that still counts as the finding's place.
_BREAK = re.compile(r"\n\s*\n|\n(?=\s*(?:[-*#|•]|\(?\w{1,3}[.)]\s|\d+\.\d))")  # also before a list's item


def misquoted(issue: Issue, wanted: str, text: str) -> Why | None:
    """How the issue fails the rule, if it does. One with no quote may have it in quotation marks."""
    if issue.quote.strip():
        return _fault(issue.quote, wanted, text)
    faults = [_fault(quote, wanted, text) for quote in _in_quotation_marks(issue.text)]
    return None if None in faults else Why.QUOTE_ELSEWHERE if faults else Why.NO_QUOTE


def quoted_passages(prose: str) -> list[str]:
    """Its words in quotation marks that are enough to point at a place."""
    return [words for words in _in_quotation_marks(prose) if len(words) >= _PASSAGE]


def _in_quotation_marks(prose: str) -> list[str]:
    return [*map("".join, QUOTED.findall(prose))]


def without_quote(said: str, wanted: str, text: str) -> str:
    """An issue's words, less those in quotation marks that meet the rule: they say where, and not what."""
    return QUOTED.sub(
        lambda found: found[0] if _fault("".join(found.groups("")), wanted, text) else " ", said
    )


@lru_cache(maxsize=16384)
def _fault(quote: str, wanted: str, text: str) -> Why | None:
    found, fault = occurrences(quote, text), Why.QUOTE_ELSEWHERE
    if not found:
        return Why.QUOTE_INVENTED
    places = label_spans(wanted, text)
    for spans in found:
        length = size(spans)
        for place in places:
            # Words that stand in several places point at none of them, unless they are most of one.
            enough = min(_TELLING, (place.end - place.start) / 2, length / 2 if len(found) == 1 else _TELLING)
            if shared(spans, (place,)) >= enough:
                whole = length > 0.8 * len(text.strip())
                around = places if whole else tuple(_paragraph(each, text) for each in places)
                if 2 * shared(spans, around) >= length:
                    return None
                fault = Why.QUOTE_TOO_WIDE
    return fault


def size(spans: Spans) -> int:
    return sum(end - start for start, end in spans)


def shared(spans: Spans, others: Spans) -> int:
    """How many characters of `spans` are in any of `others`."""
    total = 0
    for start, end in spans:
        for other in sorted(others):
            if (common := min(end, other.end) - max(start, other.start)) > 0:
                total, start = total + common, min(end, other.end)
    return total


@lru_cache(maxsize=4096)
def _paragraph(place: Span, text: str) -> Span:
    """A label may give a few words where a model quotes their clause."""
    start, end = place
    first = max(0, start - _AROUND)
    breaks = [each.end() for each in _BREAK.finditer(text, first, start + 10) if each.end() <= start]
    after = _BREAK.search(text, end, end + _AROUND)
    return Span(max(breaks, default=first), after.start() if after else end + _AROUND)
