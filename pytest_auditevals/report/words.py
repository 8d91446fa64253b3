"""How figures and verdicts are put into words, the same in every output."""

from collections.abc import Mapping, Sequence
from typing import Any

from pytest_auditevals.goldset.filters import describe
from pytest_auditevals.scoring.observations import higher_is_better
from pytest_auditevals.wording import as_given
from pytest_auditevals.wording import count as count
from pytest_auditevals.wording import dollars as dollars
from pytest_auditevals.wording import percent as percent

MEANINGS = {
    "pass": "Every bar was met.",
    "none": "Nothing failed, but there are no bars to meet.",
    "partial": "Only part of the run was chosen, so the bars were not judged.",
    "fail": "A bar was broken, or a trial failed with no bar to tolerate it.",
    "incomplete": "Some trials have no result, so the run proves nothing yet.",
}
METRIC_NAMES = {
    "pass_rate": "Trials passed",
    "status_accuracy": "Right status",
    "false_pass_rate": "Problems passed as clean",
    "false_alarm_rate": "Clean cases flagged",
    "recall": "Expected findings found",
    "issue_precision": "Raised issues that were expected",
    "citation_recall": "Expected citations given",
    "citation_precision": "Given citations that apply",
    "citation_support": "Given citations that support the claim",
    "bad_citation_rate": "Answers with a wrong or invented citation",
    "retrieval_recall": "Needed passages that reached the model",
    "answer_rate": "Usable answers",
    "flake_rate": "Cases that pass only sometimes",
}
MISS_CAUSES = {
    "never_reached": "never reached the model",
    "reached_not_used": "reached it and was not used",
    "unknown": "retrieval unknown",
    "no_answer": "no usable answer",
}
# What a system did, where an observation went against it.
_FAULTS = {
    "pass_rate": "failed",
    "status_accuracy": "wrong",
    "false_pass_rate": "passed as clean",
    "false_alarm_rate": "flagged",
    "issue_precision": "not expected",
    "citation_precision": "not expected",
    "citation_support": "unsupported",
    "bad_citation_rate": "wrongly cited",
    "retrieval_recall": "not retrieved",
    "flake_rate": "unsteady",
}


def case_name(id: str, files: Sequence[str] = ()) -> str:
    """An id with no letter in it would be read as a count, and says nothing of its document."""
    if any(character.isalpha() for character in id):
        return id
    return f"case {id}" + (f" ({', '.join(files)})" if files else "")


def faults(rate: dict[str, Any]) -> str:
    """As "10 flagged, 5 with no answer". Blank if every trial had an answer."""
    if not (unanswered := rate.get("unanswered")):
        return ""
    metric = rate["metric"]
    own = (rate["total"] - rate["count"] if higher_is_better(metric) else rate["count"]) - unanswered
    return (f"{own:,} {_FAULTS.get(metric, 'missed')}, " if own else "") + f"{unanswered:,} with no answer"


def faults_in(metric: str, against: int, unanswered: int, total: int) -> str:
    """Of one case, as "missed in 3 of 10, no answer in 2"."""
    if against == unanswered:
        return f"no answer in {unanswered} of {total}"
    own = f"{_FAULTS.get(metric, 'missed')} in {against - unanswered} of {total}"
    return own + (f", no answer in {unanswered}" if unanswered else "")


def meaning(summary: dict[str, Any]) -> str:
    empty = summary["verdict"] == "none" and not summary["results"]
    return "No goldset test ran." if empty else MEANINGS[summary["verdict"]]


def span(interval: list[float] | None) -> str:
    return f"{percent(interval[0])} to {percent(interval[1])}" if interval else ""


def cost(usage: dict[str, Any]) -> str:
    partly_known = usage["cost"] is None and usage["known_cost"]
    return dollars(usage["cost"]) + (f" (at least {dollars(usage['known_cost'])})" if partly_known else "")


def bar_state(bar: dict[str, Any]) -> str:
    return {"pass": "met", "fail": "BROKEN"}.get(bar["verdict"], "unproven")


def bar_name(bar: dict[str, Any]) -> str:
    return f"{bar['name']} ({describe(bar['where'])})" if bar["where"] else str(bar["name"])


def _level(bar: dict[str, Any], value: float) -> str:
    if "total" not in bar:  # Not a rate: a lift, an AUROC.
        return f"{value:.4g}"
    return percent(value, bar.get("at_least", bar.get("at_most")))


def _misses(bar: dict[str, Any], number: int) -> str:
    return count(number, "false alarm" if bar["metric"] == "false_alarm_rate" else "miss")


def required(bar: dict[str, Any]) -> str:
    asked = [
        f"{key.replace('_', ' ')} {_level(bar, bar[key])}" for key in ("at_least", "at_most") if key in bar
    ]
    asked += [f"{as_given(bar['confidence'])} sure"] if "confidence" in bar else []
    asked += [f"at most {_misses(bar, bar['max_misses'])}"] if "max_misses" in bar else []
    return ", ".join(asked)


def measured(bar: dict[str, Any]) -> str:
    if bar["value"] is None:
        return "no observations"
    parts = [_level(bar, bar["value"]) + (f" ({bar['count']}/{bar['total']})" if "total" in bar else "")]
    if split := faults(bar):
        parts.append(split)
    elif "max_misses" in bar:
        parts.append(_misses(bar, bar["misses"]))
    parts += [f"bound {_level(bar, bar['bound'])}"] if "bound" in bar else []
    parts += [f"corrected {_level(bar, bar['corrected'])}"] if bar.get("corrected") is not None else []
    parts += ["by citation"] if bar.get("by_citation") else []
    return ", ".join(parts)


def bar_failure(bar: dict[str, Any], names: Mapping[str, str] | None = None) -> list[str]:
    """Why a bar is broken, then what was missed. `names` are those of the cases, by id."""
    missed = [
        (names[each["case_id"]] if names else case_name(each["case_id"]))
        + (f": {each['what']}" if each["what"] else "")
        + f" ({faults_in(bar['metric'], each['misses'], each['unanswered'], each['total'])})"
        for each in bar.get("missed", ())
    ]
    return [f"required {required(bar)}; measured {measured(bar)}: {'; '.join(bar['reasons'])}", *missed]


def overall(result: dict[str, Any], metric: str) -> dict[str, Any] | None:
    return next((each for each in result["metrics"] if each["metric"] == metric and not each["where"]), None)


def recall_by_type(result: dict[str, Any]) -> list[dict[str, Any]]:
    """Most costly first."""
    rates = [
        each
        for each in result["metrics"]
        if each["metric"] == "recall" and [*each["where"]] == ["failure_type"]
    ]
    costs = {name: each["cost"] for name, each in result["failure_types"].items()}
    return sorted(rates, key=lambda rate: -costs[rate["where"]["failure_type"]])
