"""What every provider takes and gives."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic.json_schema import JsonSchemaValue

from pytest_auditevals.errors import InputError
from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.schema.events import Reply, Response, Tokens
from pytest_auditevals.systems.code import CodeHashes
from pytest_auditevals.systems.output import MAX_REPLY_CHARACTERS
from pytest_auditevals.systems.request import Ask

# busy: try again, and slow down. passing: try again. final: this call will never work.
# rejected: nor will this one, and perhaps no other. fatal: no call will.
Kind = Literal["busy", "passing", "final", "rejected", "fatal"]
PRICED_BY = ("service_tier", "speed", "inference_geo")  # fields of a request, and of its reply


@dataclass
class Outgoing:
    """A request, built once for all its repeats."""

    ask: Ask
    body: dict[str, Any]
    wire: Any = None  # the provider's own form of it, kept for the next repeat

    @cached_property
    def encoded(self) -> bytes:
        return json.dumps(self.body, ensure_ascii=False).encode("utf-8", "replace")


class CallFailed(Exception):
    """No reply came. `detail` is whole, since a key that was cut in half could no longer be blanked."""

    def __init__(
        self,
        cause: str,
        detail: str = "",
        kind: Kind = "final",
        *,
        wait: float = 0,
        status: int = 0,
        maybe_billed: bool = False,
    ) -> None:
        super().__init__(cause)
        self.cause, self.detail, self.kind = cause, detail, kind
        self.wait = wait  # The seconds that the provider asked for.
        self.status = status  # of the HTTP response, if one came
        self.maybe_billed = maybe_billed  # The provider may have done the work.
        self.request_id = ""
        self.raw: Any = None  # A response that was not a reply.

    @property
    def retry(self) -> bool:
        return self.kind in ("busy", "passing")

    def reply(self) -> Reply:
        return Reply("error", self.cause, self.detail)


class Unanswerable(CallFailed):
    """The request itself is filtered or too long. Resuming would not help, so it counts as the reply."""

    def response(self) -> Response:
        usage = None if self.maybe_billed else Tokens(0, 0, 0, 0)
        return Response(
            text=self.detail, invalid=self.cause, raw=self.raw, request_id=self.request_id, usage=usage
        )


def unreadable(detail: str) -> CallFailed:
    return CallFailed("unreadable response", detail, "passing", maybe_billed=True)


class Provider(ABC):
    address = ""  # of the server that its calls go to, once it has connected

    def __init__(self, config: SystemConfig, folder: Path) -> None:
        self.config, self.folder = config, folder

    @abstractmethod
    def body(self, ask: Ask, cached: Collection[int] = ()) -> dict[str, Any]:
        """The request. `cached` marks prefixes: 0 ends with the instructions, and n with the nth part."""

    @abstractmethod
    def connect(self, schema: JsonSchemaValue) -> None:
        """Get ready to ask for `schema`, sending nothing. Raises `InputError` if no call could work."""

    @abstractmethod
    async def call(self, outgoing: Outgoing, repeat: int) -> Response:
        """One attempt. Raises `CallFailed`."""

    async def close(self) -> None:  # noqa: B027
        """For a process that goes on after its calls."""

    def code(self, hashes: CodeHashes) -> dict[str, str] | None:
        """The user's files behind the answers so far. The same object, for as long as they are the same."""
        return None


def read_key(variable: str, config: SystemConfig) -> str:
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(
            f"{variable} is not set, and {config.model} needs a key. Set it, and run again. A server that "
            "checks no key takes any value."
        )
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds a line break or a character that no key has. Set it again.")
    return key


def too_long(start: str) -> Response:
    """Only the start of an endless reply is kept."""
    return Response(text=f"{start[:2000]} [over {MAX_REPLY_CHARACTERS:,} characters]", invalid="too long")


def read_usage(input: Any, output: Any, cache_read: Any, cache_write: Any) -> Tokens | None:
    """Counts that make no sense are not known."""
    counts = input, output, cache_read or 0, cache_write or 0
    if not all(type(count) is int and count >= 0 for count in counts) or not input:
        return None
    return Tokens(*counts) if sum(counts[2:]) <= input else None


def output_limit(config: SystemConfig) -> int | None:
    """The most tokens that one reply can have, if the request says."""
    limit = config.params.get(config.limit_field)
    return limit if isinstance(limit, int) else config.spec.output_limit
