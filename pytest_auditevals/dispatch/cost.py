"""What a call costs, in US dollars, and on what basis."""

import os
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.schema.events import Response, Tokens
from pytest_auditevals.schema.providers import CLOUDS
from pytest_auditevals.systems.providers.base import PRICED_BY

_SOME_USAGE = Tokens(1, 1, 0, 0)
_OWN = "own prices"
_RESIDENCY = 1.1  # Anthropic and Vertex charge a tenth more to keep a call in one place. The list lacks that.
_Terms = tuple[tuple[str, str], ...]


class _Rates(NamedTuple):
    """In millionths of a dollar: for a token of each kind, and for a call."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    call: float = 0

    def cost(self, usage: Tokens) -> float:
        read, written = usage.cache_read, usage.cache_write
        fresh = (usage.input - read - written) * self.input + usage.output * self.output
        return (fresh + read * self.cache_read + written * self.cache_write + self.call) / 1e6


class _Listed(NamedTuple):
    calculate: Callable[..., Any]  # genai-prices' own, for this model and seller
    basis: str
    steps: set[int]
    context_window: int | None
    factor: float


class Pricing:
    def __init__(self, config: SystemConfig, *, batch: bool = False) -> None:
        self._config, self._batch = config, batch
        reached = (each for each in CLOUDS.values() if each.in_address and each.in_address in config.address)
        self._cloud = CLOUDS[config.cloud] if config.cloud else next(reached, None)
        self._asked_as = {key: str(value) for key, value in config.params.items() if key in PRICED_BY}
        self._listed: dict[tuple[str, _Terms], _Listed | None] = {}
        self._rates: dict[tuple[str, int, float], _Rates] = {}

    @property
    def known(self) -> bool:
        return self.price(_SOME_USAGE if self._config.spec.is_model else None)[0] is not None

    def of(self, response: Response) -> tuple[float | None, str]:
        if response.reported_cost is not None:
            return response.reported_cost, "as reported"
        return self.price(response.usage, response.model, response.served_as)

    @property
    def context_window(self) -> int | None:
        """The most tokens that the model takes, if that is known."""
        if self._config.context_window:
            return self._config.context_window
        return listed.context_window if (listed := self._look_up(self._config.model, ())) else None

    def price(
        self, usage: Tokens | None, model: str = "", served_as: dict[str, str] | None = None
    ) -> tuple[float | None, str]:
        """The cost and its basis. None if it is not known, which is not the same as free."""
        own = self._config.prices
        if usage is None:
            return (0.0, _OWN) if own and not own.input and not own.output else (None, "")
        if own:
            read, write = (own.input if each is None else each for each in (own.cache_read, own.cache_write))
            return _Rates(own.input, own.output, read, write).cost(usage), _OWN
        try:
            # The reply has the last word, since an account has defaults of its own.
            terms = tuple((self._asked_as | (served_as or {})).items())
            first, second = model, self._config.model
            if self._cloud and self._cloud.priced_as_asked:
                first, second = second, first
            if not (listed := self._look_up(first, terms) or self._look_up(second, terms)):
                return None, ""
            # A list price may step with the length of the input, and with the time of day.
            step = max((start for start in listed.steps if start < usage.input), default=0)
            if (key := (listed.basis, step, time.time() // 900)) not in self._rates:
                self._rates[key] = self._listed_rates(listed, step + 2)
            return self._rates[key].cost(usage) * listed.factor, listed.basis
        except Exception:  # The answer is paid for, and must go on record whatever happens here.
            return None, ""

    def _listed_rates(self, listed: _Listed, size: int) -> _Rates:
        """Read off a few quotes, since one for each call would take a sixth of the dispatcher's time."""
        from genai_prices import Usage

        def quote(**tokens: int) -> Any:
            counts = {
                "input_tokens": size,
                "output_tokens": 0,
                "cache_read_tokens": 0,
                "cache_write_tokens": 0,
            }
            return listed.calculate(Usage(**counts | tokens)).total_price * 10**6

        for_an_hour = self._config.params.get("cache_control") == {"type": "ephemeral", "ttl": "1h"}
        plain = quote()
        input = plain - quote(input_tokens=size - 1)
        output = quote(output_tokens=1) - plain
        read = input + quote(cache_read_tokens=1) - plain
        write = input + quote(cache_write_tokens=1, cache_write_1h_tokens=int(for_an_hour)) - plain
        return _Rates(*map(float, (input, output, read, write, plain - input * size)))

    def _look_up(self, model: str, terms: _Terms) -> _Listed | None:
        if (model, terms) not in self._listed:
            self._listed[model, terms] = self._find(model, dict(terms)) if model else None
        return self._listed[model, terms]

    def _find(self, model: str, terms: dict[str, str]) -> _Listed | None:
        """A name alone does not prove who serves it."""
        from genai_prices import Usage, __version__, calc_price

        config = self._config
        vendor = config.spec.vendor or config.model.rpartition("/")[0].partition("/")[0]
        address = config.address or os.environ.get(f"{vendor.upper()}_BASE_URL", "")
        geo = terms.pop("inference_geo", "")
        terms = {key: value for key, value in terms.items() if value not in ("auto", "default", "standard")}
        if self._batch:
            terms = {"processing": "batch"}
        seller = {"provider_api_url": address} if address else {"provider_id": vendor or None}
        if cloud := self._cloud:
            seller = {"provider_id": vendor if terms and cloud.vendors_terms else cloud.seller}
        place = config.vertex_region if config.cloud == "vertex" else "us" if geo == "us" else ""
        regional = place not in ("", "global")
        for by, name in ((seller, model.removeprefix(f"{vendor}/")), ({}, model.rpartition("/")[2])):
            calculate: Callable[..., Any] = partial(
                calc_price, model_ref=name, price_context=terms or None, **by
            )
            try:
                found = calculate(Usage(input_tokens=1))
            except (LookupError, ValueError):
                continue
            basis = f"genai-prices {__version__}, {found.provider.id}/{found.model.id}"
            basis += "".join(f", {term}" for term in terms.values())
            basis += f", plus 10% in {place}" if regional else ""
            if not by:
                basis += f", list price assumed for {urlsplit(address).hostname or vendor}"
            tiers = (tier for each in vars(found.model_price).values() for tier in getattr(each, "tiers", ()))
            steps = {tier.start for tier in tiers}
            return _Listed(calculate, basis, steps, found.model.context_window, _RESIDENCY if regional else 1)
        return None
