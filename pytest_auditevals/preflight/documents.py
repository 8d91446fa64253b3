"""What `check` says of a goldset's documents, and the text of one as a system is shown it."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_auditevals.dispatch.caching import count_tokens
from pytest_auditevals.dispatch.cost import Pricing
from pytest_auditevals.dispatch.estimate import expected_tokens
from pytest_auditevals.errors import InputError, refuse, some
from pytest_auditevals.files.documents import SENDABLE, read_document
from pytest_auditevals.files.marks import OCR
from pytest_auditevals.files.reading import Reading
from pytest_auditevals.files.text import read_bytes, shown
from pytest_auditevals.goldset.documents import Documents
from pytest_auditevals.goldset.folder import Folder
from pytest_auditevals.goldset.manifest import MANIFEST
from pytest_auditevals.goldset.model import Goldset
from pytest_auditevals.schema.reasons import Reason, Why
from pytest_auditevals.systems.catalogue import Systems
from pytest_auditevals.systems.request import System
from pytest_auditevals.systems.sent_files import needs_text, unreadable_as_text


def document_text(document: Path, goldset: Path | None) -> Reading:
    """By the manifest of `goldset`, or else of the one that the file belongs to. With one, a name will do."""
    name, comments, picture_pages = document.name, False, dict[str, tuple[int, ...]]()
    if goldset := goldset or (_goldset_of(document.resolve()) if document.exists() else None):
        folder = Folder(goldset)
        documents, manifest = Documents(goldset, folder.manifest, folder.problems), folder.manifest
        if not document.exists() and len(found := documents.find(document.as_posix())) == 1:
            document = documents.paths[found[0]]
        comments, picture_pages = manifest.comments, manifest.picture_pages
        name = next((k for k, path in documents.paths.items() if path.resolve() == document.resolve()), "")
    reading = read_document(shown(document), document.suffix.lower(), read_bytes(document), comments=comments)
    refuse(reading.unread_problems(shown(document), name or document.name, picture_pages.get(name, ())))
    return reading


def _goldset_of(document: Path) -> Path | None:
    """The nearest above it, or else one of the project's that keeps its documents there."""
    if above := [folder for folder in document.parents if (folder / MANIFEST).is_file()]:
        return above[0]
    for manifest in sorted([*Path.cwd().glob(f"*/{MANIFEST}"), *Path.cwd().glob(f"*/*/{MANIFEST}")]):
        with contextlib.suppress(InputError):  # Other tools have manifests too.
            if (manifest.parent / Folder(manifest.parent).manifest.documents).resolve() in document.parents:
                return manifest.parent
    return None


def document_notes(goldset: Goldset, systems: Systems, names: Sequence[str]) -> Iterator[str]:
    """Raises `InputError` if a system that needs text would be refused. With no `names`, if all would."""
    senders = [name for name in names or systems.names if systems.get(name).send == "file"]
    if problems := goldset.unread_problems:
        able = [name for name in names or systems.names if not needs_text(systems.get(name))]
        if not able or len(able) < len(names):
            raise unreadable_as_text(problems, [name for name in names or systems.names if name not in able])
        if not names:
            yield f"{some(goldset.unread)} cannot be read as text, so only {some(able)} can be asked."
    if goldset.comments and not goldset.manifest.comments:
        counts = some(f"{name} ({count})" for name, count in goldset.comments.items())
        yield f"The comments in {counts} are left out. `comments: true` in {MANIFEST} shows them to systems."
        if senders and (sent := [name for name in goldset.comments if Path(name).suffix.lower() in SENDABLE]):
            yield f"{some(senders)} is sent {some(sent)} as it is, comments and all. Delete them."
    yield from map(str, pages_left_out(goldset))
    texts = {case.document: case.text for case in goldset.cases if case.files}
    if scanned := [name for name, text in texts.items() if OCR in text]:
        yield f"The text of {some(scanned)} comes from OCR, which may be wrong. Proofread `check --text`."
    if unnamed := [name for name, text in texts.items() if "\ufffd" in text]:
        yield f"Some letters of {some(unnamed)} could not be read. Look for \ufffd in `check --text`."


def pages_left_out(goldset: Goldset) -> list[Reason]:
    files = {name for case in goldset.cases for name in case.files}
    left_out = sum(len(pages) for name, pages in goldset.manifest.picture_pages.items() if name in files)
    return [Why.PICTURE_PAGES(count=left_out)] if left_out else []


def too_long(goldset: Goldset, systems: Systems, name: str) -> Iterator[str]:
    """The documents that will not fit the system's model."""
    config = systems.get(name)
    if not config.spec.is_model or not (window := Pricing(config).context_window):
        return
    system, sizes = System(config, goldset, systems.path.parent), dict[str, int]()
    for case in goldset.cases:
        ask, title = system.ask(case), case.document or f"the text of {case.id}"
        if (tokens := sum(expected_tokens(ask))) > window and not ask.prompt.with_files:
            # A run of spaces, as in a table, is about one token.
            tokens -= count_tokens(case.text) - count_tokens(" ".join(case.text.split()))
        sizes[title] = max(tokens, sizes.get(title, 0))
    for title, tokens in sizes.items():
        if tokens > window:
            yield (
                f"{title} will not fit {name}: about {tokens:,} tokens with the prompt and a reply, and "
                f"{config.model} takes {window:,}. Split it, use `retrieval` if the corpus is large, or "
                "correct the system's `context_window`."
            )
