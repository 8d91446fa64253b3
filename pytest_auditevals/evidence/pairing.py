"""What a comparison sets side by side: which results, on which cases, with which settings."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from pytest_auditevals.errors import InputError, only, some
from pytest_auditevals.gate import breakdowns
from pytest_auditevals.gate.opening import OpenedRun
from pytest_auditevals.gate.reconcile import Result
from pytest_auditevals.gate.usage import usage_of
from pytest_auditevals.goldset.filters import Filter, Where
from pytest_auditevals.goldset.model import Case
from pytest_auditevals.grouping import grouped
from pytest_auditevals.schema.comparison import ChangedSetting, PairedCases, Relabelled, SideSummary
from pytest_auditevals.schema.outcomes import Outcome
from pytest_auditevals.schema.summary import GoldsetSummary
from pytest_auditevals.scoring.metrics import tags_of

# What a case asks and expects. Where its document lies, or why a citation applies, changes no score.
_SCORED = (
    "question",
    "expected_status",
    "expected_citations",
    "acceptable_citations",
    "known_wrong_citations",
)


@dataclass(frozen=True, eq=False)
class Side:
    """One result of one run."""

    opened: OpenedRun
    result: Result
    entry: GoldsetSummary

    @property
    def goldset(self) -> str:
        return self.entry.goldset

    @property
    def system(self) -> str:
        return self.entry.system

    @cached_property
    def settings(self) -> dict[str, object]:
        plan, about = self.result.plan, self.entry.provenance
        found: dict[str, object] = {"provider": about.provider}
        if plan.config is not None:
            found = plan.config.model_dump(mode="json", by_alias=True, exclude={"description", "prompt_text"})
        found |= {
            "prompt": about.prompt,
            "repeats": plan.repeats,
            "version of the matching rules": self.result.header.rules,
            "assertions": self.entry.assertions,
            "corpus": about.corpus_hash and about.corpus_hash[:12],
            **self.result.goldset.manifest.model_dump(
                include={"depth", "max_issue_length", "citation_judge", "judge", "language", "verbatim"}
            ),
            "judges": {name: judge.to_data() for name, judge in plan.judges.items()},
        }
        return dict(_flattened(found))

    @cached_property
    def sent(self) -> dict[str, str]:
        """The hashes of a request's parts."""
        request = self.opened.run.first_request(self.result.plan)
        return request.parts if request else {}

    @cached_property
    def code(self) -> dict[str, str]:
        return self.opened.run.code_hashes(self.result.plan)

    def selected(self, where: Where) -> set[str]:
        """The ids of the cases that the filter selects, or one of whose findings it does."""
        wanted, cases = Filter.parse(where), self.result.goldset.by_id
        return {
            id for id in self.result.by_case if any(map(wanted.selects, tags_of(cases[id], "pass_rate", "")))
        }

    def narrowed(self, case_ids: set[str]) -> "Side":
        """With only these cases' trials and calls. Its verdict and bars stay those of the whole."""
        if case_ids >= self.result.by_case.keys():
            return self
        result = replace(self.result, trials=[t for t in self.result.trials if t.case.id in case_ids])
        own = {(self.goldset, self.system, id) for id in case_ids}
        usage = usage_of(each for each in self.opened.run.attempts() if each.trial[:3] in own)
        return Side(self.opened, result, replace(self.entry, usage=usage))

    def about(self) -> SideSummary:
        entry, planned, statuses = self.entry, len(self.result.trials), breakdowns.statuses(self.result)
        outcomes, cost = Counter(trial.outcome for trial in self.result.trials), entry.usage.cost
        return SideSummary(
            self.opened.summary.run,
            self.opened.summary.note,
            entry.goldset,
            entry.system,
            entry.verdict,
            {"planned": planned, **{outcome.value: outcomes[outcome] for outcome in Outcome}},
            description=entry.provenance.description,
            answer_rate=(outcomes[Outcome.PASS] + outcomes[Outcome.MISS]) / planned,
            abstention=statuses.abstention if statuses else None,
            cost=cost,
            cost_per_trial=cost and cost / planned,
            latency=entry.usage.latency,
        )


