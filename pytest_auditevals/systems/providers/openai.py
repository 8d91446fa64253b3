"""OpenAI's Responses API, and Chat Completions, which most other servers speak too."""

import contextlib
import copy
import re
from abc import abstractmethod
from collections.abc import Collection
from typing import Any, ClassVar

import openai
from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaValue

from pytest_auditevals.schema.events import Response, Tokens
from pytest_auditevals.schema.outcomes import Cause
from pytest_auditevals.systems.providers.api import ApiProvider, with_params
from pytest_auditevals.systems.providers.base import CallFailed, Outgoing, read_usage
from pytest_auditevals.systems.providers.failures import status_failure
from pytest_auditevals.systems.providers.streams import join_completion, join_response, text_of
from pytest_auditevals.systems.providers.subsets import fit_to_openai
from pytest_auditevals.systems.request import Ask
from pytest_auditevals.systems.sent_files import File

# Servers have many words for a normal end, and some have none.
_INVALID = dict.fromkeys(("", "stop", "eos", "eos_token", "end_turn", "stop_sequence"), "")
_INVALID |= dict.fromkeys(("length", "model_length", "max_tokens", "max_output_tokens"), "truncated")
_INVALID |= {"content_filter": "filtered"}
_SERVER_FAILED = ("error", "abort", "insufficient_system_resource")
OPENAI_MODEL = re.compile(r"(openai/|azure/)?(gpt-\d|o\d|chatgpt-|ft:)")
_FILE_NAME = "document.pdf"
_TAKES_BREAKPOINTS = re.compile(r"gpt-(5\.[6-9]|[6-9])")  # Earlier models cache any prefix by themselves.


