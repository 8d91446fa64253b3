"""Choosing the passages that a system is given."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pytest_auditevals.errors import InputError
from pytest_auditevals.goldset.model import Passage
from pytest_auditevals.systems.code import load_object
from pytest_auditevals.systems.config import Retrieval

Scorer = Callable[[str], Sequence[float]]


class Retriever:
    """The best `top_k` passages for a query, best first. Ties keep the order of the corpus."""

    def __init__(self, settings: Retrieval, folder: Path) -> None:
        self._settings = settings
        self._own = load_object(settings.method, folder) if ":" in settings.method else None
        self._scorers: dict[int, Scorer] = {}

    def retrieve(self, query: str, passages: dict[str, Passage]) -> list[Passage]:
        top_k, listed = self._settings.top_k, list(passages.values())
        if self._own:
            ids = list(
                dict.fromkeys(getattr(found, "id", found) for found in self._own(query, listed, top_k))
            )
            if unknown := [id for id in ids if id not in passages]:
                raise InputError(
                    f"the retriever returned {unknown[0]!r}, which is not a passage of this case."
                )
            return [passages[id] for id in ids[:top_k]]
        if not listed:
            return []
        # A goldset hands out the same dict for the same passages, so its identity names the index.
        if id(passages) not in self._scorers:
            index = _bm25 if self._settings.method == "bm25" else _tfidf
            self._scorers[id(passages)] = index([f"{p.title} {p.text}" for p in listed])
        scores = self._scorers[id(passages)](query)
        return [listed[i] for i in sorted(range(len(listed)), key=lambda i: -scores[i])[:top_k]]


def _words(texts: list[str]) -> list[list[str]]:
    import bm25s

    words: list[list[str]] = bm25s.tokenize(texts, stopwords="en", return_ids=False, show_progress=False)
    return words


def _bm25(texts: list[str]) -> Scorer:
    import bm25s

    index = bm25s.BM25()
    index.index(_words(texts), show_progress=False)

    def score(query: str) -> Sequence[float]:
        known = [word for word in _words([query])[0] if word in index.vocab_dict]
        return index.get_scores(known).tolist() if known else [0.0] * len(texts)

    return score


def _tfidf(texts: list[str]) -> Scorer:
    """Cosine similarity of word counts weighted by smoothed inverse document frequency."""
    import numpy as np
    from scipy.sparse import csr_array

    columns: dict[str, int] = {}
    cells = [
        (row, columns.setdefault(w, len(columns))) for row, words in enumerate(_words(texts)) for w in words
    ]
    counts = csr_array(
        (np.ones(len(cells)), tuple(np.array(cells, int).reshape(-1, 2).T)), (len(texts), len(columns))
    )
    rarity = np.log((1 + len(texts)) / (1 + (counts > 0).sum(axis=0))) + 1
    weights = counts.multiply(rarity).tocsr()
    lengths = np.sqrt(weights.power(2).sum(axis=1)).clip(min=1)

    def score(query: str) -> Sequence[float]:
        known = np.array([columns[word] for word in _words([query])[0] if word in columns], int)
        scores: list[float] = (
            weights @ (np.bincount(known, minlength=len(columns)) * rarity) / lengths
        ).tolist()
        return scores

    return score
