"""`auditevals show`: one case, from what was sent to why it was marked as it was."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pytest_auditevals.cli.output import JsonFlag, OnlyGoldset, OnlySystem, RunArgument, print_json, say
from pytest_auditevals.errors import some

if TYPE_CHECKING:
    from pytest_auditevals.evidence.case import DistinctAnswer, ShownCase


_LINES, _WIDTH = 60, 2000  # of one text, without --full


def show(
    run: RunArgument,
    case: Annotated[str, typer.Argument(metavar="CASE", help="The case's id.")],
    system: OnlySystem = None,
    goldset: OnlyGoldset = None,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten long texts.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """What was sent for one case, each distinct answer, and why each finding was found or missed."""
    from pytest_auditevals.evidence.case import shown_cases
    from pytest_auditevals.record.history import find_run
    from pytest_auditevals.record.one_case import OneCase
    from pytest_auditevals.record.seal import broken_seal

    one = OneCase(find_run(run), case, system, goldset)
    results, header, page = shown_cases(one), one.header, _Page(full)
    edits = broken_seal(one, strays=False) if one.is_sealed else []
    if as_json:
        about = {"run": header.id, "finished": one.is_sealed, "edits": edits}
        print_json(about | {"case_id": case, "results": results})
        return
    note = f" ({header.options.note})" if header.options.note else ""
    say(f"Run {header.id}{note}" + ("" if one.is_sealed else ", which has not finished"))
    if edits:
        say(f"EDITED since it ended, so what follows may be untrue: {some(edits)}")
    for result in results:
        say(*page.result(result))
    if page.shortened:
        say("\n--full shows the long texts whole.")


class _Page:
    def __init__(self, full: bool) -> None:
        self._full, self._printed, self.shortened = full, set[str](), False

    def result(self, shown: "ShownCase") -> Iterator[str]:
        passed = sum(len(each.repeats) for each in shown.answers if each.outcome == "pass")
        repeats = sum(len(each.repeats) for each in shown.answers)
        unasked = f", and {len(shown.unasked)} unasked, since the run stopped early" * bool(shown.unasked)
        score = "a draft, with no labels yet" if shown.draft else f"{passed} of {repeats} passed{unasked}"
        yield f"\n== {shown.case_id}, {shown.goldset} / {shown.system}: {score}"
        for body in shown.sent:
            yield from _section("Sent", self._data(body, "", once=True))
        if not shown.sent:
            rows = [f"recorded in {', '.join(shown.recorded_in)}"] if shown.recorded_in else []
            case = self._data({"question": shown.question, "text": f"{shown.text}\n"}, "", once=True)
            yield from _section("Nothing was sent", [*rows, *case])
        yield from _section("Expected", _expected(shown))
        for answer in shown.answers:
            repeat = f"repeat{'s' * (len(answer.repeats) > 1)} {', '.join(map(str, answer.repeats))}"
            steps = (line for n, step in enumerate(answer.steps, 1) for line in self._data(step, f"step {n}"))
            lines = [*steps, *self._cut(answer.lines), *_marking(answer)]
            outcome = "" if shown.draft and answer.outcome == "pass" else f": {answer.outcome.upper()}"
            yield from _section(f"Answer, {repeat}{outcome}", lines)

    def _data(self, value: Any, path: str, *, once: bool = False) -> Iterator[str]:
        """Each text of several lines as it reads, under its path. Any request has this shape."""
        if not _has_lines(value):
            line = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield from (
                self._cut([f"{path}: {line}" if path else line], 200 if once else _WIDTH) if line else ()
            )
        elif not isinstance(value, str):
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                if key != "type":
                    yield from self._data(each, f"{path}.{key}" if path else str(key), once=once)
        elif once and value in self._printed:
            yield f"{path}: as above"
        else:
            self._printed.add(value)
            yield f"{path}:"
            yield from (f"  | {line}" for line in self._cut(value.splitlines()))

    def _cut(self, lines: list[str], width: int = _WIDTH) -> list[str]:
        from pytest_auditevals.scoring.showing import shortened

        kept = lines if self._full else shortened(lines, _LINES, width)
        self.shortened |= kept != lines
        return kept


def _has_lines(value: Any) -> bool:
    if isinstance(value, dict | list):
        return any(map(_has_lines, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and ("\n" in value or len(value) > 100)


def _expected(shown: "ShownCase") -> Iterator[str]:
    facts = {"question": shown.question, "edit": shown.edit, "status": shown.expected_status}
    facts |= {"citations": ", ".join(shown.expected_citations)} | shown.tags
    yield from (f"{name}: {value}" for name, value in facts.items() if value)
    for each in shown.expected_findings:
        yield f"finding {each.finding_id} ({each.failure_type}): {each.description}"
        yield from [f"  raised by an issue that {' and '.join(each.rules)}"] if each.rules else []


def _marking(answer: "DistinctAnswer") -> Iterator[str]:
    for each in answer.findings:
        issues = ", ".join(map(str, each.issues))
        yield (
            f"-> found {each.finding_id}, by issue {issues}"
            if each.found
            else f"-> MISSED {each.finding_id}. {each.explanation}"
        )
    yield from (f"-> {message}" for message in answer.messages)


def _section(title: str, lines: Iterable[str]) -> list[str]:
    return ["", title, *(f"  {line}" for line in lines)]
