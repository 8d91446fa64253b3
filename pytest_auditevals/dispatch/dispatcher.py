"""From planned trials to replies: an answer for each, from the record or from a call, then its judges."""

import asyncio
import json
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from pytest_auditevals.dispatch.calls import Caller
from pytest_auditevals.dispatch.ledger import Attempt, Ledger
from pytest_auditevals.errors import InputError, refuse, some
from pytest_auditevals.files.writing import Log
from pytest_auditevals.goldset.model import Case, Goldset
from pytest_auditevals.record.header import Header, ResultPlan
from pytest_auditevals.record.run import REPLIES, Run
from pytest_auditevals.scoring.matching import Question, questions
from pytest_auditevals.systems.answer import Answer, InvalidOutput, parse_json
from pytest_auditevals.systems.code import CodeHashes, changed_code
from pytest_auditevals.systems.config import SystemConfig
from pytest_auditevals.systems.providers.base import CallFailed
from pytest_auditevals.systems.providers.python import describe_crash
from pytest_auditevals.systems.reply import STOPPED, TrialId, error_reply
from pytest_auditevals.systems.request import Ask, System, judge_ask
from pytest_auditevals.systems.secrets import Redactor

_GRACE_SECONDS = 10


class Job(BaseModel):
    header: Header
    folder: Path
    replay: Path | None
    root: Path
    systems_folder: Path


@dataclass
class _Result:
    plan: ResultPlan
    goldset: Goldset
    system: System | None  # None: the items make the calls, with `trial.run`.
    judges: dict[str, SystemConfig]
    asks: dict[str, Ask] = field(default_factory=dict)

    def ask(self, case_id: str) -> Ask:
        assert self.system
        if case_id not in self.asks:
            self.asks[case_id] = self.system.ask(self.goldset.by_id[case_id])
        return self.asks[case_id]


