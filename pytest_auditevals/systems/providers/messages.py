"""Anthropic's Messages API."""

from collections.abc import Collection
from typing import Any, ClassVar

import anthropic
from pydantic.json_schema import JsonSchemaValue

from pytest_auditevals.errors import InputError, some
from pytest_auditevals.schema.events import Response, Tokens
from pytest_auditevals.systems.providers.api import ApiProvider, with_params
from pytest_auditevals.systems.providers.base import CallFailed, Outgoing, read_usage
from pytest_auditevals.systems.providers.failures import status_failure
from pytest_auditevals.systems.providers.streams import join_message
from pytest_auditevals.systems.providers.subsets import check_for_anthropic
from pytest_auditevals.systems.request import Ask
from pytest_auditevals.systems.sent_files import File

_INVALID = {
    None: "",
    "end_turn": "",
    "stop_sequence": "",
    "refusal": "refused",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "schema_enforcement_failed": "not the schema",
}
_REMOVED = {"temperature", "top_p", "top_k"}  # from the version of the API that the SDK asks for


class MessagesProvider(ApiProvider):
    sdk: ClassVar[Any] = anthropic
    client_class = anthropic.AsyncAnthropic
    path, request_id_header = "/v1/messages", "request-id"
    batch_limits = 100_000, 256_000_000
    join = staticmethod(join_message)

    def connect(self, schema: JsonSchemaValue) -> None:
        config = self.config
        older_api = {name.lower().replace("-", "_") for name in (*config.headers, *config.params)}
        removed = sorted(config.params.keys() & _REMOVED)
        if removed and "claude" in config.model and "anthropic_version" not in older_api:
            raise InputError(
                f"Anthropic's API no longer takes {some(removed)}. Remove that from the params of "
                f"{config.model}. `output_config: {{effort: ...}}` sets how hard it thinks."
            )
        super().connect(schema)

    def convert(self, schema: JsonSchemaValue) -> Any:
        check_for_anthropic(schema)
        return anthropic.transform_schema(schema)

    def body(self, ask: Ask, cached: Collection[int] = ()) -> dict[str, Any]:
        blocks = [_block(part) for part in (ask.prompt.instructions, *ask.prompt.content)]
        for index in () if "cache_control" in self.config.params else cached:
            blocks[index]["cache_control"] = {"type": "ephemeral"}
        body: dict[str, Any] = {
            "model": self.config.model,
            "max_tokens": self.config.spec.output_limit,
            "system": blocks[:1] if "cache_control" in blocks[0] else ask.prompt.instructions,
            "messages": [{"role": "user", "content": blocks[1:]}],
        }
        if ask.schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": self.enforced(ask.schema)}}
        return with_params(body, self.config.params)

    def read(self, raw: dict[str, Any]) -> Response:
        text = "".join(block["text"] for block in raw["content"] if block["type"] == "text")
        reason = raw.get("stop_reason")
        return Response(text=text, invalid=_INVALID.get(reason, f"stopped with {reason}"))

    def usage(self, reported: dict[str, Any]) -> Tokens | None:
        read, written = (reported.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
        return read_usage(reported["input_tokens"] + read + written, reported["output_tokens"], read, written)

    async def submit_batch(self, name: str, requests: dict[str, Outgoing]) -> str:
        lines = (
            b'{"custom_id": "%s", "params": %s}' % (id.encode(), o.encoded) for id, o in requests.items()
        )
        content = b'{"requests": [%s]}' % b",".join(lines)
        with self.failures():
            return str(
                (await self.client.post(f"{self.path}/batches", content=content, cast_to=object))["id"]
            )

    async def find_batches(self, name: str, size: int, since: float) -> list[str]:
        """A batch has no name here, so one of the same size may be another's. Its results will tell."""
        found = []
        with self.failures():
            async for batch in self.client.messages.batches.list(limit=100):  # newest first
                if batch.created_at.timestamp() < since:
                    break
                if sum(batch.request_counts.to_dict().values()) == size:
                    found.append(batch.id)
        return found

    async def batch_files(self, id: str) -> list[str] | None:
        with self.failures():
            batch = await self.client.messages.batches.retrieve(id)
        return [f"{self.path}/batches/{id}/results"] if batch.processing_status == "ended" else None

    def read_batch_line(self, line: dict[str, Any]) -> Response:
        result = line["result"]
        if result["type"] == "succeeded":
            return self.response(result["message"], "")
        if result["type"] != "errored":
            raise CallFailed(f"batch {result['type']}", "the request was not run")
        failed = status_failure(200, result["error"], {})
        failed.maybe_billed = False  # Only a batch's answers are charged for.
        raise failed

    async def delete_batch(self, id: str) -> None:
        with self.failures():
            await self.client.messages.batches.delete(id)


def _block(part: str | File) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "base64", "media_type": part.media_type, "data": part.base64()}
    return {"type": "image" if part.is_picture else "document", "source": source}
