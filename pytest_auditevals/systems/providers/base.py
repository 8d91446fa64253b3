"""What every provider takes and gives."""

from dataclasses import dataclass
from typing import Any, Protocol

from pytest_auditevals.systems.request import Ask


@dataclass
class Response:
    """A system's reply, usable or not. Its fields go on record under these names."""

    text: str | None = None  # what a model wrote
    output: Any = None  # or the data that code returned
    invalid: str = ""  # why the provider says that it is unusable: refused, truncated, ...
    raw: Any = None
    model: str = ""  # as the provider resolved it
    request_id: str = ""
    # Tokens: input (cached ones included), output, cache_read, cache_write. None: not reported.
    usage: dict[str, int] | None = None


class CallFailed(Exception):
    """No reply came."""

    def __init__(self, cause: str, detail: str = "", *, retry: bool = False, fatal: bool = False) -> None:
        super().__init__(cause)
        self.cause, self.detail, self.retry, self.fatal = cause, detail, retry, fatal


class Provider(Protocol):
    def body(self, ask: Ask) -> dict[str, Any]:
        """The request as it is sent, for the record."""

    async def call(self, ask: Ask, repeat: int) -> Response:
        """One attempt. Raises `CallFailed`."""
