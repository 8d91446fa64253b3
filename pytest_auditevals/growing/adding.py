"""Draft rows for new documents and questions. No text is extracted, so thousands take seconds."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pytest_auditevals.errors import InputError, refuse, some
from pytest_auditevals.files.documents import EXTRACTED, missing_extras
from pytest_auditevals.files.hashing import hash_file, sha256
from pytest_auditevals.files.tables import Row, read_table
from pytest_auditevals.files.text import file_name, read_bytes, shown
from pytest_auditevals.files.writing import write_file
from pytest_auditevals.goldset.columns import CASES, COLUMNS, CREDITS, DRAFT, PLANTS
from pytest_auditevals.goldset.documents import Documents, list_documents
from pytest_auditevals.goldset.folder import Folder
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.rewriting import Cells, Edits
from pytest_auditevals.grouping import grouped

_KINDS = (".md", ".markdown", ".txt", *EXTRACTED)
_LONGEST_STEM = 32
_OF_A_DOCUMENT = ("group", "split")


@dataclass(frozen=True)
class Added:
    goldset: str
    rows: int
    documents: int
    questions: int
    known: int  # pairs of a document and a question that had a row already
    copied: list[str]
    notes: list[str]
    by_hand: list[str]  # for a table that is not CSV


def add_drafts(path: Path, given: Sequence[Path], questions: Path | None) -> Added:
    folder, notes = Folder(path), list[str]()
    edits, documents = Edits(folder, CASES), Documents(path, folder.manifest, folder.problems)
    if not folder.has_drafts:
        raise InputError(f"{folder.settings.place('tags')}: `draft` is a tag here. Rename that column first.")
    rows, planted = edits[CASES].rows, folder.table(PLANTS)
    refuse(folder.problems)
    asked = read_questions(questions) if questions else _asked(rows)
    files = _new_names(given, documents, notes)
    by_document = grouped(rows, lambda row: next(iter(documents.find(row["document"])), ""))
    taken = {row["case_id"] for row in rows} | {row["plant_id"] for row in (planted.rows if planted else ())}
    known = {name: by_document[name] for name in files}
    edits[CASES].added = new = [*draft_rows(known, asked, taken)]
    copies = {name: file for name, file in files.items() if name not in documents.paths}
    for name, file in copies.items():
        write_file(documents.folder / name, read_bytes(file))
    edits.write(shown(path), lambda: _check_table(Folder(path)))
    return Added(
        goldset=folder.manifest.name or path.resolve().name,
        rows=len(new),
        documents=len(files),
        questions=sum(bool(each["question"]) for each in asked),
        known=len(files) * len(asked) - len(new),
        copied=[*copies],
        notes=notes,
        by_hand=edits.by_hand(),
    )


def _check_table(folder: Folder) -> None:
    folder.table(CASES)
    refuse(folder.problems)


def draft_rows(documents: dict[str, list[Row]], questions: list[Cells], taken: set[str]) -> Iterator[Cells]:
    """`documents` have the rows that they are in already."""
    for name, rows in documents.items():
        asked = {fold(row["question"]) for row in rows}
        # In another group or split, one document would count twice, or leak.
        kept = {column: rows[0][column] for column in _OF_A_DOCUMENT if rows}
        stem = re.sub(r"[^\w.]+", "-", name.rpartition(".")[0]).strip("-.") or "document"
        if len(stem) > _LONGEST_STEM:  # An id is read in lists and typed in commands.
            stem = f"{stem[: _LONGEST_STEM - 5].rstrip('-.')}-{sha256(name)[:4]}"
        for number, question in enumerate(questions, 1):
            if fold(question["question"]) not in asked:
                id = new_id(f"{stem}-{number}" if question["question"] else stem, taken)
                typed = name if name[0].isalnum() else f"./{name}"  # A leading = would be a formula.
                yield {"case_id": id, "document": typed, **question, **kept, DRAFT: "yes"}


def new_id(wanted: str, taken: set[str]) -> str:
    id = next(id for n in count(1) if (id := wanted + f".{n}" * (n > 1)) not in taken)
    taken.add(id)
    return id


def read_questions(path: Path) -> list[Cells]:
    table, seen = read_table(path, ["question"]), dict[str, Row]()
    problems = [*table.problems] if table.rows else [f"{table.place}: has no question. Add a row for each."]
    problems += [
        f"{table.place}: {column!r} belongs to a case, and not to a question. Rename or remove that column."
        for column in ("case_id", "document", "text", "expected_status", "quote", DRAFT, *_OF_A_DOCUMENT)
        if column in table.columns
    ]
    for row in table.rows:
        if not any(map(str.isalnum, row["question"])):
            problems.append(f"{row.place}: question has no words. Fill it in, or remove the row.")
        elif (first := seen.setdefault(fold(row["question"]), row)) is not row:
            problems.append(f"{row.place}: this question is also at {first.place}. Remove one.")
    refuse(problems)
    return [row.cells for row in table.rows]


def _asked(rows: list[Row]) -> list[Cells]:
    """The goldset's own questions, with the tags that go with the question and not with the document."""
    by_question = grouped(rows, lambda row: fold(row["question"]))
    tags = [
        tag
        for tag in (rows[0].cells if len(rows) >= 2 * len(by_question) > 0 else ())
        if tag not in (*COLUMNS[CASES].all, *CREDITS) and len({row[tag] for row in rows}) > 1
        if all(len({row[tag] for row in same}) == 1 for same in by_question.values())
    ]
    asked = [{column: first[column] for column in ("question", *tags)} for first, *_ in by_question.values()]
    return asked or [{"question": ""}]


def documents_in(path: Path, notes: list[str]) -> dict[str, Path]:
    """By name from the folder. A single file has its own."""
    if not path.exists():
        raise InputError(f"{shown(path)}: there is no such file or folder. Check the path.")
    found = list_documents(path) if path.is_dir() else {file_name(path.name): path}
    kept = {name: file for name, file in found.items() if file.suffix.lower() in _KINDS}
    if not kept:
        raise InputError(
            f"{shown(path)}: holds no {', '.join(_KINDS)} file. Name the documents, or their folder."
        )
    if others := sorted(found.keys() - kept.keys()):
        notes.append(f"These files got no row, as they are not {', '.join(_KINDS)}: {some(others, 20)}.")
    notes += missing_extras(kept)
    return kept


def _new_names(given: Sequence[Path], documents: Documents, notes: list[str]) -> dict[str, Path]:
    """Each file by its name among the documents. One from elsewhere is to be copied there."""
    home = documents.folder.resolve()
    found = [each for path in given for each in documents_in(path, notes).items()]
    digests = {name: hash_file(path) for name, path in documents.paths.items() if path.is_file()}
    holders = {digest: name for name, digest in reversed(digests.items())}
    files, problems, copies = dict[str, Path](), [], []
    for name, path in found:
        if inside := path.parent.resolve().is_relative_to(home):
            name = file_name((path.parent.resolve() / path.name).relative_to(home).as_posix())
        digest = digests[name] if inside and name in digests else hash_file(path)
        if (first := holders.setdefault(digest, name)) != name:
            # As two, it would pass for more evidence than it is.
            copies.append(f"{shown(path)} (as {first})")
            files.setdefault(first, path)
        elif digests.setdefault(name, digest) != digest:
            problems.append(f"{shown(path)}: another document has the name {name!r}. Rename this one.")
        else:
            files[name] = path
    refuse(problems)
    notes += [f"These are copies, and get no rows of their own: {some(copies)}."] if copies else []
    return files
