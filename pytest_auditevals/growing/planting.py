"""Proposals for plants, checked and written to plants.csv as drafts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from pathlib import Path

from pytest_auditevals.errors import InputError, refuse, suggest
from pytest_auditevals.files.hashing import sha256
from pytest_auditevals.files.text import shown
from pytest_auditevals.goldset.columns import DRAFT, PLANTS
from pytest_auditevals.goldset.folder import Folder
from pytest_auditevals.goldset.labels import severity_rank
from pytest_auditevals.goldset.load import load_drafts, load_goldset
from pytest_auditevals.goldset.model import Case, Goldset
from pytest_auditevals.goldset.plants import Misplaced, edited, is_clean
from pytest_auditevals.goldset.quotes import letters
from pytest_auditevals.goldset.rewriting import Cells, Edits
from pytest_auditevals.grouping import grouped
from pytest_auditevals.growing.adding import new_id
from pytest_auditevals.growing.by_model import Planter, by_model
from pytest_auditevals.growing.by_rule import RULES, Proposed, by_rule
from pytest_auditevals.schema.summary import Usage
from pytest_auditevals.scoring.omissions import keywords_for


@dataclass
class Planted:
    file: str
    clean_cases: int
    rows: int = 0
    by_type: dict[str, int] = field(default_factory=dict)
    # How many proposals were not kept: `not_in_document`, `not_once`, `no_change`, `not_asked_for`, `known`.
    dropped: dict[str, int] = field(default_factory=dict)
    unquoted: int = 0  # clean cases that no rule can work on, since they have no quote
    failures: list[str] = field(default_factory=list)  # calls with no usable reply
    record: str | None = None
    usage: Usage | None = None
    by_hand: list[str] = field(default_factory=list)


def plant(
    path: Path, wanted: int | None, types: Sequence[str], rules: Sequence[str], planter: Planter | None
) -> Planted:
    goldset = load_goldset(path)
    edits = Edits(Folder(path), PLANTS)
    rows, new = edits[PLANTS].rows, edits[PLANTS].added
    clean = [case for case in goldset.cases if is_clean(case, goldset.manifest)]
    if not clean:
        raise InputError(
            f"goldset {goldset.name}: has no case that is labelled clean, to plant in. Label some."
        )
    # Documents with the fewest plants come first, so that a second call goes on where the first stopped.
    used = Counter(
        goldset.by_id[row["case_id"]].sampling_group for row in rows if row["case_id"] in goldset.by_id
    )
    clean.sort(key=lambda case: used[case.sampling_group])
    _check_choices(goldset, types, rules, planter)
    done, dropped = Planted(shown(edits[PLANTS].path), len(clean)), Counter[str]()
    if planter:
        refuse(goldset.unread_problems)
        types = types or goldset.by_cost(goldset.failure_types)
        # The same request would be paid for again, and bring much the same edits.
        tried = {row["case_id"] for row in rows if row["failure_type"] in types}
        if not (fresh := [case for case in clean if case.id not in tried]):
            raise InputError(f"{done.file}: every clean case has such a plant. Name another --type.")
        asked = by_model(goldset, fresh, types, wanted, planter)
        proposed, dropped["not_asked_for"] = asked.proposed, asked.astray
        done.failures, done.record, done.usage = asked.failures, shown(asked.record), asked.usage
    else:
        proposed = _by_rules(goldset, clean, types, rules)
        done.unquoted = sum(not case.quote for case in clean)
    taken, severities = set(goldset.row_ids), _Severities(goldset)
    known = {(row["case_id"], letters(row["original"]), letters(row["replacement"])) for row in rows}
    for each in _spread(proposed):
        if len(new) == wanted:
            break
        if (key := (each.twin.id, letters(each.original), letters(each.replacement))) in known:
            dropped["known"] += 1
            continue
        try:
            case = edited(each.twin, "", each.original, each.replacement)
        except Misplaced as error:
            dropped[error.code] += 1
            continue
        known.add(key)
        id = new_id(f"{each.twin.id}-p{sha256(repr(key))[:4]}", taken)
        new.append(_row(each, id, severities.of(each)) | _rule_of_a_removal(each, case, goldset))
    edits.write(goldset.name, lambda: load_drafts(path))
    done.rows, done.dropped, done.by_hand = len(new), dict(+dropped), edits.by_hand()
    done.by_type = dict(Counter(row["failure_type"] or row["drafted_by"] for row in new))
    return done


def _check_choices(
    goldset: Goldset, types: Sequence[str], rules: Sequence[str], planter: Planter | None
) -> None:
    declared = goldset.manifest.failure_types
    problems = [
        f"--rule {name}: there is none. {suggest(name, RULES)}" for name in rules if name not in RULES
    ]
    problems += [
        f"--type {name}: the manifest does not list it. {suggest(name, declared)}"
        for name in types
        if declared and name not in declared
    ]
    if planter and rules:
        problems.append("--rule needs no model, and --system names one. Choose one.")
    if planter and not (types or goldset.failure_types):
        problems.append("the goldset has no failure type yet. Name the one to plant with --type.")
    if not planter and len(types) > 1:
        problems.append("a rule cannot choose among failure types. Give one --type, or none.")
    refuse(problems)


def _by_rules(
    goldset: Goldset, clean: list[Case], types: Sequence[str], rules: Sequence[str]
) -> list[Proposed]:
    """A rule's name is its failure type, unless the manifest lists them. The expert then chooses."""
    declared = goldset.manifest.failure_types
    return [
        each._replace(failure_type=types[0] if types else rule * (not declared or rule in declared))
        for case in clean
        for rule in dict.fromkeys(rules or RULES)
        for each in by_rule(case, rule)
    ]


