"""Documents: where they may be, and that none of their text is lost unseen."""

import hashlib
import io
import re
import subprocess
import sys
import unicodedata

import pypdf
import pytest
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from gold_files import CASES, LOGO, SCAN, gold_fixture, pdf, word, word_xml, words  # noqa: F401

from pytest_auditevals.goldset.model import Goldset


def use(gold, name, content):
    gold.remove("documents/one.md")
    gold.write(f"documents/{name}", content)
    return gold


def text_of(gold, name, content):
    return use(gold, name, content).load().by_id["A"].text


def run(text, format=""):
    return f"<w:r><w:rPr>{format}</w:rPr><w:t xml:space='preserve'>{text}</w:t></w:r>"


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
    data = pdf(LOGO + words("First page"), b"", words("Last page"))
    recorded = Goldset.from_snapshot(use(gold, "one.pdf", data).load().snapshot)
    assert recorded.by_id["A"].text == "First page\n\nLast page"
    assert recorded.files["documents/one.pdf"] == hashlib.sha256(data).hexdigest()
    assert recorded.text_hashes["one.pdf"] == hashlib.sha256(b"First page\n\nLast page").hexdigest()


def locked():
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf(words("Text"))))
    writer.encrypt("open sesame")
    writer.write(out := io.BytesIO())
    return out.getvalue()


UNREADABLE = {
    "scan": ("one.pdf", lambda: pdf(SCAN, SCAN), "is a scan, with no text to read"),
    "one scanned page": ("one.pdf", lambda: pdf(words("Text"), SCAN), "page 2 of 2 is a scan"),
    "stamped scan": ("one.pdf", lambda: pdf(words("Text"), SCAN + words("Page 2")), "page 2 of 2 is a scan"),
    "drawn letters": (
        "one.pdf",
        lambda: pdf(words("Text"), b"1 1 2 2 3 3 c " * 300),
        "page 2 of 2 is a scan",
    ),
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
    refusal = use(gold, name, make()).refusal()
    assert refusal.startswith(f"gold/documents/{name}: ")
    assert message in refusal


def test_a_page_can_be_declared_a_picture(gold):
    gold.append("manifest.yaml", "picture_pages: {one.pdf: [1]}\n")
    assert text_of(gold, "one.pdf", pdf(SCAN + words("Cover"), words("Text"))) == "Cover\n\nText"


def test_what_was_typed_into_a_pdf_form_is_read(gold):
    notes = b"/Annots[<</Subtype/Widget/FT/Tx/T(Approver)/V(QA)>><</Subtype/FreeText/Contents(Void)>>]"
    assert (
        text_of(gold, "one.pdf", pdf(words("Form"), extra=notes))
        == "Form\n[field Approver: QA]\n[comment: Void]"
    )


def test_word_tables_headers_and_notes_are_read(gold):
    def fill(document):
        document.sections[0].header.paragraphs[0].text = "SOP-7, rev 3"
        document.sections[0].footer.paragraphs[0].text = "Controlled copy"
        document.add_comment(document.add_paragraph().add_run("Limits"), "Out of date")
        table = document.add_table(2, 2)
        for cell, text in zip(
            [*table.rows[0].cells, *table.rows[1].cells], ["Room", "Max", "A", ""], strict=True
        ):
            cell.text = text
        table.cell(1, 1).add_table(1, 1).cell(0, 0).text = "8 °C"
        notes = (
            '<w:footnotes xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
            f'<w:footnote w:id="2"><w:p>{run("Not on Sundays")}</w:p></w:footnote></w:footnotes>'
        )
        part = Part(PackURI("/word/footnotes.xml"), "application/xml", notes.encode(), document.part.package)
        document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)

    first = f'<w:p>{run("Daily")}<w:r><w:footnoteReference w:id="2"/></w:r></w:p>'
    assert text_of(gold, "one.docx", word(first, fill)).split("\n\n") == [
        "[header: SOP-7, rev 3]",
        "Daily[footnote 2]",
        "Limits[comment 0]",
        "| Room | Max |\n| A | | 8 °C | |",
        "[footnote 2: Not on Sundays]",
        "[comment 0: Out of date]",
        "[footer: Controlled copy]",
    ]


def test_tracked_changes_boxes_and_signs_are_marked(gold):
    box = f"<w:txbxContent><w:p>{run('Caution')}</w:p></w:txbxContent>"
    paragraphs = [
        f"{run('Keep ')}<w:del><w:r><w:delText>1</w:delText></w:r></w:del><w:ins>{run('5')}</w:ins>",
        f"<w:sdt><w:sdtContent>{run('QA')}</w:sdtContent></w:sdt><w:hyperlink>{run(' signs')}</w:hyperlink>",
        f"<w:r><mc:AlternateContent><mc:Choice><w:drawing>{box}</w:drawing></mc:Choice>"
        f"<mc:Fallback><w:pict>{box}</w:pict></mc:Fallback></mc:AlternateContent></w:r>",
        '<w:r><w:sym w:font="Symbol" w:char="F0A3"/></w:r>'
        + run("10")
        + run("3", '<w:vertAlign w:val="superscript"/>'),
        run("Old", "<w:strike/>")
        + "<w:r><w:fldChar><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>",
    ]
    assert text_of(gold, "one.docx", word("".join(f"<w:p>{p}</w:p>" for p in paragraphs))).split("\n\n") == [
        "Keep [deleted: 1][inserted: 5]",
        "QA signs",
        "[text box: Caution]",
        "≤10^3",
        "[struck out: Old]☑",
    ]


def test_steps_keep_the_numbers_that_word_gives_them(gold):
    levels = "".join(
        f'<w:lvl w:ilvl="{i}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for i, (form, text) in enumerate([("decimal", "%1."), ("decimal", "%1.%2"), ("lowerRoman", "(%3)")])
    )
    lists = (
        f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>'
        '<w:num w:numId="90"><w:abstractNumId w:val="90"/></w:num>'
        '<w:num w:numId="91"><w:abstractNumId w:val="90"/>'
        '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride></w:num>'
    )
    steps = "".join(
        f'<w:p><w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{id}"/></w:numPr></w:pPr>'
        f"{run('x')}</w:p>"
        for id, level in [(90, 0), (90, 1), (90, 1), (90, 2), (90, 2), (90, 0), (90, 1), (91, 0)]
    )

    def fill(document):
        document.part.numbering_part.element.extend(word_xml(lists))
        document.add_paragraph("x", "List Number")
        document.add_paragraph("x", "List Bullet")

    labels = text_of(gold, "one.docx", word(steps, fill)).replace("x", "").split()
    assert labels == ["1.", "1.1", "1.2", "(i)", "(ii)", "2.", "2.1", "7.", "1.", "-"]


@pytest.mark.parametrize(
    ("name", "module", "library"), [("one.pdf", "pypdf", "pypdf"), ("one.docx", "docx", "python-docx")]
)
def test_a_missing_extra_says_what_to_install(gold, monkeypatch, name, module, library):
    monkeypatch.setitem(sys.modules, module, None)
    assert re.search(rf'pip install "{library}[^" ;]*>=[\d.]+"$', use(gold, name, "x").refusal())


def test_a_plain_goldset_imports_no_heavy_library(gold):
    code = (
        "import sys, pathlib; from pytest_auditevals.goldset.load import load_goldset; "
        "load_goldset(pathlib.Path('gold')); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"openpyxl", "pypdf", "docx", "lxml", "numpy", "pandas"} & set(loaded.split())
