"""--audit-baseline: which earlier result each of a run's is held against. Checked before any call."""

from pytest_auditevals.errors import InputError, refuse, some
from pytest_auditevals.evidence.pairing import relabelled
from pytest_auditevals.gate.opening import OpenedRun
from pytest_auditevals.gate.reconcile import Result
from pytest_auditevals.gate.regression import misses_by_repeat
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.schema.header import ResultPlan
from pytest_auditevals.schema.reasons import Why
from pytest_auditevals.schema.regression import Baseline
from pytest_auditevals.scoring.marking import RULES_VERSION

_REPLAY = "Replay it against today's labels with --audit-replay and name the replay, or make a new baseline."


def set_baselines(
    plans: list[ResultPlan], goldsets: dict[str, Goldset], opened: OpenedRun, elsewhere: set[str]
) -> None:
    """`goldsets` are today's, by name. `elsewhere` are the names of those that only other shards have."""
    run = opened.summary.run
    opened.refuse_if_unfinished("a baseline")
    if opened.run.header.rules != RULES_VERSION:
        raise InputError(f"the baseline {run} was scored by other rules of matching. {_REPLAY}")
    problems: list[str] = []
    for plan in plans:
        earlier, goldset = _counterpart(plan, opened), goldsets[plan.goldset]
        if earlier and earlier.by_case.keys() & goldset.by_id:
            if changed := relabelled(earlier, goldset.by_id):
                problems.append(
                    f"the baseline {run} has other labels or text for cases of {goldset.name}: "
                    f"{some(map(str, changed))}. {_REPLAY}"
                )
            assertions = opened.summary.of(earlier.plan).assertions
            plan.baseline = Baseline(run, earlier.plan.system, assertions, misses_by_repeat(earlier))
        else:
            plan.cautions = [*plan.cautions, Why.NOT_IN_BASELINE(run=run)]
    held = {(plan.goldset, plan.baseline.system) for plan in plans if plan.baseline}
    then = (result.plan for result in opened.results if result.plan.goldset not in elsewhere)
    if gone := [plan.title for plan in then if (plan.goldset, plan.system) not in held]:
        for plan in plans:
            plan.cautions = [*plan.cautions, Why.ONLY_IN_BASELINE(run=run, results=gone)]
    if plans and not any(plan.baseline for plan in plans):
        had = some(result.plan.title for result in opened.results) or "no goldset"
        problems.append(f"the baseline {run} tested {had}, and has no case of this run. Name another run.")
    refuse(problems)


def _counterpart(plan: ResultPlan, opened: OpenedRun) -> Result | None:
    """The system of the same name, or else the only one that the goldset had."""
    results = [result for result in opened.results if result.plan.goldset == plan.goldset]
    namesakes = [result for result in results if result.plan.system == plan.system]
    return next(iter(namesakes or (results if len(results) == 1 else [])), None)