def _spread(proposed: Iterable[Proposed]) -> list[Proposed]:
    """A document at a time in turn, each starting on another kind: only more documents narrow an interval."""
    by_group = grouped(proposed, lambda each: each.twin.sampling_group)
    turned = (own[n % len(own) :] + own[: n % len(own)] for n, own in enumerate(by_group.values()))
    return [each for each in chain.from_iterable(zip_longest(*turned)) if each]


class _Severities:
    """The worst among the findings most like a plant. With none, it would escape a bar on severity."""

    def __init__(self, goldset: Goldset) -> None:
        rated = [(case, each) for case in goldset.cases for each in case.findings if each.severity]
        rated.sort(key=lambda pair: severity_rank(pair[1].severity, goldset.manifest))
        self._worst = rated[0][1].severity if rated else ""
        self._by_question, self._by_type = dict[str, str](), dict[str, str]()
        for case, finding in rated:
            self._by_type.setdefault(finding.failure_type, finding.severity)
            if case.question:
                self._by_question.setdefault(case.question, finding.severity)

    def of(self, plant: Proposed) -> str:
        of_its_type = self._by_type.get(plant.failure_type, self._worst)
        return self._by_question.get(plant.twin.question, of_its_type)


def _rule_of_a_removal(proposed: Proposed, case: Case, goldset: Goldset) -> Cells:
    """It has no quote. An answer may cite every passage that it read, so with no judge it needs keywords."""
    shown_ids, manifest = goldset.passages(case), goldset.manifest
    cited = any(goldset.corpus is None or id in shown_ids for id in proposed.twin.expected_citations)
    if proposed.replacement or manifest.judge:
        return {}
    wording = f"{proposed.original} {case.question}"
    return {"keywords": keywords_for(wording, case, manifest.language, any_one=cited)}


def _row(proposed: Proposed, id: str, severity: str) -> Cells:
    return {
        "plant_id": id,
        "case_id": proposed.twin.id,
        "original": proposed.original,
        "replacement": proposed.replacement,
        "failure_type": proposed.failure_type,
        "description": proposed.description,
        "drafted_by": proposed.by,
        "drafted_with": proposed.model,
        DRAFT: "yes",
        "severity": severity,
    }
