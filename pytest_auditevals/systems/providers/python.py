"""A function of the user's as the system."""

import asyncio
import inspect
import json
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic.json_schema import JsonSchemaValue

from pytest_auditevals.errors import InputError
from pytest_auditevals.schema.events import Response
from pytest_auditevals.systems.code import CodeHashes, describe_crash, load_object, start_awaiting
from pytest_auditevals.systems.output import MAX_REPLY_CHARACTERS
from pytest_auditevals.systems.providers.base import CallFailed, Outgoing, Provider, too_long
from pytest_auditevals.systems.reported import response_of, with_text
from pytest_auditevals.systems.request import Ask, Request

# The dispatcher limits the calls. A cap here would let threads that hang starve the rest.
_THREADS = ThreadPoolExecutor(100_000)


class PythonProvider(Provider):
    def connect(self, schema: JsonSchemaValue) -> None:
        self._function = load_object(self.config.callable, self.folder)
        if not callable(self._function):
            raise InputError(f"{self.config.callable!r} is not a function. Name one that takes a request.")

    def body(self, ask: Ask, cached: Collection[int] = ()) -> dict[str, Any]:
        # Unless they were retrieved, they are all of the case's, which the goldset on record holds.
        passages = [passage.id for passage in ask.passages] if self.config.retrieval else "all"
        return {
            "case_id": ask.twin or ask.case_id,
            "text": ask.text,
            "question": ask.question,
            "passages": passages,
        }

    def code(self, hashes: CodeHashes) -> dict[str, str]:
        return hashes.behind(self._function)

    async def call(self, outgoing: Outgoing, repeat: int) -> Response:
        request, running = outgoing.ask.request(repeat), _Running()
        try:
            return await asyncio.get_running_loop().run_in_executor(_THREADS, self._call, request, running)
        finally:
            running.cancel()

    def _call(self, request: Request, running: "_Running") -> Response:
        try:
            returned = self._function(request)
            if inspect.isawaitable(returned):
                running.future = start_awaiting(returned)
                returned = running.future.result()
            response = with_text(response_of(returned))
        except BaseException as error:  # In this thread, even KeyboardInterrupt is the function's own.
            raise CallFailed("crash", describe_crash(error)) from None
        text = response.text or json.dumps(response.output, ensure_ascii=False)
        return too_long(text) if len(text) > MAX_REPLY_CHARACTERS else response


class _Running:
    """A coroutine can be ended when its call times out. A plain function runs on."""

    future: Any = None

    def cancel(self) -> None:
        if self.future:
            self.future.cancel()
