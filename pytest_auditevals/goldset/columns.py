"""The tables of a goldset and their columns. Any other column is a tag."""

from collections.abc import Collection
from typing import NamedTuple

from pytest_auditevals.errors import nearest

CASES, FINDINGS, RATIONALES = "eval_verification.csv", "findings.csv", "reference-rationales.csv"
CORPUS, PLANTS = "corpus", "plants.csv"
# What the commands keep beside the tables.
REVIEWS, JUDGE_LABELS = "reviews.jsonl", "judge-labels.jsonl"
USES, SIGNATURES = "test-uses.jsonl", "signatures.jsonl"
JOURNALS = (REVIEWS, JUDGE_LABELS, USES, SIGNATURES)
DRAFT, PLANTED = "draft", "planted"
CREDITS = ("labelled_by", "drafted_by", "drafted_with")  # whose labels they are. Tags, in a table of cases.
LABELS = (
    *("expected_status", "expected_citations", "planted_issue", "failure_type", "severity", "keywords"),
    "quote",
)
OWN_HEADERS = "`columns:` in manifest.yaml"


class Columns(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]

    @property
    def all(self) -> tuple[str, ...]:
        return self.required + self.optional


COLUMNS = {
    CASES: Columns(("case_id",), ("document", "text", "question", *LABELS, "group", "split", DRAFT)),
    FINDINGS: Columns(
        ("case_id", "failure_type"),
        (
            *("finding_id", "description", "severity", "citations", "keywords", "not_keywords", "item"),
            *("quote", "amount", "before", "labelled_by"),
        ),
    ),
    RATIONALES: Columns(("case_id", "citation", "kind"), ("rationale",)),
    PLANTS: Columns(
        ("plant_id", "case_id", "original", "failure_type"),
        (
            *("replacement", "severity", "description", "citations", "keywords", "not_keywords"),
            *("expected_status", DRAFT, *CREDITS),
        ),
    ),
    CORPUS: Columns(("passage_id", "text"), ("title", "source", "document")),
}
# Words that people use in the header of a column that, taken for a tag, would change what is tested.
_WORDS = {
    "expected_status": {"status", "verdict"},
    "expected_citations": {"citation", "citations"},
    "planted_issue": {"planted"},
    "failure_type": {"failure"},
    "severity": {"severity", "criticality"},
    "citations": {"citation", "citations"},
    "keywords": {"keyword", "keywords"},
    "split": {"split"},
}


def mistaken_for(column: str, table: str, present: Collection[str]) -> str | None:
    """Why a column that is not ours should not become a tag, if it should not."""
    ours, words = COLUMNS[table].all, set(column.split("_"))
    if table == CASES and column in ("not_keywords", "item", "before"):
        return f"is a rule only in {FINDINGS}. Move it there, or list it under `tags` in manifest.yaml."
    if column in ("expected", "expected_result", "expected_outcome"):
        words = {"status"}
    meant = [name for name in ours if name not in present and words & _WORDS.get(name, set())]
    close = nearest(column, ours, 0.8) or nearest(column, meant, 0)
    if close in present:
        return (
            f"looks like {close!r}, which is there too. Rename it, or list it under `tags` in manifest.yaml."
        )
    return close and (
        f"looks like {close!r}. If it is, rename it, or put `{close}: {column}` under {OWN_HEADERS}. Only if "
        "it is something else, list it under `tags` there."
    )
