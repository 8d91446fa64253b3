"""A PDF reads as its pages look."""

import re

import pytest
from gold_files import CASES, LOGO, SCAN, at, gold_fixture, pdf, words  # noqa: F401

from pytest_auditevals.files.pdf.geometry import Piece
from pytest_auditevals.files.pdf.lines import phrases
from pytest_auditevals.files.pdf.read import read_pdf
from pytest_auditevals.files.reading import Unread
from pytest_auditevals.goldset.model import Goldset

LEDGER = [["Item", "Debit", "Credit"], ["Rent", "700.00", ""], ["Refund", "", "25.50"]]


def cells(rows, top=700, step=14):
    """From the right, as report writers draw them."""
    placed = [
        (72 + 120 * i, top - step * n, text) for n, row in enumerate(rows) for i, text in enumerate(row)
    ]
    return b"".join(at(*cell) for cell in sorted(placed, key=lambda cell: -cell[0]) if cell[2])


def rule(x1, y1, x2, y2):
    return f"{x1} {y1} m {x2} {y2} l S ".encode()


def grid(xs, ys):
    return b"".join([rule(x, ys[0], x, ys[-1]) for x in xs] + [rule(xs[0], y, xs[-1], y) for y in ys])


def test_a_table_without_rules_keeps_each_figure_under_its_header(gold):
    header, rent, refund = gold.text_of("one.pdf", pdf(cells(LEDGER))).splitlines()
    assert (rent.split(), refund.split()) == (["Rent", "700.00"], ["Refund", "25.50"])
    assert (rent.index("700"), refund.index("25")) == (header.index("Debit"), header.index("Credit"))


@pytest.mark.parametrize("ys", [(711, 697, 683, 669), (711, 697, 669)], ids=["every row", "header only"])
def test_a_ruled_table_keeps_its_rows_and_blank_cells(gold, ys):
    assert gold.text_of("one.pdf", pdf(cells([*LEDGER]) + grid((68, 188, 308, 428), ys))).splitlines() == [
        "| Item | Debit | Credit |",
        "| Rent | 700.00 |  |",
        "| Refund |  | 25.50 |",
    ]


def test_a_wrapped_cell_is_one_and_a_merged_one_moves_no_other(gold):
    text = cells([["Control", "Owner", "Met"], ["Two people approve all", "Finance", "Yes"], ["payments"]])
    merged = at(72, 658, "Not tested") + at(312, 658, "No") + grid((68, 308, 428), (669, 655))
    page = text + grid((68, 188, 308, 428), (711, 697, 669)) + merged
    assert gold.text_of("one.pdf", pdf(page)).splitlines()[1:] == [
        "| Two people approve all payments | Finance | Yes |",
        "| Not tested | [←] | No |",
    ]


def test_a_footnote_in_two_parts_does_not_cost_a_merged_cell_its_reach(gold):
    page = cells([["North", "Rent"], ["", "Fuel"], ["* Net", "# Gross"]]) + grid((68, 188, 308), (711, 683))
    assert "| [↑] | Fuel |" in gold.text_of("one.pdf", pdf(page + rule(188, 697, 308, 697)))


def test_a_number_centred_on_two_rows_heads_the_first(gold):
    page = cells([["", "12"], ["", "13"]], step=30) + at(72, 685, "1") + rule(188, 690, 308, 690)
    text = gold.text_of("one.pdf", pdf(page + grid((68, 188, 308), (715, 660))))
    assert text.splitlines() == ["| 1 | 12 |", "| [↑] | 13 |"]


@pytest.mark.parametrize(("first", "below"), [("Rent", "[↑]"), ("9.50", "")])
def test_a_name_heads_every_line_of_its_ruled_row_and_an_amount_does_not(gold, first, below):
    page = cells([[first, "1.00"], ["", "2.00"]]) + grid((68, 188, 308), (711, 683))
    assert gold.text_of("one.pdf", pdf(page)).splitlines() == [f"| {first} | 1.00 |", f"| {below} | 2.00 |"]


