"""attempts.jsonl: writing every attempt, and finding the answers that are already paid for."""

import json
from typing import Any

from pytest_auditevals.files.writing import Log
from pytest_auditevals.record.run import ATTEMPTS, Run
from pytest_auditevals.systems.reply import TrialId
from pytest_auditevals.systems.secrets import Redactor

Attempt = dict[str, Any]
_SHARED_FROM = 256  # A longer text is stored once, however many requests hold it.


class Ledger:
    def __init__(self, run: Run, source: Run | None, redact: Redactor) -> None:
        """`source` is the run that is replayed, if one is."""
        self.run, self.replaying, self._redact = run, source is not None, redact
        self._source = source or run
        self._log = Log(run.folder / ATTEMPTS)
        self._texts: dict[str, str] = {}
        self._requests: dict[str, Any] = {}
        # By trial and judge's question; the system's own answer has the question "".
        self.answered: dict[tuple[TrialId, str], Attempt] = {}
        for attempt in self._source.attempts():
            if "error" not in attempt:
                self.answered.setdefault((TrialId(*attempt["trial"]), attempt.get("question", "")), attempt)

    def store_request(self, parts: dict[str, str], body: Any) -> str:
        return self.run.store(json.dumps({"parts": parts, "body": self._shared(body)}))

    def _shared(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._shared(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._shared(each) for each in value]
        if isinstance(value, str) and len(value) > _SHARED_FROM:
            if value not in self._texts:
                self._texts[value] = self.run.store(self._redact(value))
            return {"$input": self._texts[value]}
        return self._redact(value) if isinstance(value, str) else value

    def write(self, attempt: Attempt) -> Attempt:
        """Returns the attempt as it stands on record, with any key blanked."""
        line = json.dumps(attempt)
        if (blanked := self._redact(line)) != line:
            attempt = json.loads(blanked)
        self._log.append(blanked)
        if "error" not in attempt:
            self.answered[TrialId(*attempt["trial"]), attempt.get("question", "")] = attempt
        return attempt

    def changed_parts(self, attempt: Attempt, parts: dict[str, str]) -> list[str]:
        """In what the request would now differ from the one that was answered."""
        if (name := attempt["request"]) not in self._requests:
            holder = self.run if attempt.get("replayed_here") else self._source
            self._requests[name] = json.loads(holder.input(name))["parts"]
        then = self._requests[name]
        return sorted(part for part in then.keys() | parts.keys() if then.get(part) != parts.get(part))

    def reuse(self, attempt: Attempt) -> Attempt:
        """A replay copies the attempt and its inputs, so that the new run stands on its own."""
        if not self.replaying or attempt.get("replayed_here"):
            return attempt
        for name in filter(None, (attempt["request"], attempt.get("code"))):
            self._copy(name)
        copy = self.write({**attempt, "replayed": True})
        copy["replayed_here"] = True
        return copy

    def _copy(self, name: str) -> None:
        def copy_part(value: dict[str, Any]) -> None:
            if "$input" in value and value["$input"] not in self._requests:
                self._requests[self.run.store(self._source.input(value["$input"]))] = None

        self.run.store(text := self._source.input(name))
        json.loads(text, object_hook=copy_part)

    def close(self) -> None:
        self._log.close()
