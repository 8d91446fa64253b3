"""The ways to reach a system. An SDK is imported only when a run uses it."""

import importlib
from pathlib import Path

from pytest_auditevals.systems.config import SystemConfig
from pytest_auditevals.systems.providers.base import Provider

_CLASSES = {
    "anthropic": ("messages", "MessagesProvider"),
    "openai": ("openai", "ResponsesProvider"),
    "openai-chat": ("openai", "ChatProvider"),
    "litellm": ("litellm", "LitellmProvider"),
    "python": ("python", "PythonProvider"),
    "command": ("command", "CommandProvider"),
}


def provider_class(provider: str) -> type[Provider]:
    module, name = _CLASSES[provider]
    found: type[Provider] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return found


def open_provider(config: SystemConfig, folder: Path) -> Provider:
    """`folder` holds the systems file. No key is needed until `connect`."""
    return provider_class(config.provider)(config, folder)
