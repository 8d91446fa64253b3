"""Reading a document in a process of its own. It imports little, since one is started for each core."""

import gc
import os
import pickle
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_auditevals.errors import InputError
from pytest_auditevals.files.documents import read_document
from pytest_auditevals.files.hashing import sha256
from pytest_auditevals.files.reading import Reading
from pytest_auditevals.files.text import read_bytes


@dataclass(frozen=True)
class DocumentFile:
    path: Path
    file: str  # its name in messages
    sha256: str
    comments: bool


@dataclass(frozen=True)
class Refusal:
    problems: list[str]


Extracted = Reading | Refusal


def read_file(job: DocumentFile) -> Extracted:
    try:
        if sha256(data := read_bytes(job.path)) != job.sha256:
            raise InputError(f"{job.file}: changed while it was being read. Run again.")
        return read_document(job.file, job.path.suffix.lower(), data, comments=job.comments)
    except InputError as error:
        return Refusal(error.problems)


class ReaderProcess:
    """multiprocessing would run the user's script again in each child, or fork a process that has threads."""

    def __init__(self) -> None:
        self._process = self._start()

    @staticmethod
    def _start() -> "subprocess.Popen[bytes]":
        code = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import serve; serve()"
        return subprocess.Popen(
            [sys.executable, "-c", code],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # numpy would start a thread for each core.
        )

    def extract(self, job: DocumentFile) -> Extracted:
        if self._process.poll() is not None:
            self.stop()
            self._process = self._start()
        assert self._process.stdin and self._process.stdout
        with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
            self._process.stdin.write(pickle.dumps(job))
            self._process.stdin.flush()
            extracted: Extracted = pickle.load(self._process.stdout)
            return extracted
        self.stop()
        return Refusal(
            [f"{job.file}: made its reader crash or run out of memory. Save it again, or split it."]
        )

    def stop(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def serve() -> None:
    """The other end of `ReaderProcess`: a result for each job."""
    gc.set_threshold(100_000)  # Pages make many small objects, and few of them in circles.
    with os.fdopen(os.dup(1), "wb") as results:
        os.dup2(2, 1)  # What a library prints must not be taken for a result.
        while sys.stdin.buffer.peek():  # type: ignore[union-attr]
            pickle.dump(read_file(pickle.load(sys.stdin.buffer)), results)
            results.flush()
