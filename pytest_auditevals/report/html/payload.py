"""The data that the page's scripts read: cases, answers, screens and earlier reviews, each text once."""

import json
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar, cast

from pytest_auditevals.gate.reconcile import RecordedTrial, Result
from pytest_auditevals.goldset.filters import distinct
from pytest_auditevals.goldset.model import Case, Finding, Passage
from pytest_auditevals.goldset.quotes import find_quote, label_spans
from pytest_auditevals.report.html.documents import ShownDocument, packed
from pytest_auditevals.report.html.drafts import cited_in, page_draft, page_labelling, place_of
from pytest_auditevals.report.html.figures import closest_issue, plain
from pytest_auditevals.report.html.shapes import (
    AnswerKey,
    PageAnswer,
    PageCase,
    PageFinding,
    PageItem,
    PageQuestion,
    PageQuote,
    PageResult,
    PageRow,
    Payload,
)
from pytest_auditevals.report.words import case_name, system_name
from pytest_auditevals.reviews.format import FORMAT, Review
from pytest_auditevals.reviews.screens import Screen, differs_from_key
from pytest_auditevals.reviews.store import EarlierReviews
from pytest_auditevals.schema.answer import Issue
from pytest_auditevals.schema.events import Reply
from pytest_auditevals.schema.outcomes import Outcome
from pytest_auditevals.scoring.checks import explain_miss, rules_in_words
from pytest_auditevals.scoring.quoting import quoted_passages
from pytest_auditevals.scoring.showing import shortened

_T = TypeVar("_T", bound=Hashable)
_OUTPUT_SHOWN = 20_000  # characters of an output that is not an answer; the run's folder has it whole
_STEPS_SHOWN = 50


class _Numbered(Generic[_T], dict[_T, int]):
    """Gives each new thing the next number."""

    def __missing__(self, thing: _T) -> int:
        self[thing] = len(self)
        return self[thing]


def review_payload(
    run: str, results: list[Result], queue: list[Screen], earlier: EarlierReviews, blind: bool
) -> Payload:
    """Of the cases that `queue` has. In a blind one nothing depends on the labels, not even their order."""
    texts, passages, cases = _Numbered[str](), _Numbered[Passage](), _Numbered[tuple[str, str]]()
    case_data, rows, row_numbers = list[PageCase](), list[PageRow](), dict[tuple[int, str], int]()
    documents = list[ShownDocument]()
    screens = {(id(each.result), each.case.id): each for each in queue if not each.question}  # any of a row's
    for number, result in enumerate(results):
        for case_id in sorted(result.by_case) if blind else result.by_case:
            if (screen := screens.get((id(result), case_id))) is None:
                continue
            trials = result.by_case[case_id]
            case, at = trials[0].case, cases[result.plan.goldset, case_id]
            if texts[case.text] == len(documents):
                documents.append(ShownDocument(case.text))
            document, draft = documents[texts[case.text]], screen.draft
            if at == len(case_data):
                case_data.append(_case(case, texts[case.text]))
                if draft:
                    case_data[at]["draft"] = page_draft(draft, document)
                elif not blind:
                    case_data[at]["key"] = _answer_key(case, document)
            known = result.goldset.passages(case)
            for cited in cited_in(draft) if draft else _passages_in_play(trials, blind):
                if cited in known:
                    case_data[at]["passages"][cited] = passages[known[cited]]
            row_numbers[id(result), case_id] = len(rows)
            answers = [] if draft else _answers(trials, document, blind)
            rows.append({"result": number, "case": at, "hash": screen.answer_hash, "answers": answers})
    for screen in (each for each in queue if each.suspect):
        case_data[cases[screen.result.plan.goldset, screen.case.id]]["key"]["suspect"] = True
    bundles, places = packed(documents)
    return {
        "format": FORMAT,
        "columns": [*Review.model_fields],
        "run": run,
        "blind": blind,
        "noun": "model" if all(each.plan.config and each.plan.config.model for each in results) else "system",
        "bundles": bundles,
        "documents": places,
        "citable": {} if blind else _citable(results, {file for case in case_data for file in case["files"]}),
        "passages": [{"title": each.title, "source": each.source, "text": each.text} for each in passages],
        "cases": case_data,
        "results": [_result(result, blind) for result in results],
        "rows": rows,
        "items": [_item(screen, row_numbers[id(screen.result), screen.case.id]) for screen in queue],
        "selections": {},
        "reviews": [review for review in earlier.reviews if (review.goldset, review.case_id) in cases],
        "problems": earlier.problems,
    }


def _citable(results: list[Result], files: set[str]) -> dict[str, list[tuple[str, str]]]:
    corpora = {result.plan.goldset: result.goldset.corpus for result in results}
    return {
        name: [(each.id, each.document) for each in corpus if not each.document or each.document in files]
        for name, corpus in corpora.items()
        if corpus is not None
    }


def _result(result: Result, blind: bool) -> PageResult:
    goldset, config = result.goldset, result.plan.config
    types = [each.description or plain(name) for name, each in goldset.manifest.failure_types.items()]
    task = "to say each of these" if goldset.manifest.verbatim else "to check the document for these"
    data: PageResult = {
        "goldset": result.plan.goldset,
        "system": result.plan.system,
        "name": system_name(result.plan.system),
        "description": config.description or config.model if config else "",
        "task": f"{task}. {'. '.join(each.rstrip('.') for each in types)}." if types else "",
        "verbatim": goldset.manifest.verbatim,
        "hasCorpus": goldset.corpus is not None,
        "statuses": () if blind else goldset.manifest.statuses,
        "failureTypes": [] if blind else sorted(distinct(goldset.failure_types).values()),
    }
    if result.header.options.draft:
        data["labelling"] = page_labelling(goldset.manifest)
    return data


