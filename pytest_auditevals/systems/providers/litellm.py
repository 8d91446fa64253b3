"""Any model that litellm reaches. It speaks Chat Completions, so only the transport differs."""

import importlib
import json
import os
import re
from collections.abc import Collection
from functools import cache
from typing import Any

from pydantic.json_schema import JsonSchemaValue

from pytest_auditevals.errors import InputError, missing_extra
from pytest_auditevals.schema.config import public_address
from pytest_auditevals.schema.events import Response
from pytest_auditevals.systems.providers.api import check_params
from pytest_auditevals.systems.providers.base import CallFailed, Outgoing, read_key
from pytest_auditevals.systems.providers.clients import filled_in
from pytest_auditevals.systems.providers.failures import status_failure
from pytest_auditevals.systems.providers.openai import OPENAI_MODEL, ChatProvider
from pytest_auditevals.systems.request import Ask

# Or importing it downloads tables and loads any .env file that it finds.
_QUIET = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_TELEMETRY_DISABLED": "true",
}


@cache
def _litellm() -> Any:
    os.environ.update(_QUIET)
    try:
        litellm: Any = importlib.import_module("litellm")
    except ImportError:
        raise missing_extra("The provider litellm", "litellm") from None
    litellm.suppress_debug_info, litellm.drop_params = True, False
    return litellm


class LitellmProvider(ChatProvider):
    @property
    def reaches_openai(self) -> bool:
        return bool(OPENAI_MODEL.match(self.config.model))

    def body(self, ask: Ask, cached: Collection[int] = ()) -> dict[str, Any]:
        return super().body(ask)  # Cache marks are one vendor's, and this may be any.

    def connect(self, schema: JsonSchemaValue) -> None:
        config, litellm = self.config, _litellm()
        check_params(config)
        self._reach: dict[str, Any] = {"api_base": config.base_url} if config.base_url else {}
        self._reach |= {"api_key": read_key(config.api_key_env, config)} if config.api_key_env else {}
        wanted = schema and {"response_format": {"type": "json_schema", "json_schema": self.enforced(schema)}}
        try:
            model, route, _, address = litellm.get_llm_provider(config.model, **self._reach)
            sent = litellm.utils.get_optional_params(
                model, custom_llm_provider=route, **config.params | wanted
            )
        except Exception as error:
            raise InputError(f"litellm cannot ask {config.model} as configured: {error}") from None
        # Its routes read these variables only as they call.
        variables = (f"{route.upper()}_{name}" for name in ("BASE_URL", "API_BASE"))
        self.address = public_address(address or next(filter(None, map(os.environ.get, variables)), ""))
        self._reach |= {"extra_headers": filled_in(config.headers, config)} if config.headers else {}
        # Bedrock takes the schema as JSON inside a string, where its quotes are escaped.
        said = re.sub(r'\\+"', '"', json.dumps(sent, default=str, ensure_ascii=False))
        mentioned = all(f'"{name}"' in said for name in schema.get("properties", ()))
        optional = sent.get("tools") and not sent.get("tool_choice")
        if schema and (optional or not mentioned) and not config.unenforced:
            raise InputError(
                f"litellm would not hold {config.model} to the schema. Use the provider anthropic, openai "
                "or openai-chat, with `cloud` if need be, or a release of litellm that knows this model."
            )

    async def ask(self, outgoing: Outgoing) -> Response:
        # A copy, since litellm changes what it is given.
        arguments = json.loads(outgoing.encoded) | self._reach | {"max_retries": 0, "num_retries": 0}
        try:
            raw = (
                await _litellm().acompletion(**arguments | {"timeout": self.config.timeout + 1})
            ).model_dump()
        except Exception as error:
            if not isinstance(status := getattr(error, "status_code", None), int):
                raise CallFailed("crash", f"{type(error).__name__}: {error}", "rejected") from None
            headers = getattr(error, "litellm_response_headers", None) or {}
            failed = status_failure(status, str(error), headers)
            failed.maybe_billed |= status == 500  # It gives a lost connection this status too.
            raise failed from None
        return self.response(json.loads(json.dumps(raw, default=str)), "")
