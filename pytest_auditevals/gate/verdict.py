"""The five verdicts, and what --audit-gate asks on top of them."""

from collections.abc import Iterable
from typing import Any

from pytest_auditevals.record.header import Header
from pytest_auditevals.wording import result_title

VERDICTS = ("incomplete", "fail", "partial", "none", "pass")  # worst first


def worst(verdicts: Iterable[str]) -> str:
    return min(verdicts, key=VERDICTS.index)


def subset_reasons(header: Header) -> list[str]:
    shard = header.options.shard
    return header.partial + (
        [f"this is shard {shard[0]} of {shard[1]}: `auditevals merge` judges"] if shard else []
    )


def verdict_of(header: Header, *, lost: bool, failed: bool = False, has_bars: bool = False) -> str:
    if lost:
        return "incomplete"
    if subset_reasons(header):
        return "partial"
    if failed:
        return "fail"
    return "pass" if has_bars else "none"


def gate_objections(header: Header, results: list[dict[str, Any]], verdict: str) -> list[str]:
    objections = [f"the verdict is {verdict}"] if verdict in ("incomplete", "fail") else []
    objections += [f"only part of the run was chosen: {reason}" for reason in header.partial]
    objections += [f"{title(each)} has no bars" for each in results if each["verdict"] == "none"]
    if header.replay_of:
        objections.append("a replay makes no calls, so it says nothing of today's system")
    if not results and not header.options.shard:
        objections.append("no goldset test ran")
    return objections


def title(result: dict[str, Any]) -> str:
    """The name of one of the summary's results."""
    return (
        result_title(result["goldset"], result["system"])
        if result["kind"] == "goldset"
        else str(result["name"])
    )


def failed(summary: dict[str, Any]) -> bool:
    """Whether the process must not exit 0. A subset has no verdict, but its misses still fail it."""
    return (
        summary["verdict"] in ("incomplete", "fail")
        or any(result.get("not_tolerated") for result in summary["results"])
        or bool(summary["gate"] and not summary["gate"]["passed"])
    )
