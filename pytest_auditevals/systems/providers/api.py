"""What the two vendors' SDKs have in common."""

import contextlib
import json
import re
from abc import abstractmethod
from collections.abc import AsyncIterator, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import aiohttp
import httpx2
from pydantic.json_schema import JsonSchemaValue

from pytest_auditevals.errors import InputError, some
from pytest_auditevals.schema.config import SystemConfig, public_address
from pytest_auditevals.schema.events import Response, Tokens
from pytest_auditevals.systems.output import MAX_REPLY_CHARACTERS
from pytest_auditevals.systems.providers.base import (
    PRICED_BY,
    CallFailed,
    Outgoing,
    Provider,
    Unanswerable,
    output_limit,
    too_long,
    unreadable,
)
from pytest_auditevals.systems.providers.clients import http_client, open_client
from pytest_auditevals.systems.providers.failures import (
    check_read_whole,
    connection_failure,
    status_failure,
)
from pytest_auditevals.systems.providers.streams import Events

_MISSHAPEN = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_OURS = {"model", "messages", "input", "system", "instructions", "stream", "stream_options", "background"}
_SHORT_REPLY = 8192  # tokens. A longer one can outlast a gateway's patience with a silent connection.
_MAX_STREAM_BYTES = 20 * MAX_REPLY_CHARACTERS  # Each token comes in an event of its own.


