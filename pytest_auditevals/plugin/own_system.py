"""`trial.run`: the user's application, called inside the item and recorded like any other system."""

import asyncio
import contextlib
import inspect
import threading
import time
import typing
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pytest_auditevals.files.hashing import hash_data, sha256
from pytest_auditevals.plugin.collection import Slot
from pytest_auditevals.plugin.link import Ask
from pytest_auditevals.systems.answer import OutputReader, to_json_data
from pytest_auditevals.systems.code import CodeHashes
from pytest_auditevals.systems.providers.python import describe_crash
from pytest_auditevals.systems.reply import Reply, TrialId, error_reply


@dataclass
class OwnCall:
    id: TrialId
    function: Callable[..., Any]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    reader: OutputReader
    body: dict[str, Any]
    parts: dict[str, str]
    attempt: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(
        id: TrialId, slot: Slot, function: Any, args: Any, kwargs: Any, schema: Any, to_answer: Any
    ) -> "OwnCall":
        manifest, case = slot.target.suite.goldset.manifest, slot.case
        reader = OutputReader(
            manifest, True, schema or _returned_model(function), to_answer, answer_optional=True
        )
        name = getattr(function, "__qualname__", type(function).__qualname__)
        body = {"function": name, "arguments": _describe([args, kwargs])}
        parts = {"document": sha256(case.text), "question": sha256(case.question)}
        return OwnCall(
            id, function, args, kwargs, reader, body, parts | {k: hash_data(v) for k, v in body.items()}
        )

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        self.attempt["started"], start = round(time.time(), 3), time.perf_counter()
        try:
            yield
        except (Exception, SystemExit) as error:
            self.attempt |= {"error": "crash", "detail": describe_crash(error)}
        self.attempt["latency"] = round(time.perf_counter() - start, 4)


class OwnSystem:
    def __init__(self, ask: Ask, root: Path, systems_folder: Path) -> None:
        self.ask, self.systems_folder = ask, systems_folder
        self._code = CodeHashes(root)

    @cached_property
    def _loop(self) -> asyncio.AbstractEventLoop:
        """One loop for every trial, since an application's async client stays bound to the first it meets."""
        loop = asyncio.new_event_loop()
        threading.Thread(target=loop.run_forever, daemon=True).start()
        return loop

    def run(self, call: OwnCall) -> Reply:
        if (recorded := self.ask({"recorded": call.id, "parts": call.parts})) is None:
            with call.timed():
                returned = call.function(*call.args, **call.kwargs)
                if inspect.isawaitable(returned):
                    returned = asyncio.run_coroutine_threadsafe(_awaited(returned), self._loop).result()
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
            code = self._code.behind(call.function)
            message |= {"attempt": call.attempt, "parts": call.parts, "body": call.body, "code": code}
        outcome = recorded or call.attempt
        if "state" in outcome:  # The record refused: its answer was to another request.
            message["fields"] = error_reply(outcome["cause"], outcome["detail"])
        elif "error" in outcome:
            message["fields"] = error_reply(outcome["error"], outcome["detail"])
        else:
            try:
                message["fields"] = call.reader.read(outcome["output"])
            except Exception as error:
                message["fields"] = error_reply("crash", describe_crash(error))
        return Reply.from_data(self.ask(message))


async def _awaited(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except SystemExit as error:  # It would end the loop, and leave the item waiting.
        raise RuntimeError(f"the application exited with {error.code}") from None


def _returned_model(function: Any) -> type[BaseModel] | None:
    """Only the return annotation is resolved: those of the arguments may name types that are not imported."""
    try:
        annotation = inspect.signature(function).return_annotation
    except (TypeError, ValueError):
        return None
    if isinstance(annotation, str):
        holder = type("Holder", (), {"__annotations__": {"return": annotation}})
        scope = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
        with contextlib.suppress(Exception):
            annotation = typing.get_type_hints(holder, scope)["return"]
    return annotation if isinstance(annotation, type) and issubclass(annotation, BaseModel) else None


def _describe(value: object) -> Any:
    """Arguments as JSON data. Of a client or a temporary folder, which vary, only the type counts."""
    if isinstance(value, BaseModel):
        return _describe(dict(value))
    if isinstance(value, dict):
        return {str(key): _describe(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_describe(each) for each in value]
    return value if isinstance(value, str | int | float | None) else f"<{type(value).__name__}>"
