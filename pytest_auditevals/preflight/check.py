"""What a goldset holds, what its size can show, and what its bars leave open, before any call is made."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_auditevals.dispatch.estimate import Forecast, estimate
from pytest_auditevals.errors import InputError
from pytest_auditevals.files.settings import read_settings
from pytest_auditevals.files.text import shown
from pytest_auditevals.gate.bars import perfect_run
from pytest_auditevals.gate.measurements import Slice, Tallies
from pytest_auditevals.goldset.filters import Where, distinct
from pytest_auditevals.goldset.folder import bars_file
from pytest_auditevals.goldset.load import load_drafts, load_goldset, rows_of
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.model import Case, Goldset
from pytest_auditevals.goldset.splits import SPLITS, broken_declarations, leaks, split_of
from pytest_auditevals.preflight.bars import check_bars
from pytest_auditevals.preflight.check_notes import notes, tag_values
from pytest_auditevals.preflight.decoys import Decoy, score_decoys
from pytest_auditevals.preflight.documents import document_notes, too_long
from pytest_auditevals.preflight.first_call import FirstCall, first_call
from pytest_auditevals.preflight.gaps import gaps
from pytest_auditevals.preflight.judges import estimate_judge, needs_a_judge, never_validated
from pytest_auditevals.preflight.to_label import Lack, to_label
from pytest_auditevals.reviews.signatures import signature_of
from pytest_auditevals.schema.bars import Bars
from pytest_auditevals.schema.codec import Omitted
from pytest_auditevals.scoring.metrics import METRICS, metric_of
from pytest_auditevals.stats.sizing import cases_needed
from pytest_auditevals.systems.catalogue import Systems

CONFIDENCE = 0.95


@dataclass(frozen=True)
class SplitSize:
    split: str
    cases: int
    groups: int
    withheld: bool
    findings: int | None
    statuses: dict[str, int]


@dataclass(frozen=True)
class TypeSize:
    failure_type: str
    cost: float
    findings: int
    groups: int
    by_split: dict[str, int]


@dataclass(frozen=True)
class AtBest:
    metric: str
    where: Where
    observations: int
    groups: int
    at_least: Omitted[float] = None
    at_most: Omitted[float] = None


@dataclass(frozen=True)
class GroupsNeeded:
    at_least: float
    groups: int


@dataclass(frozen=True)
class Size:
    confidence: float
    perfect_run: list[AtBest]
    groups_needed: list[GroupsNeeded]
    repeats: int
    miss_rate_seen: float


@dataclass(frozen=True, kw_only=True)
class SystemForecast(Forecast):
    system: str
    words: str


@dataclass(frozen=True, kw_only=True)
class GoldsetCheck:
    format: int = 1
    goldset: str
    provenance: str  # as the manifest claims it
    signed_by: str | None
    split: str | None
    hash: str
    cases: int
    drafts: int
    documents: int
    passages: int | None
    splits: list[SplitSize]
    failure_types: list[TypeSize]
    tags: list[str]
    size: Size
    bars_file: str | None
    uncovered: list[str]
    to_label: list[Lack]
    notes: list[str]
    estimates: list[SystemForecast]
    decoys: list[Decoy]
    calls: list[FirstCall]
    problems: list[str]  # what must be mended


def check_goldset(
    folder: Path,
    *,
    split: str | None,
    bars_path: Path | None,
    repeats: int | None,
    systems: Systems,
    names: Sequence[str],
    call: bool = False,
) -> GoldsetCheck:
    """`names` are the systems whose cost is asked for, and `call` makes one real call to each."""
    whole = load_goldset(folder, test_labels=split == "test")
    problems = leaks(whole) + broken_declarations(whole)
    if split is None and whole.cases and all(case.split == "test" for case in whole.cases):
        split = "test"
    drafts = load_drafts(folder) if whole.drafts else None
    only_drafts = drafts is not None and not whole.cases + whole.withheld
    goldset = whole if only_drafts else rows_of(whole, split)
    asked = drafts if drafts and only_drafts else goldset
    bars_path = bars_path or bars_file(folder)
    file = read_settings(bars_path) if bars_path else None
    bars = file.validate(Bars) if file else Bars()
    of_drafts = _estimates(drafts, systems, names, repeats or 1, ", on the drafts") if drafts else []
    repeats, perfect = repeats or (1 if only_drafts else bars.repeats), perfect_run(goldset, 1)
    uncovered, decoys = list[str](), list[Decoy]()
    try:
        if not only_drafts:
            if file:
                scope = goldset if split in (None, "test") else whole
                check_bars(file, scope, repeats, systems.names if systems.path.exists() else None)
            uncovered = [
                gap for name in names or [""] for gap in gaps(goldset, bars.of(name), perfect, repeats)
            ]
            # A decoy stands in for any one of the systems, so it need only meet that one's bars.
            decoys = score_decoys(goldset, [bars.of(name) for name in names] or [[*bars.bars]], repeats)
    except InputError as error:
        problems += error.problems
    problems += [decoy.problem for decoy in decoys if decoy.meets_the_bars]
    problems += never_validated(whole, bars.judges) if bars.bars and not whole.withheld else ()
    problems += [
        each for name in names if bars.of(name) for each in needs_a_judge(goldset, systems.get(name))
    ]
    judges = [_estimate_judge(goldset, systems, name, repeats) for name in goldset.judges if names]
    of_documents = [*document_notes(asked, systems, names)]  # It may refuse, so it comes before any call.
    calls = _first_calls(asked, split, systems, names, repeats) if call else []
    problems += [each.problem for each in calls if each.problem]
    return GoldsetCheck(
        goldset=whole.name,
        provenance=whole.manifest.provenance,
        signed_by=signature.by if goldset.cases and (signature := signature_of(folder, goldset)) else None,
        split=split,
        hash=goldset.hash,
        cases=len(whole.cases) + len(whole.withheld),
        drafts=whole.drafts,
        documents=len(whole.text_hashes),
        passages=None if whole.corpus is None else len(whole.corpus),
        splits=list(_splits(whole)),
        failure_types=_failure_types(whole),
        tags=[*tag_values(whole)],
        size=_size(perfect, repeats),
        bars_file=shown(bars_path) if bars_path else None,
        uncovered=list(dict.fromkeys(uncovered)),
        to_label=to_label(goldset, [*bars.bars], perfect, CONFIDENCE),
        notes=[
            *notes(replace(whole, text_hashes=(drafts or whole).text_hashes), goldset, folder),
            *of_documents,
        ],
        estimates=([] if only_drafts else _estimates(goldset, systems, names, repeats)) + judges + of_drafts,
        decoys=decoys,
        calls=calls,
        problems=problems + [each for name in names for each in too_long(asked, systems, name)],
    )


def _first_calls(
    goldset: Goldset, split: str | None, systems: Systems, names: Sequence[str], repeats: int
) -> list[FirstCall]:
    if not names:
        raise InputError("--call needs a system to call. Name one with --system.")
    if split == "test":
        raise InputError("--call would be a use of the test split that no log shows. Check another split.")
    for name in names:
        goldset.manifest.check_allowed(goldset.name, name)
    return [first_call(goldset, systems, name, repeats) for name in names]


def _groups(cases: list[Case]) -> int:
    return len({case.sampling_group for case in cases})


def _splits(goldset: Goldset) -> Iterator[SplitSize]:
    for split in SPLITS:
        if cases := [case for case in goldset.cases + goldset.withheld if split_of(case) == split]:
            withheld = split == "test" and bool(goldset.withheld)
            findings = None if withheld else sum(len(case.findings) for case in cases)
            statuses = Counter(case.expected_status for case in cases if case.expected_status)
            yield SplitSize(split, len(cases), _groups(cases), withheld, findings, dict(statuses))


def _failure_types(goldset: Goldset) -> list[TypeSize]:
    """`Blocked exit` and `blocked exit` are one type, as they are to a bar."""
    names = distinct(goldset.failure_types)
    holders: dict[str, list[Case]] = {name: [] for name in names.values()}
    for case in goldset.cases:
        for finding in case.findings:
            holders[names[fold(finding.failure_type)]].append(case)
    by_cost = {name: holders[name] for name in goldset.by_cost(holders)}
    return [
        TypeSize(name, goldset.cost(name), len(cases), _groups(cases), dict(Counter(map(split_of, cases))))
        for name, cases in by_cost.items()
    ]


def _size(perfect: Tallies, repeats: int) -> Size:
    def best(rate: Slice) -> AtBest:
        low, high = rate.interval(1 - CONFIDENCE)
        bounds = (low, None) if metric_of(rate.metric).higher_is_better else (None, high)
        return AtBest(rate.metric, rate.where, rate.total, len(rate.by_group()), *bounds)

    rates = [perfect.slice(name) for name, metric in METRICS.items() if metric.sized]
    rates += perfect.slices("recall", "failure_type").values()
    needed = {level: cases_needed(1 - level, 0, CONFIDENCE) for level in (0.8, 0.9, 0.95)}
    return Size(
        CONFIDENCE,
        [best(rate) for rate in rates if rate.tallies],
        [GroupsNeeded(level, found[0]) for level, found in needed.items() if found],
        repeats,
        miss_rate_seen=1 - (1 - CONFIDENCE) ** (1 / repeats),
    )


def _estimate_judge(goldset: Goldset, systems: Systems, name: str, repeats: int) -> SystemForecast:
    found = estimate_judge(name, systems.get(name), goldset, repeats)
    return SystemForecast(**vars(found), system=name, words=f"as judge of each system, some {found}")


def _estimates(
    goldset: Goldset, systems: Systems, names: Sequence[str], repeats: int, rows: str = ""
) -> list[SystemForecast]:
    found = ((name, estimate(systems.get(name), goldset, repeats, systems.path.parent)) for name in names)
    return [SystemForecast(**vars(each), system=name + rows, words=str(each)) for name, each in found]
