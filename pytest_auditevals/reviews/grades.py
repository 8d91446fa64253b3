"""People's answers to a judge's own questions, kept beside the goldset, and the grades that follow.

A label belongs to one judge, prompt and failure type, and to no version of the goldset.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC
from importlib.machinery import PathFinder
from math import fsum
from pathlib import Path

from pytest_auditevals.files.hashing import hash_data, sha256
from pytest_auditevals.gate.judge_grades import CITATIONS
from pytest_auditevals.gate.reconcile import Result
from pytest_auditevals.goldset.columns import JUDGE_LABELS
from pytest_auditevals.goldset.model import Case
from pytest_auditevals.grouping import grouped
from pytest_auditevals.reviews.format import Chance, Review
from pytest_auditevals.reviews.journal import Entry, append_journal, read_journal
from pytest_auditevals.reviews.sampling import to_label
from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.scoring.judging import Question
from pytest_auditevals.stats.agreement import Graded
from pytest_auditevals.systems.named_files import named_files
from pytest_auditevals.systems.prompt import judge_instructions


class Label(Entry):
    """It names no case and holds no text, so it gives away no label of the `test` split."""

    review: str  # its id
    reviewer: str
    at: str
    says: bool | None  # None: unsure
    judge: str
    fingerprint: str
    failure_type: str
    question: str  # its key
    group: str  # a hash of the case, and the finding or passage
    chance: Chance
    run: str
    # How often the judge said (no, yes): to this question, and to all of its type that the expert was given.
    verdicts: tuple[int, int]
    all_verdicts: tuple[int, int]


def read_labels(folder: Path) -> list[Label]:
    return read_journal(folder / JUDGE_LABELS, Label)


@dataclass
class Asked:
    """One question as a run put it to a judge, however many trials led to it."""

    question: Question
    case: Case
    failure_type: str
    verdicts: list[int]  # how often it said no, and yes


def asked_in(results: Iterable[Result]) -> list[Asked]:
    """`results` are of one goldset."""
    found: dict[tuple[str, str], Asked] = {}
    for result in results:
        for trial, question, verdict in result.judged_questions():
            describes = question.kind == "describes"
            name = trial.case.finding(question.subject).failure_type if describes else CITATIONS
            new = Asked(question, trial.case, name, [0, 0])
            found.setdefault((name, question.key), new).verdicts[verdict] += 1
    return list(found.values())


def labels_from(reviews: Iterable[Review], run: str, results: list[Result]) -> list[Label]:
    """The reviews that answer a question of this run, each beside what the run's judge replied."""
    prints, by_key = results[0].plan.standing.fingerprints, defaultdict(list)
    totals: Counter[tuple[str, str, int]] = Counter()
    # The pages of format 1 drew from all the questions by their verdicts, so those labels stand for all.
    sitting = None if results[0].header.format == 1 else to_label(results)
    for asked in asked_in(results):
        if sitting is not None:
            asked.verdicts = [min(times, 1) for times in asked.verdicts]
        by_key[asked.question.key].append(asked)
        for verdict, times in enumerate(asked.verdicts):
            if sitting is None or asked.question.key in sitting:
                totals[asked.question.judge, asked.failure_type, verdict] += times
    return [
        Label(
            review=review.id,
            reviewer=review.reviewer,
            at=review.time.astimezone(UTC).isoformat(),
            says={"yes": True, "no": False}.get(review.label or ""),
            judge=judge,
            fingerprint=prints[judge],
            failure_type=asked.failure_type,
            question=asked.question.key,
            group=sha256(f"{asked.case.id}\0{asked.question.subject}")[:12],
            chance=review.chance,
            run=run,
            verdicts=(asked.verdicts[0], asked.verdicts[1]),
            all_verdicts=(totals[judge, asked.failure_type, 0], totals[judge, asked.failure_type, 1]),
        )
        for review in reviews
        if review.kind == "question"
        for asked in by_key[review.answer_hash]
        if (judge := asked.question.judge) in prints
    ]


