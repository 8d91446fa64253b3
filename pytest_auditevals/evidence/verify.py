"""Whether a run's folder is as it was sealed, and its figures follow from its record."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pytest_auditevals.errors import refuse
from pytest_auditevals.files.hashing import hash_file
from pytest_auditevals.files.text import shown
from pytest_auditevals.gate.summary import Summary, summarize
from pytest_auditevals.gate.trials import Result, score_run
from pytest_auditevals.record.header import ResultPlan
from pytest_auditevals.record.run import INPUTS, SEAL, Run, find_run


class Scored(NamedTuple):
    run: Run
    summary: Summary
    results: list[Result]


def open_run(name: str | Path) -> Scored:
    """A finished run whose files are as they were sealed, with its figures computed from the record."""
    run = find_run(name)
    refuse([f"{shown(run.folder)}: {problem}" for problem in broken_seal(run)])
    results = score_run(run)
    return Scored(run, summarize(run, results), results)


def code_hashes(run: Run, plan: ResultPlan | None = None) -> dict[str, str]:
    """By file, the hash of the user's code that gave the run's answers, or those of one of its results."""
    names = {
        attempt["code"]
        for attempt in run.attempts()
        if attempt.get("code") and (plan is None or attempt["trial"][:2] == [plan.goldset, plan.system])
    }
    return {file: digest for name in sorted(names) for file, digest in json.loads(run.input(name)).items()}


def broken_seal(run: Run) -> list[str]:
    """Each file that is not as it was when the run ended."""
    if not (run.folder / SEAL).is_file():
        return [f"{SEAL} is missing: the run has not ended, or was killed. Finish it with --audit-resume."]
    try:
        seal = json.loads((run.folder / SEAL).read_bytes())
        return [*_changed_files(run, seal["files"]), *_changed_inputs(run, seal["inputs"])]
    except (ValueError, LookupError, TypeError, AttributeError):
        return [f"{SEAL} is damaged"]


def _changed_files(run: Run, sealed: dict[str, dict[str, Any]]) -> Iterator[str]:
    present = run.hashes()
    for name in sorted(sealed.keys() | present):
        then, now = sealed.get(name), present.get(name)
        if then is None or now is None:
            yield f"{name} was {'added' if now else 'removed'}"
        elif then != now:
            grown = now["bytes"] - then["bytes"]
            how = "added to" if grown > 0 else "cut short"
            yield f"{name} was {how} or changed ({grown:+,} bytes)" if grown else f"{name} was changed"


def _changed_inputs(run: Run, sealed: list[str]) -> Iterator[str]:
    present = {path.name: path for path in (run.folder / INPUTS).glob("[!.]*") if path.is_file()}
    listed = set(sealed)
    for name in sorted(listed | present.keys()):
        if name not in listed or name not in present:
            yield f"{INPUTS}/{name} was {'added' if name in present else 'removed'}"
        elif hash_file(present[name]) != name:
            yield f"{INPUTS}/{name} was changed"
