"""Reviews into labels. One run is made, and each test gets a copy of its project."""

import os
import shutil

import openpyxl
import pytest
from harness import CASES, CLEAN, MANIFEST, RIGHT
from reviewing import answer, export, review, screen_of

from pytest_auditevals.goldset.load import load_goldset

TABLE = "gold/eval_verification.csv"
EXTRA = "=Labels aren’t counted, twice"
ANSWERS = {
    "A": answer("No approval step.", EXTRA, citations=["REG-1"]),
    "B": CLEAN,
    "C": answer("The line is dirty.", citations=["REG-3"]),
    "D": RIGHT["C"],
}
_made = []


@pytest.fixture
def ran(project, tmp_path_factory):
    if not _made:
        project.script(ANSWERS)
        project.run()
        _made.append(shutil.copytree(project.path, tmp_path_factory.mktemp("reviewed") / "project"))
    shutil.copytree(_made[0], project.path, dirs_exist_ok=True)
    return project


@pytest.fixture
def apply(ran, auditevals):
    def run(*args, reviews=()):
        if reviews:
            assert auditevals("review", "import", "latest", export(ran, *reviews)).status == 0
        return auditevals("review", "apply", "latest", *args)

    return run


def fates(done):
    assert done.status == 0, done.err
    return done.json["goldsets"][0]["changes"]


def held(done):
    return [" ".join(each["notes"]) for each in fates(done) if each["state"] == "held"]


def case(project, id):
    return load_goldset(project.path / "gold", test_labels=True).by_id[id]


def files(project):
    return {
        path.name: path.read_bytes()
        for path in (project.path / "gold").glob("*.*")
        if path.suffix != ".jsonl"
    }


def d_is_verified(reviewer="Ann", **more):
    return review(
        screen_of("D", "case"), reviewer, **{"verdict": "key_wrong", "corrected_status": "Verified"} | more
    )


def accept(case_id, **more):
    return review(
        screen_of(case_id, "issue"), **{"verdict": "model_right", "failure_type": "retention"} | more
    )


def drop_b():
    said = {"corrected_status": "verified", "corrected_citations": (), "drop_finding": True}
    return review(screen_of("B", "finding"), verdict="key_wrong", **said)


def test_reviews_become_labels_only_when_told_and_the_replay_scores_them(ran, apply):
    before = files(ran)
    shown = apply(reviews=[d_is_verified(), accept("A"), accept("C"), drop_b()])
    assert "\n-D,four,Is the annex right?,incomplete,,,,,\n" in shown.out
    assert "\n+D,four,Is the annex right?,verified,,,,,\n" in shown.out
    assert "Nothing was written" in shown.out
    assert files(ran) == before

    assert "Written" in apply("--write").out
    assert (case(ran, "B").findings, case(ran, "C").expected_status) == ((), "issues found")
    written = files(ran)
    assert {each["state"] for each in fates(apply("--write", "--json"))} == {"done"}
    assert files(ran) == written

    replay = ran.run("--audit-replay=latest")
    assert (replay.result["trials"]["pass"], replay.metric("recall")["count"]) == (4, 3)
    assert {each["state"] for each in fates(apply("--json"))} == {"done"}

    added = next(f for f in case(ran, "A").findings if f.description == EXTRA)
    screen = screen_of("A", "finding")
    screen.finding = added
    apply("--write", reviews=[review(screen, "Bob", verdict="key_wrong", drop_finding=True, key="k")])
    apply("--write")
    assert [finding.id for finding in case(ran, "A").findings] == ["missing_control"]


def test_a_new_finding_keeps_the_shorthand_one_and_is_no_formula(ran, apply):
    (planted,) = case(ran, "A").findings
    assert "only this wording will count" in apply("--write", reviews=[accept("A")]).out
    kept, added = case(ran, "A").findings
    assert kept == planted
    assert (added.description, added.labelled_by, added.by_citation) == (EXTRA, "Ann", False)
    assert b'," =Labels' in files(ran)["findings.csv"]
    assert files(ran)["eval_verification.csv"] == CASES.encode()


def test_what_the_model_also_missed_waits_for_a_type_and_a_rule(ran, apply):
    (fate,) = fates(
        apply("--write", "--json", reviews=[review(screen_of("B", "finding"), also_missed="No date")])
    )
    assert f"--set {fate['id']}.failure_type=NAME" in fate["notes"][0]
    typed = ("--set", f"{fate['id']}.failure_type=retention")
    assert "it needs a rule" in held(apply("--write", "--json", *typed))[0]
    assert (
        "same rules"
        in held(
            apply(
                "--json",
                *typed,
                "--set",
                f"{fate['id']}.keywords=records",
                "--set",
                f"{fate['id']}.citations=REG-2",
            )
        )[0]
    )
    assert "findings.csv" not in files(ran)
    for wrong in (f"{fate['id']}.keyword=x", "nobody.keywords=x", fate["id"]):
        assert apply("--set", wrong).status == 2
    apply("--write", *typed, "--set", f"{fate['id']}.keywords=date|dated")
    assert case(ran, "B").findings[1].keywords == (("date", "dated"),)


