"""How well a judge agrees with people: on a table of labels, or on a run's reviewed questions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_auditevals.errors import InputError, refuse, some, suggest
from pytest_auditevals.files.settings import read_settings
from pytest_auditevals.files.tables import Row, column_name, read_table
from pytest_auditevals.files.text import shown
from pytest_auditevals.gate.judge_grades import ALL_TYPES, CITATIONS, Grade
from pytest_auditevals.goldset.cells import parse_number
from pytest_auditevals.goldset.folder import bars_file
from pytest_auditevals.goldset.manifest import BARS, fold
from pytest_auditevals.grouping import grouped
from pytest_auditevals.record.run import Run
from pytest_auditevals.reviews.grades import asked_in, by_question, grades, read_labels
from pytest_auditevals.reviews.reviewed_recall import ReviewedRecall, recall_as_reviewed
from pytest_auditevals.reviews.store import Reviewed, reviewed_goldsets
from pytest_auditevals.schema.bars import Bars
from pytest_auditevals.schema.codec import Omitted
from pytest_auditevals.schema.summary import JudgeGrade
from pytest_auditevals.stats.agreement import Estimate, Graded, label_agreement, true_rates

# Of two labels, the one taken as positive when none is named.
_POSITIVE = ("miss", "missed", "fail", "true", "yes", "1")
_SPELLINGS = ({"yes", "y", "true", "1"}, {"no", "n", "false", "0"})


@dataclass(frozen=True, slots=True)
class _Pair:
    human: str
    judge: str
    weight: float
    group: str
    failure_type: str
    place: str = ""

    def graded(self, positive: str) -> Graded:
        """A judge that gave no reply has not agreed."""
        truth = self.human == positive
        judged = not truth if self.judge == "(blank)" else self.judge == positive
        return Graded(truth, judged, self.weight, self.group)


@dataclass(frozen=True, kw_only=True)
class Concord:
    rows: int
    agreement: float | None
    kappa: float | None
    confusion: dict[str, dict[str, float]]
    true_positive_rate: Estimate | None
    true_negative_rate: Estimate | None


@dataclass(frozen=True)
class Disagreement:
    where: str  # a row of the table, or a case
    failure_type: str
    human: str
    judge: str
    reference: Omitted[str] = None  # This and the next are of a run's question.
    claim: Omitted[str] = None


@dataclass(frozen=True, kw_only=True)
class ConcordByType(Concord):
    positive: str | None
    weighted: bool
    failure_types: dict[str, Concord]
    disagreements: list[Disagreement]
    unlabelled: Omitted[int] = None


@dataclass(frozen=True)
class ExplainedGrade(JudgeGrade):
    lacking: str


@dataclass(frozen=True, kw_only=True)
class JudgeConcord(ConcordByType):
    goldset: str
    judge: str
    fingerprint: str
    grades: list[ExplainedGrade]


def table_agreement(
    path: Path,
    human: str,
    judge: str,
    *,
    positive: str | None = None,
    per: str | None = None,
    chance: str | None = None,
    group: str | None = None,
) -> ConcordByType:
    """Every name is a column's, but for `positive`. A row with no human label is left out, and counted."""
    human, judge = column_name(human), column_name(judge)
    if human == judge:
        raise InputError(f"--human and --judge both name {human!r}, which must agree with itself. Name two.")
    per, chance, group = (column_name(name or "") for name in (per, chance, group))
    table = read_table(path, [name for name in (human, judge, per, chance, group) if name])
    problems = table.problems
    pairs = [
        _Pair(
            _label(row[human]),
            _label(row[judge]) or "(blank)",
            _weight(row, chance, problems),
            fold(row[group]) or row.place,
            fold(row[per or "failure_type"]),
            row.place,
        )
        for row in table.rows
        if row[human]
    ]
    refuse(problems)
    if not pairs:
        raise InputError(f"{shown(path)}: no row has a label under {human!r}. Fill them in.")
    humans, judges = {pair.human for pair in pairs}, {pair.judge for pair in pairs}
    _check_spellings(path, humans, judges)
    positive = _positive(positive, (humans | judges) - {"(blank)"})
    differing = [
        Disagreement(pair.place, pair.failure_type, pair.human, pair.judge)
        for pair in pairs
        if pair.human != pair.judge
    ]
    figures = _figures_by_type(pairs, positive, differing, weighted=bool(chance))
    return replace(figures, unlabelled=len(table.rows) - len(pairs))


def _label(cell: str) -> str:
    """A spreadsheet or pandas may write 1 as 1.0."""
    number = parse_number(cell)
    return fold(cell) if number is None else f"{number.normalize():f}"


def _weight(row: Row, column: str, problems: list[str]) -> float:
    if not column:
        return 1.0
    # A chance is at most 1, so a comma in it can only be a decimal one.
    typed = row[column].replace(",", ".")
    with suppress(ValueError):
        if 0 < (chance := float(typed.removesuffix("%")) / (100 if typed.endswith("%") else 1)) <= 1:
            return 1 / chance
    problems.append(f"{row.place}: {column} is {row[column]!r}. Give a chance above 0 and at most 1.")
    return 1.0


