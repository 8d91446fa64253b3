"""Whether a goldset's judges could ever be validated, and what asking them would take."""

from collections import Counter
from collections.abc import Iterator
from math import ceil, log

from pytest_auditevals.dispatch.cost import Pricing
from pytest_auditevals.dispatch.estimate import Forecast, estimate_calls
from pytest_auditevals.gate.prose import by_words
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.schema.answer import Answer, Issue
from pytest_auditevals.schema.bars import JudgeBar
from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.schema.reasons import Why
from pytest_auditevals.scoring.judging import WholeAnswer, judge_calls
from pytest_auditevals.systems.request import judge_ask


def never_validated(goldset: Goldset, bar: JudgeBar) -> Iterator[str]:
    """Even a flawless judge must be seen to catch a miss of so many findings."""
    needed = ceil(log(1 - bar.confidence) / log(bar.catches_misses))
    judged = Counter(finding.judge for case in goldset.cases for finding in case.findings if finding.judge)
    for judge, findings in judged.items():
        if findings < needed:
            yield (
                f"The judge {judge} could never be validated, so no bar that rests on it can pass. That "
                f"takes true misses of {needed} findings, and it has {findings}. Add findings, match these "
                "by quotes or keywords, or lower `judges: {catches_misses: ...}` in the bars."
            )


def needs_a_judge(goldset: Goldset, config: SystemConfig) -> Iterator[str]:
    """So that nobody pays for a run that cannot pass."""
    if (
        config.is_prose
        and not config.to_answer
        and (ids := [c.id for c in goldset.cases if by_words(goldset, c)])
    ):
        yield str(Why.JUDGE_UNPROVEN(reason=Why.PROSE_UNJUDGED(cases=ids)))


def estimate_judge(name: str, config: SystemConfig, goldset: Goldset, repeats: int) -> Forecast:
    """For one system whose every answer is new, with an issue for each finding and the expected citations."""
    asks = []
    for case in goldset.cases:
        issues = [Issue(f.title, f.citations, 0, f.quote) for f in case.findings]
        answer = Answer("", issues, [*case.expected_citations], "")
        for call in judge_calls(goldset, case, answer, by_pair=[name] * config.spec.is_code):
            if call.judge == name:
                whole = isinstance(call, WholeAnswer)
                asks.append(
                    (judge_ask(config, case.id, call.wording, call.material, whole_answer=whole), repeats)
                )
    if config.spec.is_model:
        return estimate_calls(asks, Pricing(config), cache=False)
    return Forecast(len(asks) * repeats)