def test_rows_with_only_a_gap_between_them_are_two(gold):
    wrapped = [["Cash is counted by", "Two clerks sign the"], ["the shift manager", "sheet of the count"]]
    page = cells(wrapped) + cells(wrapped, top=655) + grid((68, 178, 298), (711, 630))
    row = "| Cash is counted by the shift manager | Two clerks sign the sheet of the count |"
    assert gold.text_of("one.pdf", pdf(page)).splitlines() == [row, row]


def test_a_full_cell_does_not_run_into_the_next(gold):
    page = at(72, 700, "Name") + at(102, 700, "No.") + at(72, 686, "Hollins") + at(102, 686, "12")
    assert gold.text_of("one.pdf", pdf(page + grid((68, 101, 150), (711, 697, 683)))).endswith(
        "| Hollins | 12 |"
    )


def test_a_table_inside_a_table_is_read_once(gold):
    page = cells(LEDGER) + grid((68, 188, 308, 428), (711, 697, 683, 669))
    page += at(445, 700, "Beside") + grid((50, 440, 550), (730, 650))
    assert gold.text_of("one.pdf", pdf(page)).count("Refund") == 1


def test_a_header_outside_the_rules_stays_over_its_column(gold):
    lines = gold.text_of(
        "one.pdf", pdf(cells(LEDGER) + grid((68, 188, 308, 428), (697, 683, 669)))
    ).splitlines()
    assert lines[2].index("25") == lines[0].index("Credit")


def test_two_columns_read_in_order(gold):
    left = [f"and the first column goes on in line {n}" for n in range(5)]
    right = [f"but the second column follows in line {n}" for n in range(5)]
    page = at(150, 730, "A title that stands above both of the columns of the page")
    for n, pair in enumerate(zip(left, right, strict=True)):
        page += at(72, 700 - 12 * n, pair[0]) + at(320, 700 - 12 * n, pair[1])
    assert list(filter(None, gold.text_of("one.pdf", pdf(page)).splitlines()))[1:] == left + right


def test_short_lines_do_not_cut_their_column_in_two(gold):
    left = [f"the first column goes on {'and on and on ' * (n > 3)}in line {n}" for n in range(8)]
    right = [f"but the second column follows in line {n}" for n in range(8)]
    page = cells([[line] for line in left]) + cells([["", "", line] for line in right])
    assert list(filter(None, gold.text_of("one.pdf", pdf(page)).splitlines())) == left + right


@pytest.mark.parametrize("by_column", [True, False])
def test_columns_of_whole_sentences_are_told_from_a_table_by_how_they_were_drawn(gold, by_column):
    places = [(x, n) for n in range(4) for x in (72, 320)]
    if by_column:
        places.sort()
    page = b"".join(at(x, 700 - 12 * n, f"A sentence of its own stands at {x}-{n}.") for x, n in places)
    assert re.findall(r"\d+-\d", gold.text_of("one.pdf", pdf(page))) == [f"{x}-{n}" for x, n in places]


def test_a_running_header_and_footer_do_not_come_between_columns(gold):
    left = [f"and the first column goes on in line {n}" for n in range(5)]
    right = [f"but the second column follows in line {n}" for n in range(5)]
    page = cells([[one, "", other] for one, other in zip(left, right, strict=True)])
    text = gold.text_of("one.pdf", pdf(page + at(400, 770, "Page 3") + at(72, 20, "Rev 7")))
    assert [line.strip() for line in text.splitlines() if line] == ["Page 3", *left, *right, "Rev 7"]


def test_a_column_that_lacks_its_rules_still_has_a_cell_in_each_row(gold):
    rows = [[f"Item {n}", f"{n}.00"] for n in range(4)]
    lines = b"".join(rule(188, y, 308, y) for y in (697, 683, 669))
    text = gold.text_of("one.pdf", pdf(cells(rows) + grid((68, 188, 308), (711, 655)) + lines))
    assert text.splitlines() == [f"| {item} | {amount} |" for item, amount in rows]


