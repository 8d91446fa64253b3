"""Who signed off which content of a goldset, and when. It is a record, not an electronic signature."""

from dataclasses import replace
from pathlib import Path

from pytest_auditevals.errors import InputError
from pytest_auditevals.goldset.columns import SIGNATURES
from pytest_auditevals.goldset.folder import Folder
from pytest_auditevals.goldset.load import load_goldset
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.goldset.splits import DEFAULT_ROWS, SPLITS, cases_in
from pytest_auditevals.record.sitting import now
from pytest_auditevals.reviews.journal import Entry, append_journal, read_journal


class Signature(Entry):
    by: str
    at: str
    note: str = ""
    hashes: dict[str, str]  # of the rows that a run can use: `default`, or a split's
    cases: dict[str, int]
    overruled: tuple[str, ...] = ()  # the ids of changes that an expert asked for, and the signer turned down


def read_signatures(folder: Path) -> list[Signature]:
    return read_journal(folder / SIGNATURES, Signature)


def overruled_changes(folder: Path) -> set[str]:
    return {id for signature in read_signatures(folder) for id in signature.overruled}


def sign(folder: Path, by: str, note: str = "", overruled: tuple[str, ...] = ()) -> tuple[Signature, bool]:
    """The signature, and whether it is new. It leaves out `test` rows whose labels are not here."""
    if not (by := " ".join(by.split())):
        raise InputError("--by is blank. Give the name of the person who checked the labels.")
    apart = Folder(folder).manifest.test_labels
    views = _views(load_goldset(folder, test_labels=(folder / apart).exists()))
    hashes = {name: view.hash for name, view in views.items()}
    for earlier in read_signatures(folder):
        if (earlier.by, earlier.note, earlier.hashes) == (by, note, hashes) and not overruled:
            return earlier, False
    cases = {name: len(view.cases) for name, view in views.items()}
    signature = Signature(by=by, at=now(), note=note, hashes=hashes, cases=cases, overruled=overruled)
    append_journal(folder / SIGNATURES, [signature])
    return signature, True


def standing_signatures(folder: Path, whole: Goldset) -> list[Signature]:
    """Those that no edit has undone, oldest first. Labels that were not read are not compared."""
    today = {name: view.hash for name, view in _views(whole).items()}

    def stands(signed: dict[str, str]) -> bool:
        return {name: hash for name, hash in signed.items() if name != "test" or not whole.withheld} == today

    return [signature for signature in read_signatures(folder) if stands(signature.hashes)]


def signature_of(folder: Path, rows: Goldset) -> Signature | None:
    """The latest that covers the rows of a run."""
    if not any(rows.hash in signature.hashes.values() for signature in read_signatures(folder)):
        return None
    standing = standing_signatures(folder, load_goldset(folder, test_labels=is_test_split(rows)))
    return next((each for each in reversed(standing) if rows.hash in each.hashes.values()), None)


def is_test_split(rows: Goldset) -> bool:
    return rows.cases[0].split == "test"  # Such rows never run with others.


def _views(whole: Goldset) -> dict[str, Goldset]:
    rows = {split or DEFAULT_ROWS: cases_in(whole, split) for split in (None, *SPLITS)}
    return {name: replace(whole, cases=cases) for name, cases in rows.items() if cases}
