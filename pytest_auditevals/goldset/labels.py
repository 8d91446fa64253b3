"""The labels of one case: its status, citations and findings."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache

from pytest_auditevals.errors import nearest, some
from pytest_auditevals.files.hashing import hash_data
from pytest_auditevals.files.tables import Row, column_name
from pytest_auditevals.goldset import cells
from pytest_auditevals.goldset.columns import COLUMNS, FINDINGS, LABELS
from pytest_auditevals.goldset.manifest import FailureType, Manifest, fold
from pytest_auditevals.goldset.model import Case, Finding, Phrases
from pytest_auditevals.goldset.problems import Problems
from pytest_auditevals.goldset.quotes import closest_text, find_quote, letters, places
from pytest_auditevals.grouping import grouped

SEVERITIES = ("critical", "major", "minor", "high", "medium", "low")


def severity_rank(severity: str, manifest: Manifest) -> int:
    """The worst is 0."""
    order = [*SEVERITIES, *map(fold, manifest.severities)]
    return order.index(fold(severity)) if fold(severity) in order else len(order)


UNTYPED = "unspecified"  # the failure type of a finding that was given none
_KINDS = ("expected", "acceptable", "known_wrong")
NOTHING = {"n/a", "na", "none", "no", "nil", "null", "nan", "-", "–", "—"}
_MOST_TYPES = 100  # that are compared with each other

Known = Collection[str] | None  # the ids that a case may cite, if there is a corpus


class Labels:
    def __init__(self, manifest: Manifest, problems: Problems) -> None:
        self._manifest, self._problems = manifest, problems
        self._undeclared_types: dict[str, Row] = {}
        self._uses = Counter[str]()

    def read(
        self, case: Case, row: Row, finding_rows: Sequence[Row], rationale_rows: Sequence[Row], known: Known
    ) -> Case:
        """With the fields that no system is shown. Its text is blank if its document was not read."""
        for each in (row, *finding_rows) if case.text else ():
            self._check_quote(each, case.text)
        expected = self._citations(row, "expected_citations", known)
        kinds, rationales = self._rationales(rationale_rows, expected, known)
        status = self.choice(row, "expected_status", self._manifest.statuses)
        findings = self._findings(finding_rows, known) if finding_rows else self._shorthand(row, expected)
        for finding in findings:
            for citation in finding.citations:
                if kinds.setdefault(citation, "acceptable") == "known_wrong":
                    self._problems.at(
                        row, f"{citation!r} is known_wrong, and a finding cites it. Remove one."
                    )
            if self._manifest.severities and not (finding.severity or row["severity"]):
                self._problems.at(row, f"the finding {finding.title!r} has no severity. Fill it in.")
        # With metrics of the user's own, the labels may be in tags.
        if "expected_status" in row.cells and not (status or kinds or findings or self._manifest.metrics):
            self._problems.at(
                row, "this case has no label, so any answer would pass. Fill in expected_status."
            )
        by_kind = grouped(sorted(kinds), kinds.__getitem__)
        return replace(
            case,
            expected_status=status,
            expected_citations=tuple(by_kind["expected"]),
            acceptable_citations=tuple(by_kind["acceptable"]),
            known_wrong_citations=tuple(by_kind["known_wrong"]),
            rationales=rationales,
            planted_issue=row["planted_issue"],
            failure_type=self._failure_type(row),
            severity=self._severity(row),
            findings=findings,
            quote="" if findings else row["quote"],
        )

    def _check_quote(self, row: Row, text: str) -> None:
        for place in places(row["quote"]):
            if not find_quote(place, text):
                self._problems.at(
                    row,
                    f"the quote {place!r:.200} is not in the document, whose closest text is "
                    f"{closest_text(place, text)!r:.300}. Copy its own words. An omission has no quote.",
                )

    def choice(self, row: Row, column: str, valid: Collection[str]) -> str:
        """The cell as `valid` spells it. It may be blank."""
        typed = row[column]
        if not typed or typed in valid:
            return typed
        if found := next((choice for choice in valid if _words(choice) == _words(typed)), None):
            return found
        self._problems.at(
            row, f"{column} {typed!r:.200} is not known. {self._problems.suggest(typed, valid)}"
        )
        return typed

    def _failure_type(self, row: Row) -> str:
        if declared := self._manifest.failure_types:
            return self.choice(row, "failure_type", declared)
        if typed := row["failure_type"]:
            self._undeclared_types.setdefault(fold(typed), row)
            self._uses[fold(typed)] += 1
        return typed

    def check_failure_types(self) -> None:
        """With no list to hold them against, a slip would make a new type, and escape the bar on the old."""
        common: list[str] = []
        for name, _ in self._uses.most_common(_MOST_TYPES):
            alike = [other for other in common if re.findall(r"\d+", other) == re.findall(r"\d+", name)]
            same = next((other for other in alike if _words(other) == _words(name)), None)
            if close := same or nearest(name[:200], alike, 0.9):
                self._problems.at(
                    self._undeclared_types[name],
                    f"failure_type {name!r} looks like {close!r}. Use one spelling, or list every type under "
                    "`failure_types` in manifest.yaml.",
                )
            common.append(name)

    def _severity(self, row: Row) -> str:
        """Any word will do, but a slip such as `critcal` would escape the bar on `critical`."""
        if self._manifest.severities:
            return self.choice(row, "severity", self._manifest.severities)
        if close := _severity_meant(row["severity"][:200]):
            self._problems.at(
                row,
                f"severity {row['severity']!r:.200} is not known. Did you mean {close!r}? If not, list "
                "your own under `severities` in manifest.yaml.",
            )
        return row["severity"]

    def _citations(self, row: Row, column: str, known: Known) -> list[str]:
        ids = cells.split_citations(row[column], known)
        for id in ids:
            if known is not None and id not in known:
                remedy = self._problems.suggest(id, known)
                self._problems.at(row, f"{id!r:.200} in {column} is not in the corpus. {remedy}")
        return ids

    def _rationales(
        self, rows: Sequence[Row], expected: list[str], known: Known
    ) -> tuple[dict[str, str], dict[str, str]]:
        """Each citation's kind, and its rationale."""
        kinds, rationales = dict.fromkeys(expected, "expected"), {}
        for row in rows:
            kind = self.choice(row, "kind", _KINDS)
            if not (kind and row["citation"]):
                self._problems.at(row, "citation or kind is blank. Fill it in, or remove the row.")
            for id in self._citations(row, "citation", known) if kind in _KINDS else ():
                if kinds.setdefault(id, kind) != kind:
                    self._problems.at(row, f"{id!r} is {kind} here, but also {kinds[id]}. Keep one.")
                elif id in rationales:
                    self._problems.at(row, f"{id!r} has two rows for this case. Merge them.")
                rationales[id] = row["rationale"]
        return kinds, dict(sorted(rationales.items()))

    def _shorthand(self, row: Row, expected: list[str]) -> tuple[Finding, ...]:
        typed = {fold(row["planted_issue"]), fold(row["failure_type"])} - {""}
        if typed <= NOTHING:
            self._check_no_finding(row)
            return ()
        own = {key: row[key] for key in ("failure_type", "severity", "keywords", "quote")}
        own |= {"description": row["planted_issue"], "finding_id": self._failure_type(row) or "planted"}
        # A quote says which problem is meant, so a right issue with a wrong citation is still no miss.
        return (self._finding(Row(row.place, own), [] if row["quote"] else expected),)

    def _check_no_finding(self, row: Row) -> None:
        """Every cell that stands for "nothing" is named at once, or mending one would bring up the next."""
        if row["planted_issue"] or row["failure_type"]:
            labels = (column for column in LABELS if column != "expected_status")
            filled = [f"{column} {row[column]!r}" for column in labels if fold(row[column]) in NOTHING]
            self._problems.at(
                row, f"{some(filled)} would count as a finding. A case with none leaves these cells blank."
            )
            if fold(row["keywords"]) in NOTHING:
                return
        if row["keywords"]:
            self._problems.at(
                row,
                "keywords match a finding, and there is none. Fill in planted_issue, or clear keywords.",
            )

    def _findings(self, rows: Sequence[Row], known: Known) -> tuple[Finding, ...]:
        findings: dict[str, Finding] = {}
        by_rules: dict[str, Row] = {}
        for row in rows:
            if not row["failure_type"]:
                self._problems.at(row, "failure_type is blank. Fill it in.")
            finding = self._finding(row, self._citations(row, "citations", known))
            # One alias in common is enough for one name to count twice.
            each_name = [replace(finding, item=(name,)) for name in finding.item] or [finding]
            twins = [by_rules.setdefault(_rules_hash(each), row) for each in each_name]
            if twin := next((twin for twin in twins if twin is not row), None):
                self._problems.at(
                    row,
                    f"this finding has the same rules as the one at {twin.place}, so one issue would count "
                    "for both. Give each its own quote, keywords or item.",
                )
            elif findings.setdefault(finding.id, finding) is not finding:
                self._problems.at(row, f"finding_id {finding.id!r} is used twice in this case. Rename one.")
        return tuple(findings[id] for id in sorted(findings))

    def _finding(self, row: Row, citations: list[str]) -> Finding:
        failure_type, amount = self._failure_type(row), cells.parse_number(row["amount"])
        declared = self._manifest.failure_types.get(failure_type) or FailureType()
        if row["amount"] and amount is None:
            self._problems.at(row, f"amount {row['amount']!r} is not a plain number. Write it like 1250.5.")
        before = int(row["before"]) if re.fullmatch(r"\d{1,15}", row["before"]) else None
        if row["before"] and before is None:
            self._problems.at(row, f"before {row['before']!r} is not a position. Write a whole number.")
        for column in ("keywords", "not_keywords"):
            if cells.has_unclear_comma(row[column]):
                self._problems.at(
                    row,
                    f"{column} {row[column]!r} has a comma. Put ; between words that must all be there and | "
                    "between alternatives. If it is one phrase, end it with ;",
                )
        finding = Finding(
            id=row["finding_id"],
            failure_type=failure_type or UNTYPED,
            description=row["description"],
            severity=self._severity(row),
            citations=tuple(sorted(citations)),
            keywords=cells.split_phrases(row["keywords"]),
            not_keywords=cells.split_phrases(row["not_keywords"]),
            item=cells.split_alternatives(row["item"]),
            quote=row["quote"],
            judge=declared.judge or (self._manifest.judge if row["description"] and not row["item"] else ""),
            before=before,
            amount="" if amount is None else f"{amount:f}",
            labelled_by=row["labelled_by"] or declared.labelled_by or self._manifest.labelled_by,
            tags=cells.tags(row, COLUMNS[FINDINGS].all),
        )
        if finding.by_citation and not finding.citations:
            self._problems.at(
                row,
                "no rule says when this finding is found. Give it a quote, keywords, citations or an "
                "item, or name a judge. A clean case leaves planted_issue and failure_type blank.",
            )
        if finding.judge and not finding.description:
            self._problems.at(row, "the judge needs to know what the finding is. Describe it.")
        return finding if finding.id else replace(finding, id=f"{failure_type}-{_rules_hash(finding)[:6]}")


