"""Reading a goldset's tables into cases, with every problem found before any call is made."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_auditevals.errors import InputError, refuse, some
from pytest_auditevals.files.extraction import Extract, default_extractor
from pytest_auditevals.files.tables import Row
from pytest_auditevals.files.text import shown
from pytest_auditevals.goldset import cells, plants
from pytest_auditevals.goldset.columns import (
    CASES,
    COLUMNS,
    CORPUS,
    DRAFT,
    FINDINGS,
    LABELS,
    OWN_HEADERS,
    PLANTS,
    RATIONALES,
)
from pytest_auditevals.goldset.documents import Documents
from pytest_auditevals.goldset.filters import distinct
from pytest_auditevals.goldset.folder import Folder
from pytest_auditevals.goldset.labels import Labels, replaced_cells
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.model import Case, Corpus, Goldset, Passage
from pytest_auditevals.goldset.splits import SPLITS, broken_declarations, cases_in, mark_slices
from pytest_auditevals.grouping import grouped


def load_goldset(path: Path, *, test_labels: bool = False, extract: Extract | None = None) -> Goldset:
    """Every row, of every split. Labels that the manifest keeps apart are read only with `test_labels`."""
    return _Loader(Folder(path), test_labels).load(extract or default_extractor())


def load_drafts(path: Path, extract: Extract | None = None) -> Goldset:
    """The rows that have no labels yet, in place of the others. Nothing judges the answers to them."""
    loader = _Loader(Folder(path), test_labels=False, drafts=True)
    goldset = loader.load(extract or default_extractor())
    # Quotes will be their rules.
    rules = {"quotes": goldset.manifest.quotes is not False, "citation_judge": ""}
    manifest = goldset.manifest.model_copy(update=rules)
    cases, types = tuple(loader.drafts), tuple(sorted(goldset.failure_types))
    return replace(goldset, manifest=manifest, cases=cases, withheld=(), drafts=0, other_types=types)


def select_split(goldset: Goldset, split: str | None, extract: Extract | None = None) -> Goldset:
    """The rows that a run uses, with their labels."""
    if split == "test":
        if goldset.withheld and goldset.path:
            goldset = load_goldset(goldset.path, test_labels=True, extract=extract)
        # The report would call a slice held out that is not.
        refuse([f"goldset {goldset.name}: {each}" for each in broken_declarations(goldset)])
    return rows_of(goldset, split)


def rows_of(goldset: Goldset, split: str | None) -> Goldset:
    cases = cases_in(goldset, split)
    if not goldset.cases + goldset.withheld:
        raise InputError(
            f"goldset {goldset.name}: has only drafts ({goldset.drafts:,}), and no labelled case. To have "
            "them labelled: pytest --audit-draft"
        )
    if not cases:
        which = f"no row has the split {split!r}" if split else "every row is in the test split"
        remedy = "Choose another --audit-split." if split else "Ask for them with --audit-split=test."
        raise InputError(f"goldset {goldset.name}: {which}. {remedy}")
    return goldset if len(cases) == len(goldset.cases) else replace(goldset, cases=cases)


class _Loader:
    def __init__(self, folder: Folder, test_labels: bool, drafts: bool = False) -> None:
        """Without `drafts` they are only counted, and their documents are not read."""
        self.folder, self.manifest, self.problems = folder, folder.manifest, folder.problems
        self.withholds = bool(self.manifest.test_labels) and not test_labels
        self.documents = Documents(folder.path, self.manifest, self.problems)
        self.labels = Labels(self.manifest, self.problems)
        self.passages = self._passages()
        self.corpus = Corpus(self.passages or ())
        self.replaced: dict[str, list[str]] = {}
        self.reads_drafts, self.drafts, self.draft_count = drafts, list[Case](), 0
        self.own_columns = [c for c in COLUMNS[CASES].all if c != DRAFT or folder.has_drafts]

    def load(self, extract: Extract) -> Goldset:
        rows = self._case_rows(test=False)
        by_id = self._unique(rows)
        findings, rationales = self._by_case(FINDINGS, by_id), self._by_case(RATIONALES, by_id)
        planted = self._by_case(PLANTS, by_id)
        drafts = {row["case_id"] for row in rows if self.folder.is_draft(row)}
        apart = {
            id for id, row in by_id.items() if self.manifest.test_labels and fold(row["split"]) == "test"
        }
        for id in sorted(apart):
            self._check_unlabelled(
                by_id[id], [r for t in (findings, rationales, planted) for r in t.pop(id, [])]
            )
            if id in drafts:
                self.problems.at(
                    by_id[id], "a draft's labels would not be kept apart. Clear its split for now."
                )
        if apart and not self.withholds:
            rows = self._with_test_labels(rows, apart)
            findings |= self._by_case(FINDINGS, apart, test=True)
            rationales |= self._by_case(RATIONALES, apart, test=True)
            planted |= self._by_case(PLANTS, apart, test=True)
        self.draft_count = len(drafts)
        rows = [row for row in rows if self.reads_drafts or row["case_id"] not in drafts]
        self.documents.read((name for row in rows for name in self._typed_documents(row)), extract)
        # `Site A` and `site a` are one group. As two, they would pass for more evidence than they are.
        groups = distinct(row["group"] for row in rows)
        cases, withheld = list[Case](), list[Case]()
        for row in rows:
            id, case = row["case_id"], self._case(row, groups.get(fold(row["group"]), ""))
            if id in drafts:
                self.drafts.append(_with_suggestions(case, row))
            elif id in apart and self.withholds:
                withheld.append(case)
            else:
                known = self.corpus.passages(case.files) if self.passages and case.text else None
                cases.append(case := self.labels.read(case, row, findings[id], rationales[id], known))
                if findings[id] and (columns := replaced_cells(row, case)):
                    self.replaced[id] = columns
        cases = _one_spelling(cases)
        cases += self._plants([row for own in planted.values() for row in own], cases, set(by_id))
        self._check_whole(every_table_read=not withheld)
        if self.problems and not (cases and all(c.expected_status or c.findings for c in cases)):
            self.folder.mention_unread_tables()
        refuse(self.problems)
        return Goldset(
            name=self.manifest.name or self.folder.path.resolve().name,
            manifest=self.manifest,
            cases=mark_slices(cases, self.manifest),
            corpus=self.passages,
            files=self.folder.hashes | self.documents.file_hashes,
            text_hashes=self.documents.text_hashes,
            withheld=mark_slices(withheld, self.manifest),
            drafts=self.draft_count,
            row_ids=frozenset([*by_id, *(row["plant_id"] for own in planted.values() for row in own)]),
            path=self.folder.path,
            replaced=self.replaced,
            unread=self.documents.unread,
            comments=self.documents.comments,
        )

    def _plants(self, rows: list[Row], cases: list[Case], taken: set[str]) -> list[Case]:
        clean = {case.id: case for case in cases if plants.is_clean(case, self.manifest)}
        corpus, made = self.corpus if self.passages else None, []
        for row in rows:
            id, twin, draft = row["plant_id"], clean.get(row["case_id"]), self.folder.is_draft(row)
            if not id or id in taken:
                self.problems.at(row, f"plant_id {id!r} is blank, or is another row's id. Give it its own.")
            taken.add(id)
            self.draft_count += draft
            if fold(row[DRAFT]) == "rejected" or (draft and not self.reads_drafts):
                continue
            try:
                if twin is None:
                    raise InputError(
                        f"a plant starts from a clean case, and {row['case_id']!r} is not labelled as one. "
                        "Name another, or remove this row."
                    )
                plant = plants.edited(twin, id, row["original"], row["replacement"])
                if draft:  # Its twin's citations are for the expert to read.
                    plant = replace(plant, expected_citations=twin.expected_citations)
                    self.drafts.append(
                        _with_suggestions(replace(plant, tags=plant.tags | plants.own_tags(row)), row)
                    )
                else:
                    made.append(plants.labelled(plant, twin, row, self.labels, self.manifest, corpus))
            except InputError as error:
                self.problems.at(row, str(error))
        return made

    def _check_whole(self, every_table_read: bool) -> None:
        self.labels.check_failure_types()
        self.folder.check_renamed_columns(every_table_read=every_table_read)
        if self.manifest.citation_judge and not self.folder.source(CORPUS):
            place = self.folder.settings.place("citation_judge")
            self.problems.append(f"{place}: the judge needs passages to read. Name a `corpus`.")

    def _case_rows(self, *, test: bool) -> list[Row]:
        source, table = self.folder.source(CASES, test=test), self.folder.table(CASES, test=test)
        if source is None:
            where = self.folder.path / self.manifest.test_labels if test else self.folder.path
            self.problems.append(f"{shown(where)}: has no table of cases. Add {CASES}, or a workbook.")
        if table is None:
            if not test:
                self.folder.mention_unread_tables()
            raise InputError(*self.problems)
        if not table.rows and not table.problems:
            self.problems.append(f"{source}: has no cases. Add a row for each.")
        for name in {"out_of_time", "held_out"} & set(self.manifest.slices) if not test else ():
            if (tag := getattr(self.manifest, name).tag) not in table.columns:
                place, remedy = self.folder.settings.place(name), self.problems.suggest(tag, table.columns)
                self.problems.append(f"{place}: {source} has no column {tag!r}. {remedy}")
            if name in table.columns:
                self.problems.append(
                    f"{table.place}: the manifest's {name} makes a tag of that name. Rename this column."
                )
        return table.rows

    def _unique(self, rows: list[Row]) -> dict[str, Row]:
        by_id: dict[str, Row] = {}
        for row in rows:
            if not row["case_id"]:
                self.problems.at(row, "case_id is blank. Give every case an id.")
            elif (first := by_id.setdefault(row["case_id"], row)) is not row:
                self.problems.at(row, f"case_id {row['case_id']!r} is also at {first.place}. Rename one.")
        return by_id

    def _by_case(self, name: str, ids: Collection[str], *, test: bool = False) -> defaultdict[str, list[Row]]:
        rows = table.rows if (table := self.folder.table(name, test=test)) else []
        return grouped(
            (row for row in rows if self._names_a_case(row, ids, test)), lambda row: row["case_id"]
        )

    def _names_a_case(self, row: Row, ids: Collection[str], test: bool) -> bool:
        if (id := row["case_id"]) not in ids:
            among = " in the test split" if test else ""
            remedy = self.problems.suggest(id, ids) if id else "Fill in case_id on every row."
            self.problems.at(row, f"there is no case {id!r:.200}{among}. {remedy}")
        return id in ids

    def _check_unlabelled(self, row: Row, others: list[Row]) -> None:
        for each in [row] * any(row[column] for column in LABELS) + others:
            self.problems.at(
                each,
                f"{row['case_id']!r} is in the test split, and has labels that a prompt's author can read. "
                f"Move them to {self.manifest.test_labels}.",
            )

    def _with_test_labels(self, rows: list[Row], apart: set[str]) -> list[Row]:
        labelled = self._unique(
            [row for row in self._case_rows(test=True) if self._names_a_case(row, apart, True)]
        )
        merged = []
        for row in rows:
            if (labels := labelled.get(row["case_id"])) is None:
                if row["case_id"] in apart:
                    source = self.folder.source(CASES, test=True)
                    self.problems.at(row, f"{row['case_id']!r} has no row in {source}. Add its labels there.")
                else:
                    merged.append(row)
                continue
            filled = {column: cell for column, cell in row.cells.items() if cell}
            if differing := [
                key for key, cell in filled.items() if fold(labels[key]) not in ("", fold(cell))
            ]:
                self.problems.at(labels, f"{some(differing)} differs from {row.place}. Make them agree.")
            merged.append(replace(labels, cells=row.cells | labels.cells | filled))
        return merged

    def _passages(self) -> tuple[Passage, ...] | None:
        if (table := self.folder.table(CORPUS)) is None:
            return None
        if not table.rows:
            self.problems.append(f"{table.place}: the corpus has no passages. Add a row for each.")
        passages = []
        seen: defaultdict[str, dict[str, Row]] = defaultdict(dict)
        for row in table.rows:
            # A corpus may serve several goldsets, so a document that is not in this one is no mistake.
            found = self.documents.find(row["document"]) if row["document"] else []
            document, id = found[0] if found else row["document"], row["passage_id"]
            twins = seen[id]
            twin = twins.get(document) or twins.get("") or (not document and next(iter(twins.values()), None))
            if not id or not row["text"]:
                self.problems.at(row, "passage_id or text is blank. Fill it in, or remove the row.")
            elif twin:
                self.problems.at(row, f"passage_id {id!r} is also at {twin.place}. Rename one.")
            elif len(found) > 1:
                self.documents.name(row, row["document"])  # which says what the name could mean
            twins[document] = row
            passages.append(Passage(id, row["text"], row["title"], row["source"], document))
        return tuple(passages) or None

    def _case(self, row: Row, group: str) -> Case:
        files = self._files(row)
        text, parts = self.documents.text(files) if files else (row["text"], ())
        return Case(
            id=row["case_id"],
            text=text,
            document=row["document"],
            files=files,
            question=row["question"],
            group=group,
            split=self.labels.choice(row, "split", SPLITS),
            tags=cells.tags(row, self.own_columns),
            parts=parts,
        )

    def _typed_documents(self, row: Row) -> Sequence[str]:
        cell = row["document"]
        return [cell] if ";" in cell and self.documents.find(cell) else cells.split_list(cell)

    def _files(self, row: Row) -> tuple[str, ...]:
        typed = self._typed_documents(row)
        if "document" not in row.cells and "text" not in row.cells:
            self.problems.append(
                f"{self.folder.source(CASES)}: there is no column 'document' (a file's name) or 'text'. Add "
                f"one. Or keep your own header, and put `document: YOUR HEADER` under {OWN_HEADERS}."
            )
        elif bool(typed) == bool(row["text"]):
            self.problems.at(
                row,
                "fill in exactly one of `document` (a file's name) and `text`. If this is a note, remove it.",
            )
        return tuple(dict.fromkeys(self.documents.name(row, name) or name for name in typed))


def _with_suggestions(draft: Case, row: Row) -> Case:
    """What its row says is only the first offer to the expert. No answer is held against it."""
    described = row["planted_issue"] or row["description"]
    return replace(draft, planted_issue=described, failure_type=row["failure_type"], severity=row["severity"])


def _one_spelling(cases: list[Case]) -> list[Case]:
    """A bar on the document `SOP-1` must not leave out the rows that say `SOP-1.md`."""
    typed: dict[tuple[str, ...], str] = {}
    for case in cases:
        typed[case.files] = min(case.document, typed.get(case.files, case.document))
    return [c if c.document == typed[c.files] else replace(c, document=typed[c.files]) for c in cases]
