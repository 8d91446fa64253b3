"""`trial.run`: the user's application, called inside the item and recorded like any other system."""

import contextlib
import inspect
import json
import time
import typing
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pytest_auditevals.files.hashing import hash_data, sha256
from pytest_auditevals.plugin.arguments import outline, value_hashes
from pytest_auditevals.plugin.collection import Slot
from pytest_auditevals.plugin.link import Link
from pytest_auditevals.plugin.time_limit import TimedOut, time_limit, within
from pytest_auditevals.schema.events import Answered, Attempt, Failed, Reply, SentRequest
from pytest_auditevals.schema.messages import Await, LookUp, Served, Submit
from pytest_auditevals.schema.outcomes import TrialId
from pytest_auditevals.systems.code import CodeHashes, describe_crash, start_awaiting
from pytest_auditevals.systems.opened import opened_files
from pytest_auditevals.systems.output import InvalidOutput, OutputReader, parse_json
from pytest_auditevals.systems.reported import Reported, response_of
from pytest_auditevals.systems.secrets import redact


@dataclass
class OwnCall:
    id: TrialId
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: Mapping[str, object]
    reader: OutputReader
    request: SentRequest
    attempt: Attempt | None = None  # if the function was called

    @staticmethod
    def of(
        id: TrialId, slot: Slot, function: Any, args: Any, kwargs: Any, schema: Any, to_answer: Any
    ) -> "OwnCall":
        manifest, case = slot.target.suite.goldset.manifest, slot.case
        model = None if schema == "text" else schema or _returned_model(function)
        reader = OutputReader(manifest, True, model, to_answer, answer_optional=True, prose=schema == "text")
        plain, given = function, [args, kwargs]
        if isinstance(function, partial):
            plain, given = function.func, [(*function.args, *args), function.keywords | kwargs]
        name = getattr(plain, "__qualname__", type(plain).__qualname__)
        # First, since it learns the keys among them.
        values = value_hashes(function, args, kwargs, slot.target.suite.root)
        body = {"function": name, "arguments": json.loads(redact(json.dumps(outline(given))))}
        parts = {"document": sha256(case.text), "question": sha256(case.question)}
        parts |= {part: hash_data(value) for part, value in body.items()} | values
        return OwnCall(id, function, args, kwargs, reader, SentRequest(parts, body))

    @contextlib.contextmanager
    def timed(self) -> Iterator[Answered]:
        started, start = round(time.time(), 3), time.perf_counter()
        attempt: Attempt
        try:
            yield (attempt := Answered(trial=self.id))
        except TimedOut:
            attempt = Failed(
                trial=self.id, error="time-out", detail="it ran past the ini option audit_timeout"
            )
        except (Exception, SystemExit) as error:
            attempt = Failed(trial=self.id, error="crash", detail=redact.detail(describe_crash(error)))
        attempt.started, attempt.latency = started, round(time.perf_counter() - start, 4)
        # This process may have keys that the dispatcher has not, as from a fixture.
        self.attempt = redact.blanked(attempt)


class OwnSystem:
    def __init__(self, ask: Link, root: Path, systems_folder: Path, timeout: float) -> None:
        self._ask, self.systems_folder, self._timeout = ask, systems_folder, timeout
        self._code = CodeHashes(root)

    def reply(self, query: Await) -> Reply:
        reply = self._ask(query).reply
        assert reply
        return reply

    def run(self, call: OwnCall) -> Reply:
        found = self._ask(LookUp(trial=call.id, parts=call.request.parts))
        if not (found.recorded or found.reply):
            with call.timed() as attempt, time_limit(self._timeout):
                returned = call.function(*call.args, **call.kwargs)
                if inspect.isawaitable(returned):
                    running = start_awaiting(within(self._timeout, returned))
                    try:
                        returned = running.result()
                    finally:
                        running.cancel()  # After Ctrl-C or the test's time-out, it must not run on.
                vars(attempt).update(vars(response_of(returned)))
        return self._submit(call, found)

    async def arun(self, call: OwnCall) -> Reply:
        found = self._ask(LookUp(trial=call.id, parts=call.request.parts))
        if not (found.recorded or found.reply):
            # A second later than `within`, which is gentler, and cannot stop a coroutine that blocks.
            with call.timed() as attempt, time_limit(self._timeout and self._timeout + 1):
                returned = call.function(*call.args, **call.kwargs)
                if inspect.isawaitable(returned):
                    returned = await within(self._timeout, returned)
                vars(attempt).update(vars(response_of(returned)))
        return self._submit(call, found)

    def _submit(self, call: OwnCall, found: Served) -> Reply:
        submit = Submit(trial=call.id, reply=found.reply or _read(call, found.recorded or call.attempt))
        if call.attempt:
            submit.answered = call.attempt if isinstance(call.attempt, Answered) else None
            submit.failed = call.attempt if isinstance(call.attempt, Failed) else None
            submit.request = call.request
            submit.code = self._code.behind(call.function, *call.args, *call.kwargs.values())
            if submit.answered:
                submit.code = submit.code | opened_files.since_last_asked(call.id[:2])
        return self.reply(submit)


def _read(call: OwnCall, attempt: Attempt | None) -> Reply:
    assert attempt
    if isinstance(attempt, Failed):
        return Reply("error", attempt.error, attempt.detail)
    try:
        is_text = call.reader.schema and isinstance(attempt.output, str)
        reply = call.reader.read(parse_json(attempt.output) if is_text else attempt.output)
    except InvalidOutput as invalid:
        reply = invalid.reply(attempt.output)
    except Exception as error:
        return Reply("error", "crash", redact.detail(describe_crash(error)))
    return replace(reply, steps=attempt.steps)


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
    while typing.get_origin(annotation) in (Awaitable, Coroutine, Reported):
        annotation = typing.get_args(annotation)[-1]
    return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None
