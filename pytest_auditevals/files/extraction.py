"""Documents are read once for their content, on every core, and their text is kept between runs."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from queue import SimpleQueue

from pydantic import TypeAdapter

from pytest_auditevals.files.hashing import hash_data, hash_file, sha256
from pytest_auditevals.files.reader import DocumentFile, Extracted, ReaderProcess, read_file
from pytest_auditevals.files.reading import Reading
from pytest_auditevals.files.writing import write_file

TEXTS = Path(".auditevals", "text")
_LIBRARIES = (
    *("beautifulsoup4", "chardet", "lxml", "markdownify", "openpyxl"),
    *("pdfplumber", "pypdf", "pypdfium2", "python-docx"),
)


Extract = Callable[[Sequence[DocumentFile]], list[Extracted]]
Progress = Callable[[int, int], None]  # how many are done, of how many


def progress_line(write: Callable[[str], object], *, live: bool) -> Progress:
    """A line that counts on a terminal, and is written once in a log."""

    def show(done: int, total: int) -> None:
        if live:
            write(f"\rReading documents: {done} of {total}" + "\n" * (done == total))
        elif not done:
            write(f"Reading documents: {total} new\n")

    return show


def default_extractor() -> "Extractor":
    """For a command, which may be run anywhere in a project that pytest has run in."""
    here = Path.cwd()
    project = next((folder for folder in (here, *here.parents) if (folder / TEXTS).is_dir()), here)
    return Extractor(project, progress_line(sys.stderr.write, live=sys.stderr.isatty()))


class Extractor:
    """`elsewhere` reads what is not kept, in place of this process."""

    def __init__(self, project: Path, progress: Progress, elsewhere: Extract | None = None) -> None:
        self._folder, self._progress, self._elsewhere = project / TEXTS, progress, elsewhere

    def __call__(self, jobs: Sequence[DocumentFile], /) -> list[Extracted]:
        keys = [hash_data([job.sha256, job.path.suffix.lower(), job.comments, _readers()]) for job in jobs]
        found: dict[str, Extracted] = {key: kept for key in keys if (kept := self._kept(key))}
        new = {key: job for key, job in zip(keys, jobs, strict=True) if key not in found}
        if new and self._elsewhere:
            found.update(zip(new, self._elsewhere(list(new.values())), strict=True))
        elif new:
            progress = self._progress if len(new) > 1 else lambda done, total: None
            progress(0, len(new))
            for done, (key, extracted) in enumerate(_extract_all(new), 1):
                found[key] = extracted
                if isinstance(extracted, Reading):  # A refusal may be for want of a library.
                    self._keep(key, extracted)
                progress(done, len(new))
        return [found[key] for key in keys]

    def _kept(self, key: str) -> Reading | None:
        with suppress(OSError, ValueError):
            seal, _, content = (self._folder / key).read_bytes().partition(b"\n")
            if seal.decode() == sha256(key.encode() + content):
                reading: Reading = _json(Reading).validate_json(content)
                return reading
        return None

    def _keep(self, key: str, reading: Reading) -> None:
        content = _json(Reading).dump_json(reading)
        with suppress(OSError):  # In a folder that cannot be written, the next run reads the file again.
            if not (self._folder / ".gitignore").exists():
                write_file(self._folder / ".gitignore", "# The text of the documents under review.\n*\n")
            write_file(self._folder / key, sha256(key.encode() + content).encode() + b"\n" + content)


_json = cache(TypeAdapter)


@cache
def _readers() -> str:
    """Changes with the code that reads documents, ours or a library's."""
    versions = []
    for library in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions.append((library, metadata.version(library)))
    return hash_data([versions, sorted(map(hash_file, Path(__file__).parent.rglob("*.py")))])


def _extract_all(jobs: dict[str, DocumentFile]) -> Iterator[tuple[str, Extracted]]:
    if len(jobs) == 1:
        yield from ((key, read_file(job)) for key, job in jobs.items())
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    readers, idle = [ReaderProcess() for _ in range(min(cores, len(jobs)))], SimpleQueue[ReaderProcess]()
    for reader in readers:
        idle.put(reader)

    def extract(key: str) -> tuple[str, Extracted]:
        reader = idle.get()
        try:
            return key, reader.extract(jobs[key])
        finally:
            idle.put(reader)

    threads = ThreadPoolExecutor(len(readers))
    try:
        # The largest first, or one core would be left with it at the end.
        keys = sorted(jobs, key=lambda key: _size(jobs[key].path), reverse=True)
        for future in as_completed([threads.submit(extract, key) for key in keys]):
            yield future.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for reader in readers:
            reader.stop()


def _size(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_size
    return 0
