"""What a call cost, in US dollars."""

from pytest_auditevals.systems.config import SystemConfig


def price(config: SystemConfig, model: str, usage: dict[str, int]) -> float | None:
    """None if the price is not known, which is not the same as free."""
    if own := config.prices:
        fresh = usage["input"] - usage["cache_read"] - usage["cache_write"]
        total = fresh * own.input + usage["output"] * own.output
        total += usage["cache_read"] * (own.input if own.cache_read is None else own.cache_read)
        total += usage["cache_write"] * (own.input if own.cache_write is None else own.cache_write)
        return total / 1e6
    from genai_prices import Usage, calc_price

    tokens = Usage(**{f"{kind}_tokens": count for kind, count in usage.items()})
    try:
        return float(calc_price(tokens, model or config.model).total_price)
    except (LookupError, ValueError):
        return None
