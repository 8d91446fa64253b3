"""Test labels kept apart, and splits that the manifest declares."""

import pytest
from gold_files import CASES, gold_fixture, workbook  # noqa: F401

from pytest_auditevals.errors import InputError
from pytest_auditevals.goldset.load import select_split

OPEN = """\
case_id,document,split,expected_status,bank,dated
C,three,dev,verified,North,2024-05-01
D,four,selection,incomplete,South,2024-12-31
A,one,test,,East,2025-01-01
B,two,test,,West,2025-06-01
"""
LABELS = """\
case_id,expected_status,expected_citations,failure_type,severity,keywords
A,issues found,REG-1,missing_control,critical,approval
B,issues found,REG-2,,,
"""
FINDINGS = "case_id,failure_type,keywords\nB,retention,records\n"


@pytest.fixture
def apart(gold):
    gold.only_cases(OPEN)
    gold.append("manifest.yaml", "test_labels: ../sealed.csv\n")
    gold.write("../sealed.csv", LABELS)
    return gold


def test_absent_labels_disturb_no_other_run_and_stop_a_test_run(project, mode):
    project.write(f"gold/{CASES}", OPEN)
    project.append("gold/manifest.yaml", "test_labels: ../sealed\n")
    project.bars("metric: pass_rate, at_least: 1", repeats=1)
    ran = project.run("--audit-split=test", *mode)
    assert (ran.status, project.calls) == (pytest.ExitCode.USAGE_ERROR, [])
    assert "the labels of the test split are kept in" in ran.out
    ran = project.run("--audit-gate")
    assert (ran.status, project.calls) == (0, ["C/1", "D/1"])
    project.write(f"sealed/{CASES}", LABELS)
    project.write("sealed/findings.csv", FINDINGS)
    ran = project.run("--audit-split=test", *mode)
    assert (ran.verdict, ran.metric("recall")["count"]) == ("pass", 2)


def test_other_runs_never_open_the_labels(apart):
    present = select_split(apart.load(), None).snapshot
    apart.write("../sealed.csv", b"\0 damaged")
    assert select_split(apart.load(), None).snapshot == present
    assert "approval" not in present


def test_the_labels_may_be_a_workbook(apart):
    apart.write("sealed.xlsx", workbook({"cases": LABELS, "findings": FINDINGS}))
    apart.edit("manifest.yaml", "../sealed.csv", "sealed.xlsx")
    a, b = select_split(apart.load(), "test").cases
    assert (a.severity, a.tags["bank"], b.findings[0].failure_type) == ("critical", "East", "retention")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("../sealed.csv", "B,issues found,REG-2,,,\n", "", "csv:5: 'B' has no row in"),
        ("../sealed.csv", "B,issues found,REG-2", "B,,", "sealed.csv:3: this case has no label"),
        ("../sealed.csv", "B,", "C,", "sealed.csv:3: there is no case 'C' in the test split"),
        ("../sealed.csv", "B,", "A,", "sealed.csv:3: case_id 'A' is also at"),
        ("../sealed.csv", "keywords", "document", "sealed.csv:2: document differs from"),
        (CASES, "one,test,", "one,test,verified", "csv:4: 'A' is in the test split, and has labels"),
    ],
)
def test_a_test_row_has_its_labels_in_one_place(apart, name, old, new, message):
    apart.edit(name, old, new)
    with pytest.raises(InputError, match=message):
        select_split(apart.load(), "test")


def test_declared_slices_are_reported_apart(project):
    project.write(f"gold/{CASES}", OPEN.replace("test,,", "test,issues found,"))
    project.append("gold/manifest.yaml", "out_of_time: {tag: dated, since: 2025-03-01}\nheld_out: Bank\n")
    project.script({"B": {"status": "verified", "issues": [], "citations": [], "rationale": ""}})
    ran = project.run("--audit-split=test")
    assert [ran.metric("pass_rate", out_of_time=value)["value"] for value in ("no", "yes")] == [1, 0]
    assert [ran.metric("pass_rate", bank=value)["value"] for value in ("East", "West")] == [1, 0]


@pytest.mark.parametrize(
    ("declared", "old", "new", "message"),
    [
        ("out_of_time: dated", "2024-12-31", "2025-01-01", "rows of selection (D) are not before 2025-01-01"),
        ("out_of_time: dated", "2024-12-31", "03/04/2024", "not a date, year first, in D (03/04/2024)"),
        (
            "out_of_time: {tag: dated, since: 2025-03-01}",
            "2024-05",
            "2025-04",
            "rows of dev (C) are not before",
        ),
        (
            "out_of_time: {tag: dated, since: 2025-03-01}",
            "2025-06",
            "2025-02",
            "no test row is from 2025-03-01",
        ),
        ("held_out: bank", "North", "east", "bank 'East' is also in dev (C)"),
        ("held_out: bank", "North", "", "bank is blank in C"),
        ("held_out: {tag: bank, values: [West]}", "West", "Wset", "no test row has bank 'West'"),
    ],
)
def test_a_violated_declaration_fails_the_check_and_stops_a_test_run(
    apart, auditevals, declared, old, new, message
):
    apart.append("manifest.yaml", declared)
    assert auditevals("check", "gold").status == 0
    apart.edit(CASES, old, new)
    printed = auditevals("check", "gold")
    assert printed.status == 1
    assert message in printed.out
    with pytest.raises(InputError) as raised:
        select_split(apart.load(), "test")
    assert message in str(raised.value)


def test_a_declared_tag_must_be_a_column(apart):
    apart.append("manifest.yaml", "held_out: bnak\n")
    assert "has no column 'bnak'. Did you mean 'bank'?" in apart.refusal()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,one,,G,dev\nB,two,,g,test", "the group 'G' is in dev (A) and test (B)"),
        ("A,one,,,\nB,one,,,test", "the same text (one.md) is in dev (A) and test (B)"),
        (
            "A,one,,,dev\nB,copy,,,selection",
            "the same text (one.md, copy.txt) is in dev (A) and selection (B)",
        ),
        ("A,one;two,,,dev\nB,two;three,,,test", "the same text (two.md)"),
        ("A,,Some text,,dev\nB,,some  text,,calibration", "the same text (inline text)"),
    ],
)
def test_a_group_or_a_text_in_two_splits_fails_the_check(gold, auditevals, rows, message):
    gold.write("documents/copy.txt", "# Procedure one\r\nKeep one\r\nat 5 °C.")
    gold.only_cases(f"case_id,document,text,group,split\n{rows}\n")
    printed = auditevals("check", "gold", "--json")
    (problem,) = printed.json["problems"]
    assert printed.status == 1
    assert problem.startswith(message)