def test_a_table_that_is_kept_by_spacing_shows_where_a_tall_row_ends(gold):
    page = cells([["Rent", "Monthly", "700.00"], ["", "in arrears"], ["Fuel", "Weekly", "25.50"]])
    lines = gold.text_of("one.pdf", pdf(page + grid((68, 188, 308), (711, 683, 669)))).splitlines()
    assert [line.strip()[:4] for line in lines] == ["Rent", "in a", "----", "Fuel"]


def test_a_letter_that_stands_for_a_sign_is_not_read_as_a_letter(gold):
    font = b"/Subtype/Type1/BaseFont/QuickTypePi"
    assert gold.text_of("one.pdf", pdf(at(72, 700, "G"), font=font)) == "\ufffd"


def test_a_font_with_very_tall_boxes_keeps_its_rows(gold):
    font = b"/Subtype/Type1/BaseFont/Tall/FirstChar 32/Widths[%s]" % (b"500 " * 95)
    font += b"/FontDescriptor<</FontName/Tall/Flags 32/Ascent 3100/Descent -2500/FontBBox[0 -2500 999 3100]>>"
    page = cells(LEDGER) + grid((68, 188, 308, 428), (711, 697, 683, 669))
    assert gold.text_of("one.pdf", pdf(page, font=font)).splitlines()[1] == "| Rent | 700.00 |  |"


def test_a_column_of_fields_stays_beside_its_labels(gold):
    page = cells([[f"and this is the wording of line {n}"] for n in range(5)])
    field = "<</Subtype/Widget/FT/Tx/V(Twelve thousand and {})/Rect[400 {} 500 {}]>>"
    fields = "".join(field.format(n, 698 - 14 * n, 708 - 14 * n) for n in range(5))
    text = gold.text_of("one.pdf", pdf(page, extra=f"/Annots[{fields}]".encode()))
    assert [re.findall(r"\d", line) for line in text.splitlines()] == [[str(n)] * 2 for n in range(5)]


def test_a_glyph_is_read_by_its_name(gold):
    font = b"/Subtype/Type1/BaseFont/Helvetica/Encoding<</Differences[31/f_i]>>"
    assert gold.text_of("one.pdf", pdf(at(72, 700, r"Con\037rmed"), font=font)) == "Confirmed"


def test_hebrew_words_are_in_the_order_in_which_they_are_read():
    words = [Piece(text, 30 * n, 30 * n + 25, 0, 10) for n, text in enumerate(["Acme", "Ltd", "של", "חשבון"])]
    assert [piece.text for piece in phrases(words)] == ["חשבון של Acme Ltd"]


def test_a_list_box_shows_its_choices_and_a_tall_field_stays_by_its_label(gold):
    box = b"/Annots[<</Subtype/Widget/FT/Ch/V(No)/Opt[(Yes)(No)]/Rect[150 680 200 708]>>]"
    text = gold.text_of("one.pdf", pdf(at(72, 700, "Tested"), extra=box))
    assert re.sub(" +", " ", text) == "Tested [field: ☐ Yes, ☑ No]"


def test_wrapped_cells_without_rules_are_not_taken_for_columns(gold):
    page = b"".join(
        at(x, 700 - 40 * row - 12 * n, text)
        for row in range(3)
        for x, kind in ((72, "Risk"), (320, "Test"))
        for n, text in enumerate(
            [f"{kind} {row} is described in a cell", *["that goes on for another line"] * 2]
        )
    )
    firsts = re.findall(r"(?:Risk|Test) \d", gold.text_of("one.pdf", pdf(page)))
    assert firsts == [f"{kind} {row}" for row in range(3) for kind in ("Risk", "Test")]