def _case(case: Case, document: int) -> PageCase:
    return {
        "id": case.id,
        "name": case_name(case.id, case.files),
        "question": case.question,
        "files": case.files,
        "document": document,
        "passages": {},
    }


def _answer_key(case: Case, document: ShownDocument) -> AnswerKey:
    return {
        "status": case.expected_status,
        "expected": case.expected_citations,
        "acceptable": case.acceptable_citations,
        "wrong": case.known_wrong_citations,
        "rationales": case.rationales,
        "findings": [_finding(case, finding, document) for finding in case.findings],
        "quotes": _label_quotes(case, case.quote, document),
    }


def _label_quotes(case: Case, quote: str, document: ShownDocument) -> list[PageQuote]:
    return [document.quote(case, [span]) for span in label_spans(quote, case.text)] if quote else []


def _issue_quotes(case: Case, issue: Issue, document: ShownDocument) -> list[PageQuote]:
    """An issue with no quote of its own may have some in quotation marks."""
    if issue.quote.strip():
        return [document.quote(case, find_quote(issue.quote, case.text))]
    quoted = quoted_passages(issue.text)
    return [document.quote(case, spans) for words in quoted if (spans := find_quote(words, case.text))]


def _finding(case: Case, finding: Finding, document: ShownDocument) -> PageFinding:
    return {
        "id": finding.id,
        "title": finding.title,
        "type": finding.failure_type,
        "severity": case.finding_tags[finding.id]["severity"],
        "amount": finding.amount,
        "citations": finding.citations,
        "rules": " and ".join(rules_in_words(finding)),
        "quotes": _label_quotes(case, finding.quote, document)
        or ([document.quote(case, place_of(case.edit))] if case.edit else []),
        "byCitation": finding.by_citation,
    }


def _passages_in_play(trials: list[RecordedTrial], blind: bool) -> Iterable[str]:
    case = trials[0].case
    ids = [id for trial in trials if trial.reply.answer for id in trial.reply.answer.cited]
    if not blind:
        ids += case.labelled_citations
        ids += [id for finding in case.findings for id in finding.citations]
    return dict.fromkeys(ids)


def _answers(trials: list[RecordedTrial], document: ShownDocument, blind: bool) -> list[PageAnswer]:
    """Each distinct answer once, with the repeats that gave it."""
    answers: dict[str, PageAnswer] = {}
    for trial in trials:
        answer = _reply(trial.reply) if blind else _reply(trial.reply) | _marks(trial)
        kept = answers.setdefault(repr(answer), answer)
        kept["repeats"].append(trial.repeat)
        if kept is answer and trial.reply.steps:
            answer["steps"] = trial.repeat, _steps(trial.reply)
        if kept is answer and trial.reply.answer:
            issues = enumerate(trial.reply.answer.issues)
            if quotes := [(n, q) for n, issue in issues for q in _issue_quotes(trial.case, issue, document)]:
                answer["quotes"] = quotes
    return list(answers.values())


def _reply(reply: Reply) -> PageAnswer:
    data: PageAnswer = {"repeats": []}
    if answer := reply.answer:
        data["status"], data["issues"] = answer.status, [issue.to_data() for issue in answer.issues]
        data["citations"], data["rationale"] = answer.citations, answer.rationale
        return data
    if reply.state != "ok":
        data["unusable"] = reply.cause
    if reply.output is not None:
        text = reply.output_text
        data["output"] = text if len(text) <= _OUTPUT_SHOWN else f"{text[:_OUTPUT_SHOWN]}… (cut short here)"
    return data


def _steps(reply: Reply) -> list[str]:
    texts = [each if isinstance(each, str) else json.dumps(each, ensure_ascii=False) for each in reply.steps]
    return shortened(texts, _STEPS_SHOWN, _OUTPUT_SHOWN // min(len(texts), _STEPS_SHOWN))


def _marks(trial: RecordedTrial) -> PageAnswer:
    marks, reached = trial.marks, trial.marks.reached
    closest = {finding.id: closest_issue(marks, finding.id) for finding in trial.case.findings}
    missed = [finding for finding in trial.case.findings if finding.id not in marks.surfaced]
    data: PageAnswer = {
        "repeats": [],
        "outcome": trial.outcome,
        "messages": [] if trial.outcome is Outcome.PASS else trial.messages,
        "differs": differs_from_key(trial),
        "matches": [*marks.matches.items()],
        "missed": [
            {"finding": f.id, "why": explain_miss(f, marks), "closest": closest[f.id]} for f in missed
        ],
        "unsupplied": marks.unsupplied,
        "unreached": [
            id for id in marks.uncited if marks.answered and reached is not None and id not in reached
        ],
    }
    return cast(PageAnswer, {name: value for name, value in data.items() if value})


def _item(screen: Screen, row: int) -> PageItem:
    subject: str | PageQuestion | None = screen.finding.id if screen.finding else None
    if question := screen.question:
        subject = cast(PageQuestion, {name: getattr(question, name) for name in PageQuestion.__annotations__})
    elif screen.issue is not None:
        subject = screen.issue.text
    disputed = screen.disputed and not question  # The judge's reply is not for the expert to see.
    return screen.key, screen.kind, row, subject, screen.repeats, +disputed, screen.chance, +screen.sampled
