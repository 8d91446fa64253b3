"""The dispatcher's end of `trial.run`: an item asks whether its output is on record, and then submits it."""

import asyncio

from pytest_auditevals.dispatch.cost import Pricing
from pytest_auditevals.dispatch.judges import Judges
from pytest_auditevals.dispatch.ledger import Ledger
from pytest_auditevals.dispatch.outbox import Outbox
from pytest_auditevals.dispatch.replies import Replies
from pytest_auditevals.dispatch.resume import cannot_resume
from pytest_auditevals.errors import InputError, some
from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.schema.events import Answered, Reply
from pytest_auditevals.schema.messages import LookUp, Served, Submit
from pytest_auditevals.schema.outcomes import Cause, TrialId
from pytest_auditevals.systems.providers.base import CallFailed


class Submissions:
    def __init__(self, ledger: Ledger, outbox: Outbox, replies: Replies, judges: dict[str, Judges]) -> None:
        """`judges` are by goldset."""
        self._ledger, self._outbox, self._replies, self._judges = ledger, outbox, replies, judges
        self._settled: dict[TrialId, asyncio.Future[tuple[Reply, str]]] = {}
        self._pricing = Pricing(SystemConfig.model_validate({"provider": "python", "callable": "trial.run"}))

    async def serve(self, query: LookUp | Submit) -> None:
        served = Served(number=query.number)
        try:
            if isinstance(query, Submit):
                served.reply = await self._submit(query)
            else:
                served.recorded = self._recorded(query.trial, query.parts)
        except CallFailed as failed:
            served.reply = failed.reply()
        except OSError as error:
            self._outbox.cannot_write(error)
            served.reply = Reply("error", Cause.STOPPED, self._outbox.stopped)
        except InputError as error:
            served.reply = Reply("error", Cause.STOPPED, str(error))
        self._outbox.send(served)

    def _recorded(self, trial: TrialId, parts: dict[str, str]) -> Answered | None:
        """Only the test knows its arguments, so a resumed run learns here that they have changed."""
        ledger = self._ledger
        earlier = not ledger.replaying and trial not in self._settled and ledger.answered.get((trial, ""))
        if earlier and (changed := ledger.changed_parts(earlier, parts)):
            self._outbox.stop(cannot_resume(f"the {some(changed)} of {trial.system} changed"))
        self._outbox.check()
        return ledger.recorded(trial, "", parts)

    async def _submit(self, submitted: Submit) -> Reply:
        """Copies of an item share the first output. Only after a crash does a later one count."""
        ledger, trial = self._ledger, submitted.trial
        answered = (trial, "") in ledger.answered
        if submitted.request and (attempt := submitted.answered or submitted.failed):
            attempt.request = ledger.store_request(submitted.request)
            attempt.code = ledger.run.store_code(submitted.code or {})
            ledger.watch_code(submitted.code or {})
            if isinstance(attempt, Answered):
                attempt.cost, attempt.pricing = self._pricing.of(attempt)
            ledger.write(attempt)

        async def fetched() -> Reply:
            return submitted.reply

        if not (answered and trial in self._settled):
            settling = self._replies.settle(trial, fetched(), self._judges[trial.goldset])
            self._settled[trial] = asyncio.ensure_future(settling)
        reply, _ = await self._settled[trial]
        return reply
