"""replies.jsonl: what came back for each trial, with its judges' verdicts."""

import asyncio
import errno
from collections.abc import Awaitable
from typing import Any

from pytest_auditevals.dispatch.calls import Caller, Prepared
from pytest_auditevals.dispatch.ledger import Ledger
from pytest_auditevals.dispatch.outbox import Outbox
from pytest_auditevals.dispatch.recorded import verdict_of
from pytest_auditevals.files.writing import Log
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.record.run import REPLIES
from pytest_auditevals.scoring.matching import Question, questions
from pytest_auditevals.systems.answer import Answer, InvalidOutput
from pytest_auditevals.systems.code import describe_crash
from pytest_auditevals.systems.providers.base import CallFailed
from pytest_auditevals.systems.reply import STOPPED, TrialId, error_reply
from pytest_auditevals.systems.request import judge_ask

_FIRST = (-1, 0)  # An answer that is paid for goes ahead of those that are not.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


class Judges:
    """Those of one goldset."""

    def __init__(self, goldset: Goldset, callers: dict[str, Caller], ledger: Ledger) -> None:
        self._goldset, self.callers, self._ledger = goldset, callers, ledger

    async def judge(self, trial: TrialId, answer: Answer) -> dict[str, bool]:
        asked = {q.key: q for q in questions(self._goldset, self._goldset.by_id[trial.case_id], answer)}
        replies = await asyncio.gather(*(self._ask(trial, q) for q in asked.values()), return_exceptions=True)
        verdicts = {}
        for question, reply in zip(asked.values(), replies, strict=True):
            if isinstance(reply, CallFailed | InvalidOutput):
                raise CallFailed("judge", f"{question.judge}: {reply.cause}: {reply.detail}")
            if isinstance(reply, BaseException):
                raise reply
            verdicts[question.key] = reply
        return verdicts

    async def _ask(self, trial: TrialId, question: Question) -> bool:
        caller = self.callers[question.judge]
        ask = judge_ask(caller.config, trial.case_id, question.wording, question.material)
        if recorded := self._ledger.recorded(trial, question.key, ask.parts):
            try:
                return verdict_of(recorded)
            except InvalidOutput:  # That was an error, not an answer, so resuming makes it good.
                if self._ledger.replaying:
                    raise
        about = {"trial": trial, "judge": question.judge, "question": question.key}
        return verdict_of(await caller.call(Prepared(caller, ask, _FIRST), about))


class Replies:
    def __init__(self, ledger: Ledger, outbox: Outbox) -> None:
        self._log, self._outbox = Log(ledger.run.folder / REPLIES), outbox

    async def settle(self, trial: TrialId, fetching: Awaitable[dict[str, Any]], judges: Judges) -> str:
        """The trial's reply, judged and on record. Nothing that goes wrong here may leave an item waiting."""
        outbox, reply = self._outbox, dict[str, Any]()
        try:
            reply = await fetching
            if reply.get("answer") and judges.callers:
                reply["judgements"] = await judges.judge(trial, Answer.from_data(reply["answer"]))
        except CallFailed as failed:
            reply |= error_reply(failed.cause, failed.detail)
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and error.errno in _NO_ROOM:
                outbox.cannot_write(error)
            reply |= error_reply("crash", outbox.redact.detail(describe_crash(error)))
        if not (outbox.stopped and reply["state"] == "error"):
            try:
                self._log.append(line := outbox.redact.line(trial, reply))
                return line
            except OSError as error:
                outbox.cannot_write(error)
        return outbox.redact.line(trial, error_reply(STOPPED, outbox.stopped))
