"""`trial.run`: the user's application, called inside the item and recorded like any other system."""

import contextlib
import inspect
import json
import re
import time
import typing
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pytest_auditevals.files.hashing import hash_data, sha256
from pytest_auditevals.plugin.collection import Slot
from pytest_auditevals.plugin.link import Ask
from pytest_auditevals.systems.answer import InvalidOutput, OutputReader, parse_json, to_json_data
from pytest_auditevals.systems.code import CodeHashes, describe_crash, start_awaiting
from pytest_auditevals.systems.reply import Reply, TrialId, error_reply, invalid_reply
from pytest_auditevals.systems.secrets import Redactor

_DEEPEST = 12  # An argument may hold itself.
_KEY_ARGUMENT = re.compile(r".*(api.?key|secret|password|authorization)|(.*(access|auth|api).)?token", re.I)


@dataclass
class OwnCall:
    id: TrialId
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    reader: OutputReader
    body: dict[str, Any]
    parts: dict[str, str]
    redact: Redactor
    attempt: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(
        id: TrialId, slot: Slot, function: Any, args: Any, kwargs: Any, schema: Any, to_answer: Any
    ) -> "OwnCall":
        manifest, case = slot.target.suite.goldset.manifest, slot.case
        reader = OutputReader(
            manifest, True, schema or _returned_model(function), to_answer, answer_optional=True
        )
        plain, given, redact = function, [args, kwargs], Redactor()
        if isinstance(function, partial):
            plain, given = function.func, [(*function.args, *args), function.keywords | kwargs]
        name = getattr(plain, "__qualname__", type(plain).__qualname__)
        body = {"function": name, "arguments": json.loads(redact(json.dumps(_describe(given))))}
        parts = {"document": sha256(case.text), "question": sha256(case.question)}
        parts |= {part: hash_data(value) for part, value in body.items()}
        return OwnCall(id, function, args, kwargs, reader, body, parts, redact)

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        self.attempt["started"], start = round(time.time(), 3), time.perf_counter()
        try:
            yield
        except (Exception, SystemExit) as error:
            self.attempt |= {"error": "crash", "detail": self.redact.detail(describe_crash(error))}
        self.attempt["latency"] = round(time.perf_counter() - start, 4)


class OwnSystem:
    def __init__(self, ask: Ask, root: Path, systems_folder: Path) -> None:
        self.ask, self.systems_folder = ask, systems_folder
        self._code = CodeHashes(root)

    def run(self, call: OwnCall) -> Reply:
        if (recorded := self.ask({"recorded": call.id, "parts": call.parts})) is None:
            with call.timed():
                returned = call.function(*call.args, **call.kwargs)
                if inspect.isawaitable(returned):
                    running = start_awaiting(returned)
                    try:
                        returned = running.result()
                    finally:
                        running.cancel()  # After Ctrl-C or the test's time-out, it must not run on.
                call.attempt["output"] = to_json_data(returned)
        return self._submit(call, recorded)

    async def arun(self, call: OwnCall) -> Reply:
        if (recorded := self.ask({"recorded": call.id, "parts": call.parts})) is None:
            with call.timed():
                returned = call.function(*call.args, **call.kwargs)
                call.attempt["output"] = to_json_data(
                    await returned if inspect.isawaitable(returned) else returned
                )
        return self._submit(call, recorded)

    def _submit(self, call: OwnCall, recorded: dict[str, Any] | None) -> Reply:
        message: dict[str, Any] = {"submit": call.id}
        if recorded is None:
            # This process may have keys that the dispatcher has not, as from a fixture.
            attempt = json.loads(call.redact(json.dumps(call.attempt)))
            code = self._code.behind(call.function, *call.args, *call.kwargs.values())
            message |= {"attempt": attempt, "parts": call.parts, "body": call.body}
            message["code"] = json.dumps(code, sort_keys=True)
        return Reply.from_data(self.ask(message | {"fields": _read(call, recorded or attempt)}))


def _read(call: OwnCall, outcome: dict[str, Any]) -> dict[str, Any]:
    if "state" in outcome:  # The record refused: its answer was to another request.
        return error_reply(outcome["cause"], outcome["detail"])
    if "error" in outcome:
        return error_reply(outcome["error"], outcome["detail"])
    try:
        is_text = call.reader.schema and isinstance(outcome["output"], str)
        return call.reader.read(parse_json(outcome["output"]) if is_text else outcome["output"])
    except InvalidOutput as invalid:
        return invalid_reply(invalid, outcome["output"])
    except Exception as error:
        return error_reply("crash", call.redact.detail(describe_crash(error)))


def _returned_model(function: Any) -> type[BaseModel] | None:
    """Only the return annotation is resolved: those of the arguments may name types that are not imported."""
    try:
        annotation = inspect.signature(function).return_annotation
    except (TypeError, ValueError):
        return None
    if isinstance(annotation, str):
        holder = type("Holder", (), {"__annotations__": {"return": annotation}})
        plain = inspect.unwrap(getattr(function, "func", function))
        scope = getattr(plain, "__globals__", None) or getattr(type(plain).__call__, "__globals__", {})
        with contextlib.suppress(Exception):
            annotation = typing.get_type_hints(holder, scope)["return"]
    if typing.get_origin(annotation) in (Awaitable, Coroutine):
        annotation = typing.get_args(annotation)[-1]
    return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None


def _describe(value: object, depth: int = 0) -> Any:
    """Arguments as JSON data. Of a client or a temporary folder, which vary, only the type counts."""
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Decimal | date | Enum):
        return str(value)
    if isinstance(value, bytes):
        return f"<bytes {sha256(value)}>"
    if depth < _DEEPEST and isinstance(value, list | tuple):
        return [_describe(each, depth + 1) for each in value]
    if depth < _DEEPEST and isinstance(value, dict | BaseModel):
        return {
            str(key): "[key]" if _KEY_ARGUMENT.fullmatch(str(key)) else _describe(each, depth + 1)
            for key, each in dict(value).items()
        }
    return f"<{type(value).__name__}>"
