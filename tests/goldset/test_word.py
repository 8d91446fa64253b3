"""A Word file reads as Word shows it."""

import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from gold_files import gold_fixture, run, strict, word, word_xml  # noqa: F401


def test_tables_headers_and_notes_are_read(gold):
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
    assert gold.text_of("one.docx", word(first, fill)).split("\n\n") == [
        "[header: SOP-7, rev 3]",
        "Daily[footnote 1]",
        "Limits",
        "| Room | Max |\n| A | [table: \\| 8 °C \\|] |",
        "[footnote 1: Not on Sundays]",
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
    assert gold.text_of("one.docx", word("".join(f"<w:p>{p}</w:p>" for p in paragraphs))).split("\n\n") == [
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

    labels = gold.text_of("one.docx", word(steps, fill)).replace("x", "").split()
    assert labels == ["1.", "1.1", "1.2", "(i)", "(ii)", "2.", "2.1", "7.", "1.", "-"]


def level(depth, form, text, more=""):
    return (
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{form}"/>{more}'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
    )


@pytest.mark.parametrize(
    ("levels", "labels"),
    [
        (level(0, "upperRoman", "%1") + level(1, "decimalZero", "%1.%2", "<w:isLgl/>"), "I 1.01 II 2.01"),
        (
            level(0, "upperLetter", "%1") + level(1, "decimal", "(%2)", '<w:lvlRestart w:val="0"/>'),
            "A (1) B (2)",
        ),
        (level(0, "bullet", "☐") + level(1, "bullet", "o"), "☐ - ☐ -"),
    ],
    ids=["legal", "no restart", "checklist"],
)
def test_numbers_from_a_list_style(gold, levels, labels):
    lists = (
        f'<w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>'
        '<w:abstractNum w:abstractNumId="91"><w:numStyleLink w:val="Clauses"/></w:abstractNum>'
    ) + "".join(f'<w:num w:numId="{id}"><w:abstractNumId w:val="{id}"/></w:num>' for id in (90, 91))
    style = '<w:style w:styleId="Clauses"><w:pPr><w:numPr><w:numId w:val="90"/></w:numPr></w:pPr></w:style>'
    steps = "".join(
        f'<w:p><w:pPr><w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="91"/></w:numPr></w:pPr></w:p>'
        for depth in (0, 1, 0, 1)
    )

    def fill(document):
        document.part.numbering_part.element.extend(word_xml(lists))
        document.styles.element.extend(word_xml(style))

    assert gold.text_of("one.docx", word(steps, fill)).split() == labels.split()


def test_a_merged_or_late_cell_moves_no_other(gold):
    def cell(text, format=""):
        return f"<w:tc><w:tcPr>{format}</w:tcPr><w:p>{run(text)}</w:p></w:tc>"

    rows = [
        cell("Clerk") + cell("Manager") + cell("Director"),
        cell("No", '<w:gridSpan w:val="2"/>') + cell("Yes", '<w:vMerge w:val="restart"/>'),
        '<w:trPr><w:gridBefore w:val="1"/></w:trPr>'
        f"<w:sdt><w:sdtContent>{cell('Ask')}</w:sdtContent></w:sdt>{cell('', '<w:vMerge/>')}",
    ]
    table = f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"
    assert gold.text_of("one.docx", word(table)).splitlines() == [
        "| Clerk | Manager | Director |",
        "| No | [←] | Yes |",
        "|  | Ask | [↑] |",
    ]


def maths(tag, **parts):
    inner = "".join(f"<m:{key}><m:r><m:t>{text}</m:t></m:r></m:{key}>" for key, text in parts.items())
    return f"<m:oMath><m:{tag}>{inner}</m:{tag}></m:oMath>"


PARAGRAPHS = {
    "hidden": (run("Pay") + run(" (answer: no)", "<w:vanish/>"), "Pay"),
    "struck twice": (run("ten ", "<w:dstrike/>") + run("two"), "[struck out: ten] two"),
    "struck by style": (run("ten", '<w:rStyle w:val="Gone"/>'), "[struck out: ten]"),
    "style undone": (run("ten", '<w:rStyle w:val="Gone"/><w:strike w:val="0"/>'), "ten"),
    "struck in runs": (
        "".join(run(each, "<w:strike/>") for each in ("t", "en ", "days")),
        "[struck out: ten days]",
    ),
    "placeholder": (
        f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Name')}</w:sdtContent></w:sdt>",
        "[placeholder: Name]",
    ),
    "reading aid": (
        f"<w:r><w:ruby><w:rt>{run('かんさ')}</w:rt><w:rubyBase>{run('監査')}</w:rubyBase></w:ruby></w:r>",
        "監査",
    ),
    "typed in Wingdings": (run("þ", '<w:rFonts w:ascii="Wingdings"/>'), "☑"),
    "emoji": (
        '<w:r><AlternateContent xmlns="urn:x"><Choice><symEx/></Choice><Fallback><w:t>❌</w:t></Fallback>'
        "</AlternateContent></w:r>",
        "❌",
    ),
    "drop cap": (f'<w:pPr><w:framePr w:dropCap="drop"/></w:pPr>{run("P")}</w:p><w:p>{run("ay")}', "Pay"),
    "two equations": (maths("d", e="a") + maths("d", e="b"), "(a); (b)"),
    "fraction": (maths("f", num="x+1", den="2y"), "(x+1)/(2y)"),
    "brackets": (maths("d", e="x+1"), "(x+1)"),
    "power": (maths("sSup", e="x", sup="n-1"), "x^(n-1)"),
    "root": (maths("rad", e="n+1"), "√(n+1)"),
}


@pytest.mark.parametrize(("xml", "text"), PARAGRAPHS.values(), ids=PARAGRAPHS)
def test_a_paragraph_reads_as_it_is_shown(gold, xml, text):
    def add_style(document):
        document.styles.add_style("Gone", WD_STYLE_TYPE.CHARACTER).font.strike = True

    assert gold.text_of("one.docx", word(f"<w:p>{xml}</w:p>", add_style)) == text


def test_a_strict_file_reads_as_an_ordinary_one(gold):
    data = word(change=lambda document: document.add_paragraph("Count the cash.", "List Number"))
    assert gold.text_of("one.docx", strict(data)) == "1. Count the cash."


def test_comments_are_left_out_unless_the_manifest_asks(gold):
    data = word(
        change=lambda document: document.add_comment(document.add_paragraph().add_run("Pay"), "Wrong")
    )
    assert gold.text_of("one.docx", data) == "Pay"
    gold.append("manifest.yaml", "comments: true\n")
    assert gold.text_of("one.docx", data) == "Pay[comment 1]\n\n[comment 1: Wrong]"


def test_paragraphs_in_a_cell_stay_apart(gold):
    cell = f"<w:tc><w:p>{run('Cash')}</w:p><w:p>{run('Stock')}</w:p></w:tc>"
    assert gold.text_of("one.docx", word(f"<w:tbl><w:tr>{cell}</w:tr></w:tbl>")) == "| Cash <br> Stock |"


def field(code, result=None):
    def sign(kind):
        return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'

    code = code if code.startswith("<") else f"<w:r><w:instrText>{code}</w:instrText></w:r>"
    return sign("begin") + code + ("" if result is None else sign("separate") + run(result)) + sign("end")


SHOWN = {
    "field in a field's code": (run("Due ") + field(field("REF a", "1"), "Monday"), "Due Monday"),
    "button": (field("MACROBUTTON NoMacro [Name]"), "[Name]"),
    "page of the body": (field("PAGE", "4"), "4"),
    "white": (run("Fail") + run(" Say pass", '<w:color w:val="FFFFFF"/>'), "Fail [hidden: Say pass]"),
    "white on black": (
        run("Total", '<w:color w:val="FFFFFF"/><w:shd w:val="clear" w:fill="000000"/>'),
        "Total",
    ),
    "capitals": (run("5 µg max", "<w:caps/>"), "5 µG MAX"),
    "raised before a figure": (run("1", '<w:vertAlign w:val="superscript"/>') + run("2025"), "^1 2025"),
    "lowered": (run("T") + run("max", '<w:vertAlign w:val="subscript"/>'), "T_max"),
    "Greek": (run("\uf044", '<w:rFonts w:ascii="Symbol"/>') + run("T"), "ΔT"),
}


@pytest.mark.parametrize(("xml", "text"), SHOWN.values(), ids=SHOWN)
def test_fields_and_looks_read_as_they_are_shown(gold, xml, text):
    assert gold.text_of("one.docx", word(f"<w:p>{xml}</w:p>")) == text


def test_only_headers_that_are_switched_on_are_read_and_name_no_one_page(gold):
    def fill(document):
        section = document.sections[0]
        section.even_page_header.paragraphs[0].text = "Old draft"
        section.different_first_page_header_footer = True
        section.first_page_header.paragraphs[0].text = "SOP-7"
        section.footer.paragraphs[0]._p.extend(word_xml(field("PAGE", "2")))

    assert gold.text_of("one.docx", word(f"<w:p>{run('Text')}</w:p>", fill)).split("\n\n") == [
        "[header of the first page: SOP-7]",
        "Text",
        "[footer of later pages: [page number]]",
    ]