def test_an_issue_from_a_blind_report_that_is_already_expected_adds_nothing(apply):
    blind = review(screen_of("A", "issue", blind=True), verdict="model_right", subject="No approval step.")
    assert [each["state"] for each in fates(apply("--json", reviews=[blind]))] == ["done"]


@pytest.mark.parametrize(
    ("reviews", "why"),
    [
        (lambda: [d_is_verified(), d_is_verified("Bob", verdict="model_wrong")], "Bob says model wrong"),
        (
            lambda: [d_is_verified(), d_is_verified("Bob", corrected_status="issues found", key="k")],
            "disputed",
        ),
        (lambda: [accept("A"), accept("A", reviewer="Bob", verdict="model_wrong", key="k")], "disputed"),
        (lambda: [d_is_verified(corrected_status="verifed")], "Did you mean 'verified'?"),
        (lambda: [d_is_verified(corrected_status="", corrected_citations=("REG-9",))], "not in the corpus"),
        (lambda: [d_is_verified(corrected_status="", comment="See annex.")], "by hand. See annex."),
        (lambda: [review(screen_of("B", "finding"), verdict="model_right")], "raised no issue"),
    ],
)
def test_disputed_and_impossible_changes_are_held_back(ran, apply, reviews, why):
    before = files(ran)
    assert why in held(apply("--write", "--json", reviews=reviews()))[0]
    assert files(ran) == before


def test_a_new_finding_does_not_undo_a_corrected_status(ran, apply):
    clean = review(screen_of("A", "finding"), "Bob", verdict="key_wrong", corrected_status="verified")
    done = apply("--write", reviews=[clean, accept("A")])
    assert "another correction makes the case clean" in done.out
    assert "A would be expected both to be clean and to raise a finding" in done.out
    assert (case(ran, "A").expected_status, len(case(ran, "A").findings)) == ("verified", 1)


def test_stale_reviews_and_later_edits_are_respected(ran, apply):
    done = apply("--write", reviews=[d_is_verified(answer_hash="other")])
    assert "0 changes to make" in done.out
    assert "1 stale review" in done.out
    edited = ran.write(TABLE, CASES.replace("incomplete", "issues found")).read_text()
    ran.append("gold/documents/one.md", "A new step.\n")
    (skipped, *_) = (
        each["id"]
        for each in fates(apply("--json", reviews=[d_is_verified(), accept("A"), accept("C")]))
        if each["case_id"] == "C"
    )
    document, skip, label = held(apply("--write", "--json", "--skip", skipped))
    assert ("document" in document, skip, "edited after the run" in label) == (True, "skipped", True)
    assert (ran.path / TABLE).read_text() == edited


def test_corrected_citations_reach_the_rationales_and_the_finding(ran, apply):
    rationales = (
        "case_id,citation,kind,rationale\nB,REG-2,expected,x\nB,REG-3,acceptable,y\nB,REG-12,known_wrong,z\n"
    )
    ran.write("gold/reference-rationales.csv", rationales + "A,REG-2,known_wrong,w\n")
    ran.write("gold/findings.csv", "case_id,failure_type,finding_id,citations\nB,retention,retention,REG-2\n")
    corrected = review(
        screen_of("B", "finding"), verdict="key_wrong", corrected_citations=("REG-3", "REG-12")
    )
    assert apply("--write", reviews=[corrected]).status == 0
    b = case(ran, "B")
    assert b.expected_citations == b.findings[0].citations == ("REG-12", "REG-3")
    assert (b.rationales, b.known_wrong_citations) == ({"REG-3": "y"}, ())
    assert case(ran, "A").known_wrong_citations == ("REG-2",)


def test_dropping_the_last_row_of_findings_does_not_revive_the_shorthand(ran, apply):
    ran.write(
        "gold/findings.csv",
        "case_id,failure_type,finding_id,description,item\nB,retention,retention,Records go too soon,x",
    )
    apply("--write", reviews=[drop_b()])
    assert case(ran, "B").findings == ()
    assert files(ran)["findings.csv"] == b"case_id,failure_type,finding_id,description,item"


