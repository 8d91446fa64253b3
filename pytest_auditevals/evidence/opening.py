"""Opening a finished run: its seal is checked, and its figures are computed from its record."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytest_auditevals.dispatch.recorded import stored_request
from pytest_auditevals.errors import InputError, refuse
from pytest_auditevals.files.hashing import hash_file
from pytest_auditevals.files.text import shown
from pytest_auditevals.gate.summary import Summary, summarize
from pytest_auditevals.gate.trials import Result, score_run
from pytest_auditevals.record.header import ResultPlan
from pytest_auditevals.record.run import HEADER, INPUTS, SEAL, Run, find_run


class OpenedRun(NamedTuple):
    run: Run
    summary: Summary
    results: list[Result]

    @staticmethod
    def of(run: Run) -> "OpenedRun":
        results = score_run(run)
        return OpenedRun(run, summarize(run, results), results)


def entry_of(summary: Summary, plan: ResultPlan) -> dict[str, Any]:
    """The result's part of the summary."""
    wanted = ("goldset", plan.goldset, plan.system)
    entries: list[dict[str, Any]] = summary["results"]
    return next(e for e in entries if (e["kind"], e.get("goldset"), e.get("system")) == wanted)


def open_run(name: str | Path) -> OpenedRun:
    run = find_run(name)
    require_sealed([run])
    return OpenedRun.of(run)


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
    if not (run.folder / SEAL).is_file():
        return [f"{SEAL} is missing: the run has not ended, or was killed. Finish it with --audit-resume."]
    try:
        seal = json.loads((run.folder / SEAL).read_bytes())
        return [*_changed_files(run, seal["files"], strays), *_changed_inputs(run, seal["inputs"], strays)]
    except (ValueError, LookupError, TypeError, AttributeError):
        return [f"{SEAL} is damaged"]


def _changed_files(run: Run, sealed: dict[str, dict[str, Any]], strays: bool) -> Iterator[str]:
    present = run.hashes()
    for name in sorted(sealed.keys() | present):
        then, now = sealed.get(name), present.get(name)
        if now is None:
            yield f"{name} was removed"
        elif then is None:
            yield from [f"{name} was added"] if strays or name.endswith(".jsonl") else ()
        elif then != now:
            grown = now["bytes"] - then["bytes"]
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


def answered(run: Run, plan: ResultPlan | None = None) -> Iterator[dict[str, Any]]:
    """The attempts in which a system under test replied: all of the run's, or one result's."""
    for attempt in run.attempts():
        own = plan is None or attempt["trial"][:2] == [plan.goldset, plan.system]
        if own and "error" not in attempt and "judge" not in attempt:
            yield attempt


def first_request(run: Run, plan: ResultPlan) -> dict[str, Any] | None:
    """One request as it was sent, to show what all of the result's requests share."""
    attempt = next(answered(run, plan), None)
    return attempt and stored_request(run, attempt["request"])


def code_hashes(run: Run, plan: ResultPlan | None = None) -> dict[str, str]:
    """By file, the hash of the user's code that gave the answers."""
    names = {attempt["code"] for attempt in answered(run, plan) if attempt.get("code")}
    return {file: digest for name in sorted(names) for file, digest in json.loads(run.input(name)).items()}
