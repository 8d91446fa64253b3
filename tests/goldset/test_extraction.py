"""A document is read once for its content, and what is kept of it can cost only time."""

import subprocess
from pathlib import Path

import pytest
from gold_files import gold_fixture, pdf, words  # noqa: F401

from pytest_auditevals.files import extraction, reader


@pytest.fixture
def read(gold, monkeypatch):
    """The files that were read in this process."""
    names, real = [], reader.read_document

    def counted(file, *args, **options):
        names.append(Path(file).name)
        return real(file, *args, **options)

    monkeypatch.setattr(reader, "read_document", counted)
    gold.use("one.pdf", pdf(words("First")))
    return names


def test_text_is_kept_for_the_content_where_git_ignores_it(gold, read):
    first = gold.load()
    gold.remove("documents/two.md")
    gold.write("documents/two.pdf", pdf(words("First")))
    assert gold.load().by_id["B"].text == first.by_id["A"].text
    assert read == ["one.pdf"]
    assert gold.text_of("one.pdf", pdf(words("Other"))) == "Other"
    subprocess.run(["git", "init", "-q"], check=True)
    assert subprocess.check_output(["git", "status", "--short"], text=True) == "?? gold/\n"


@pytest.mark.parametrize(
    "damage", [lambda kept: kept.replace(b"First", b"Wrong"), lambda kept: kept[:-9], lambda kept: b"\xff"]
)
def test_damaged_text_is_read_again(gold, read, damage):
    gold.load()
    (kept,) = extraction.TEXTS.glob("[!.]*")
    kept.write_bytes(damage(kept.read_bytes()))
    assert [gold.load().by_id["A"].text for _ in range(2)] == ["First"] * 2
    assert read == ["one.pdf"] * 2


def test_text_from_another_version_of_a_reader_is_not_used(gold, read, monkeypatch):
    gold.load()
    monkeypatch.setattr(extraction, "_readers", lambda: "newer")
    gold.load()
    assert read == ["one.pdf"] * 2


def test_with_nowhere_to_keep_text_the_goldset_still_loads(gold, read):
    extraction.TEXTS.parent.write_text("a file")
    assert gold.load().by_id["A"].text == "First"


def test_several_files_are_read_side_by_side_each_with_its_own_result(gold, read, capsys):
    gold.remove("documents/two.md", "documents/three.md")
    gold.write("documents/two.pdf", b"Not a PDF")
    gold.write("documents/three.pdf", pdf(words("Third")))
    assert gold.refusal().startswith("gold/documents/two.pdf: cannot be read as a PDF")
    assert (read, capsys.readouterr().err) == ([], "Reading documents: 3 new\n")
    gold.write("documents/two.pdf", pdf(words("Second")))
    assert [case.text for case in gold.load().cases[:3]] == ["First", "Second", "Third"]
    assert read == ["two.pdf"]


def test_a_reader_that_dies_refuses_its_file(gold, read, monkeypatch, tmp_path):
    gold.remove("documents/two.md")
    gold.write("documents/two.pdf", pdf(words("Second")))
    gold.write("../broken/pypdfium2.py", "import os; os._exit(9)")
    import pypdfium2  # noqa: F401  # This process keeps the real one.

    monkeypatch.syspath_prepend(tmp_path / "broken")
    assert gold.refusal().count("made its reader crash") == 2