SQUARE = b"72 699 9 9 re S "
PAGES = {
    "drawn twice": (at(72, 700, "Limit 90") + at(72.3, 700, "Limit 90"), "Limit 90"),
    "off the page": (at(72, 700, "Here") + at(700, 700, "Elsewhere"), "Here"),
    "gaps for spaces": (b"BT /F 10 Tf 72 700 Td [(Two)-280(sign)]TJ ET", "Two sign"),
    "half a word struck": (
        at(72, 700, "In 4590 days") + rule(83, 703, 94, 703),
        "In [struck out: 45]90 days",
    ),
    "underlined": (at(72, 700, "In 90 days") + rule(72, 698.5, 120, 698.5), "In 90 days"),
    "label on a chart's grid": (at(200, 700, "12") + rule(72, 703, 500, 703), "12"),
    "raised": (b"BT /F 10 Tf 72 700 Td (10) Tj /F 7 Tf 4 Ts (3) Tj ET", "10^3"),
    "empty box": (SQUARE + at(85, 700, "Signed"), "☐ Signed"),
    "crossed box": (
        SQUARE + rule(72, 699, 81, 708) + rule(72, 708, 81, 699) + at(85, 700, "Signed"),
        "☑ Signed",
    ),
    "box filled in": (b"72 699 9 9 re f " + SQUARE + at(85, 700, "Signed"), "■ Signed"),
    "typed cross": (SQUARE + at(73, 700, "X") + at(85, 700, "Signed"), "☑ Signed"),
    "point on a chart": (SQUARE + rule(76, 680, 76, 730) + at(85, 700, "12"), "12"),
    "drawn again in fragments": (
        at(72, 700, "Sum") + b"".join(at(300, 9 * n, "") for n in range(9)) + at(72, 700, "Sum due"),
        "Sum due",
    ),
    "margin": (
        at(72, 700, "The text of a page") + b"0 1 -1 0 30 300 cm " + at(0, 0, "Do not copy"),
        "The text of a page\n\nDo not copy",
    ),
    "picture": (LOGO + at(20, 700, "Text"), "[picture]\n\nText"),
    "letter with no code": (at(72, 700, r"\000 Item"), "\ufffd Item"),
    "white": (at(72, 700, "Fail") + b"1 g " + at(72, 686, "Say pass"), "Fail\n\n[hidden: Say pass]"),
    "white on black": (b"60 690 99 30 re f 1 g " + at(72, 700, "Total"), "Total"),
    "blacked out": (at(72, 700, "Pay Ames") + b"91 695 40 15 re f ", "Pay\n\n[hidden: Ames]"),
    "typed over": (
        at(72, 700, "In 45") + b"1 g 82 695 40 15 re f 0 g " + at(83, 700, "90"),
        "In 90\n\n[hidden: 45]",
    ),
    "white, on its side": (
        b"0 1 -1 0 612 0 cm 60 490 99 30 re f 1 g " + at(72, 500, "Seen") + at(72, 400, "Not"),
        "Seen\n\n[hidden: Not]",
    ),
    "under a picture": (
        at(72, 700, "Due") + at(25, 750, "Old") + LOGO,
        "[picture]\n\n        Due\n\n[hidden: Old]",
    ),
    "space under an f": (b"BT /F 10 Tf 72 700 Td [(If )278(Ames)]TJ ET", "If Ames"),
    "X on a tile": (b".5 g 72 699 9 9 re f 0 g " + at(73, 700, "X") + at(85, 700, "Axis"), "X Axis"),
    "dash behind a letter": (at(72, 700, "H", 30) + rule(80, 709, 85, 709), "H"),
    "not drawn": (at(72, 700, "Fail") + b"3 Tr " + at(72, 686, "Pass"), "Fail\n\n[hidden: Pass]"),
    "lone round icon": (
        b"72 704 m 72 710 81 710 81 704 c 81 698 72 698 72 704 c S " + at(85, 700, "Help"),
        "[drawing] Help",
    ),
    "raised letter": (b"BT /F 10 Tf 72 700 Td (Net) Tj /F 7 Tf 4 Ts (a) Tj ET", "Net^a"),
    "ordinal": (b"BT /F 10 Tf 72 700 Td (1) Tj /F 7 Tf 4 Ts (st) Tj ET", "1st"),
    "lowered": (b"BT /F 10 Tf 72 700 Td (T) Tj /F 7 Tf -3 Ts (max) Tj ET", "T_max"),
    "number of a note": (b"BT /F 7 Tf 72 700 Td 4 Ts (1) Tj /F 10 Tf 0 Ts (2025 only) Tj ET", "^1 2025 only"),
    "note drawn later": (
        b"BT /F 10 Tf 72 700 Td [(Net)-600(due)]TJ ET " + at(72, 600, "End") + at(88, 704, "1", 7),
        "Net^1 due\n\nEnd",
    ),
    "fraction": (
        b"BT /F 10 Tf 72 700 Td (33) Tj /F 6 Tf 3 Ts (1) Tj /F 10 Tf 0 Ts (/) Tj /F 6 Tf (3) Tj ET",
        "33 1/3",
    ),
    "drop cap": (at(72, 688, "T", 26) + at(89, 700, "he first") + at(89, 688, "line"), "The first\n    line"),
    "accent apart": (rb"BT /F 10 Tf 72 700 Td [(caf)-110(\302)443(e)]TJ ET", "café"),
    "spaced out": (b"BT /F 10 Tf 72 700 Td [(T)-400(O)-400(T)-400(A)-400(L)]TJ ET", "TOTAL"),
    "halo": (
        b"".join(at(72 + 5.6 * n + off, 700, x) for n, x in enumerate("1000") for off in (0, 0.2)),
        "1000",
    ),
    "skewed": (
        b".998 .06 -.06 .998 0 0 cm "
        + at(72, 600, "A line that climbs as it goes on")
        + at(72, 588, "and another"),
        "A line that climbs as it goes on\nand another",
    ),
    "cut off": (
        at(72, 700, "Page 4") + b"0 0 99 600 re W n " + at(72, 650, "Page 9"),
        "Page 4\n\n[hidden: Page 9]",
    ),
    "figure half cut off": (b"0 0 84 792 re W n " + at(72, 700, "12500"), "12500"),
    "sunken box": (
        b"72 699 m 72 708 l 81 708 l S 81 708 m 81 699 l 72 699 l S " + at(85, 700, "Signed"),
        "☐ Signed",
    ),
    "written on a line": (at(72, 700, "By") + at(90, 700, "_" * 20) + at(90, 701, "Ames"), "By Ames"),
    "ruled through": (at(72, 700, "Void") + rule(60, 720, 300, 640), "[drawing]\n Void"),
    "tight line": (b"BT /F 10 Tf 72 700 Td [(to)-130(be)-130(paid)]TJ ET", "to be paid"),
    "lightly spaced": (b"BT /F 10 Tf 72 700 Td [(T)-160(O)-190(T)-160(A)-190(L)]TJ ET", "TOTAL"),
    "drawn underscore": (at(72, 700, "pay") + rule(88.2, 699, 93, 699) + at(93.2, 700, "run"), "pay_run"),
    "size below zero": (b"-1 0 0 -1 612 792 cm " + at(540, 92, "Net 1,967", -10), "Net 1,967"),
    "raised before a slash": (
        b"BT /F 10 Tf 72 700 Td (m) Tj /F 7 Tf 4 Ts (3) Tj /F 10 Tf 0 Ts (/h) Tj ET",
        "m^3/h",
    ),
    "boxes for characters": (SQUARE + b"82 699 9 9 re S " + at(95, 700, "Code"), "Code"),
    "bar chart": (
        b"72 600 30 40 re 122 600 30 60 re 172 600 30 90 re f " + at(72, 588, "Q1"),
        "[drawing]\n\nQ1",
    ),
    "drawn bullet": (b"72 701 4 4 re f " + at(82, 700, "Count cash"), "• Count cash"),
    "on its side": (b"0 1 -1 0 612 0 cm " + at(72, 500, "First") + at(72, 488, "Second"), "First\nSecond"),
    "watermark": (
        at(72, 700, "Text") + b"q .7 .7 -.7 .7 80 690 cm " + at(0, 0, "OLD", 30) + b"Q",
        "Text\n\nOLD",
    ),
}


