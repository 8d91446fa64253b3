"""attempts.jsonl: writing every attempt, and finding the answers that are already paid for."""

import json
from typing import Any

from pytest_auditevals.dispatch.outbox import Outbox
from pytest_auditevals.errors import some
from pytest_auditevals.files.writing import Log
from pytest_auditevals.record.run import ATTEMPTS, Run
from pytest_auditevals.systems.providers.base import CallFailed
from pytest_auditevals.systems.reply import TrialId

Attempt = dict[str, Any]
_SHARED_FROM = 256  # A longer text is stored once, however many requests hold it.
_RESERVE_BYTES = 4_000_000


class Ledger:
    def __init__(self, run: Run, source: Run | None, outbox: Outbox) -> None:
        """`source` is the run that is replayed, if one is."""
        self.run, self.replaying, self._outbox = run, source is not None, outbox
        self._source = source or run
        self._log = Log(run.folder / ATTEMPTS)
        self._reserve = run.folder / ".reserve"
        self._texts: dict[str, str] = {}
        self._parts: dict[str, dict[str, str]] = {}
        self._copied: set[object] = set()
        self._code: dict[int, tuple[object, str]] = {}
        self.cost = 0.0  # as far as it is known
        self.doubtful = 0.0  # the most that calls of unknown cost may have added, under a spend cap
        self.unpriced = False
        # By trial and judge's question; the system's own answer has the question "".
        self.answered: dict[tuple[TrialId, str], Attempt] = {}
        for attempt in self._source.attempts():
            self._note(attempt)

    def _note(self, attempt: Attempt) -> None:
        self.cost += attempt.get("cost") or 0
        self.doubtful += attempt.get("cost_at_most", 0)
        if "error" not in attempt:
            self.unpriced |= attempt.get("cost") is None
            key = TrialId(*attempt["trial"]), attempt.get("question", "")
            # A system's first answer stands. A judge is only asked again after a reply that was no use.
            if key[1] or key not in self.answered:
                self.answered[key] = attempt if self.replaying else {**attempt, "raw": None}

    def reserve_room(self) -> None:
        """Should the disk fill up, this file makes way for the answers that are in flight."""
        self._reserve.write_bytes(bytes(_RESERVE_BYTES))

    def store_request(self, parts: dict[str, str], body: Any) -> str:
        name = self.run.store(json.dumps({"parts": parts, "body": self._shared(body)}))
        self._parts[name] = parts
        return name

    def store_code(self, hashes: dict[str, str]) -> str:
        if id(hashes) not in self._code:
            self._code[id(hashes)] = hashes, self.run.store(json.dumps(hashes, sort_keys=True))
        return self._code[id(hashes)][1]

    def _shared(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._shared(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._shared(each) for each in value]
        if isinstance(value, str) and len(value) > _SHARED_FROM:
            if value not in self._texts:
                self._texts[value] = self.run.store(self._outbox.redact(value))
            return {"$input": self._texts[value]}
        return self._outbox.redact(value) if isinstance(value, str) else value

    def write(self, attempt: Attempt) -> Attempt:
        """Returns the attempt as it stands on record, with any key blanked."""
        rest = {key: value for key, value in attempt.items() if key != "trial"}
        line = self._outbox.redact.line(attempt["trial"], rest)
        try:
            self._log.append(line)
        except OSError as error:
            self._outbox.cannot_write(error)
            self._reserve.unlink(missing_ok=True)
            self._log.append(line)
        attempt = json.loads(line) if "[key]" in line else attempt
        self._note(attempt)
        return attempt

    def changed_parts(self, attempt: Attempt, parts: dict[str, str]) -> list[str]:
        """In what the request would now differ from the one that was answered."""
        if (name := attempt["request"]) not in self._parts:
            self._parts[name] = json.loads(self._source.input(name))["parts"]
        then = self._parts[name]
        return sorted(part for part in then.keys() | parts.keys() if then.get(part) != parts.get(part))

    def recorded(self, trial: TrialId, question: str, parts: dict[str, str]) -> Attempt | None:
        """The answer that is on record, or None if a call is due. Raises `CallFailed` if neither will do."""
        attempt = self.answered.get((trial, question))
        if attempt is None:
            if self.replaying:
                raise CallFailed("not on record", "the replayed run has no answer to this, and makes no call")
            return None
        if changed := self.changed_parts(attempt, parts):
            raise CallFailed("request changed", f"its {some(changed)} changed since the answer was given")
        if self.replaying and (trial, question) not in self._copied:
            # With its inputs, so that the new run stands on its own.
            for name in filter(None, (attempt["request"], attempt.get("code"))):
                self._copy(name)
            self.write({**attempt, "replayed": True})
            self._copied.add((trial, question))
        return attempt

    def _copy(self, name: str, *, is_json: bool = True) -> None:
        def copy_part(value: dict[str, Any]) -> None:
            if "$input" in value:
                self._copy(value["$input"], is_json=False)

        if name not in self._copied:
            self.run.store(text := self._source.input(name))
            if is_json:
                json.loads(text, object_hook=copy_part)
            self._copied.add(name)

    def close(self) -> None:
        self._log.close()
        self._reserve.unlink(missing_ok=True)
