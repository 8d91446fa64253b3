"""The dispatcher's end of `trial.run`: an item asks whether its output is on record, and then submits it."""

import asyncio
import json
from typing import Any

from pytest_auditevals.dispatch.ledger import Ledger
from pytest_auditevals.dispatch.outbox import Outbox
from pytest_auditevals.dispatch.replies import Judges, Replies
from pytest_auditevals.dispatch.resume import cannot_resume
from pytest_auditevals.errors import InputError, some
from pytest_auditevals.systems.providers.base import CallFailed
from pytest_auditevals.systems.reply import STOPPED, TrialId, error_reply


class Submissions:
    def __init__(self, ledger: Ledger, outbox: Outbox, replies: Replies, judges: dict[str, Judges]) -> None:
        """`judges` are by goldset."""
        self._ledger, self._outbox, self._replies, self._judges = ledger, outbox, replies, judges
        self._settled: dict[TrialId, asyncio.Future[str]] = {}

    async def serve(self, message: dict[str, Any]) -> None:
        result: dict[str, Any] | None
        try:
            if "submit" in message:
                result = json.loads(await self._submit(TrialId(*message["submit"]), message))
            else:
                result = self._recorded(TrialId(*message["recorded"]), message["parts"])
        except CallFailed as failed:
            result = error_reply(failed.cause, failed.detail)
        except OSError as error:
            self._outbox.cannot_write(error)
            result = error_reply(STOPPED, self._outbox.stopped)
        except InputError as error:
            result = error_reply(STOPPED, str(error))
        self._outbox.send(call=message["call"], result=result)

    def _recorded(self, trial: TrialId, parts: dict[str, str]) -> dict[str, Any] | None:
        """Only the test knows its arguments, so a resumed run learns here that they have changed."""
        ledger = self._ledger
        earlier = not ledger.replaying and trial not in self._settled and ledger.answered.get((trial, ""))
        if earlier and (changed := ledger.changed_parts(earlier, parts)):
            self._outbox.stop(cannot_resume(f"the {some(changed)} of {trial.system} changed"))
        self._outbox.check()
        attempt = ledger.recorded(trial, "", parts)
        return attempt and {"output": attempt.get("output")}

    async def _submit(self, trial: TrialId, message: dict[str, Any]) -> str:
        """Copies of an item share the first output. Only after a crash does a later one count."""
        ledger = self._ledger
        answered = (trial, "") in ledger.answered
        if attempt := message.get("attempt"):
            request = ledger.store_request(message["parts"], message["body"])
            ledger.write(
                {"trial": trial, "request": request, "code": ledger.run.store(message["code"]), **attempt}
            )

        async def fields() -> dict[str, Any]:
            return dict(message["fields"])

        if not (answered and trial in self._settled):
            settling = self._replies.settle(trial, fields(), self._judges[trial.goldset])
            self._settled[trial] = asyncio.ensure_future(settling)
        return await self._settled[trial]
