"""The child process: its pipes, its start and its end. `child.py` lists the messages."""

import asyncio
import contextlib
import importlib
import json
import os
import sys
import threading
from typing import Any, BinaryIO

from pytest_auditevals.dispatch.dispatcher import Dispatcher, Job
from pytest_auditevals.errors import InputError

_MODULES = {"anthropic": "messages", "openai": "openai", "openai-chat": "openai"}


async def serve(incoming: BinaryIO, outgoing: BinaryIO) -> None:
    loop, messages = asyncio.get_running_loop(), asyncio.Queue[dict[str, Any] | None]()

    def read() -> None:
        for line in incoming:
            if line.endswith(b"\n"):
                loop.call_soon_threadsafe(messages.put_nowait, json.loads(line))
        loop.call_soon_threadsafe(messages.put_nowait, None)

    def send(line: str) -> None:
        with contextlib.suppress(OSError):  # With the coordinator gone, answers still go on record.
            outgoing.write(line.encode() + b"\n")
            outgoing.flush()

    threading.Thread(target=read, daemon=True).start()
    if (first := await messages.get()) is None:
        return
    try:
        dispatcher = Dispatcher(Job.model_validate(first["start"]), send)
    except InputError as error:
        send(json.dumps({"refused": error.problems}))
        return
    send(json.dumps({"ready": True}))
    dispatcher.start()
    while message := await messages.get():
        dispatcher.receive(message)
    await dispatcher.finish()


def main() -> None:
    # The user's code may read or print. Neither must touch the pipes.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    for provider in _MODULES.keys() & sys.argv[1:]:
        importlib.import_module(f"pytest_auditevals.systems.providers.{_MODULES[provider]}")
    asyncio.new_event_loop().run_until_complete(serve(incoming, outgoing))
    sys.stdout.flush()
    os._exit(0)  # A call that timed out may still hold a thread, which a normal exit would wait for.


if __name__ == "__main__":
    main()
