"""Whether a run's files are as they were sealed, and its figures follow from its record."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from math import isclose
from typing import Any

from pytest_auditevals.dispatch.recorded import output_of, verdict_of
from pytest_auditevals.errors import InputError, some
from pytest_auditevals.evidence.opening import OpenedRun, broken_seal
from pytest_auditevals.gate.trials import Result
from pytest_auditevals.record.run import ATTEMPTS, INPUTS, REPLIES, SUMMARY, Run
from pytest_auditevals.systems.answer import InvalidOutput, OutputReader
from pytest_auditevals.systems.reply import Reply, TrialId
from pytest_auditevals.wording import result_title

# A later release may word these differently. The seal still covers them.
_PROSE = {"reasons", "messages", "cautions", "notes", "detail", "transport"}
_LISTED = 20


@dataclass
class Verification:
    problems: list[str] = field(default_factory=list)
    opened: OpenedRun | None = None
    figures: int = 0  # numbers of the summary that were computed again
    replies: int = 0  # replies that were read again from the raw attempts


def verify(run: Run) -> Verification:
    found = Verification(broken_seal(run, strays=True))
    try:
        found.opened = OpenedRun.of(run)
        stored = json.loads((run.folder / SUMMARY).read_bytes())
        differences = list(_differences(stored, json.loads(json.dumps(found.opened.summary)), "", found))
        found.problems += islice(differences, _LISTED)
        if len(differences) > _LISTED:
            found.problems.append(f"{SUMMARY}: {len(differences) - _LISTED} more figures differ")
        found.problems += _unfounded_replies(found.opened, found)
    except InputError as error:
        found.problems += error.problems
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        # An edited record can be wrong in any way at all, and that is what is being looked for.
        found.problems.append(f"the figures cannot be computed again ({type(error).__name__}: {error})")
    return found


def _differences(stored: Any, computed: Any, path: str, found: Verification) -> Iterator[str]:
    """A key that only `computed` has is a figure of a later release."""
    if isinstance(stored, dict) and isinstance(computed, dict):
        for key in (key for key in stored if key not in _PROSE):
            yield from _differences(stored[key], computed.get(key, "nothing"), f"{path}.{key}", found)
    elif isinstance(stored, list) and isinstance(computed, list):
        if len(stored) != len(computed):
            yield f"{SUMMARY}: {path[1:]} has {len(stored)} entries, and the record gives {len(computed)}"
            return
        for i, (each, again) in enumerate(zip(stored, computed, strict=True)):
            name = isinstance(again, dict) and (again.get("metric") or again.get("case_id"))
            yield from _differences(each, again, f"{path}[{i}{f' {name}' if name else ''}]", found)
    else:
        numbers = isinstance(stored, int | float) and isinstance(computed, int | float)
        found.figures += numbers
        # Quantiles differ in their last digits between builds of SciPy.
        if not (isclose(stored, computed, abs_tol=1e-9) if numbers else stored == computed):
            yield f"{SUMMARY}: {path[1:]} is {stored!r:.60}, and the record gives {computed!r:.60}"


def _unfounded_replies(opened: OpenedRun, found: Verification) -> Iterator[str]:
    answers: dict[TrialId, dict[str, Any]] = {}
    verdicts: dict[tuple[TrialId, str], dict[str, Any]] = {}
    requests = set()
    for attempt in opened.run.attempts():
        attempt.pop("raw", None)
        requests.add(attempt.get("request"))
        if "error" not in attempt and "judge" in attempt:
            verdicts[TrialId(*attempt["trial"]), attempt["question"]] = attempt
        elif "error" not in attempt:  # The first answer stands: a miss is never asked again.
            answers.setdefault(TrialId(*attempt["trial"]), attempt)
    if lost := sorted(
        name for name in requests if name and not (opened.run.folder / INPUTS / name).is_file()
    ):
        yield f"{ATTEMPTS} names requests that are not in {INPUTS}: {some(lost, 3)}"
    for result in opened.results:
        plan, wrong = result.plan, []
        for trial in (trial for trial in result.trials if trial.reply.state != "error"):
            id, reply = TrialId(plan.goldset, plan.system, trial.case.id, trial.repeat), trial.reply
            found.replies += 1
            judged = all(_verdict(verdicts.get((id, key))) is said for key, said in reply.judgements.items())
            if not (judged and id in answers and _follows(reply, answers[id], result)):
                wrong.append(f"{id.case_id} repeat {id.repeat}")
        if wrong:
            name = result_title(plan.goldset, plan.system)
            yield f"{REPLIES} does not follow from {ATTEMPTS} for {name}: {some(wrong)}"


def _follows(reply: Reply, attempt: dict[str, Any], result: Result) -> bool:
    try:
        output = output_of(attempt)
    except InvalidOutput:
        return reply.state == "invalid"
    config = result.plan.config
    if config is None or config.get("schema") or config.get("to_answer"):
        return bool(reply.output == output)  # From there to the answer, it is the user's code.
    again = Reply.from_data(
        OutputReader(result.goldset.manifest, config["provider"] == "python").read(output)
    )
    return _content(reply) == _content(again)


def _content(reply: Reply) -> tuple[Any, ...]:
    """Issues compare as their text, which leaves out what else they carry."""
    issues = reply.answer.issues if reply.answer else []
    return reply.state, reply.output, reply.answer, [(issue.citations, issue.position) for issue in issues]


def _verdict(attempt: dict[str, Any] | None) -> bool | None:
    try:
        return verdict_of(attempt) if attempt else None
    except InvalidOutput:
        return None
