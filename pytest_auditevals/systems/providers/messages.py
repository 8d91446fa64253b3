"""Anthropic's Messages API."""

from typing import Any

import anthropic

from pytest_auditevals.systems.providers.api import ApiProvider, with_params
from pytest_auditevals.systems.providers.base import Response
from pytest_auditevals.systems.request import Ask

_INVALID = {
    "end_turn": "",
    "stop_sequence": "",
    "refusal": "refused",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "schema_enforcement_failed": "not the schema",
}


class MessagesProvider(ApiProvider):
    sdk = anthropic
    client_class = anthropic.AsyncAnthropic
    path, key_variable, request_id_header = "/v1/messages", "ANTHROPIC_API_KEY", "request-id"

    def body(self, ask: Ask) -> dict[str, Any]:
        content = [{"type": "text", "text": part} for part in ask.prompt.content]
        body = {
            "model": self.config.model,
            "max_tokens": 8192,  # The API demands one.
            "system": ask.prompt.instructions,
            "messages": [{"role": "user", "content": content}],
            "output_config": {
                "format": {"type": "json_schema", "schema": anthropic.transform_schema(ask.schema)}
            },
        }
        return with_params(body, self.config.params)

    def read(self, raw: dict[str, Any]) -> Response:
        text = "".join(block["text"] for block in raw["content"] if block["type"] == "text")
        reason = raw["stop_reason"]
        response = Response(text=text, invalid=_INVALID.get(reason, f"stopped with {reason}"))
        if usage := raw.get("usage"):
            read, written = (usage.get(f"cache_{kind}_input_tokens") or 0 for kind in ("read", "creation"))
            response.usage = {
                "input": usage["input_tokens"] + read + written,
                "output": usage["output_tokens"],
                "cache_read": read,
                "cache_write": written,
            }
        return response