def _flattened(data: dict[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in data.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value not in (None, "", []):
            yield prefix + key, value


def sides(opened: OpenedRun, goldset: str | None = None) -> list[Side]:
    if not opened.results:
        raise InputError(f"the run {opened.summary.run} tested no goldset. Name another run.")
    every = [Side(opened, result, opened.summary.of(result.plan)) for result in opened.results]
    return only(every, f"the run {opened.summary.run} has no", goldset=goldset)


def of_system(among: list[Side], system: str | None) -> list[Side]:
    return only(among, f"the run {among[0].opened.summary.run} has no", system=system)


def by_goldset(among: list[Side]) -> dict[str, list[Side]]:
    return grouped(among, lambda side: side.goldset)


def pair_in_one_run(
    among: list[Side], baseline: str | None, system: str | None, ranked: Collection[str]
) -> list[tuple[Side, Side]]:
    """A goldset that is `ranked` needs no pair."""
    firsts, seconds = by_goldset(of_system(among, baseline)), by_goldset(of_system(among, system))
    pairs = []
    for name, own in firsts.items():
        before, after = [side for side in own if side.system != system], seconds.get(name, [])
        if len(before) <= (1 if system else 2):
            pairs += [(first, second) for first in before[:1] for second in after if second is not first]
        elif name not in ranked:
            raise InputError(f"{name} has several systems ({systems_of(before)}). Name one with --baseline.")
    if not (pairs or ranked):
        raise InputError("no goldset has two systems to compare in this run. Name a second run.")
    return pairs


def pair_across_runs(
    firsts: list[Side], seconds: list[Side], by_name: bool, ranked: Collection[str]
) -> list[tuple[Side, Side]]:
    """`by_name`: a system that is in both runs meets itself. Else all meet the first run's only one."""
    pairs, then, now = [], by_goldset(firsts), by_goldset(seconds)
    for name, before in sorted(then.items()):
        # A goldset's next version may have a new name.
        after = seconds if len(then) == len(now) == 1 else now.get(name, [])
        same = [(first, second) for first in before for second in after if first.system == second.system]
        if by_name and same:
            pairs += same
        elif len(before) == 1:
            pairs += [(before[0], side) for side in after]
        elif after and name not in ranked:
            raise InputError(
                f"the first run has several systems on {name} ({systems_of(before)}). Name one with "
                "--baseline."
            )
    if not (pairs or ranked):
        listed = " against ".join(some(side.entry.title for side in each) for each in (firsts, seconds))
        raise InputError(f"the runs have no goldset in common ({listed}). Compare runs of one goldset.")
    return pairs


def systems_of(among: list[Side]) -> str:
    return some(dict.fromkeys(side.system for side in among), 12)


def match_cases(first: Result, second: Result) -> tuple[list[str], PairedCases]:
    """The cases that ask and expect the same in both, and the rest, listed apart."""
    changed = relabelled(first, {id: second.goldset.by_id[id] for id in second.by_case})
    same = second.by_case.keys() - {each.case_id for each in changed}
    paired = [id for id in first.by_case if id in same]
    added = [id for id in second.by_case if id not in first.by_case]
    removed = [id for id in first.by_case if id not in second.by_case]
    return paired, PairedCases(len(paired), added, removed, changed)


def relabelled(earlier: Result, now: dict[str, Case]) -> list[Relabelled]:
    """The cases that ran, and that `now` has with another text or other labels."""
    return [
        Relabelled(id, fields)
        for id in earlier.by_case
        if id in now and (fields := _changed_fields(earlier.goldset.by_id[id], now[id]))
    ]


def _changed_fields(first: Case, second: Case) -> list[str]:
    changed = ["text"] if first.text.rstrip() != second.text.rstrip() else []
    changed += [name for name in _SCORED if getattr(first, name) != getattr(second, name)]
    before, after = ([replace(f, labelled_by="", tags={}) for f in case.findings] for case in (first, second))
    changed += ["findings"] if before != after else []
    # A test may read its expected value from a tag. A column that only one run has cannot be such a value.
    return changed + [tag for tag, value in first.tags.items() if second.tags.get(tag, value) != value]


def setting_differences(first: Side, second: Side) -> list[ChangedSetting]:
    before, after = {**first.settings}, {**second.settings}
    if before.get("model") == after.get("model"):  # The same alias can lead to another model.
        before["resolved model"], after["resolved model"] = (
            side.entry.usage.models or None for side in (first, second)
        )
    # What was sent decides: one prompt can have two names, and one name two prompts.
    for part in sorted(first.sent.keys() & second.sent.keys() & {"prompt", "schema"}):
        if first.sent[part] == second.sent[part]:
            before[part] = after[part] = None
        elif before.get(part) == after.get(part):
            before[part], after[part] = first.sent[part][:12], second.sent[part][:12]
    for file in sorted(first.code.keys() & second.code):
        before[f"code in {file}"], after[f"code in {file}"] = first.code[file][:12], second.code[file][:12]
    return [
        ChangedSetting(key, before.get(key), after.get(key))
        for key in before | after
        if before.get(key) != after.get(key)
    ]


def unmatched_evidence(first: Side, second: Side, case_ids: list[str]) -> str:
    """Why the two systems cannot be said to have had the same passages, if they cannot."""
    if first.result.goldset.corpus_hash != second.result.goldset.corpus_hash:
        return "the corpus differs"
    before, after = ([_passages(side, id) for id in case_ids] for side in (first, second))
    if None in before or None in after:
        return "what a test's own code, or a recorded system, showed its model is not known"
    differing = sum(a != b for a, b in zip(before, after, strict=True))
    return f"the systems had different passages in {differing} of {len(case_ids)} cases" if differing else ""


def _passages(side: Side, case_id: str) -> set[frozenset[str] | None] | None:
    """What the case's trials were given, where None is the whole corpus. None if that is not known."""
    had = set()
    for trial in side.result.by_case[case_id]:
        reply = trial.reply
        ids = (
            reply.answer.retrieved if reply.answer and reply.answer.retrieved is not None else reply.supplied
        )
        if ids is None and ((config := side.result.plan.config) is None or config.spec.is_recorded):
            return None
        had.add(None if ids is None else frozenset(ids))
    return had
