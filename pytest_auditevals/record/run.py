"""Finding, reading and sealing a run's folder."""

import json
import re
import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pytest_auditevals.errors import InputError, suggest
from pytest_auditevals.files.hashing import hash_file, sha256
from pytest_auditevals.files.text import shown
from pytest_auditevals.files.writing import read_log, write_file
from pytest_auditevals.goldset.manifest import MANIFEST
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.record.header import FORMAT, Header, ResultPlan
from pytest_auditevals.systems.reply import TrialId

RUNS = Path(".auditevals", "runs")
# The dispatcher writes attempts and replies, and the coordinator the rest.
HEADER, RESULTS, NOTES, SEAL = "run.json", "results.jsonl", "notes.jsonl", "seal.json"
SCORED = "scored.jsonl"
ATTEMPTS, REPLIES = "attempts.jsonl", "replies.jsonl"
SUMMARY, REPORT = "summary.json", "report.html"
INPUTS = "inputs"
_LATEST = Path(".auditevals", "latest")


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._goldsets: dict[str, Goldset] = {}
        self._stored: set[str] = set()

    @cached_property
    def header(self) -> Header:
        path = self.folder / HEADER
        try:
            data = json.loads(path.read_bytes())
            if data["format"] > FORMAT:
                raise InputError(f"{shown(path)}: has format {data['format']}. Upgrade pytest-auditevals.")
            return Header.model_validate(data)
        except (OSError, ValueError, KeyError, TypeError, ValidationError):
            raise InputError(f"{shown(path)}: missing or damaged. Restore it from a copy.") from None

    def write_header(self, header: Header) -> None:
        if not (self.folder / HEADER).exists():
            write_file(self.folder / ".gitignore", "# A run holds the documents under review.\n*\n")
        write_file(self.folder / HEADER, json.dumps(header.model_dump(mode="json")))
        self.header = header

    def store(self, text: str) -> str:
        """Keep an input under its SHA-256, once."""
        name = sha256(text)
        if name not in self._stored:
            if not (path := self.folder / INPUTS / name).exists():
                write_file(path, text.encode("utf-8", "surrogatepass"))
            self._stored.add(name)
        return name

    def input(self, name: str) -> str:
        path = self.folder / INPUTS / name
        if (
            not re.fullmatch("[0-9a-f]{64}", name)
            or not path.is_file()
            or sha256(data := path.read_bytes()) != name
        ):
            raise InputError(f"{shown(path)}: missing or changed. Restore it from a copy.")
        return data.decode("utf-8", "surrogatepass")

    def store_goldset(self, goldset: Goldset) -> str:
        name = self.store(goldset.snapshot)
        self._goldsets[name] = goldset
        return name

    def goldset(self, snapshot: str) -> Goldset:
        if snapshot not in self._goldsets:
            self._goldsets[snapshot] = Goldset.from_snapshot(self.input(snapshot))
        return self._goldsets[snapshot]

    def goldset_folder(self, plan: ResultPlan) -> Path | None:
        """Where the goldset is today, if it is above the run's folder or the working one."""
        roots = (*self.folder.parents, Path.cwd(), *Path.cwd().parents)
        return next((root / plan.path for root in roots if (root / plan.path / MANIFEST).is_file()), None)

    def attempts(self) -> Iterator[dict[str, Any]]:
        return read_log(self.folder / ATTEMPTS)

    def results(self) -> Iterator[dict[str, Any]]:
        """A line for each execution of each item."""
        return read_log(self.folder / RESULTS)

    def scored(self) -> Iterator[dict[str, Any]]:
        """A line for each execution of each test that measures scores."""
        return read_log(self.folder / SCORED)

    def notes(self) -> list[dict[str, Any]]:
        """What the last sitting said of the whole run: a `problem`, or objections of the `gate`."""
        return [
            line for line in read_log(self.folder / NOTES) if line["sitting"] == len(self.header.sittings)
        ]

    def replies(self) -> dict[TrialId, dict[str, Any]]:
        """Each trial's last reply. Only an error is ever followed by one that differs."""
        return {TrialId(*line["trial"]): line for line in read_log(self.folder / REPLIES)}

    def hashes(self) -> dict[str, dict[str, Any]]:
        """The SHA-256 and size of each file as it is now. Inputs are left out: their names are hashes."""
        files = sorted(path for path in self.folder.iterdir() if path.is_file() and path.name != SEAL)
        return {
            path.name: {"sha256": hash_file(path), "bytes": path.stat().st_size}
            for path in files
            if not path.name.startswith(".")
        }

    def seal(self) -> None:
        inputs = sorted(path.name for path in (self.folder / INPUTS).glob("[0-9a-f]*"))
        seal = {"format": FORMAT, "files": self.hashes(), "inputs": inputs}
        write_file(self.folder / SEAL, json.dumps(seal, indent=1))

    def unseal(self) -> None:
        """Before a run is added to: should it be killed, the old verdict must not stand for it."""
        for name in (SEAL, SUMMARY, REPORT):
            (self.folder / name).unlink(missing_ok=True)


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{shown(folder)}: is not an empty folder, and a run is never written over. Name another, or "
            "continue the run in it with --audit-resume."
        )


def mark_latest(root: Path, run: Run) -> None:
    write_file(
        root / _LATEST, str(run.folder.relative_to(root) if run.folder.is_relative_to(root) else run.folder)
    )
    if not (ignore := root / _LATEST.parent / ".gitignore").exists():
        write_file(ignore, "# Runs hold the documents under review.\n*\n")


def find_run(name: str | Path, start: Path | None = None) -> Run:
    """A folder, a run id or `latest`. The last two are looked for from `start` upwards."""
    if (Path(name) / HEADER).is_file():
        return Run(Path(name).absolute())
    start = start or Path.cwd()
    root = next((each for each in (start, *start.parents) if (each / RUNS.parent).is_dir()), start)
    folder = root / RUNS / name
    if (root / _LATEST).is_file():
        latest = Run(root / (root / _LATEST).read_text("utf-8"))
        if (latest.folder / HEADER).is_file() and str(name) in ("latest", latest.header.id):
            return latest
    if (folder / HEADER).is_file():
        return Run(folder)
    ids = [path.parent.name for path in (root / RUNS).glob(f"*/{HEADER}")]
    remedy = suggest(str(name), ids) if ids else "Run pytest first, or name a run's folder."
    raise InputError(f"there is no run {str(name)!r} in {shown(root / RUNS)}. {remedy}")
