"""The vendors' own clients, for their APIs and for the clouds that resell them."""

import contextlib
import os
import socket
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypedDict

import aiohttp
import httpx2

from pytest_auditevals.errors import InputError, missing_extra
from pytest_auditevals.schema.config import FromEnvironment, SystemConfig
from pytest_auditevals.systems.providers.base import read_key
from pytest_auditevals.systems.secrets import redact

_QUIET_SECONDS = 60  # Routers drop a connection that has been silent for a few minutes.


class _Settings(TypedDict):
    """What every one of the SDKs' clients takes."""

    max_retries: int
    timeout: httpx2.Timeout
    default_headers: dict[str, str]
    default_query: dict[str, str]
    http_client: httpx2.AsyncClient


def open_client(sdk: Any, direct: Callable[..., Any], config: SystemConfig, http: httpx2.AsyncClient) -> Any:
    """`direct` is the SDK's client for the vendor's own API. Nothing is sent, and no token is fetched."""
    key = read_key(config.api_key_env, config) if config.api_key_env else None
    try:
        # The dispatcher limits, times and retries the calls, so that every attempt is on record.
        common: _Settings = {
            "max_retries": 0,
            "timeout": httpx2.Timeout(None, connect=30),
            "default_headers": filled_in(config.headers, config),
            "default_query": filled_in(config.query, config),
            "http_client": http,
        }
        if config.cloud:
            http.event_hooks["request"].append(_note_tokens)
            return _CLOUDS[config.cloud](sdk, config, key, common)
        if not key:
            variable = f"{config.spec.vendor.upper()}_API_KEY"
            # A gateway that is given its own secret may want no key, but the SDKs send one.
            keyless = any(config.key_variables) and not config.at_vendor and variable not in os.environ
            key = "none" if keyless else read_key(variable, config)
        return direct(api_key=key, base_url=config.address or None, **common)
    except (ValueError, httpx2.InvalidURL) as error:
        raise InputError(f"no client can be made for {config.model}: {error}") from None


def filled_in(values: dict[str, str | FromEnvironment], config: SystemConfig) -> dict[str, str]:
    return {
        name: value if isinstance(value, str) else read_key(value.env, config)
        for name, value in values.items()
    }


def http_client(sdk: Any) -> Any:
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
    try:
        http = sdk.DefaultAioHttpClient(limits=limits, follow_redirects=False)
    except OSError as error:
        raise InputError(f"the certificates in SSL_CERT_FILE cannot be read ({error}). Check it.") from None
    except httpx2.InvalidURL:  # Its text may quote a proxy's password.
        raise InputError(
            "HTTPS_PROXY or NO_PROXY cannot be read. Give an address, and in NO_PROXY names or addresses, "
            "not ranges."
        ) from None
    # The SDKs ask for keep-alive only on their other transport, and this one takes no socket options.
    for transport in filter(None, (http._transport, *http._mounts.values())):
        transport.client = partial(_session, transport.ssl_context)
    return http


async def _note_tokens(request: httpx2.Request) -> None:
    """A cloud's token is in no variable, and an error about a signature quotes it."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    redact.add(token if scheme == "Bearer" else "", request.headers.get("x-amz-security-token", ""))


def _session(ssl: Any) -> aiohttp.ClientSession:
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=5, ssl=ssl, socket_factory=_kept_alive)
    return aiohttp.ClientSession(connector=connector)


def _kept_alive(address: aiohttp.AddrInfoType) -> socket.socket:
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # The second is macOS's for the first.
        with contextlib.suppress(AttributeError, OSError):  # A system may have the name, and not the option.
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _QUIET_SECONDS)
    return made


def _bedrock(sdk: Any, config: SystemConfig, key: str | None, common: _Settings) -> Any:
    if not find_spec("boto3"):
        raise missing_extra("cloud: bedrock", "bedrock")
    mantle = "//bedrock-mantle." in config.address
    client = sdk.AsyncAnthropicBedrockMantle if mantle else sdk.AsyncAnthropicBedrock
    try:
        return client(
            api_key=key, aws_region=config.region or None, base_url=config.address or None, **common
        )
    except Exception as error:  # boto3 has many of its own, as for a profile that does not exist.
        raise InputError(
            f"Bedrock needs `region`, or AWS_REGION, and a profile that exists: {error}"
        ) from None


def _vertex(sdk: Any, config: SystemConfig, key: str | None, common: _Settings) -> Any:
    if not key and not (find_spec("google") and find_spec("google.auth")):
        raise missing_extra("cloud: vertex", "vertex")
    project = os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID") or os.environ.get("GOOGLE_CLOUD_PROJECT")
    if not project or not config.vertex_region:
        raise InputError(
            "Vertex needs `region`, and the project's id in ANTHROPIC_VERTEX_PROJECT_ID. Set both."
        )
    return sdk.AsyncAnthropicVertex(
        access_token=key,
        region=config.vertex_region,
        project_id=project,
        base_url=config.address or None,
        **common,
    )


def _foundry(sdk: Any, config: SystemConfig, key: str | None, common: _Settings) -> Any:
    if not config.address and not os.environ.get("ANTHROPIC_FOUNDRY_RESOURCE"):
        raise InputError("Foundry needs `base_url`, as https://RESOURCE.services.ai.azure.com/anthropic.")
    has_key = key or os.environ.get("ANTHROPIC_FOUNDRY_API_KEY")
    tokens = None if has_key else _entra_tokens("https://ai.azure.com/.default")
    return sdk.AsyncAnthropicFoundry(
        api_key=key, azure_ad_token_provider=tokens, base_url=config.address or None, **common
    )


def _azure(sdk: Any, config: SystemConfig, key: str | None, common: _Settings) -> Any:
    if not (address := config.address.rstrip("/")):
        raise InputError("Azure needs `base_url`, as https://RESOURCE.openai.azure.com.")
    has_key = key or os.environ.get("AZURE_OPENAI_API_KEY") or os.environ.get("AZURE_OPENAI_AD_TOKEN")
    tokens = None if has_key else _entra_tokens("https://cognitiveservices.azure.com/.default")
    version = common["default_query"].get("api-version", "v1")
    address += "" if "/openai/" in f"{httpx2.URL(address).path}/" else "/openai"
    address += "/v1" if address.endswith("/openai") and not version[:1].isdigit() else ""
    return sdk.AsyncAzureOpenAI(
        api_key=key, azure_ad_token_provider=tokens, base_url=address, api_version=version, **common
    )


def _entra_tokens(scope: str) -> Any:
    try:
        identity = import_module("azure.identity.aio")
    except ImportError:
        raise missing_extra("Signing in to Azure with no key in api_key_env", "azure") from None
    return identity.get_bearer_token_provider(identity.DefaultAzureCredential(), scope)


_CLOUDS = {"bedrock": _bedrock, "vertex": _vertex, "foundry": _foundry, "azure": _azure}