class ApiProvider(Provider):
    sdk: ClassVar[Any]
    client_class: ClassVar[Any]
    path: ClassVar[str]
    streaming: ClassVar[dict[str, Any]] = {"stream": True}
    request_id_header: ClassVar[str]
    batch_limits: ClassVar[tuple[int, int]]  # requests and bytes

    def __init__(self, config: SystemConfig, folder: Path) -> None:
        super().__init__(config, folder)
        self._schemas: dict[int, tuple[Any, Any]] = {}
        self._accepted: httpx2.Request | None = None  # a request that the SDK made, and the server took

    @cached_property
    def _http(self) -> Any:
        return http_client(self.sdk)

    @cached_property
    def client(self) -> Any:
        return open_client(self.sdk, self.client_class, self.config, self._http)

    def connect(self, schema: JsonSchemaValue) -> None:
        check_params(self.config)
        if schema:
            self.enforced(schema)
        self.address = public_address(str(self.client.base_url))
        if self.config.cloud == "vertex":
            self.address += f"/projects/{self.client.project_id}/locations/{self.client.region}"

    async def close(self) -> None:
        if "client" in vars(self):
            await self.client.close()

    @cached_property
    def streams(self) -> bool:
        if (asked := self.config.params.get("stream", self.config.stream)) is not None:
            return bool(asked)
        # With no limit, only the vendor is known to stream under a schema.
        limit = output_limit(self.config)
        return limit > _SHORT_REPLY if limit else self.config.at_vendor

    def enforced(self, schema: JsonSchemaValue) -> Any:
        """The schema in the form that this API holds a model to."""
        if id(schema) not in self._schemas:
            try:
                self._schemas[id(schema)] = schema, self.convert(schema)
            except (ValueError, TypeError, RecursionError) as error:
                raise InputError(
                    f"{self.config.provider} cannot enforce the schema {self.config.output_schema!r} "
                    f"({error}). Give each field a plain type, a list or a model, and no more "
                    "defaults than it needs."
                ) from None
        return self._schemas[id(schema)][1]

    @abstractmethod
    def convert(self, schema: JsonSchemaValue) -> Any: ...

    @abstractmethod
    def read(self, raw: dict[str, Any]) -> Response: ...

    @staticmethod
    @abstractmethod
    async def join(events: Events) -> dict[str, Any] | None: ...

    @abstractmethod
    def usage(self, reported: dict[str, Any]) -> Tokens | None: ...

    @abstractmethod
    async def submit_batch(self, name: str, requests: dict[str, Outgoing]) -> str:
        """Returns the batch's id."""

    @abstractmethod
    async def find_batches(self, name: str, size: int, since: float) -> list[str]:
        """The ids of the batches that may be this one, whose submission was never confirmed."""

    @abstractmethod
    async def batch_files(self, id: str) -> list[str] | None:
        """Where the results are. None: the batch has not ended."""

    @abstractmethod
    def read_batch_line(self, line: dict[str, Any]) -> Response:
        """Raises `CallFailed`."""

    @abstractmethod
    async def delete_batch(self, id: str) -> None:
        """Remove its requests and results from the vendor's keeping."""

    async def batch_lines(self, address: str) -> AsyncIterator[dict[str, Any]]:
        with self.failures():
            http, rest = await self.client.get(address, cast_to=httpx2.Response, stream=True), b""
            async with contextlib.aclosing(http):
                # Not by `aiter_lines`, which also splits at a line separator inside a reply.
                async for chunk in http.aiter_bytes():
                    *lines, rest = (rest + chunk).split(b"\n")
                    for line in filter(bytes.strip, lines):
                        yield json.loads(line)
            if rest.strip():
                yield json.loads(rest)

    @contextlib.contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except self.sdk.APIStatusError as error:
            raise self._refusal(error.response, error.body) from None
        except (self.sdk.APIConnectionError, httpx2.RequestError, aiohttp.ClientError) as error:
            raise connection_failure(error) from None
        except self.sdk.APIError as error:  # in the middle of a stream
            raise status_failure(200, error.body or error.message, {}) from None

    def _refusal(self, http: httpx2.Response, said: object) -> CallFailed:
        failed = status_failure(http.status_code, said or "the server gave no reason", http.headers)
        failed.request_id = self._request_id(http)
        return failed

    def _request_id(self, http: httpx2.Response) -> str:
        return str(http.headers.get(self.request_id_header) or http.headers.get("x-amzn-requestid", ""))

    async def call(self, outgoing: Outgoing, repeat: int) -> Response:
        try:
            response = await self.ask(outgoing)
        except Unanswerable as refused:
            return refused.response()
        check_read_whole(outgoing.ask.prompt, response)
        return response

    async def ask(self, outgoing: Outgoing) -> Response:
        with self.failures():
            stream = await self._post(outgoing)
            async with contextlib.aclosing(stream.response) as http:
                if not http.is_success:
                    raise self._refusal(http, await _error_body(http))
                # By what came, since a server may answer whole whatever it was asked.
                if re.search("event-?stream", http.headers.get("content-type", "")):
                    return await self._read_stream(stream, self._request_id(http))
                return await self._read_whole(http, self._request_id(http))

    async def _post(self, outgoing: Outgoing) -> Any:
        if self.config.cloud or not self._accepted:  # A cloud signs each request, or renews its token.
            stream = await self._post_by_sdk(self._content(outgoing))
            self._accepted = stream.response.request
            return stream
        # The SDK would work out the same address and headers again, which is half the cost of a call.
        outgoing.wire = outgoing.wire or _with_content(self._accepted, self._content(outgoing))
        http = await self._http.send(outgoing.wire, stream=True)
        return self.sdk.AsyncStream(cast_to=object, response=http, client=self.client)

    def _content(self, outgoing: Outgoing) -> bytes:
        """Streaming is how the call is made, so it is no part of the request on record."""
        if not self.streams:
            return outgoing.encoded
        return b"%s, %s" % (outgoing.encoded[:-1], json.dumps(self.streaming).encode()[1:])

    async def _post_by_sdk(self, content: bytes) -> Any:
        """`post` skips the SDK's typed models, which are slow and would hide the raw reply."""
        # These clients move the model into the address.
        parsed = self.config.cloud and not self.address.endswith("/openai/v1")
        body = {"body": json.loads(content)} if parsed else {"content": content}
        try:
            return await self.client.post(
                self.path, **body, cast_to=object, stream=True, stream_cls=self.sdk.AsyncStream[object]
            )
        except Exception as error:
            if isinstance(error, self.sdk.APIError) or not self.config.cloud:
                raise
            # Each cloud's library has errors of its own. One that has signed in before may do so again.
            said = f"{type(error).__name__}: {error}"
            raise CallFailed("cannot sign in", said, "passing" if self._accepted else "fatal") from None

    async def _read_whole(self, http: httpx2.Response, request_id: str) -> Response:
        content = bytearray()
        async for chunk in http.aiter_bytes():
            content += chunk
            if len(content) > MAX_REPLY_CHARACTERS:
                return too_long(content.decode(errors="replace"))
        try:
            raw = json.loads(text := content.decode(errors="replace"))
        except _MISSHAPEN:
            raise unreadable(text) from None
        return self.response(raw, request_id)

    async def _read_stream(self, stream: Any, request_id: str) -> Response:
        async def events() -> Events:
            async for event in stream:
                if stream.response.num_bytes_downloaded > _MAX_STREAM_BYTES:
                    raise Unanswerable("too long", "the stream does not end", maybe_billed=True)
                yield event

        try:
            raw = await self.join(events())
        except _MISSHAPEN as error:
            raise unreadable(f"an event of the stream: {error!r}") from None
        if raw is None:
            raise unreadable("the stream ended before the reply did")
        response = self.response(raw, request_id)
        return too_long(text) if len(text := response.text or "") > MAX_REPLY_CHARACTERS else response

    def response(self, raw: Any, request_id: str) -> Response:
        try:
            if raw.get("error") and raw.get("status") not in ("completed", "incomplete"):
                raise status_failure(200, raw, {})
            response = self.read(raw)
        except CallFailed as failed:
            failed.raw, failed.request_id = raw, request_id
            raise
        except _MISSHAPEN:
            raise unreadable(json.dumps(raw)) from None
        response.raw, response.model, response.request_id = raw, str(raw.get("model") or ""), request_id
        with contextlib.suppress(*_MISSHAPEN):  # The answer is paid for, whatever its usage block holds.
            response.usage = self.usage(raw["usage"])
            said = raw | raw["usage"]
            response.served_as = {name: said[name] for name in PRICED_BY if isinstance(said.get(name), str)}
        return response


def _with_content(request: httpx2.Request, content: bytes) -> httpx2.Request:
    headers = request.headers.copy()
    del headers["content-length"]
    return httpx2.Request(
        "POST", request.url, headers=headers, content=content, extensions=request.extensions
    )


async def _error_body(http: httpx2.Response) -> object:
    await http.aread()
    try:
        return http.json()
    except _MISSHAPEN:
        return http.text.strip()


def check_params(config: SystemConfig) -> None:
    if ours := sorted(key for key in config.params.keys() & _OURS if config.params[key] is not False):
        raise InputError(
            f"the params of {config.model} set {some(ours)}, which would replace the request or keep its "
            "reply from being read. Remove that. Streaming has the key `stream`, beside `params`."
        )


def with_params(body: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    """The user's params over our body. `output_config.effort` must not push out `output_config.format`."""
    merged = body | params
    for key in body.keys() & params.keys():
        if isinstance(body[key], dict) and isinstance(params[key], dict):
            merged[key] = body[key] | params[key]
    return merged