def replaced_cells(row: Row, case: Case) -> list[str]:
    """The shorthand columns in which the row says what none of the case's findings does."""
    findings = case.findings
    agree = {
        "planted_issue": fold(case.planted_issue) in {fold(f.description) for f in findings},
        "failure_type": fold(case.failure_type) in {fold(f.failure_type) for f in findings},
        "severity": fold(case.severity) in {fold(f.severity or case.severity) for f in findings},
        "keywords": _folded(cells.split_phrases(row["keywords"])) in [_folded(f.keywords) for f in findings],
        "quote": letters(row["quote"]) in {letters(f.quote) for f in findings},
    }
    return [column for column, agrees in agree.items() if row[column] and not agrees]


def _folded(phrases: Phrases) -> list[list[str]]:
    return sorted(sorted(map(fold, alternatives)) for alternatives in phrases)


def _words(label: str) -> str:
    """`Missing control` is `missing_control`, and `A+` is not `A-`."""
    return re.sub(r"(?<=\w)[ _-](?=\w)", " ", fold(label))


@lru_cache(maxsize=1024)
def _severity_meant(typed: str) -> str | None:
    """The usual severity that this is a slip for, or is cut short from, or has a remark added to."""
    folded = fold(typed)
    if not folded or folded in SEVERITIES:
        return None
    words = [word for word in column_name(folded).split("_") if not word.isdecimal()] or [""]
    if len(words[0]) > 2 and (whole := next((s for s in SEVERITIES if s.startswith(words[0])), None)):
        return whole
    close = nearest(folded, SEVERITIES, 0.8)
    return close if close and abs(len(folded) - len(close)) < 2 else None


def _rules_hash(finding: Finding) -> str:
    words = [_folded(finding.keywords), _folded(finding.not_keywords), _folded((finding.item,))]
    quote = [letters(finding.quote)] if finding.quote else []  # A finding's id can rest on this hash.
    return hash_data(
        [finding.citations, words, finding.before, finding.judge and finding.description, *quote]
    )
