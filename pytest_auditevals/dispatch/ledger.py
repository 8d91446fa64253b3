"""The attempts of a run: writing each one, and finding the answers that are already paid for."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from pytest_auditevals.dispatch.outbox import Outbox
from pytest_auditevals.dispatch.reuse import Reusable
from pytest_auditevals.errors import some
from pytest_auditevals.files.documents import READ_ANEW
from pytest_auditevals.files.hashing import CHANGED, WRITTEN, sha256
from pytest_auditevals.files.writing import write_file
from pytest_auditevals.record.run import Answers, Run
from pytest_auditevals.schema.codec import decode_line, encode
from pytest_auditevals.schema.events import BY_VALUE, Answered, Attempt, SentRequest
from pytest_auditevals.schema.outcomes import TrialId
from pytest_auditevals.systems.providers.base import CallFailed
from pytest_auditevals.systems.secrets import redact

_RESERVE_BYTES = 4_000_000


class _Stake:
    """The most that the calls in flight could cost, on disk: after a kill, they count as that."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self.amount = float(path.read_bytes() or 0) if path.exists() else 0.0

    def add(self, dollars: float) -> None:
        if dollars:
            self.amount += dollars
            self._file = self._file or self._path.open("wb", buffering=0)
            self._file.seek(0)
            self._file.write(f"{max(self.amount, 0):24.9f}".encode())

    def close(self) -> None:
        if self._file:
            self._file.close()


class Ledger:
    def __init__(self, run: Run, source: Run | None, reusable: Reusable | None, outbox: Outbox) -> None:
        """`source` is the run that is replayed, if one is."""
        self.run, self.replaying, self._outbox = run, source is not None, outbox
        self.source = source or run
        self._reusable = reusable
        self._reserve = run.folder / ".reserve"
        self._parts: dict[str, dict[str, str]] = {}
        self._copied: set[tuple[TrialId, str]] = set()
        self._code: dict[int, tuple[object, str]] = {}
        self._versions = defaultdict[str, set[str]](set)  # the hashes that each file has had
        self.cost = 0.0  # as far as it is known
        self.doubtful = 0.0  # the most that calls of unknown cost may have added
        self.unpriced = False
        self.answered = Answers()
        self.code: set[str] = set()  # the lists of code behind the answers
        self._take_in_overflow()
        for attempt in self.source.attempts():
            self._note(attempt)
        self._stake = _Stake(run.folder / ".at-stake")
        self.doubtful += self._stake.amount
        self.at_stake = self._stake.add

    def _take_in_overflow(self) -> None:
        for path in sorted(self.run.folder.glob(".overflow/*.json")):
            line = path.read_text("utf-8")
            self.run.append(decode_line(Attempt, line), line)
            path.unlink()

    def _note(self, attempt: Attempt) -> None:
        self.doubtful += attempt.cost_at_most
        if isinstance(attempt, Answered):
            if self.replaying or not attempt.replayed:  # Another run paid for an answer that is reused.
                self.cost += attempt.spent
                self.unpriced |= attempt.cost is None
            if not self.replaying:
                attempt.raw = None  # It is on record, and large.
            self.answered.add(attempt)
            self.code.add(attempt.code)

    def reserve_room(self) -> None:
        """Should the disk fill up, this file makes way for the answers that are in flight."""
        self._reserve.write_bytes(bytes(_RESERVE_BYTES))

    def store_request(self, request: SentRequest) -> str:
        name = self.run.store_request(request, redact)
        self._parts[name] = request.parts
        return name

    def store_code(self, hashes: dict[str, str]) -> str:
        if id(hashes) not in self._code:
            self._code[id(hashes)] = hashes, self.run.store_code(hashes)
            self.watch_code(hashes)
        return self._code[id(hashes)][1]

    def watch_code(self, hashes: dict[str, str]) -> None:
        """Answers from before and after an edit are two systems'. Workers may each have read one version."""
        for file, digest in hashes.items():
            self._versions[file].add(digest)
            if WRITTEN not in (seen := self._versions[file]) and (CHANGED in seen or len(seen) > 1):
                self._outbox.stop(
                    f"{file} changed while the system was reading it, so the answers are not one system's. "
                    "Start a new run. If another process writes that file, keep it outside the project."
                )

    def write(self, attempt: Attempt) -> Attempt:
        """Returns the attempt as it stands on record, with any key blanked."""
        line = encode(attempt)
        if redact(line) != line:
            line = encode(attempt := redact.blanked(attempt))
        try:
            self.run.append(attempt, line)
        except OSError as error:
            self._outbox.cannot_write(error)
            self._reserve.unlink(missing_ok=True)
            try:
                self.run.append(attempt, line)
            except OSError:  # The log is as large as a file may be. The next sitting takes this in.
                write_file(self.run.folder / ".overflow" / f"{sha256(line)}.json", line)
        self._note(attempt)
        return attempt

    def changed_parts(self, attempt: Answered, parts: dict[str, str], run: Run | None = None) -> list[str]:
        """In what the request would now differ from the one that was answered, which `run` holds."""
        if attempt.request not in self._parts:
            self._parts[attempt.request] = (run or self.source).request_parts(attempt.request)
        then = self._parts[attempt.request]
        if not any(part.startswith(BY_VALUE) for part in then):
            parts = {part: digest for part, digest in parts.items() if not part.startswith(BY_VALUE)}
        changed = sorted(part for part in then.keys() | parts.keys() if then.get(part) != parts.get(part))
        named = any(part.startswith(BY_VALUE) for part in changed)
        return [part for part in changed if not (named and part == "arguments")]

    def reusable(self, trial: TrialId, question: str, parts: dict[str, str]) -> Answered | None:
        """The answer that the reused run got to this very request."""
        if self._reusable and (attempt := self._reusable.answers.get((trial, question))):
            return None if self.changed_parts(attempt, parts, self._reusable.source) else attempt
        return None

    def recorded(self, trial: TrialId, question: str, parts: dict[str, str]) -> Answered | None:
        """The answer that is on record, or None if a call is due. Raises `CallFailed` if neither will do."""
        attempt = self.answered.get((trial, question))
        if attempt is None:
            if self._reusable and (earlier := self.reusable(trial, question, parts)):
                self.write(self._reusable.copy(earlier, self.run))
                return self.answered[trial, question]
            if self.replaying:
                raise CallFailed("not on record", "the replayed run has no answer to this, and makes no call")
            return None
        if changed := self.changed_parts(attempt, parts):
            why = f". {READ_ANEW}" * ("document" in changed)
            raise CallFailed(
                "request changed", f"its {some(changed)} changed since the answer was given{why}"
            )
        if self.replaying and (trial, question) not in self._copied:
            # With its inputs, so that the new run stands on its own.
            for name in filter(None, (attempt.request, attempt.code)):
                self.run.copy_input(self.source, name)
            self.write(replace(attempt, replayed=True))
            self._copied.add((trial, question))
        return attempt

    def close(self) -> None:
        self.run.close()
        self._stake.close()
        self._reserve.unlink(missing_ok=True)