def add_labels(folder: Path, labels: list[Label]) -> int:
    """Returns how many were new. A review grades each version of a judge once."""
    kept = {(each.review, each.fingerprint, each.failure_type) for each in read_labels(folder)}
    new = [each for each in labels if (each.review, each.fingerprint, each.failure_type) not in kept]
    append_journal(folder / JUDGE_LABELS, new)
    return len(new)


def fingerprint(judge: SystemConfig, systems_folder: Path, *, of_findings: bool = False) -> str:
    """Of all that can change a judge's verdicts. Its name, its key and its limits cannot."""
    files = [systems_folder / part for part in judge.command]
    files += _module_file(judge.callable.partition(":")[0], systems_folder)
    files = [*filter(_is_own, files)]
    # Not its data, which may be a log or a cache.
    kinds = {*(file.suffix for file in files), ".md", ".txt", ".j2", ".jinja", ".prompt"}
    files += sorted(file for file in named_files(files, systems_folder) - {*files} if file.suffix in kinds)
    code = [sha256(file.read_bytes().replace(b"\r\n", b"\n")) for file in files]
    reached = [judge.provider, judge.model, judge.base_url, judge.callable, judge.command]
    reached += [judge.cloud] if judge.cloud else []
    whole = of_findings and not judge.spec.is_code
    prompts = judge_instructions(judge, whole_answer=False)
    prompts += judge_instructions(judge, whole_answer=True) if whole else ""
    return hash_data([reached, judge.params, prompts, code])[:20]


def _is_own(file: Path) -> bool:
    """A script, and not an interpreter that is named by its path or an argument that is no path at all."""
    try:
        return file.is_file() and b"\0" not in file.read_bytes()
    except OSError:
        return False


def _module_file(module: str, folder: Path) -> list[Path]:
    """A `python` judge's prompt is in its code. The module is found, and not run."""
    places, origin = [str(folder), *sys.path], None
    for part in filter(None, module.split(".")):
        spec = PathFinder.find_spec(part, places)
        origin = spec and spec.origin
        places = list(spec.submodule_search_locations or ()) if spec else []
    return [Path(origin)] if origin else []


def grades(labels: Iterable[Label], fingerprint: str) -> dict[str, list[Graded]]:
    """One judge's verdicts beside people's, by failure type."""
    own = (label for label in labels if label.fingerprint == fingerprint)
    by_type = grouped(own, lambda label: label.failure_type)
    return {name: rows for name, of_type in by_type.items() if (rows := _graded(of_type))}


def by_question(labels: Iterable[Label]) -> list[list[Label]]:
    """Each reviewer's last word on each question, unless it is "unsure"."""
    last: defaultdict[str, dict[str, Label]] = defaultdict(dict)
    for label in sorted(labels, key=lambda label: label.at):
        last[label.question][label.reviewer.casefold()] = label
    sure = ([each for each in said.values() if each.says is not None] for said in last.values())
    return [said for said in sure if said]


def _graded(labels: list[Label]) -> list[Graded]:
    rows, asked = [], {}
    for said in by_question(labels):
        label, says = max(said, key=lambda each: each.run), {each.says for each in said}
        asked[label.run] = label.all_verdicts
        for verdict in (False, True):
            # Where people disagree, the judge gets no credit: its "yes" is wrong, its "no" is left out.
            if label.verdicts[verdict] and (verdict or len(says) == 1):
                weight = label.verdicts[verdict] / label.chance
                rows.append(Graded(says == {True}, verdict, weight, label.group))
    # Reviewers skip questions and stop early. So the rows of each verdict are scaled to stand for all the
    # questions with that verdict.
    scale = {
        verdict: sum(counts[verdict] for counts in asked.values()) / seen or 1
        for verdict in (False, True)
        if (seen := fsum(row.weight for row in rows if row.judged == verdict))
    }
    return [row._replace(weight=row.weight * scale[row.judged]) for row in rows]
