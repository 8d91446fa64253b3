"""A goldset is checked whole before any call, and each problem has its place and its remedy."""

import pytest
from gold_files import CASES, gold_fixture  # noqa: F401

from pytest_auditevals.goldset import problems
from pytest_auditevals.goldset.model import Goldset

FINDINGS, RATIONALES, MANIFEST = "findings.csv", "reference-rationales.csv", "manifest.yaml"


def test_one_error_lists_every_problem_and_no_call_is_made(project, mode):
    project.append(
        "gold/eval_verification.csv",
        """\
        A,one,Again?,verified
        E,fife,Where?,verified
        F,one,Which?,issues fund,REG-13
        G,one,Long?,verified,,,,,,extra
        H,one,"Open?,verified
        """,
    )
    project.write("gold/findings.csv", "case_id,failure_type,keywords,severty\nAA,retention,x,minor\n")
    project.bars("metric: recall, at_lest: 0.8")
    ran = project.run(*mode)
    assert (ran.status, project.calls) == (pytest.ExitCode.USAGE_ERROR, [])
    assert "Traceback" not in ran.out
    for expected in [
        f"{CASES}:6: case_id 'A' is also at gold/{CASES}:2",
        f"{CASES}:7: no document 'fife' in gold/documents",
        f"{CASES}:8: expected_status 'issues fund' is not known. Did you mean 'issues found'?",
        f"{CASES}:8: 'REG-13' in expected_citations is not in the corpus. Did you mean 'REG-3'?",
        f"{CASES}:9: 'extra' is under no column",
        f"{CASES}:10: a quote is not closed",
        "findings.csv:1: the column 'severty' looks like 'severity'",
        "findings.csv:2: there is no case 'AA'. Did you mean 'A'?",
        "bars.yaml:3: unknown key 'at_lest'. Did you mean 'at_least'?",
    ]:
        assert expected in ran.out


def test_reordered_rows_keep_their_item_ids(project):
    def ids():
        return sorted(line for line in project.run("--collect-only", "-q").out.split("\n") if "::" in line)

    before, (header, *rows) = ids(), (project.path / "gold" / CASES).read_text().splitlines(keepends=True)
    project.write(f"gold/{CASES}", header + "".join(reversed(rows)))
    assert len(before) == 4
    assert ids() == before


def test_labels_outside_ascii_survive_the_c_locale(project, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    project.append(f"gold/{CASES}", "§“漢”,Größe,Why?,verified\n")
    project.write("gold/documents/Größe.md", "§ 4 “漢字”")
    project.script({"§“漢”": {"status": "verified", "issues": [], "citations": [], "rationale": "§"}})
    project.write(
        "cases/scripted.py",
        (project.path / "cases/scripted.py").read_text().replace('"a"', '"a", encoding="utf-8"'),
    )
    ran = project.run(subprocess=True)
    assert ran.status == 0, ran.out
    assert "§“漢”" in [case["case_id"] for case in ran.result["cases"]]


def test_the_three_tables_make_one_case(gold):
    goldset = gold.load()
    a, b, c, _ = goldset.cases
    assert (a.expected_citations, a.known_wrong_citations) == (("REG-1",), ("REG-12",))
    assert [(f.failure_type, f.severity, f.citations, f.keywords) for f in a.findings] == [
        ("missing_control", "critical", ("REG-1",), (("approval",),))
    ]
    assert [(f.description, f.amount) for f in b.findings] == [
        ("No owner", "20"),
        ("Gone, “too soon”", "1250.5"),
    ]
    assert (c.acceptable_citations, c.findings) == (("REG-1",), ())
    assert Goldset.from_snapshot(goldset.snapshot) == goldset


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (CASES, "C,three", ",three", ":4: case_id is blank"),
        (CASES, "C,three", "C,", ":4: fill in exactly one of `document`"),
        (CASES, "expected_status", "expected_staus", ":1: the column 'expected_staus' looks like"),
        (CASES, "expected_status", "Status", ":1: the column 'status' looks like 'expected_status'"),
        (
            CASES,
            "expected_citations",
            "Citations",
            ":1: the column 'citations' looks like 'expected_citations'",
        ),
        (CASES, "severity", "Severity level", ":1: the column 'severity_level' looks like 'severity'"),
        (CASES, "keywords", "keywords,item", ":1: the column 'item' is a rule only in findings.csv"),
        (CASES, "critical", "critcal", ":2: severity 'critcal' is not known. Did you mean 'critical'?"),
        (CASES, "critical", "Crit.", ":2: severity 'Crit.' is not known"),
        (CASES, "critical", "1 - Critical", ":2: severity '1 - Critical' is not known"),
        (CASES, "approval", '"approval, sign-off"', ":2: keywords 'approval, sign-off' has a comma"),
        (
            CASES,
            "REG-3,,",
            "REG-3,None,N/A",
            ":4: planted_issue 'None', failure_type 'N/A' would count as a finding",
        ),
        (CASES, "REG-3,,,,", "REG-3,,,,clean", ":4: keywords match a finding, and there is none"),
        (CASES, "incomplete,,", "incomplete,,No annex", ":5: no rule says when this finding is found"),
        (CASES, "incomplete", "", ":5: this case has no label"),
        (FINDINGS, "missing_control", "mising_control", ":3: failure_type 'mising_control' looks like"),
        (FINDINGS, "missing_control", "Missing Control", ":3: failure_type 'missing control' looks like"),
        (FINDINGS, "B,retention", "B,", ":2: failure_type is blank"),
        (FINDINGS, "B,missing", ",missing", ":3: there is no case ''. Fill in case_id on every row"),
        (FINDINGS, "critical,owner", "critical,RECORDS", ":3: this finding has the same rules"),
        (FINDINGS, "1250.5", '"1,250"', ":2: amount '1,250' is not a plain number"),
        (FINDINGS, "amount", "before", ":2: before '1250.5' is not a position"),
        (RATIONALES, "known_wrong", "wrong", ":2: kind 'wrong' is not known"),
        (RATIONALES, "REG-12", "REG-1", ":2: 'REG-1' is known_wrong here, but also expected"),
        (RATIONALES, "acceptable", "", ":3: citation or kind is blank"),
        ("corpus.csv", "REG-3,", "REG-2,", ":4: passage_id 'REG-2' is also at"),
        ("corpus.csv", "Labels are counted.", "", ":5: passage_id or text is blank"),
        (MANIFEST, "corpus.csv", "corpus.csv\ncolumns: {group: Site}", ":3: no table has the column 'Site'"),
        (
            MANIFEST,
            "corpus.csv",
            "corpus.csv\ncolumns: {Site: group}",
            ":3: 'Site' is not one of our columns. Write `group: Site`",
        ),
        (MANIFEST, "corpus.csv", "corpus.csv\ncolumns: {document: D, group: D}", ":3: 'D' cannot be both"),
        (MANIFEST, "corpus: corpus.csv", "citation_judge: j", ":2: the judge needs passages"),
        (MANIFEST, "fixture", "signed off", ":1: provenance is 'signed off'. Did you mean 'signed_off'?"),
        (MANIFEST, "corpus:", "corpos:", ":2: unknown key 'corpos'. Did you mean 'corpus'?"),
    ],
)
def test_a_slip_is_refused_at_its_line(gold, name, old, new, message):
    gold.edit(name, old, new)
    assert f"gold/{name}{message}" in gold.refusal()