def quote_all(text):
    return "".join(",".join(f'"{cell}"' for cell in line.split(",")) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: ("Prüfung § 4;;\n\n" + text.replace(",", ";") + ";;;\n\n").encode("cp1252"),
        lambda text: b"\xfe\xff" + text.replace(",", "\t").replace("\n", "\r").encode("utf-16-be"),
        lambda text: quote_all(text).rstrip().encode("utf-16"),
        lambda text: text.replace(",", ", ").replace("expected_status", "Expected Status").encode(),
        lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()).encode(),
        lambda text: text.replace(
            "Nobody approves the batch", '"Nobody ""approves"",\r\nthe batch"'
        ).encode(),
    ],
)
def test_the_rest_of_the_file_stays_as_it_was(ran, apply, save):
    (ran.path / TABLE).write_bytes(save(CASES))
    (ran.path / TABLE).chmod(0o640)
    assert apply("--write", reviews=[d_is_verified()]).status == 0
    assert (ran.path / TABLE).read_bytes() == save(CASES.replace("incomplete", "verified"))
    assert os.name == "nt" or (ran.path / TABLE).stat().st_mode & 0o777 == 0o640


def test_new_rows_and_columns_follow_the_file_and_nothing_is_written_if_one_file_cannot_be(ran, apply):
    ran.append("gold/manifest.yaml", "columns: {case_id: Nr}\n")
    ran.write(TABLE, CASES.replace("case_id", "Nr"))
    typed = "Prüfung\r\n\r\nItem;Nr;Failure Type\r\nx;B;retention\r\n\r\n"
    (ran.path / "gold/findings.csv").write_bytes(typed.encode("cp1252"))
    before, reviews = (
        files(ran),
        [d_is_verified(), accept("C", reviewer="Łucja", failure_type="missing_control")],
    )
    done = apply("--write", reviews=reviews)
    assert (done.status, "cannot hold 'Ł'. Save it as UTF-8" in done.err, files(ran)) == (2, True, before)

    (ran.path / "gold/findings.csv").write_bytes(typed.encode())
    id = fates(apply("--write", "--json"))[0]["id"]
    assert files(ran)["findings.csv"].decode() == (
        "Prüfung\r\n\r\nItem;Nr;Failure Type;finding_id;description;labelled_by;severity;keywords\r\n"
        "x;B;retention\r\n"
        f";C;missing_control;review-{id};The line is dirty.;Łucja;critical;The line is dirty\r\n\r\n"
    )


def test_files_are_put_back_if_the_whole_goldset_would_not_load(ran, apply):
    ran.write("gold/manifest.yaml", "provenance: fixture\ncorpus: corpus.csv\n")
    ran.write(TABLE, CASES.replace("minor", "critical"))
    before = files(ran)
    done = apply("--write", reviews=[d_is_verified(), accept("A", failure_type="retentions")])
    assert (done.status, "gold is left as it was" in done.err, files(ran)) == (2, True, before)


def test_a_workbook_gets_a_list_of_changes(ran, apply):
    book = openpyxl.Workbook()
    book.active.title = "cases"
    for line in CASES.splitlines():
        book.active.append(line.split(","))
    book.save(ran.path / "gold/labels.xlsx")
    (ran.path / TABLE).unlink()
    before = files(ran)
    done = apply("--write", reviews=[d_is_verified(), accept("A")])
    assert "findings.csv: create it, with these lines:\n  case_id,finding_id,failure_type," in done.out
    assert "labels.xlsx[cases]: row 5: set expected_status = verified" in done.out
    assert (done.status, files(ran)) == (1, before)


def test_test_labels_that_are_kept_apart_stay_apart(project, auditevals):
    project.write("gold/manifest.yaml", MANIFEST + "test_labels: ../secret\n")
    project.write(TABLE, "case_id,document,split,expected_status\nC,three,,verified\nB,two,test,\n")
    project.write("secret/eval_verification.csv", "case_id,expected_status\nB,verified\n")
    auditevals("sign", "gold", "--by", "Ann")
    assert project.run("--audit-split=test").result["provenance"]["goldset_status"] == "signed off"
    auditevals("review", "import", "latest", export(project, accept("B")))
    assert auditevals("review", "apply", "latest", "--write").status == 0
    assert case(project, "B").findings[0].description == "Records are lost."
    assert not any(b"Records are lost" in path.read_bytes() for path in project.path.glob("gold/*.*"))
    assert "a sign-off" in auditevals("autonomy", "gold").out

    shutil.rmtree(project.path / "secret")
    assert auditevals("review", "import", "latest", "reviews.json").status == 2
    assert project.run().result["provenance"]["goldset_status"] == "signed off"
    assert "It covers no test split" in auditevals("sign", "gold", "--by", "Bo").out
