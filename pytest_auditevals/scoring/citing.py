"""Which passages an answer means, however it wrote their ids."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache

from pytest_auditevals.goldset.model import Case, Goldset
from pytest_auditevals.schema.answer import Answer
from pytest_auditevals.scoring.words import plain

_PADDING = r"[\s()\[\]{}<>【】]"


def with_known_ids(goldset: Goldset, case: Case, answer: Answer) -> Answer:
    """With ids as the corpus spells them, or else the labels. Prose cites the ids that it names."""
    known: Collection[str] = goldset.passages(case)
    if goldset.corpus is None:
        known = case.labelled_citations
    if answer.is_prose:
        whole = plain(" ".join(answer.issues))
        named = [id for id in known if plain(id) in whole]
        issues = [replace(issue, citations=_named(named, issue.text)) for issue in answer.issues]
        return replace(answer, issues=issues)
    if all(map(known.__contains__, answer.cited)):
        return answer
    meant = defaultdict(list)
    for id in known:
        meant[_bare(id)].append(id)

    def spelled(ids: Iterable[str]) -> list[str]:
        return [meant[_bare(id)][0] if len(meant[_bare(id)]) == 1 else id for id in ids]

    issues = [replace(issue, citations=tuple(spelled(issue.citations))) for issue in answer.issues]
    return replace(answer, issues=issues, citations=spelled(answer.citations))


@lru_cache(maxsize=65536)
def _bare(id: str) -> str:
    """`[r‑1]` is `R-1`, and `R-1(2)` is not `R-12`."""
    return re.sub(_PADDING, "", re.sub(rf"(?<=\d){_PADDING}+(?=\d)", "\0", plain(id)))


def _named(ids: list[str], text: str) -> tuple[str, ...]:
    said = plain(text)
    return tuple(id for id in ids if re.search(rf"(?<![\w.-]){re.escape(plain(id))}(?!\w|[.-]\d)", said))
