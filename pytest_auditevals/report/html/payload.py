"""The data that the page's scripts read: cases, answers, screens and earlier reviews, each text once."""

from collections.abc import Hashable, Iterable
from typing import Any, Generic, TypeVar

from pytest_auditevals.errors import InputError
from pytest_auditevals.gate.trials import Result, Trial
from pytest_auditevals.goldset.filters import distinct
from pytest_auditevals.goldset.model import Case, Finding, Passage
from pytest_auditevals.record.run import Run
from pytest_auditevals.report.html.documents import shown_document
from pytest_auditevals.report.words import case_name
from pytest_auditevals.reviews.format import FORMAT, Review
from pytest_auditevals.reviews.screens import Screen, differs_from_key, screens
from pytest_auditevals.reviews.store import latest, stored_reviews
from pytest_auditevals.scoring.checks import rules_in_words, why_missed
from pytest_auditevals.systems.reply import Reply

Data = dict[str, Any]
_T = TypeVar("_T", bound=Hashable)
_OUTPUT_SHOWN = 20_000  # characters of an output that is not an answer; the run's folder has it whole


class _Numbered(Generic[_T], dict[_T, int]):
    """Gives each new thing the next number."""

    def __missing__(self, thing: _T) -> int:
        self[thing] = len(self)
        return self[thing]


def review_payload(run: Run, results: list[Result], blind: bool) -> Data:
    """In a blind payload nothing depends on the labels, not even the order of the cases."""
    texts, passages, cases = _Numbered[str](), _Numbered[Passage](), _Numbered[tuple[str, str]]()
    case_data, rows, row_numbers = list[Data](), list[Data](), dict[tuple[int, str], int]()
    queue = screens(results, blind=blind)
    hashes = {(id(each.result), each.case.id): each.answer_hash for each in queue if not each.question}
    for number, result in enumerate(results):
        for case_id in sorted(result.by_case) if blind else result.by_case:
            trials = result.by_case[case_id]
            case, at = trials[0].case, cases[result.plan.goldset, case_id]
            if at == len(case_data):
                case_data.append(_case(case, texts[case.text]))
                case_data[at] |= {} if blind else {"key": _answer_key(case)}
            known = result.goldset.passages(case)
            for cited in _passages_in_play(trials, blind):
                if cited in known:
                    case_data[at]["passages"][cited] = passages[known[cited]]
            row_numbers[id(result), case_id] = len(rows)
            shown = hashes[id(result), case_id]
            rows.append({"result": number, "case": at, "hash": shown, "answers": _answers(trials, blind)})
    reviews, problems = ([], []) if blind else _stored(run, results)
    return {
        "format": FORMAT,
        "columns": [*Review.model_fields],
        "run": run.header.id,
        "blind": blind,
        "documents": [shown_document(text) for text in texts],
        "passages": [{"title": each.title, "source": each.source, "text": each.text} for each in passages],
        "cases": case_data,
        "results": [_result(result, blind) for result in results],
        "rows": rows,
        "screens": [
            _screen(screen, row_numbers[id(screen.result), screen.case.id])
            for screen in queue
            if screen.sampled or screen.kind != "question"  # The rest are all ones that the judge passed.
        ],
        "reviews": reviews,
        "problems": problems,
    }


def _result(result: Result, blind: bool) -> Data:
    goldset, config = result.goldset, result.plan.config or {}
    data: Data = {
        "goldset": result.plan.goldset,
        "system": result.plan.system,
        "description": config.get("description") or config.get("model") or "",
        "hasCorpus": goldset.corpus is not None,
    }
    if not blind:
        data["statuses"] = goldset.manifest.statuses
        data["failureTypes"] = sorted(distinct(goldset.failure_types).values())
    return data


def _case(case: Case, document: int) -> Data:
    return {
        "id": case.id,
        "name": case_name(case.id, case.files),
        "question": case.question,
        "files": case.files,
        "document": document,
        "passages": {},
    }


def _answer_key(case: Case) -> Data:
    return {
        "status": case.expected_status,
        "expected": case.expected_citations,
        "acceptable": case.acceptable_citations,
        "wrong": case.known_wrong_citations,
        "rationales": case.rationales,
        "findings": [_finding(case, finding) for finding in case.findings],
    }


