"""What a call costs, in US dollars, and on what basis."""

import os
from typing import Any
from urllib.parse import urlsplit

from pytest_auditevals.systems.config import MODEL_PROVIDERS, SystemConfig
from pytest_auditevals.systems.providers.base import Usage

_VENDORS = {"anthropic": "anthropic", "openai": "openai", "openai-chat": "openai", "litellm": "litellm"}
_PRICED_PARAMS = ("service_tier", "speed")
_SOME_USAGE = {"input": 1, "output": 1, "cache_read": 0, "cache_write": 0}


class Pricing:
    def __init__(self, config: SystemConfig, *, batch: bool = False) -> None:
        self._config, self._batch = config, batch
        self._context = {key: value for key, value in config.params.items() if key in _PRICED_PARAMS}
        self._context |= {"processing": "batch"} if batch else {}
        self._listed: dict[str, tuple[dict[str, Any], str] | None] = {}

    @property
    def known(self) -> bool:
        reported = self._config.provider in MODEL_PROVIDERS
        return self.price(_SOME_USAGE if reported else None)[0] is not None

    def price(self, usage: Usage | None, model: str = "") -> tuple[float | None, str]:
        """The cost and its basis. None if it is not known, which is not the same as free."""
        if own := self._config.prices:
            if usage is None:
                return (None, "") if own.input or own.output else (0.0, "own prices")
            fresh = usage["input"] - usage["cache_read"] - usage["cache_write"]
            total = fresh * own.input + usage["output"] * own.output
            total += usage["cache_read"] * (own.input if own.cache_read is None else own.cache_read)
            total += usage["cache_write"] * (own.input if own.cache_write is None else own.cache_write)
            return total / 1e6, "own prices"
        if usage is None or not (listed := self._look_up(model) or self._look_up(self._config.model)):
            return None, ""
        from genai_prices import Usage, calc_price

        tokens = {f"{kind}_tokens": count for kind, count in usage.items()}
        if self._config.params.get("cache_control") == {"type": "ephemeral", "ttl": "1h"}:
            tokens["cache_write_1h_tokens"] = usage["cache_write"]
        try:
            return float(calc_price(Usage(**tokens), **listed[0]).total_price), listed[1]
        except Exception:  # The answer is paid for, and must go on record whatever happens here.
            return None, ""

    def _look_up(self, model: str) -> tuple[dict[str, Any], str] | None:
        if model not in self._listed:
            self._listed[model] = self._find(model) if model else None
        return self._listed[model]

    def _find(self, model: str) -> tuple[dict[str, Any], str] | None:
        """The arguments that price the model, and the basis. A name alone does not prove who serves it."""
        from genai_prices import Usage, __version__, calc_price

        vendor = _VENDORS[self._config.provider]
        address = self._config.base_url or os.environ.get(f"{vendor.upper()}_BASE_URL", "")
        seller = {"provider_api_url": address} if address else {"provider_id": vendor}
        for by, name in ((seller, model), ({}, model.removeprefix(f"{model.partition('/')[0]}/"))):
            arguments: dict[str, Any] = {"model_ref": name, "price_context": self._context or None, **by}
            try:
                found = calc_price(Usage(input_tokens=1), **arguments)
            except (LookupError, ValueError):
                continue
            basis = f"genai-prices {__version__}, {found.provider.id}/{found.model.id}"
            basis += ", batch" if self._batch else ""
            if address and not by:
                basis += f", list price assumed for {urlsplit(address).hostname}"
            return arguments, basis
        return None


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or not amount else f"${amount:.4f}"
