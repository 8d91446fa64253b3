"""OpenAI's Responses API, and Chat Completions, which most other servers speak too."""

import copy
from typing import Any

import openai
from openai.lib._pydantic import _ensure_strict_json_schema

from pytest_auditevals.systems.providers.api import ApiProvider, with_params
from pytest_auditevals.systems.providers.base import CallFailed, Response
from pytest_auditevals.systems.request import Ask

_INVALID = {"stop": "", "length": "truncated", "max_output_tokens": "truncated", "content_filter": "filtered"}


def _format(schema: dict[str, Any]) -> dict[str, Any]:
    schema = copy.deepcopy(schema)
    return {
        "name": "answer",
        "schema": _ensure_strict_json_schema(schema, path=(), root=schema),
        "strict": True,
    }


def _usage(raw: dict[str, Any], input: str, output: str) -> dict[str, int] | None:
    if not (usage := raw.get("usage")):
        return None
    details = usage.get(f"{input}_details") or {}
    return {
        "input": usage[input],
        "output": usage[output],
        "cache_read": details.get("cached_tokens") or 0,
        "cache_write": details.get("cache_write_tokens") or 0,
    }


class _OpenAIProvider(ApiProvider):
    sdk = openai
    client_class = openai.AsyncOpenAI
    key_variable, request_id_header = "OPENAI_API_KEY", "x-request-id"


class ResponsesProvider(_OpenAIProvider):
    path = "/responses"

    def body(self, ask: Ask) -> dict[str, Any]:
        content = [{"type": "input_text", "text": part} for part in ask.prompt.content]
        body = {
            "model": self.config.model,
            "instructions": ask.prompt.instructions,
            "input": [{"role": "user", "content": content}],
            "text": {"format": {"type": "json_schema", **_format(ask.schema)}},
            "store": False,  # Or OpenAI keeps the documents.
        }
        return with_params(body, self.config.params)

    def read(self, raw: dict[str, Any]) -> Response:
        if raw["status"] not in ("completed", "incomplete"):
            raise CallFailed(f"response {raw['status']}", str(raw.get("error")), retry=True)
        parts = [part for item in raw["output"] if item["type"] == "message" for part in item["content"]]
        text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
        invalid = "refused" if any(part["type"] == "refusal" for part in parts) else ""
        if raw["status"] == "incomplete":
            reason = (raw.get("incomplete_details") or {}).get("reason")
            invalid = _INVALID.get(str(reason)) or f"stopped with {reason}"
        return Response(text=text, invalid=invalid, usage=_usage(raw, "input_tokens", "output_tokens"))


class ChatProvider(_OpenAIProvider):
    path = "/chat/completions"

    def body(self, ask: Ask) -> dict[str, Any]:
        body = {
            "model": self.config.model,
            "messages": [
                {"role": "system", "content": ask.prompt.instructions},
                {"role": "user", "content": "\n".join(ask.prompt.content)},
            ],
            "response_format": {"type": "json_schema", "json_schema": _format(ask.schema)},
        }
        return with_params(body, self.config.params)

    def read(self, raw: dict[str, Any]) -> Response:
        choice = raw["choices"][0]
        message, reason = choice["message"], choice["finish_reason"]
        invalid = "refused" if message.get("refusal") else _INVALID.get(reason, f"stopped with {reason}")
        text = message.get("refusal") or message.get("content") or ""
        return Response(text=text, invalid=invalid, usage=_usage(raw, "prompt_tokens", "completion_tokens"))
