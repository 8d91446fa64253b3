"""Documents: where they may be, and that none of their text is lost unseen."""

import hashlib
import io
import re
import subprocess
import sys
import unicodedata

import pypdf
import pytest
from gold_files import CASES, LOGO, SCAN, at, gold_fixture, pdf, word, words  # noqa: F401

from pytest_auditevals.goldset.model import Goldset


def test_documents_and_corpus_may_be_kept_apart(gold):
    before, data = gold.load().hash, gold.path.parent
    (gold.path / "documents").rename(data / "sop-v1")
    (gold.path / "corpus.csv").rename(data / "corpus.csv")
    gold.write("manifest.yaml", "provenance: fixture\ndocuments: ..\\sop-v1\ncorpus: ../corpus.csv\n")
    assert gold.load().hash == before


@pytest.mark.parametrize(
    "typed", ["../../outside.md", "..\\manifest.yaml", "ABSOLUTE", "link", "linked/outside"]
)
def test_a_cell_cannot_reach_outside_the_documents_folder(gold, typed):
    outside = gold.write("../outside.md", "Not for the model.").resolve()
    (gold.path / "documents/link.md").symlink_to(outside)
    (gold.path / "documents/linked").symlink_to(outside.parent)
    gold.edit(CASES, "A,one", f"A,{typed.replace('ABSOLUTE', str(outside))}")
    assert ("not a file inside the documents folder" if typed == "link" else "no document") in gold.refusal()


def test_a_name_is_found_however_its_accents_are_stored(gold):
    gold.write(unicodedata.normalize("NFD", "documents/2025/Qualité; v1.2.md"), "Text.")
    gold.edit(CASES, "A,one", "A,2025\\qualité; v1.2")
    assert gold.load().by_id["A"].files == ("2025/Qualité; v1.2.md",)


def test_a_name_that_could_mean_two_files_is_refused(gold):
    gold.write("documents/one.txt", "Another.")
    assert "the document 'one' could be one.md, one.txt" in gold.refusal()


def test_the_hashes_of_a_pdf_and_of_its_text_are_on_record(gold):
    data = pdf(words("First page"), b"", words("Last page"))
    recorded = Goldset.from_snapshot(gold.use("one.pdf", data).load().snapshot)
    assert recorded.by_id["A"].text == "First page\n\nLast page"
    assert recorded.files["documents/one.pdf"] == hashlib.sha256(data).hexdigest()
    assert recorded.text_hashes["one.pdf"] == hashlib.sha256(b"First page\n\nLast page").hexdigest()


def locked():
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(words("Text"))))
    writer.encrypt("open sesame")
    writer.write(out := io.BytesIO())
    return out.getvalue()


