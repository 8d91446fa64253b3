"""A function of the user's as the system."""

import asyncio
import inspect
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pytest_auditevals.errors import InputError
from pytest_auditevals.systems.answer import to_json_data
from pytest_auditevals.systems.code import load_object
from pytest_auditevals.systems.config import SystemConfig
from pytest_auditevals.systems.providers.base import CallFailed, Response
from pytest_auditevals.systems.request import Ask

# The dispatcher limits the calls. A cap here would let threads that hang starve the rest.
_THREADS = ThreadPoolExecutor(100_000)


class PythonProvider:
    def __init__(self, config: SystemConfig, folder: Path) -> None:
        self.function = load_object(config.callable, folder)
        if not callable(self.function):
            raise InputError(f"{config.callable!r} is not a function. Name one that takes a request.")

    def body(self, ask: Ask) -> dict[str, Any]:
        passages = [passage.id for passage in ask.passages]
        return {"case_id": ask.case_id, "text": ask.text, "question": ask.question, "passages": passages}

    async def call(self, ask: Ask, repeat: int) -> Response:
        request = ask.request(repeat)
        try:
            if inspect.iscoroutinefunction(self.function):
                returned = self.function(request)
            else:
                returned = await asyncio.get_running_loop().run_in_executor(_THREADS, self.function, request)
            output = to_json_data(await returned if inspect.isawaitable(returned) else returned)
        except (Exception, SystemExit) as error:
            raise CallFailed("crash", describe_crash(error)) from None
        return Response(text=output) if isinstance(output, str) else Response(output=output)


def describe_crash(error: BaseException) -> str:
    last = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(last.filename).name}:{last.lineno})"
