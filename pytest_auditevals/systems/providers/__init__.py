"""The ways to reach a system. An SDK is imported only when a run uses it."""

from pathlib import Path

from pytest_auditevals.errors import InputError
from pytest_auditevals.systems.config import SystemConfig
from pytest_auditevals.systems.providers.base import Provider


def open_provider(config: SystemConfig, folder: Path) -> Provider:
    """`folder` holds the systems file."""
    if config.provider == "python":
        from pytest_auditevals.systems.providers.python import PythonProvider

        return PythonProvider(config, folder)
    if config.provider == "anthropic":
        from pytest_auditevals.systems.providers.messages import MessagesProvider

        return MessagesProvider(config)
    if config.provider in ("openai", "openai-chat"):
        from pytest_auditevals.systems.providers.openai import ChatProvider, ResponsesProvider

        return (ResponsesProvider if config.provider == "openai" else ChatProvider)(config)
    raise InputError(f"the provider {config.provider} is not available. Choose another.")