NO_TABLE = (
    b"/Subtype/Type0/BaseFont/Body/Encoding/Identity-H/DescendantFonts[<</Subtype/CIDFontType2/BaseFont/Body"
    b"/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>]"
)
UNREADABLE = {
    "scan": ("one.pdf", lambda: pdf(SCAN, SCAN), "is a scan, with no text to read"),
    "only a small picture": ("one.pdf", lambda: pdf(LOGO), "is a scan"),
    "one scanned page": ("one.pdf", lambda: pdf(words("Text"), SCAN), "page 2 of 2 is a scan"),
    "stamped scan": ("one.pdf", lambda: pdf(words("Text"), SCAN + words("Page 2")), "page 2 of 2 is a scan"),
    "drawn letters": (
        "one.pdf",
        lambda: pdf(words("Text"), b"9 9 m 10 19 20 20 19 9 c f " * 300),
        "page 2 of 2 is a scan",
    ),
    "font with no table": (
        "one.pdf",
        lambda: pdf(b"BT /F 9 Tf 72 700 Td <00250044005800030051004C> Tj ET", font=NO_TABLE),
        "page 1 of 1 has no readable text, as its font",
    ),
    "scan under a long stamp": (
        "one.pdf",
        lambda: pdf(words("Text"), SCAN + b"".join(at(20, y, "Controlled copy. " * 6) for y in (20, 770))),
        "page 2 of 2 is a scan",
    ),
    "dynamic form": (
        "one.pdf",
        lambda: pdf(words("Please wait")).replace(b"/Type/Catalog", b"/Collection 1"),
        "Print it to a new PDF",
    ),
    "Outlook": ("one.msg", lambda: "Text", "Save it as .eml"),
    "not a mail": ("one.eml", lambda: "Text", "is not an email"),
    "open quote": ("one.csv", lambda: 'a,"b\n', "a quote is not closed"),
    "damaged page": ("one.pdf", lambda: pdf(words("Text"), packed=bytes), "page 1 is damaged"),
    "half a PDF": ("one.pdf", lambda: pdf(words("Text"))[:300], "cannot be read as a PDF"),
    "password": ("one.pdf", locked, "remove any password"),
    "scan in Word": ("one.docx", lambda: word("<w:p><w:r><w:drawing/></w:r></w:p>"), "holds only pictures"),
    "file in Word": ("one.docx", lambda: word("<w:altChunk/>"), "embeds another file"),
    "not Word": ("one.docx", lambda: "Text", "cannot be read as a Word file"),
    "old Word": ("one.doc", lambda: "Text", "Save it as .docx"),
    "picture": ("one.png", lambda: "Text", "Run it through OCR"),
    "empty": ("one.md", lambda: " \n", "holds no text"),
    "LFS": ("one.md", lambda: "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
}


@pytest.mark.parametrize(("name", "make", "message"), UNREADABLE.values(), ids=UNREADABLE)
def test_a_document_whose_text_cannot_be_had_is_refused(gold, name, make, message):
    refusal = gold.use(name, make()).refusal()
    assert refusal.startswith(f"gold/documents/{name}:")
    assert message in refusal


def test_the_refusal_of_a_picture_page_gives_the_line_that_mends_it(project, auditevals, standin):
    (project.path / "papers/2026").mkdir(parents=True)
    (project.path / "papers/2026/lease.pdf").write_bytes(pdf(SCAN + words("Cover"), words("Text")))
    project.write("gold/manifest.yaml", "provenance: fixture\ndocuments: ../papers\n")
    project.write(
        "gold/eval_verification.csv", "case_id,document,expected_status\nA,2026/lease.pdf,verified\n"
    )
    project.write("cases/systems.yaml", f"scripted: {standin.system()}")
    refusal = auditevals("check", "gold", "--system", "scripted", "--call").err
    assert "problems:" not in refusal and not standin.calls
    project.append("gold/manifest.yaml", refusal.partition("manifest.yaml: ")[2].splitlines()[0])
    assert auditevals("check", "--text", "papers/2026/lease.pdf").out.split() == [
        "[picture]",
        "Cover",
        "Text",
    ]

    assert "as pictures: 1." in " ".join(project.run().result["provenance"]["cautions"])


def test_a_page_can_be_declared_a_picture(gold):
    gold.append("manifest.yaml", "picture_pages: {one.pdf: [1]}\n")
    assert gold.text_of("one.pdf", pdf(SCAN + words("Cover"), words("Text"))).split() == [
        "[picture]",
        "Cover",
        "Text",
    ]


@pytest.mark.parametrize(
    ("name", "module", "library"),
    [("one.pdf", "pypdfium2", "pypdfium2"), ("one.docx", "docx", "python-docx")],
)
def test_a_missing_extra_says_what_to_install(gold, monkeypatch, name, module, library):
    monkeypatch.setitem(sys.modules, module, None)
    assert re.search(rf'pip install .*"{library}>=[\d.]+"$', gold.use(name, "x").refusal())


def test_a_plain_goldset_imports_no_heavy_library(gold):
    code = (
        "import sys, pathlib; from pytest_auditevals.goldset.load import load_goldset; "
        "load_goldset(pathlib.Path('gold')); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"openpyxl", "pypdf", "docx", "lxml", "numpy", "pandas", "chardet", "bs4"} & set(
        loaded.split()
    )