@pytest.mark.parametrize(("page", "text"), PAGES.values(), ids=PAGES)
def test_a_page_reads_as_it_looks(gold, page, text):
    assert gold.text_of("one.pdf", pdf(page)) == text


def test_fields_and_strike_outs_stand_where_they_are_and_comments_only_on_request(gold):
    page = b"".join(
        at(72, 700 - 14 * n, label) for n, label in enumerate(["Tested", "Clear", "By", "On", "Void"])
    )
    notes = [
        "/Subtype/Widget/FT/Btn/V/Yes/AS/Yes/Rect[150 684 160 694]",
        "/Subtype/Widget/Parent<</FT/Btn/V/Other>>/AS/Off/Rect[150 698 160 708]",
        "/Subtype/Widget/FT/Tx/V(QA)/Rect[150 670 200 680]",
        "/Subtype/Widget/FT/Tx/V(Unseen)/F 2/Rect[250 670 300 680]",
        "/Subtype/FreeText/IT/FreeTextTypeWriter/Contents(4 May)/Rect[150 656 200 666]",
        "/Subtype/StrikeOut/QuadPoints[70 654 99 654 70 641 99 641]",
        "/Subtype/Text/Contents(Planted)/Rect[9 9 20 20]",
    ]
    data = pdf(page, extra=f"/Annots[<<{'>><<'.join(notes)}>>]".encode())
    text = gold.text_of("one.pdf", data)
    assert re.sub(" +", " ", text).splitlines() == [
        "Tested ☐",
        "Clear ☑",
        "By [field: QA]",
        "On [typed: 4 May]",
        "[struck out: Void]",
    ]
    gold.append("manifest.yaml", "comments: true\n")
    assert gold.text_of("one.pdf", data) == f"{text}\n[comment: Planted]"


