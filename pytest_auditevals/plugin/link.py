"""How an item puts a question to the dispatcher: through the coordinator, wherever that is."""

import contextlib
import json
from collections.abc import Callable
from itertools import count
from queue import SimpleQueue
from typing import Any, Protocol

Ask = Callable[[dict[str, Any]], Any]


class _HasDispatching(Protocol):
    @property
    def dispatching(self) -> Any: ...


def direct(session: _HasDispatching) -> Ask:
    def ask(message: dict[str, Any]) -> Any:
        box = SimpleQueue[Any]()
        session.dispatching.ask(message, box.put)
        return box.get()

    return ask


def over_channel(channel: Any) -> Ask:
    """From an xdist worker. An execnet channel needs no shared disk, so remote workers can use it."""
    numbers = count()

    def ask(message: dict[str, Any]) -> Any:
        number = next(numbers)
        channel.send(json.dumps({"number": number, "message": message}))
        # An item that timed out leaves its reply in the channel. It must not be taken for this one's.
        while (reply := json.loads(channel.receive()))["number"] != number:
            pass
        return reply["result"]

    return ask


def serve(session: _HasDispatching, channel: Any, asked: dict[str, Any]) -> None:
    """The controller's end of `over_channel`."""

    def respond(result: Any) -> None:
        with contextlib.suppress(OSError):  # The worker died. xdist reports that.
            channel.send(json.dumps({"number": asked["number"], "result": result}))

    session.dispatching.ask(asked["message"], respond)
