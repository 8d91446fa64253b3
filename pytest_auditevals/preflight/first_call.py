"""One real call, which proves a system's key, model, schema and price before a run is paid for."""

import asyncio
import contextlib
import sys
import time
from dataclasses import dataclass
from typing import Literal

from pytest_auditevals.dispatch.cost import Pricing
from pytest_auditevals.dispatch.estimate import Forecast, estimate_calls, expected_tokens
from pytest_auditevals.errors import InputError
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.schema.events import Reply, Response, Tokens
from pytest_auditevals.schema.outcomes import Cause
from pytest_auditevals.systems.catalogue import Systems
from pytest_auditevals.systems.code import describe_crash
from pytest_auditevals.systems.providers import open_provider
from pytest_auditevals.systems.providers.base import CallFailed, Outgoing, Provider
from pytest_auditevals.systems.request import Ask, System
from pytest_auditevals.systems.secrets import redact
from pytest_auditevals.wording import dollars


@dataclass(kw_only=True)
class FirstCall:
    system: str
    case_id: str
    state: Literal["ok", "invalid", "error"]
    cause: str
    detail: str
    said: str  # the start of its output
    address: str
    model: str
    seconds: float
    usage: Tokens | None
    cost: float | None
    pricing: str
    run: Forecast | None  # if every reply were as long as this one

    @property
    def problem(self) -> str:
        reason = f"{self.cause}: {self.detail}" if self.detail else self.cause
        return "" if self.state == "ok" else f"{self.system} on {self.case_id}: {self.state}: {reason}"

    def lines(self) -> list[str]:
        if self.state == "error":
            return [f"{self.system}: no answer from {self.address or 'it'}"]
        who = " at ".join(filter(None, (self.model, self.address))) or "it"
        form = "in the schema" if self.state == "ok" else "but not usably"
        tokens = self.usage and f"{self.usage.input:,} input and {self.usage.output:,} output tokens"
        cost = "cost unknown: give the system `prices`" if self.cost is None else dollars(self.cost)
        lines = [
            f"{self.system}: {who} answered {self.case_id} in {self.seconds:.1f} s, {form}",
            f"  {self.said}",
            f"  {tokens or 'no tokens reported'}, {cost}{f' ({self.pricing})' if self.pricing else ''}",
        ]
        if self.run and self.run.cost is not None:
            lines.append(f"  {self.run.calls:,} calls with replies this long: about {dollars(self.run.cost)}")
        return lines


def first_call(goldset: Goldset, systems: Systems, name: str, repeats: int) -> FirstCall:
    """On the longest case, which also shows whether the server reads all of it."""
    config, folder = systems.get(name), systems.path.parent
    if config.spec.is_recorded:
        raise InputError(f"{name} is a file of answers, and has nothing to call. Leave out --call.")
    # Standard output is the command's own, whatever the user's code prints.
    with contextlib.redirect_stdout(sys.stderr):
        system, pricing = System(config, goldset, folder), Pricing(config)
        provider = open_provider(config, folder)
        asks = [system.ask(case) for case in goldset.cases]
        ask = max(asks, key=expected_tokens)
        try:
            provider.connect(system.schema)
        except InputError as error:
            raise InputError(*(redact(f"{name}: {problem}") for problem in error.problems)) from None
        response, start = Response(), time.monotonic()
        try:
            response = asyncio.run(_call(provider, ask))
            reply = system.read(ask, response)
        except CallFailed as failed:
            reply = failed.reply()
        except Exception as error:  # as in the user's `to_answer`
            reply = Reply("error", "crash", describe_crash(error))
        seconds = time.monotonic() - start
    cost, basis = pricing.of(response)
    whole = reply.state == "ok" and config.spec.is_model and response.usage
    return FirstCall(
        system=name,
        case_id=ask.case_id,
        state=reply.state,
        cause=reply.cause,
        detail=redact.detail(reply.detail),
        said="" if reply.output is None else " ".join(redact(reply.output_text).split())[:300],
        address=redact(provider.address),
        model=redact(response.model),
        seconds=round(seconds, 3),
        usage=response.usage,
        cost=cost,
        pricing=basis,
        run=estimate_calls([(each, repeats) for each in asks], pricing, like=(ask, response))
        if whole
        else None,
    )


async def _call(provider: Provider, ask: Ask) -> Response:
    try:
        async with asyncio.timeout(ask.config.timeout):
            return await provider.call(Outgoing(ask, provider.body(ask)), 1)
    except TimeoutError:
        raise CallFailed(Cause.TIME_OUT, f"no reply in {ask.config.timeout:g} s") from None
    finally:
        await provider.close()
