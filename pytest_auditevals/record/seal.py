"""seal.json: whether a run's files are as they were when it ended."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_auditevals.errors import InputError, refuse
from pytest_auditevals.files.hashing import hash_file
from pytest_auditevals.files.text import shown
from pytest_auditevals.files.writing import write_file
from pytest_auditevals.record.run import HEADER, INPUTS, REPORT, SEAL, SUMMARY, Run
from pytest_auditevals.schema.codec import from_data, to_data


@dataclass(frozen=True)
class _File:
    sha256: str
    bytes: int


@dataclass(frozen=True)
class _Seal:
    format: int
    files: dict[str, _File]
    inputs: list[str]  # Their names are their hashes.


def _files(run: Run) -> dict[str, _File]:
    paths = sorted(path for path in run.folder.glob("[!.]*") if path.is_file() and path.name != SEAL)
    return {path.name: _File(hash_file(path), path.stat().st_size) for path in paths}


def seal(run: Run) -> None:
    inputs = sorted(path.name for path in (run.folder / INPUTS).glob("[0-9a-f]*"))
    write_file(run.folder / SEAL, json.dumps(to_data(_Seal(1, _files(run), inputs)), indent=1))


def unseal(run: Run) -> None:
    """Before a run is added to: should it be killed, the old verdict must not stand for it."""
    for name in (SEAL, SUMMARY, REPORT):
        (run.folder / name).unlink(missing_ok=True)


def seal_hash(run: Run) -> str | None:
    return hash_file(run.folder / SEAL) if run.is_sealed else None


def require_sealed(runs: list[Run]) -> None:
    refuse([f"{shown(run.folder)}: {problem}" for run in runs for problem in broken_seal(run, strays=False)])


def check_output(path: Path) -> None:
    """Refuse a file that a command is asked to write, if that would change a run on record."""
    if path.is_dir():
        raise InputError(f"{shown(path)}: is a folder. Name a file.")
    for folder in path.resolve().parents:
        if (folder / HEADER).is_file() and ((folder / INPUTS).is_dir() or (folder / SEAL).is_file()):
            raise InputError(f"{shown(path)}: is in a run's folder, which must not change. Name another.")


def broken_seal(run: Run, *, strays: bool) -> list[str]:
    """Each file that is not as it was when the run ended. `strays`: also a new file that nothing reads."""
    if not run.is_sealed:
        return [f"{SEAL} is missing: the run has not ended, or was killed. Finish it with --audit-resume."]
    try:
        sealed = from_data(_Seal, json.loads((run.folder / SEAL).read_bytes()))
    except ValueError:
        return [f"{SEAL} is damaged"]
    return [*_changed_files(run, sealed.files, strays), *_changed_inputs(run, sealed.inputs, strays)]


def looks_edited(run: Run, relied_on: str) -> bool:
    """Quick enough for a list of runs: if no size or time is amiss, only the file `relied_on` is hashed."""
    # The names of the inputs are most of a large seal.
    head = (run.folder / SEAL).read_bytes().partition(b'"inputs": [')[0]
    sealed = from_data(_Seal, json.loads(head + b'"inputs": []}')).files
    now = {entry.name: entry.stat() for entry in os.scandir(run.folder)}
    as_left = (
        max(each.st_mtime_ns for each in now.values()) == now[SEAL].st_mtime_ns
        and all(name in now and now[name].st_size == then.bytes for name, then in sealed.items())
        and sealed[relied_on].sha256 == hash_file(run.folder / relied_on)
    )
    return not as_left and bool(broken_seal(run, strays=False))


def _changed_files(run: Run, sealed: dict[str, _File], strays: bool) -> Iterator[str]:
    present = _files(run)
    for name in sorted(sealed.keys() | present):
        then, now = sealed.get(name), present.get(name)
        if now is None:
            yield f"{name} was removed"
        elif then is None:
            yield from [f"{name} was added"] if strays or name.endswith(".jsonl") else ()
        elif then != now:
            grown = now.bytes - then.bytes
            how = "added to" if grown > 0 else "cut short"
            yield f"{name} was {how} or changed ({grown:+,} bytes)" if grown else f"{name} was changed"


def _changed_inputs(run: Run, sealed: list[str], strays: bool) -> Iterator[str]:
    present = {path.name: path for path in (run.folder / INPUTS).glob("[!.]*")}
    for name in sealed:
        if (path := present.pop(name, None)) is None:
            yield f"{INPUTS}/{name} was removed"
        elif hash_file(path) != name:
            yield f"{INPUTS}/{name} was changed"
    yield from (f"{INPUTS}/{name} was added" for name in sorted(present) if strays)
