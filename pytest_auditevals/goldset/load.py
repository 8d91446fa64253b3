"""Reading a goldset's tables into cases, with every problem found before any call is made."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from pytest_auditevals.errors import InputError, nearest, refuse, suggest
from pytest_auditevals.files.hashing import hash_data
from pytest_auditevals.files.tables import Row
from pytest_auditevals.files.text import shown
from pytest_auditevals.goldset import cells
from pytest_auditevals.goldset.folder import CASES, FINDINGS, RATIONALES, Folder
from pytest_auditevals.goldset.manifest import FailureType, fold
from pytest_auditevals.goldset.model import Case, Corpus, Finding, Goldset, Passage

SPLITS = ("dev", "selection", "calibration", "test")
_SEVERITIES = ("critical", "major", "minor", "high", "medium", "low")
_KINDS = ("expected", "acceptable", "known_wrong")
_CASE_COLUMNS = (
    *("document", "text", "question", "expected_status", "expected_citations", "planted_issue"),
    *("failure_type", "severity", "keywords", "group", "split"),
)
_FINDING_COLUMNS = (
    *("finding_id", "description", "severity", "citations", "keywords", "not_keywords", "item"),
    *("amount", "before", "labelled_by"),
)
_PASSAGE_COLUMNS = ("title", "source", "document")


def load_goldset(path: Path) -> Goldset:
    """Every row, of every split."""
    return _Loader(Folder(path)).load()


def select_split(goldset: Goldset, split: str | None) -> Goldset:
    """The rows that a run uses. `test` rows stay out unless they are asked for."""
    cases = tuple(case for case in goldset.cases if (case.split == split if split else case.split != "test"))
    if not cases:
        which = f"no row has the split {split!r}" if split else "every row is in the test split"
        remedy = "Choose another --audit-split." if split else "Ask for them with --audit-split=test."
        raise InputError(f"goldset {goldset.name}: {which}. {remedy}")
    return goldset if len(cases) == len(goldset.cases) else replace(goldset, cases=cases)


class _Loader:
    def __init__(self, folder: Folder) -> None:
        self.folder, self.manifest, self.problems = folder, folder.manifest, folder.problems
        self.passages = self._passages()
        self.corpus = Corpus(self.passages or ())
        self.joined: dict[tuple[str, ...], str] = {}

    def load(self) -> Goldset:
        self._check_renamed_columns()
        rows = self.folder.rows(CASES, ["case_id"], _CASE_COLUMNS)
        if rows is None:
            raise InputError(*self.problems)
        if not rows:
            self.problems.append(f"{shown(self.folder.path / CASES)}: has no cases. Add a row for each.")
        by_id = self._unique(rows)
        findings = self._by_case(FINDINGS, ["case_id", "failure_type"], _FINDING_COLUMNS, by_id)
        rationales = self._by_case(RATIONALES, ["case_id", "citation", "kind"], ["rationale"], by_id)
        cases = tuple(self._case(row, findings[row["case_id"]], rationales[row["case_id"]]) for row in rows)
        refuse(self.problems)
        name = self.manifest.name or self.folder.path.resolve().name
        return Goldset(name, self.manifest, cases, self.passages, self.folder.hashes)

    def _problem(self, row: Row, text: str) -> None:
        self.problems.append(f"{row.place}: {text}")

    def _check_renamed_columns(self) -> None:
        ours = {"case_id", "citation", "kind", "rationale", "passage_id"}
        ours.update(_CASE_COLUMNS, _FINDING_COLUMNS, _PASSAGE_COLUMNS)
        for name in sorted(self.manifest.columns.keys() - ours):
            place = self.folder.settings.place("columns", name)
            self.problems.append(f"{place}: {name!r} is not one of our columns. {suggest(name, ours)}")

    def _unique(self, rows: list[Row]) -> dict[str, Row]:
        by_id: dict[str, Row] = {}
        for row in rows:
            if not row["case_id"]:
                self._problem(row, "case_id is blank. Give every case an id.")
            elif (first := by_id.setdefault(row["case_id"], row)) is not row:
                self._problem(row, f"case_id {row['case_id']!r} is also at {first.place}. Rename one.")
        return by_id

    def _by_case(
        self, name: str, required: list[str], optional: Collection[str], cases: Collection[str]
    ) -> defaultdict[str, list[Row]]:
        by_case = defaultdict(list)
        if (self.folder.path / name).exists():
            for row in self.folder.rows(name, required, list(optional)) or ():
                if (case_id := row["case_id"]) not in cases:
                    self._problem(row, f"there is no case {case_id!r}. {suggest(case_id, cases)}")
                by_case[case_id].append(row)
        return by_case

    def _passages(self) -> tuple[Passage, ...] | None:
        if not self.manifest.corpus:
            return None
        rows = self.folder.rows(self.manifest.corpus, ["passage_id", "text"], _PASSAGE_COLUMNS)
        if rows is None:
            return None
        passages = []
        seen: defaultdict[str, dict[str, Row]] = defaultdict(dict)
        for row in rows:
            # A corpus may serve several goldsets, so a document that is not in this one is no mistake.
            found = self.folder.find_document(row["document"]) if row["document"] else []
            document, id = found[0] if found else row["document"], row["passage_id"]
            twins = seen[id]
            twin = twins.get(document) or twins.get("") or (not document and next(iter(twins.values()), None))
            if not id or not row["text"]:
                self._problem(row, "passage_id or text is blank. Fill it in, or remove the row.")
            elif twin:
                self._problem(row, f"passage_id {id!r} is also at {twin.place}. Rename one.")
            twins[document] = row
            passages.append(Passage(id, row["text"], row["title"], row["source"], document))
        return tuple(passages)

    def _case(self, row: Row, finding_rows: list[Row], rationale_rows: list[Row]) -> Case:
        files, text = self._text(row)
        known = None if self.passages is None or not text else self.corpus.passages(files)
        expected = self._citations(row, "expected_citations", known)
        kinds, rationales = self._rationales(rationale_rows, expected, known)
        findings = self._findings(row, finding_rows, expected, known)
        for finding in findings:
            for citation in finding.citations:
                if kinds.setdefault(citation, "acceptable") == "known_wrong":
                    self._problem(row, f"{citation!r} is known_wrong, and a finding cites it. Remove one.")
        of_kind = {kind: tuple(sorted(id for id in kinds if kinds[id] == kind)) for kind in _KINDS}
        return Case(
            id=row["case_id"],
            text=text,
            document=row["document"],
            files=files,
            question=row["question"],
            expected_status=self._choice(row, "expected_status", self.manifest.statuses),
            expected_citations=of_kind["expected"],
            acceptable_citations=of_kind["acceptable"],
            known_wrong_citations=of_kind["known_wrong"],
            rationales=rationales,
            planted_issue=row["planted_issue"],
            failure_type=self._failure_type(row),
            severity=self._severity(row),
            findings=findings,
            group=row["group"],
            split=self._choice(row, "split", SPLITS),
            tags={key: value for key, value in row.cells.items() if key not in ("case_id", *_CASE_COLUMNS)},
        )

    def _text(self, row: Row) -> tuple[tuple[str, ...], str]:
        typed = cells.split_list(row["document"])
        if bool(typed) == bool(row["text"]):
            self._problem(row, "fill in exactly one of `document` (a file's name) and `text`.")
        if not typed:
            return (), row["text"]
        texts = dict(self.folder.document(row, name) for name in typed)
        files = tuple(texts)
        if len(files) == 1:
            return files, texts[files[0]]
        if files not in self.joined:
            # Numbered, not named: a file's name can give the answer away.
            parts = (f"# Document {i} of {len(files)}\n\n{texts[name]}" for i, name in enumerate(files, 1))
            self.joined[files] = "\n\n".join(parts)
        return files, self.joined[files]

    def _choice(self, row: Row, column: str, valid: Collection[str]) -> str:
        """The cell as `valid` spells it. It may be blank."""
        typed = row[column]
        if not typed or typed in valid:
            return typed
        found = next((choice for choice in valid if fold(choice) == fold(typed)), None)
        if found is None:
            self._problem(row, f"{column} {typed!r} is not known. {suggest(typed, valid)}")
        return found or typed

    def _failure_type(self, row: Row) -> str:
        declared = self.manifest.failure_types
        return self._choice(row, "failure_type", declared) if declared else row["failure_type"]

    def _severity(self, row: Row) -> str:
        """Any word will do, but a slip such as `critcal` would escape the bar on `critical`."""
        typed = row["severity"]
        close = typed and fold(typed) not in _SEVERITIES and nearest(typed, _SEVERITIES, 0.8)
        if close and abs(len(typed) - len(close)) < 2:
            self._problem(row, f"severity {typed!r} is not known. Did you mean {close!r}?")
        return typed

    def _citations(self, row: Row, column: str, known: Collection[str] | None) -> list[str]:
        ids = cells.split_citations(row[column], known)
        for id in ids:
            if known is not None and id not in known:
                self._problem(row, f"{id!r} in {column} is not in the corpus. {suggest(id, known)}")
        return ids

    def _rationales(
        self, rows: list[Row], expected: list[str], known: Collection[str] | None
    ) -> tuple[dict[str, str], dict[str, str]]:
        """Each citation's kind, and its rationale."""
        kinds, rationales = dict.fromkeys(expected, "expected"), {}
        for row in rows:
            kind = fold(row["kind"]).replace(" ", "_").replace("-", "_")
            if kind not in _KINDS:
                self._problem(row, f"kind {row['kind']!r} is not known. {suggest(kind, _KINDS)}")
                continue
            if not row["citation"]:
                self._problem(row, "citation is blank. Fill it in, or remove the row.")
            for id in self._citations(row, "citation", known):
                if kinds.setdefault(id, kind) != kind:
                    self._problem(row, f"{id!r} is {kind} here, but also {kinds[id]}. Keep one.")
                elif id in rationales:
                    self._problem(row, f"{id!r} has two rows for this case. Merge them.")
                rationales[id] = row["rationale"]
        return kinds, rationales

    def _findings(
        self, row: Row, rows: list[Row], expected: list[str], known: Collection[str] | None
    ) -> tuple[Finding, ...]:
        if not rows and (row["planted_issue"] or row["failure_type"]):
            shorthand = {key: row[key] for key in ("failure_type", "severity", "keywords")}
            shorthand["description"] = row["planted_issue"]
            shorthand["finding_id"] = self._failure_type(row) or "planted"
            return (self._finding(Row(row.place, shorthand), expected),)
        if not rows and row["keywords"]:
            self._problem(row, "keywords match a finding, and there is none. Fill in planted_issue.")
        findings: dict[str, Finding] = {}
        by_rules: dict[str, Row] = {}
        for each in rows:
            if not each["failure_type"]:
                self._problem(each, "failure_type is blank. Fill it in.")
            finding = self._finding(each, self._citations(each, "citations", known))
            if (twin := by_rules.setdefault(_rules_hash(finding), each)) is not each:
                self._problem(
                    each,
                    f"this finding has the same rules as the one at {twin.place}, so one issue would count "
                    "for both. Give each its own keywords or item.",
                )
            elif findings.setdefault(finding.id, finding) is not finding:
                self._problem(each, f"finding_id {finding.id!r} is used twice in this case. Rename one.")
        return tuple(findings[id] for id in sorted(findings))

    def _finding(self, row: Row, citations: list[str]) -> Finding:
        failure_type = self._failure_type(row)
        declared = self.manifest.failure_types.get(failure_type) or FailureType()
        if row["amount"] and cells.parse_number(row["amount"]) is None:
            self._problem(row, f"amount {row['amount']!r} is not a plain number. Write it like 1250.5.")
        if row["before"] and not row["before"].isdecimal():
            self._problem(row, f"before {row['before']!r} is not a position. Write a whole number.")
        finding = Finding(
            id=row["finding_id"],
            failure_type=failure_type or "unspecified",
            description=row["description"],
            severity=self._severity(row),
            citations=tuple(sorted(citations)),
            keywords=cells.split_phrases(row["keywords"]),
            not_keywords=cells.split_phrases(row["not_keywords"]),
            item=cells.split_alternatives(row["item"]),
            judge=declared.judge,
            before=int(row["before"]) if row["before"].isdecimal() else None,
            amount=row["amount"],
            labelled_by=row["labelled_by"] or declared.labelled_by or self.manifest.labelled_by,
            tags={
                k: v for k, v in row.cells.items() if k not in ("case_id", "failure_type", *_FINDING_COLUMNS)
            },
        )
        if finding.by_citation and not finding.citations:
            self._problem(
                row,
                "no rule says when this finding is surfaced. Give it citations, keywords or an item, or "
                "give its failure type a judge. A clean case leaves planted_issue and failure_type blank.",
            )
        if finding.judge and not finding.description:
            self._problem(row, "the judge needs to know what the finding is. Describe it.")
        return finding if finding.id else replace(finding, id=f"{failure_type}-{_rules_hash(finding)[:6]}")


def _rules_hash(finding: Finding) -> str:
    def folded(phrases: Collection[Collection[str]]) -> list[list[str]]:
        return sorted(sorted(map(fold, alternatives)) for alternatives in phrases)

    words = [folded(finding.keywords), folded(finding.not_keywords), folded([finding.item])]
    return hash_data([finding.citations, words, finding.before, finding.judge and finding.description])