def test_an_offset_has_its_page_also_among_several_files_and_in_the_record(gold):
    gold.use("one.pdf", pdf(words("Alpha"), b"", words("Omega")))
    gold.edit(CASES, "A,one", "A,two;one")
    goldset = Goldset.from_snapshot(gold.load().snapshot)
    case = goldset.by_id["A"]
    pages = [case.page_at(case.text.index(word)) for word in ("Procedure", "Alpha", "ha", "Omega")]
    assert pages == [None, ("one.pdf", 1), ("one.pdf", 1), ("one.pdf", 3)]
    assert goldset.by_id["B"].page_at(0) is None


@pytest.mark.parametrize("line", [r"The \000rm", r"Con\000rmed", r"Net \0005"])
def test_a_word_or_figure_with_an_unnamed_letter_is_refused(line):
    assert read_pdf("one.pdf", pdf(words("Alpha"), at(72, 700, line)), False).unread == ((2, Unread.FONT),)


@pytest.mark.parametrize("rows", [0, 9])
def test_a_line_that_is_painted_over_and_drawn_again_is_read_once(gold, rows):
    line, between = at(72, 700, "Sum due"), cells([["Row"]] * rows, top=600)
    text = gold.text_of("one.pdf", pdf(line + b"1 g 70 695 20 15 re f 0 g " + between + line))
    assert text.split() == ["Sum", "due", *["Row"] * rows]


def test_text_from_ocr_is_said_to_be_so_and_is_not_hidden(gold):
    page = SCAN + b"3 Tr " + b"".join(at(72, 700 - 14 * n, "Counted by two clerks") for n in range(20))
    text = gold.text_of("one.pdf", pdf(page))
    assert text.startswith("[scan, read by OCR]") and text.count("\n") > 20 and "hidden" not in text