class Dispatcher:
    def __init__(self, job: Job, send: Callable[[str], None]) -> None:
        """Raises `InputError`, before any call, if the run cannot be done."""
        self._job, self._send = job, send
        run = Run(job.folder)
        self._lock = FileLock(job.folder / ".lock")
        try:
            self._lock.acquire(
                timeout=_GRACE_SECONDS + 5
            )  # A killed run's dispatcher may still be landing calls.
        except Timeout:
            raise InputError(f"the run {job.header.id} is in use by another process. Wait for it.") from None
        self._results = {(plan.goldset, plan.system): self._prepare(run, plan) for plan in job.header.results}
        configs = [
            config
            for result in self._results.values()
            for config in (*([result.system.config] if result.system else []), *result.judges.values())
        ]
        self._redact = Redactor(config.api_key_env for config in configs)
        self._ledger = Ledger(run, Run(job.replay) if job.replay else None, self._redact)
        code = CodeHashes(job.root)
        self._callers = {
            id(config): Caller(config, job.systems_folder, self._ledger, code)
            for config in configs
            if not job.replay
        }
        if not job.replay:
            self._check_unchanged()
        self._replies = Log(job.folder / REPLIES)
        self._submitted: dict[TrialId, asyncio.Future[dict[str, Any]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._stopped = ""

    def _prepare(self, run: Run, plan: ResultPlan) -> _Result:
        goldset = run.goldset(plan.snapshot)
        system = None
        if plan.config is not None:
            system = System(SystemConfig.model_validate(plan.config), goldset, self._job.systems_folder)
        return _Result(
            plan, goldset, system, {n: SystemConfig.model_validate(c) for n, c in plan.judges.items()}
        )

    def _check_unchanged(self) -> None:
        """Answers of two different systems must not be counted as one's."""
        problems, code = [], set()
        for (trial, question), attempt in self._ledger.answered.items():
            result = self._results.get((trial.goldset, trial.system))
            code.add(attempt.get("code"))
            if result and result.system and not question and trial.case_id in result.goldset.by_id:
                parts = self._ledger.changed_parts(attempt, result.ask(trial.case_id).parts)
                problems += [f"cannot resume: the {part} of {trial.system} changed." for part in parts]
        for name in filter(None, code):
            if changed := changed_code(self._job.root, json.loads(self._ledger.run.input(name))):
                problems.append(f"cannot resume: the code in {some(changed)} changed.")
        refuse([f"{problem} Undo that, or start a new run." for problem in problems])

    def start(self) -> None:
        queue = (
            trial for result in self._results.values() if result.system for trial in result.plan.trials()
        )
        for _ in range(self._job.header.options.concurrency):
            self._spawn(self._work(queue))

    def receive(self, message: dict[str, Any]) -> None:
        self._spawn(self._serve_item(message))

    async def finish(self) -> None:
        self._stopped = self._stopped or "the run ended"
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_GRACE_SECONDS)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _stop(self, why: str) -> None:
        if not self._stopped:
            self._stopped = self._redact(why)
            self._send(json.dumps({"stopped": self._stopped}))

    async def _work(self, queue: Iterator[TrialId]) -> None:
        for trial in queue:
            if self._stopped:
                self._send(json.dumps({"trial": trial, **error_reply(STOPPED, self._stopped)}))
            else:
                self._send(await self._settle(trial, self._fetch(trial)))

    async def _settle(self, trial: TrialId, fetching: Coroutine[Any, Any, dict[str, Any]]) -> str:
        """The trial's reply, judged and on record. Nothing that goes wrong here may leave an item waiting."""
        result, reply = self._results[trial.goldset, trial.system], dict[str, Any]()
        try:
            reply = await fetching
            if reply.get("answer") and result.judges:
                reply["judgements"] = await self._judge(trial, result, Answer.from_data(reply["answer"]))
        except CallFailed as failed:
            if failed.fatal:
                self._stop(f"{trial.system}: {failed.cause}: {failed.detail}")
            reply |= (
                error_reply(STOPPED, self._stopped)
                if failed.fatal
                else error_reply(failed.cause, failed.detail)
            )
        except OSError as error:
            self._stop(f"the record cannot be written ({error})")
            reply |= error_reply(STOPPED, self._stopped)
        except (Exception, SystemExit) as error:
            reply |= error_reply("crash", describe_crash(error))
        line = self._redact(json.dumps({"trial": trial, **reply}))
        try:
            self._replies.append(line)
        except OSError as error:
            self._stop(f"the record cannot be written ({error})")
            return json.dumps({"trial": trial, **error_reply(STOPPED, self._stopped)})
        return line

    async def _fetch(self, trial: TrialId) -> dict[str, Any]:
        result = self._results[trial.goldset, trial.system]
        assert result.system
        ask = result.ask(trial.case_id)
        attempt = await self._attempt(trial, ask)
        supplied = result.system.supplied(ask)
        try:
            output = _output(attempt)
        except InvalidOutput as invalid:
            text = attempt.get("text")
            return {
                "state": "invalid",
                "cause": invalid.cause,
                "detail": invalid.detail,
                "output": text,
                **supplied,
            }
        return result.system.reader.read(output) | supplied

    def _recorded(self, trial: TrialId, question: str, parts: dict[str, str]) -> Attempt | None:
        attempt = self._ledger.answered.get((trial, question))
        if attempt is None:
            if self._ledger.replaying:
                raise CallFailed("not on record", "the replayed run has no answer to this, and makes no call")
            return None
        if changed := self._ledger.changed_parts(attempt, parts):
            raise CallFailed("request changed", f"its {some(changed)} changed since the answer was given")
        return self._ledger.reuse(attempt)

    async def _attempt(self, trial: TrialId, ask: Ask, question: Question | None = None) -> Attempt:
        about: dict[str, Any] = {"trial": trial}
        if question:
            about |= {"judge": question.judge, "question": question.key}
        recorded = self._recorded(trial, about.get("question", ""), ask.parts)
        return recorded or await self._callers[id(ask.config)].call(ask, trial.repeat, about)

    async def _judge(self, trial: TrialId, result: _Result, answer: Answer) -> dict[str, bool]:
        case: Case = result.goldset.by_id[trial.case_id]
        judgements = {}
        for question in {each.key: each for each in questions(result.goldset, case, answer)}.values():
            ask = judge_ask(result.judges[question.judge], case.id, question.wording, question.material)
            try:
                output = _output(await self._attempt(trial, ask, question))
                if not isinstance(output, dict) or not isinstance(output.get("verdict"), bool):
                    raise InvalidOutput("no verdict", json.dumps(output)[:200])
            except (CallFailed, InvalidOutput) as failed:
                detail = f"{question.judge}: {failed.cause}: {failed.detail}"
                raise CallFailed("judge", detail, fatal=getattr(failed, "fatal", False)) from None
            judgements[question.key] = output["verdict"]
        return judgements

    async def _serve_item(self, message: dict[str, Any]) -> None:
        """`trial.run` asks whether its output is on record, and then submits it to be recorded and judged."""
        result: dict[str, Any] | None
        if "submit" in message:
            trial = TrialId(*message["submit"])
            # Copies of an item share the first output. Only after a crash does a later one count.
            earlier = self._submitted.get(trial)
            if earlier is None or (await earlier)["state"] == "error":
                self._submitted[trial] = asyncio.ensure_future(self._submit(trial, message))
            result = await self._submitted[trial]
        else:
            try:
                attempt = self._recorded(TrialId(*message["recorded"]), "", message["parts"])
                result = attempt and {"output": attempt.get("output")}
            except CallFailed as failed:
                result = error_reply(failed.cause, failed.detail)
            except (OSError, InputError) as error:
                result = error_reply(STOPPED, str(error))
        self._send(json.dumps({"call": message["call"], "result": result}))

    async def _submit(self, trial: TrialId, message: dict[str, Any]) -> dict[str, Any]:
        async def record() -> dict[str, Any]:
            if attempt := message.get("attempt"):
                request = self._ledger.store_request(message["parts"], message["body"])
                code = self._ledger.run.store(json.dumps(message["code"], sort_keys=True))
                self._ledger.write({"trial": trial, "request": request, "code": code, **attempt})
            return dict(message["fields"])

        reply: dict[str, Any] = json.loads(await self._settle(trial, record()))
        return reply


def _output(attempt: Attempt) -> Any:
    """The JSON data in an attempt that got a reply."""
    if attempt.get("invalid"):
        raise InvalidOutput(attempt["invalid"], attempt.get("text", "")[-200:])
    return attempt["output"] if "output" in attempt else parse_json(attempt.get("text", ""))
