"""What the two vendors' SDKs have in common."""

import json
import os
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar

import httpx2

from pytest_auditevals.errors import InputError
from pytest_auditevals.systems.config import SystemConfig
from pytest_auditevals.systems.providers.base import CallFailed, Response
from pytest_auditevals.systems.request import Ask


class ApiProvider(ABC):
    sdk: ClassVar[Any]
    client_class: ClassVar[Any]
    path: ClassVar[str]
    key_variable: ClassVar[str]
    request_id_header: ClassVar[str]

    def __init__(self, config: SystemConfig) -> None:
        self.config = config

    @cached_property
    def client(self) -> Any:
        config = self.config
        variable = config.api_key_env or self.key_variable
        if not (key := os.environ.get(variable, "").strip()):
            raise InputError(f"{variable} is not set, and {config.model} needs a key. Set it, and run again.")
        return self.client_class(
            api_key=key,
            base_url=config.base_url or None,
            max_retries=0,  # The dispatcher retries, so that every attempt is on record.
            timeout=None,
            http_client=self.sdk.DefaultAioHttpClient(),
        )

    @abstractmethod
    def body(self, ask: Ask) -> dict[str, Any]: ...

    @abstractmethod
    def read(self, raw: dict[str, Any]) -> Response: ...

    async def call(self, ask: Ask, repeat: int) -> Response:
        try:
            # `post` skips the SDK's typed models, which cost as much again and would hide the raw reply.
            http = await self.client.post(self.path, body=self.body(ask), cast_to=httpx2.Response)
        except self.sdk.APIStatusError as error:
            status = error.status_code
            retry = status in (408, 409, 429) or status >= 500
            raise CallFailed(
                f"HTTP {status}", error.message, retry=retry, fatal=status in (401, 402, 403)
            ) from None
        except self.sdk.APIConnectionError as error:
            raise CallFailed("connection", str(error.__cause__ or error), retry=True) from None
        try:
            raw = json.loads(http.content)
            response = self.read(raw)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise CallFailed("unreadable response", http.text[:300], retry=True) from None
        response.raw, response.model = raw, str(raw.get("model") or "")
        response.request_id = http.headers.get(self.request_id_header, "")
        return response


def with_params(body: dict[str, Any], params: dict[str, Any]) -> dict[str, Any]:
    """The user's params over our body. `output_config.effort` must not push out `output_config.format`."""
    merged = body | params
    for key in body.keys() & params.keys():
        if isinstance(body[key], dict) and isinstance(params[key], dict):
            merged[key] = body[key] | params[key]
    return merged