class _OpenAIProvider(ApiProvider):
    sdk: ClassVar[Any] = openai
    client_class = openai.AsyncOpenAI
    request_id_header = "x-request-id"
    batch_limits = 50_000, 200_000_000
    token_names: ClassVar[tuple[str, str]]

    @property
    def reaches_openai(self) -> bool:
        return True

    def convert(self, schema: JsonSchemaValue) -> Any:
        schema = copy.deepcopy(schema)
        if self.reaches_openai:
            fit_to_openai(schema)

        class Given(BaseModel):  # The SDK makes a schema strict only by way of a model.
            @classmethod
            def model_json_schema(cls, *_: Any, **__: Any) -> JsonSchemaValue:
                return schema

        strict = openai.pydantic_function_tool(Given)["function"]["parameters"]
        return {"name": "answer", "schema": strict, "strict": True}

    @abstractmethod
    def _file(self, file: File) -> dict[str, Any]: ...

    def _parts(self, ask: Ask, cached: Collection[int], kind: str) -> list[dict[str, Any]]:
        parts: list[dict[str, Any]] = [
            self._file(p) if isinstance(p, File) else {"type": kind, "text": p} for p in ask.prompt.content
        ]
        for index in cached if _TAKES_BREAKPOINTS.match(self.config.model) else ():
            if 0 < index < len(parts):  # The API marks the end itself.
                parts[index - 1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
        return parts

    def usage(self, reported: dict[str, Any]) -> Tokens | None:
        input, output = self.token_names
        details = reported.get(f"{input}_details") or {}
        cached = details.get("cached_tokens"), details.get("cache_write_tokens")
        # Gemini charges for thinking as output, and counts it only in the total.
        unnamed = (reported.get("total_tokens") or 0) - reported[input] - reported[output]
        return read_usage(reported[input], reported[output] + max(unnamed, 0), *cached)

    async def submit_batch(self, name: str, requests: dict[str, Outgoing]) -> str:
        url = f"/v1{self.path}"
        line = b'{"custom_id": "%s", "method": "POST", "url": "%s", "body": %s}\n'
        content = b"".join(line % (id.encode(), url.encode(), o.encoded) for id, o in requests.items())
        # Should the run never come back to delete them. Azure takes no shorter time.
        days = 14 if self.config.cloud or ".azure." in self.address else 2
        with self.failures():
            file = await self.client.files.create(
                file=(f"{name}.jsonl", content),
                purpose="batch",
                expires_after={"anchor": "created_at", "seconds": days * 86400},
            )
        try:
            with self.failures():
                batch = await self.client.batches.create(
                    input_file_id=file.id,
                    endpoint=url,
                    completion_window="24h",
                    metadata={"auditevals": name},
                )
        except CallFailed as failed:
            if 400 <= failed.status < 500:  # No batch was made, so nothing else will delete the documents.
                with contextlib.suppress(openai.APIError):
                    await self.client.files.delete(file.id)
            raise
        return str(batch.id)

    async def find_batches(self, name: str, size: int, since: float) -> list[str]:
        with self.failures():
            async for batch in self.client.batches.list(limit=100):  # newest first
                if (batch.metadata or {}).get("auditevals") == name:
                    return [batch.id]
                if batch.created_at < since:
                    break
        return []

    async def batch_files(self, id: str) -> list[str] | None:
        with self.failures():
            batch = await self.client.batches.retrieve(id)
        if batch.status == "failed":
            errors = (batch.errors and batch.errors.data) or []
            full = any(each.code == "token_limit_exceeded" for each in errors)
            said = " ".join(str(each.message) for each in errors[:3])
            raise CallFailed(Cause.BATCH_TOO_LARGE if full else Cause.BATCH_REFUSED, said)
        if batch.status not in ("completed", "expired", "cancelled"):
            return None
        return [f"/files/{file}/content" for file in (batch.output_file_id, batch.error_file_id) if file]

    def read_batch_line(self, line: dict[str, Any]) -> Response:
        if not (response := line.get("response")):
            raise CallFailed(str(line["error"]["code"]).replace("_", " "), str(line["error"]["message"]))
        if response["status_code"] != 200:
            raise status_failure(response["status_code"], response["body"], {})
        return self.response(response["body"], response.get("request_id") or "")

    async def delete_batch(self, id: str) -> None:
        with self.failures():
            batch = await self.client.batches.retrieve(id)
            for file in filter(None, (batch.input_file_id, batch.output_file_id, batch.error_file_id)):
                with contextlib.suppress(openai.NotFoundError):  # It has expired.
                    await self.client.files.delete(file)


class ResponsesProvider(_OpenAIProvider):
    path, token_names = "/responses", ("input_tokens", "output_tokens")
    join = staticmethod(join_response)

    def _file(self, file: File) -> dict[str, Any]:
        if file.is_picture:
            return {"type": "input_image", "image_url": file.data_url(), "detail": "auto"}
        return {"type": "input_file", "filename": _FILE_NAME, "file_data": file.data_url()}

    def body(self, ask: Ask, cached: Collection[int] = ()) -> dict[str, Any]:
        body = {
            "model": self.config.model,
            "instructions": ask.prompt.instructions,
            "input": [{"role": "user", "content": self._parts(ask, cached, "input_text")}],
            "store": False,  # Or OpenAI keeps the documents.
        }
        if ask.schema:
            body["text"] = {"format": {"type": "json_schema", **self.enforced(ask.schema)}}
        return with_params(body, self.config.params)

    def read(self, raw: dict[str, Any]) -> Response:
        if raw["status"] not in ("completed", "incomplete"):
            raise CallFailed(f"response {raw['status']}", str(raw.get("error")), "passing")
        # A message of any other phase is the model's commentary on its way to the answer.
        said = [
            i for i in raw["output"] if i["type"] == "message" and i.get("phase") in (None, "final_answer")
        ]
        parts = [part for item in said for part in item["content"]]
        text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
        invalid = "refused" if any(part["type"] == "refusal" for part in parts) else ""
        if raw["status"] == "incomplete":
            reason = (raw.get("incomplete_details") or {}).get("reason")
            invalid = _INVALID.get(str(reason)) or f"stopped with {reason}"
        return Response(text=text, invalid=invalid)


class ChatProvider(_OpenAIProvider):
    path, token_names = "/chat/completions", ("prompt_tokens", "completion_tokens")
    streaming: ClassVar[dict[str, Any]] = {"stream": True, "stream_options": {"include_usage": True}}
    join = staticmethod(join_completion)

    @property
    def reaches_openai(self) -> bool:
        """Also through a gateway. Other servers take wider schemas, and refuse unknown fields."""
        return self.config.at_vendor or bool(OPENAI_MODEL.match(self.config.model))

    def _file(self, file: File) -> dict[str, Any]:
        if file.is_picture:
            return {"type": "image_url", "image_url": {"url": file.data_url()}}
        return {"type": "file", "file": {"filename": _FILE_NAME, "file_data": file.data_url()}}

    def body(self, ask: Ask, cached: Collection[int] = ()) -> dict[str, Any]:
        parts = self._parts(ask, cached, "text")
        marked = any("prompt_cache_breakpoint" in part for part in parts)
        body: dict[str, Any] = {
            "model": self.config.model,
            "messages": [
                {"role": "system", "content": ask.prompt.instructions},
                # Some servers take nothing but a string.
                {"role": "user", "content": parts if marked or ask.prompt.with_files else ask.prompt.text},
            ],
        }
        if ask.schema and not self.config.unenforced:
            body["response_format"] = {"type": "json_schema", "json_schema": self.enforced(ask.schema)}
        if self.reaches_openai:
            body["store"] = False  # Or a project that logs by default keeps the documents.
        return with_params(body, self.config.params)

    def read(self, raw: dict[str, Any]) -> Response:
        choice = raw["choices"][0]
        reason = str(choice.get("finish_reason") or "").lower().partition(":")[0]
        if choice.get("error"):  # A gateway's way to say that the model behind it failed.
            raise status_failure(200, choice, {})
        if reason in _SERVER_FAILED:
            raise CallFailed("response failed", f"stopped with {reason}", "passing", maybe_billed=True)
        invalid = _INVALID.get(reason, f"stopped with {reason}")
        message = (choice.get("message") or {}) if invalid else choice["message"]
        if refusal := message.get("refusal"):
            return Response(text=str(refusal), invalid="refused")
        return Response(text=text_of(message.get("content")), invalid=invalid)
