"""Reading an attempt back from the record."""

import json
from typing import Any

from pytest_auditevals.record.run import Run
from pytest_auditevals.systems.answer import InvalidOutput, parse_json


def output_of(attempt: dict[str, Any]) -> Any:
    """The JSON data in an attempt that got a reply."""
    if attempt.get("invalid"):
        raise InvalidOutput(attempt["invalid"], attempt.get("text", "")[-200:])
    return attempt["output"] if "output" in attempt else parse_json(attempt.get("text", ""))


def verdict_of(attempt: dict[str, Any]) -> bool:
    """What a judge said in an attempt that got a reply."""
    output = output_of(attempt)
    if not isinstance(output, dict) or not isinstance(verdict := output.get("verdict"), bool):
        raise InvalidOutput("no verdict", json.dumps(output)[:200])
    return verdict


def stored_request(run: Run, name: str) -> dict[str, Any]:
    """A request's `parts` and `body`, with the long texts that it shares with others put back."""
    request: dict[str, Any] = json.loads(
        run.input(name), object_hook=lambda value: run.input(value["$input"]) if "$input" in value else value
    )
    return request
