"""What a run will take, worked out with no key and no call."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum
from pathlib import Path

from pytest_auditevals.dispatch.caching import Content, SharedPrefixes, count_tokens
from pytest_auditevals.dispatch.cost import Pricing
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.schema.codec import Omitted
from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.schema.events import Response, Tokens
from pytest_auditevals.systems.providers.base import output_limit
from pytest_auditevals.systems.request import Ask, System
from pytest_auditevals.wording import dollars

_REPLY_TOKENS = 500


@dataclass(frozen=True)
class Forecast:
    calls: int
    input_tokens: Omitted[int] = None  # Code reports none, so only its calls are known.
    cached_tokens: Omitted[int] = None  # of the input tokens, those read from the provider's cache
    output_tokens: Omitted[int] = None
    cost: float | None = None  # None: the price is not known
    pricing: Omitted[str] = None

    def __str__(self) -> str:
        if self.input_tokens is None:
            return f"{self.calls:,} calls to code, whose tokens and cost are unknown"
        cost = "cost unknown" if self.cost is None else f"about {dollars(self.cost)} ({self.pricing})"
        return (
            f"{self.calls:,} calls, about {self.input_tokens:,} input tokens ({self.cached_tokens:,} from "
            f"cache) and {self.output_tokens:,} output tokens before any reasoning, {cost}"
        )


def estimate(config: SystemConfig, goldset: Goldset, repeats: int, systems_folder: Path) -> Forecast:
    if not config.spec.is_model:
        return Forecast(len(goldset.cases) * repeats)
    system = System(config, goldset, systems_folder)
    return estimate_calls([(system.ask(case), repeats) for case in goldset.cases], Pricing(config))


def expected_tokens(ask: Ask) -> tuple[int, int]:
    """In and out."""
    texts = (ask.prompt.instructions, json.dumps(ask.schema), *ask.prompt.content)
    return sum(map(count_tokens, texts)), min(_REPLY_TOKENS, output_limit(ask.config) or _REPLY_TOKENS)


def estimate_calls(
    calls: Sequence[tuple[Ask, int]],
    pricing: Pricing,
    *,
    cache: bool = True,
    like: tuple[Ask, Response] | None = None,
) -> Forecast:
    """`calls` says how many times each request will be sent. `like` is a real call to go by."""
    seen = like[1] if like else Response()
    scale = seen.usage.input / expected_tokens(like[0])[0] if like and seen.usage else 1
    shared, warm = SharedPrefixes(calls), set[Content]()
    usages: list[tuple[Tokens, int]] = []
    for ask, times in calls:
        input, output = expected_tokens(ask)
        prefixes = [p for p in shared.of(ask) if p.cacheable and cache and ask.config.spec.cache_from]
        read = max((p.tokens for p in prefixes if p.texts in warm), default=0)
        whole = max((p.tokens for p in prefixes), default=0)
        warm.update(p.texts for p in prefixes)
        if seen.usage:
            input, read, whole = (round(tokens * scale) for tokens in (input, read, whole))
            output = seen.usage.output
        usages += [
            (Tokens(input, output, read, whole - read), 1),
            (Tokens(input, output, whole, 0), times - 1),
        ]
    priced = [(*pricing.price(usage, seen.model, seen.served_as), times) for usage, times in usages if times]
    costs = [cost * times for cost, _, times in priced if cost is not None]
    return Forecast(
        calls=sum(times for _, times in calls),
        input_tokens=sum(usage.input * times for usage, times in usages),
        cached_tokens=sum(usage.cache_read * times for usage, times in usages),
        output_tokens=sum(usage.output * times for usage, times in usages),
        cost=fsum(costs) if len(costs) == len(priced) else None,
        pricing=priced[0][1] if priced else "",
    )