def _finding(case: Case, finding: Finding) -> Data:
    return {
        "id": finding.id,
        "title": finding.title,
        "type": finding.failure_type,
        "severity": case.finding_tags[finding.id]["severity"],
        "amount": finding.amount,
        "citations": finding.citations,
        "rules": " and ".join(rules_in_words(finding)),
        "byWords": bool(finding.keywords),
        "byCitation": finding.by_citation,
    }


def _passages_in_play(trials: list[Trial], blind: bool) -> Iterable[str]:
    case = trials[0].case
    ids = [id for trial in trials if trial.reply.answer for id in trial.reply.answer.cited]
    if not blind:
        ids += [*case.expected_citations, *case.acceptable_citations, *case.known_wrong_citations]
        ids += [id for finding in case.findings for id in finding.citations]
    return dict.fromkeys(ids)


def _answers(trials: list[Trial], blind: bool) -> list[Data]:
    """Each distinct answer once, with the repeats that gave it."""
    answers: dict[str, Data] = {}
    for trial in trials:
        answer = _reply(trial.reply) if blind else _reply(trial.reply) | _marks(trial)
        answers.setdefault(repr(answer), answer).setdefault("repeats", []).append(trial.repeat)
    return list(answers.values())


def _reply(reply: Reply) -> Data:
    if answer := reply.answer:
        return {
            "status": answer.status,
            "issues": [
                {"text": issue.text, "citations": issue.citations, "position": issue.position}
                if issue.citations or issue.position is not None
                else issue.text
                for issue in answer.issues
            ],
            "citations": answer.citations,
            "rationale": answer.rationale,
        }
    data = {} if reply.state == "ok" else {"unusable": reply.cause}
    if reply.output is not None:
        text = reply.output_text
        data["output"] = text if len(text) <= _OUTPUT_SHOWN else f"{text[:_OUTPUT_SHOWN]}… (cut short here)"
    return data


def _marks(trial: Trial) -> Data:
    case, marks = trial.case, trial.marks
    data = {
        "outcome": trial.outcome,
        "messages": trial.messages if trial.outcome != "pass" else None,
        "differs": differs_from_key(trial),
        "matches": [[id, found] for id, found in marks.matches.items() if found],
        "missed": [[f.id, why_missed(case, f, marks)] for f in case.findings if f.id not in marks.surfaced],
        "unsupplied": marks.unsupplied,
        "unreached": [id for id in marks.uncited if id not in marks.reached]
        if marks.answer and marks.reached is not None
        else None,
    }
    return {name: value for name, value in data.items() if value}


def _screen(screen: Screen, row: int) -> list[Any]:
    """A list, since there may be several for each trial. data.js names the fields."""
    subject: Any = screen.finding and screen.finding.id
    if question := screen.question:
        subject = {
            name: getattr(question, name)
            for name in ("key", "kind", "judge", "subject", "wording", "reference", "claim")
        }
    elif screen.issue is not None:
        subject = screen.issue.text
    disputed = screen.disputed and not question  # The judge's reply is not for the expert to see.
    return [screen.key, screen.kind, row, subject, screen.repeats, +disputed, screen.chance, +screen.sampled]


def _stored(run: Run, results: list[Result]) -> tuple[list[Data], list[str]]:
    """The reviews kept beside the goldsets. If they cannot be read, the run still gets its report."""
    # Only of the cases that ran: a review quotes labels, and those of another split may be held out.
    ran = {(result.plan.goldset, case_id) for result in results for case_id in result.by_case}
    reviews, problems = list[Data](), []
    for folder in dict.fromkeys(filter(None, (run.goldset_folder(result.plan) for result in results))):
        try:
            kept = [each for each in latest(stored_reviews(folder)) if (each.goldset, each.case_id) in ran]
            reviews += [each.model_dump(mode="json", exclude_defaults=True) for each in kept]
        except InputError as error:
            problems.append(f"Earlier reviews are not shown: {error}")
    return reviews, problems