def test_two_findings_cannot_share_an_alias(gold):
    gold.write(FINDINGS, "case_id,failure_type,item\nB,owner,Acme|Acme Ltd\nB,owner,acme ltd|AL\n")
    assert "findings.csv:3: this finding has the same rules" in gold.refusal()


@pytest.mark.parametrize(
    ("name", "saved_as"),
    [
        (FINDINGS, "finding.csv"),
        (FINDINGS, "findings.csv.txt"),
        (FINDINGS, "findings (1).csv"),
        (FINDINGS, "Audit findings v2.csv"),
        (FINDINGS, "findings.ods"),
        (RATIONALES, "rationales.csv"),
        ("bars.yaml", "bars.yml"),
        ("bars.yaml", "Bars.yaml.txt"),
    ],
)
def test_a_misnamed_file_is_not_passed_over(gold, name, saved_as):
    gold.write("bars.yaml", "repeats: 1\n")
    (gold.path / name).rename(gold.path / saved_as)
    assert gold.refusal() == f"gold/{saved_as}: would not be read. Save it as {name}, or move it elsewhere."


def test_names_may_differ_in_case_and_dashes_but_a_table_is_in_one_place(gold):
    before = gold.load().hash
    (gold.path / RATIONALES).rename(gold.path / "Reference Rationales.CSV")
    gold.write("release-bars.yaml", "repeats: 1\n")
    assert gold.load().hash == before
    gold.write("findings.tsv", "case_id\tfailure_type\n")
    assert "findings.tsv: holds the same table as gold/findings.csv" in gold.refusal()


def test_the_users_own_headers_and_words(gold):
    gold.append(MANIFEST, "columns: {case_id: '#', expected_status: Result}\ntags: [Item]\n")
    gold.append(MANIFEST, "statuses: [yes, no]\nseverities: [Crit, Obs]\nfailure_types: {late_entry: }\n")
    gold.only_cases(
        '#,Text,Result,Item,Failure type,Severity,Keywords\n1,t,NO,4.10,Late entry,crit,"late, again;"\n'
    )
    (case,) = gold.load().cases
    assert (case.id, case.expected_status, case.tags, case.severity) == ("1", "no", {"item": "4.10"}, "Crit")
    assert (case.failure_type, case.findings[0].keywords) == ("late_entry", (("late, again",),))
    gold.edit(CASES, "crit", "")
    assert "has no severity" in gold.refusal()


@pytest.mark.parametrize("typed", ["1,250.50", "1.250,50", "1250,50"])
def test_an_amount_with_one_reading_is_read(gold, typed):
    gold.edit(FINDINGS, "1250.5", f'"{typed}"')
    assert gold.load().by_id["B"].findings[1].amount == "1250.50"


def test_two_spellings_are_one_group_and_one_document(gold):
    gold.only_cases("case_id,document,group\nA,one,Site A\nB,One.md,site\xa0a\n")
    assert len({(case.sampling_group, case.document) for case in gold.load().cases}) == 1


def test_thousands_of_bad_rows_are_all_listed_without_comparing_each_to_each(gold, monkeypatch):
    compared = []
    monkeypatch.setattr(problems, "suggest", lambda value, valid: compared.append(len(valid)) or "")
    gold.write("corpus.csv", "passage_id,text\n" + "".join(f"R-{i},t\n" for i in range(3000)))
    gold.only_cases("case_id,text,expected_citations\n" + "".join(f"{i},t,X-{i}\n" for i in range(3000)))
    assert gold.refusal().startswith("3000 problems")
    assert 0 < sum(compared) < 100_000