def _check_spellings(path: Path, humans: set[str], judges: set[str]) -> None:
    twins = next((found for each in _SPELLINGS if len(found := each & (humans | judges)) > 1), None)
    if twins or (len(humans) > 1 and not humans & judges):
        raise InputError(
            f"{shown(path)}: people wrote {some(sorted(humans))} and the judge {some(sorted(judges))}, so "
            "labels that mean the same would not agree. Spell each label one way."
        )


def _positive(typed: str | None, labels: set[str]) -> str | None:
    if typed is None:
        return next((each for each in _POSITIVE if each in labels), None) if len(labels) <= 2 else None
    if _label(typed) not in labels:
        raise InputError(f"--positive {typed!r} is not one of the labels. {suggest(typed, labels)}")
    return _label(typed)


def _figures_by_type(
    pairs: Sequence[_Pair], positive: str | None, differing: list[Disagreement], *, weighted: bool
) -> ConcordByType:
    by_type = grouped(pairs, lambda pair: pair.failure_type)
    types = {name or "(blank)": _figures(by_type[name], positive, weighted) for name in sorted(by_type)}
    return ConcordByType(
        **vars(_figures(pairs, positive, weighted)),
        positive=positive,
        weighted=weighted,
        failure_types=types if any(by_type) else {},
        disagreements=differing,
    )


def _figures(pairs: Sequence[_Pair], positive: str | None, weighted: bool) -> Concord:
    labels = [(pair.human, pair.judge) for pair in pairs]
    weights = [pair.weight for pair in pairs] if weighted else None
    found = label_agreement(labels, weights)
    rates: tuple[Estimate | None, Estimate | None] = None, None
    if positive is not None:
        rates = true_rates([pair.graded(positive) for pair in pairs], weighted=weighted)
    return Concord(
        rows=len(pairs),
        agreement=found.agreement,
        kappa=found.kappa,
        confusion=label_agreement(labels).confusion,
        true_positive_rate=rates[0],
        true_negative_rate=rates[1],
    )


@dataclass(frozen=True)
class RunAgreement:
    validated: bool  # whether a bar may rest on each judge
    judges: list[JudgeConcord]  # each on all the labels that it has with this prompt, from any run
    recall_as_reviewed: ReviewedRecall | None  # if just one result has been reviewed
    results: list[ReviewedRecall]


def run_agreement(run: Run) -> RunAgreement:
    judges, recalls = [], list[ReviewedRecall]()
    for goldset in reviewed_goldsets(run).values():
        prints, reviews = goldset.results[0].plan.standing.fingerprints, goldset.current()
        judges += [_of_judge(goldset, judge, fingerprint) for judge, fingerprint in prints.items()]
        recalls += filter(None, (recall_as_reviewed(result, reviews) for result in goldset.results))
    if not (judges or recalls):
        raise InputError(
            f"the run {run.header.id} used no judge, and none of its findings is reviewed. Use `auditevals "
            "review import`. To compare two columns of a table, name the file and give --human and --judge."
        )
    validated = all(grade.validated for each in judges for grade in each.grades)
    return RunAgreement(validated, judges, recalls[0] if len(recalls) == 1 else None, recalls)


def todays_bars(folder: Path) -> Bars | None:
    return read_settings(path).validate(Bars) if (path := bars_file(folder)) else None


def _of_judge(goldset: Reviewed, judge: str, fingerprint: str) -> JudgeConcord:
    labels = [label for label in read_labels(goldset.folder) if label.fingerprint == fingerprint]
    graded, word = grades(labels, fingerprint), {True: "hit", False: "miss"}
    pairs = [
        _Pair(word[row.truth], word[row.judged], row.weight, row.group, name)
        for name, rows in graded.items()
        for row in rows
    ]
    asked = [each for each in asked_in(goldset.results) if each.question.judge == judge]
    said = {each[0].question: each for each in by_question(labels)}
    differing = [
        Disagreement(
            where=each.case.id,
            failure_type=each.failure_type,
            human=", ".join(f"{word[bool(one.says)]} ({one.reviewer})" for one in said[each.question.key]),
            judge=" and ".join(word[verdict] for verdict in word if each.verdicts[verdict]),
            reference=each.question.reference,
            claim=each.question.claim,
        )
        for each in asked
        if any(each.verdicts[not one.says] for one in said.get(each.question.key, ()))
    ]
    result = goldset.results[0]
    # Bars that the run was given with --audit-bars may ask more of a judge than the goldset's own.
    own_bars = Path(result.plan.bars_file) in (Path(), Path(result.plan.path, BARS))
    bar = ((todays_bars(goldset.folder) if own_bars else None) or result.bars).judges
    used = {ALL_TYPES for case in result.goldset.cases for f in case.findings if f.judge == judge}
    used |= {CITATIONS} if judge == result.goldset.manifest.citation_judge else set()
    standing = [Grade.of(judge, scope, graded, bar) for scope in sorted(used)]
    return JudgeConcord(
        **vars(_figures_by_type(pairs, "miss", differing, weighted=True)),
        goldset=goldset.name,
        judge=judge,
        fingerprint=fingerprint,
        grades=[ExplainedGrade(**vars(each.summary()), lacking=str(each.lacking or "")) for each in standing],
    )
