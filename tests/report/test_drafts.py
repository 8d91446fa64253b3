"""Drafts: adding them, running them, labelling them in a real browser, and what their labels are worth."""

import csv
import json

import browsing
import pytest
from browsing import ONE, TWO, export, press, words
from harness import CLEAN, MANIFEST, TEST, codes

from pytest_auditevals.errors import InputError
from pytest_auditevals.goldset.load import load_drafts, load_goldset

browser, visit = browsing.browser, browsing.visit

PAY = "One clerk enters and releases each payment."
KEEP = "Invoices are shredded after a week."
FINE = "Every order is signed by a manager."
TEXT = f"# Payments\n\n{PAY} {FINE}\n\n{KEEP}\n"
QUESTIONS = (
    "question,failure_type,topic\nDuties?,missing_control,a\nRecords?,,b\nOrders?,,c\nAudits?,,d\nKeys?,,e\n"
)


def flag(text, quote):
    return CLEAN | {"status": "issues found", "issues": [{"text": text, "quote": quote}]}


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


@pytest.fixture
def gold(project, auditevals):
    """Five drafts on one new document. The two systems agree on all but the second, which they both miss."""
    project.write("new/pay.md", TEXT)
    project.write("questions.csv", QUESTIONS)
    assert auditevals("add", "gold", "new", "--questions", "questions.csv").status == 0
    answers = {
        "pay-1": flag("Nobody checks the clerk.", PAY),
        "pay-2": CLEAN,
        "pay-3": CLEAN | {"rationale": f'It says "{FINE}"'},
        "pay-4": flag("No internal audit is planned.", ""),
        "pay-5": CLEAN,
    }
    project.script(answers)
    theirs = answers | {"pay-1": flag("Duties are mixed.", f"{PAY} Every order"), "pay-2": flag("Odd.", FINE)}
    lines = (json.dumps({"case_id": id, "output": answer}) for id, answer in theirs.items())
    project.write("cases/live.jsonl", "\n".join(lines))
    project.append("cases/systems.yaml", "live: {provider: recorded, file: live.jsonl}\n")
    return project.path / "gold"


def drafted(project, *args):
    both = ("--audit-system=scripted", "--audit-system=live")
    return project.run("--audit-draft", *both, "--audit-report=drafts.html", *args)


def select(page, phrase):
    page.wait_for_selector("#document-text:not([aria-busy])")
    page.evaluate(
        "phrase => { getSelection().collapse(document.querySelector('#document-text'), 0); find(phrase) }",
        phrase,
    )


def test_drafts_are_in_no_run_or_hash_and_are_counted(project, auditevals):
    before = load_goldset(project.path / "gold").hash
    project.write("new/scan.pdf", "not a PDF, and not read")
    auditevals("add", "gold", "new")
    ran = project.run("--audit-markdown=out.md", "--audit-report=out.html")
    assert (ran.status, project.calls, ran.result["drafts"]) == (0, ["A/1", "B/1", "C/1", "D/1"], 4)
    assert ran.result["provenance"]["goldset_hash"] == before
    outputs = [(project.path / name).read_text() for name in ("out.md", "out.html", "junit.xml")]
    assert all("drafts that have no labels yet: 4" in text for text in [ran.out, *outputs])


def test_a_draft_column_of_the_users_own_drops_no_case(project):
    header, *rows = (project.path / "gold/eval_verification.csv").read_text().splitlines()
    project.write(
        "gold/eval_verification.csv", "\n".join([f"{header},draft", *(f"{row},v2" for row in rows)])
    )
    with pytest.raises(InputError, match="csv:2: draft is 'v2'"):
        load_goldset(project.path / "gold")
    project.append("gold/manifest.yaml", "tags: [draft]\n")
    assert [case.tags for case in load_goldset(project.path / "gold").cases] == [{"draft": "v2"}] * 4


def test_adding_is_done_once_and_overwrites_nothing(project, gold, auditevals):
    assert [(c.id, c.tags["topic"]) for c in load_drafts(gold).cases][:2] == [("pay-1", "a"), ("pay-2", "b")]
    project.write("new/copy.md", TEXT)
    again = auditevals("add", "gold", "new", "--questions", "questions.csv", "--json").json
    assert (again["rows"], again["known"], again["copied"]) == (0, 5, [])
    refused = auditevals("add", "gold", project.write("other/pay.md", "Another text."))
    assert (refused.status, (gold / "documents/pay.md").read_text()) == (2, TEXT)


def test_a_new_question_keeps_its_documents_group_and_split(project, auditevals):
    project.write(
        "gold/eval_verification.csv",
        "case_id,document,question,expected_status,group,split\nA,one,Q?,verified,g,test\n",
    )
    auditevals(
        "add", "gold", "gold/documents/one.md", "--questions", project.write("q.csv", "question\nQ?\nR?\n")
    )
    assert [(c.question, c.group, c.split) for c in load_drafts(project.path / "gold").cases] == [
        ("R?", "g", "test")
    ]


def test_a_run_of_drafts_gives_no_verdict(project, gold, mode):
    project.bars("name: all, metric: pass_rate, at_least: 0.5", repeats=3)
    project.tests(TEST + "    assert False\n\ndef test_other():\n    assert False\n")
    ran = drafted(project, "--audit-markdown=out.md", *mode)
    assert (ran.status, ran.verdict, codes(ran.summary)) == (0, "partial", ["drafts_only"])
    assert project.calls == [f"pay-{n}/1" for n in range(1, 6)]
    assert {m["metric"] for each in ran.summary["results"] for m in each["metrics"]} == {"answer_rate"}
    assert "10 drafted" in ran.out and "passed" not in ran.out
    assert "pass" not in (project.path / "out.md").read_text()


def test_a_run_of_drafts_is_never_green_for_a_gate_or_a_lost_call(project, gold, auditevals):
    assert drafted(project, "--audit-gate").status == pytest.ExitCode.USAGE_ERROR
    project.script({f"pay-{n}": "crash" if n == 1 else CLEAN for n in range(1, 6)})
    ran = drafted(project)
    assert (ran.status, ran.verdict) == (1, "incomplete")
    project.script({f"pay-{n}": CLEAN for n in range(1, 6)})
    assert (project.run("--audit-resume=latest").verdict, project.calls.count("pay-2/1")) == ("partial", 1)
    assert auditevals("export", "latest", "-o", "x.json").status and auditevals("lock", "latest").status
    assert not auditevals("runs").status and not auditevals("show", "latest", "pay-1").status


def test_a_test_that_calls_its_own_system_drafts_too(project, gold):
    project.tests(f"""
        @pytest.mark.goldset("gold")
        def test_it(trial):
            trial.run(lambda: {CLEAN})
            trial.assert_zero_miss("retention")
            assert False
        """)
    assert project.run("--audit-draft").result["trials"]["pass"] == 5


@pytest.mark.parametrize("form", ["json", "csv"])
def test_an_experts_keys_come_back_as_rows(project, gold, visit, auditevals, form):
    drafted(project)
    page = visit(project.path / "drafts.html", "#review")
    assert words(page, "#screen-title") == "Records?"  # The answers differ.
    press(page, "2", "1")  # With its only issue rejected, there is no status to confirm.
    assert words(page, "#screen-title") == "Records?"
    select(page, KEEP)
    press(page, "m")
    page.keyboard.insert_text("=Kept too briefly")
    press(page, "Escape", "1")  # It needs a type.
    page.select_option("#failure_type-0", "retention")
    page.select_option("#severity-0", "major")
    press(page, "Escape", "1")
    assert "Raised by scripted, live" in words(page, "#draft")
    assert page.inner_text("#document-text mark.key") == PAY.rstrip(".")
    page.keyboard.down("1")  # One key for each right draft, however long it is held.
    page.keyboard.down("1")
    page.keyboard.up("1")
    assert words(page, "#screen-title") == "Orders?"
    press(page, "1")
    page.select_option("#failure_type-next", "missing_control")
    press(page, "Escape", "1")
    assert words(page, "#screen-title") == "Keys?"  # which is seen, and not answered
    auditevals("review", "import", "latest", export(page, project.path / f"labels.{form}"))
    applied = auditevals("review", "apply", "latest", "--write")
    assert (applied.status, "--audit-reuse=latest" in applied.out) == (0, True)
    assert (gold / "reviews.jsonl").exists() and "reviews.jsonl" not in auditevals("check", gold).out

    cases = load_goldset(gold).by_id
    assert [case.id for case in load_drafts(gold).cases] == ["pay-5"]
    assert (cases["pay-3"].expected_status, cases["pay-3"].quote) == ("verified", FINE.rstrip("."))
    found = [f for n in (1, 2, 4) for f in cases[f"pay-{n}"].findings]
    assert [(f.failure_type, f.severity, f.quote, f.labelled_by, f.tags["drafted_by"]) for f in found] == [
        ("missing_control", "", PAY.rstrip("."), ONE, "scripted; live"),
        ("retention", "major", KEEP, ONE, "nobody"),
        ("missing_control", "", "", ONE, "scripted; live"),
    ]
    assert found[1].description == "=Kept too briefly" and ',"=' not in (gold / "findings.csv").read_text()
    again = auditevals("review", "apply", "latest", "--json").json["goldsets"][0]
    assert ({each["state"] for each in again["changes"]}, again["diff"]) == ({"done"}, "")

    ran = project.run()
    origins = ran.result["origins"]
    assert [(origins[n]["count"], origins[n]["total"]) for n in ("self_drafted", "not_self_drafted")] == [
        (2, 2),
        (2, 3),
    ]
    assert "Recall includes findings that this system drafted" in ran.out


def test_labels_credit_the_systems_that_the_expert_saw(project, gold, visit, auditevals):
    project.run("--audit-draft", "--audit-system=live", "--audit-report=drafts.html", "-k", "pay-1 or pay-3")
    page = visit(project.path / "drafts.html", "#review")
    press(page, "1")
    labels = export(page, project.path / "labels.json")
    project.run("--audit-draft")
    auditevals("review", "import", "latest", labels)
    auditevals("review", "apply", "latest", "--write")
    assert load_goldset(gold).by_id["pay-1"].tags["drafted_by"] == "live"
    project.run("--audit-draft")
    assert auditevals("review", "import", "latest", labels, "--json").json["goldsets"][0]["stale"] == []


def test_a_long_file_name_makes_a_short_id_whose_end_names_the_case(project, auditevals):
    for year in (2025, 2026):
        project.write(f"new/Master services agreement between the buyer and the seller, {year}.md", f"{year}")
    auditevals("add", "gold", "new")
    ids = [case.id for case in load_drafts(project.path / "gold").cases]
    assert len(set(ids)) == 8 and max(map(len, ids)) < 40
    project.run("--audit-draft")
    assert auditevals("show", "latest", ids[0][-6:], "--json").json["results"][0]["case_id"] == ids[0]
    assert auditevals("show", "latest", "1").status == 2


@pytest.mark.parametrize(
    ("question", "said", "keywords"),
    [
        ("Is liability capped?", "The clause is absent", {"liability", "capped"}),
        ("Is liability capped?", "No cap on fees", {"cap", "fees"}),
        ("Is uptime promised?", "There is no SLA", {"sla", "uptime", "promised"}),
        ("What does it say?", "The clause is absent", None),
    ],
)
def test_words_that_name_nothing_make_no_rule(project, visit, auditevals, question, said, keywords):
    project.write("questions.csv", f"question,failure_type\n{question},retention\n")
    auditevals("add", "gold", project.write("pay.md", TEXT), "--questions", "questions.csv")
    project.script({"pay-1": CLEAN})
    project.run("--audit-draft", "--audit-report=drafts.html")
    page = visit(project.path / "drafts.html", "#review")
    press(page, "m")
    page.keyboard.insert_text(said)
    press(page, "Enter", "1", "Escape")
    auditevals("review", "import", "latest", export(page, project.path / "labels.json"))
    auditevals("review", "apply", "latest", "--write")
    case = load_goldset(project.path / "gold").by_id.get("pay-1")
    assert (case and {word for each in case.findings[0].keywords for word in each}) == keywords


def test_a_run_of_drafts_is_listed_as_that(project, gold, auditevals):
    drafted(project)
    assert [each["drafts"] for each in auditevals("runs", "--json").json["runs"]] == [True, True]
    assert "partial" not in auditevals("runs").out


def test_a_draft_that_was_begun_and_not_finished_is_named(project, gold, visit, auditevals):
    drafted(project)
    page = visit(project.path / "drafts.html", "#review")
    press(page, "2", "e")
    assert (words(page, "#unfinished a"), words(page, "#finish")) == (
        "pay-2",
        "Still without a verdict: 5 screens.",
    )
    press(page, "Escape", "j")
    assert "pay-2 is not finished" in words(page, "#toast")
    auditevals("review", "import", "latest", export(page, project.path / "labels.json"))
    (planned,) = auditevals("review", "apply", "latest", "--json").json["goldsets"]
    assert (planned["changes"], "pay-2" in planned["cautions"][-1]) == ([], True)


def test_a_key_that_is_pressed_before_the_name_is_given_counts(project, gold, visit):
    drafted(project, "-k", "pay-1 or pay-3")
    page = visit(project.path / "drafts.html", "#review", name=None)
    press(page, "1")
    browsing.say_who(page, ONE)
    assert (words(page, "#screen-title"), words(page, "#progress-review")) == ("Orders?", "1 of 2")


def test_the_page_and_apply_agree_that_another_severity_is_a_dispute(project, gold, visit, auditevals):
    drafted(project, "-k", "pay-1")
    files = []
    for name, severity in ((ONE, "major"), (TWO, "minor")):
        page = visit(project.path / "drafts.html", "#review", name=name)
        page.select_option("#severity-next", severity)
        press(page, "Escape", "1", "Escape")
        files.append(export(page, project.path / f"{severity}.json"))
    page.set_input_files("#import-file", files[0])
    page.wait_for_selector("#list >> text=Reviewers disagree", state="attached")
    auditevals("review", "import", "latest", *files)
    assert (
        auditevals("review", "apply", "latest", "--json").json["goldsets"][0]["changes"][0]["state"] == "held"
    )


def test_a_removal_opens_at_its_place_and_is_no_new_document(project, visit, auditevals):
    project.write("gold/documents/three.md", f"{FINE}\n\n{PAY} {KEEP}\n")
    project.write(
        "gold/plants.csv",
        f"plant_id,case_id,original,failure_type,severity,keywords\nP,C,{KEEP},retention,major,shred",
    )
    project.script({})
    project.run("--audit-report=report.html")
    assert f"edit: {KEEP!r} became ''" in auditevals("show", "latest", "P").out
    assert "one of 4 documents" in (project.path / "report.html").read_text("utf-8")
    page = visit(project.path / "report.html", "#review")
    assert "each payment" in page.inner_text("#document-text mark.key")


def test_a_plant_cannot_be_confirmed_with_its_severity_cleared(project, gold, visit):
    project.write(
        "gold/plants.csv",
        "plant_id,case_id,original,replacement,failure_type,severity,draft\nP,C,text,end,retention,major,yes",
    )
    project.run("--audit-draft", "--audit-report=drafts.html", "-k", "P-r1")
    page = visit(project.path / "drafts.html", "#review")
    page.select_option("#severity-next", "")
    press(page, "Escape", "1")
    assert (page.evaluate("document.activeElement.id"), words(page, "#progress-review")) == (
        "severity-0",
        "0 of 1",
    )


@pytest.mark.parametrize("which", ["pay", "pay-1"])
def test_one_answer_to_every_draft_offers_no_status(project, gold, visit, which):
    project.script({f"pay-{n}": CLEAN for n in range(1, 6)})
    project.run("--audit-draft", "--audit-report=drafts.html", "-k", which)
    page = visit(project.path / "drafts.html", "#review")
    press(page, "1")
    assert (words(page, "#screen-title"), page.is_disabled("#choices button >> nth=0")) == ("Duties?", True)


def test_reviewers_who_differ_leave_a_draft_and_plants_are_confirmed_as_diffs(
    project, gold, visit, auditevals
):
    project.write("gold/documents/three.md", TEXT)
    edits = f"P1,C,{FINE},Every order is signed by its author.,retention,yes\nP2,C,{KEEP},,retention,yes\n"
    project.write("gold/plants.csv", "plant_id,case_id,original,replacement,failure_type,draft\n" + edits)
    project.run("--audit-draft", "--audit-report=drafts.html", "-k", "P1 or P2 or pay-5")
    page = visit(project.path / "drafts.html", "#review")
    assert (page.inner_text("del"), page.inner_text("ins")) == ("a manager.", "its author.")
    assert "scripted" not in words(page, "#screen")
    press(page, "1", "2", "3", "Escape")
    other = visit(project.path / "drafts.html", "#review", name=TWO)
    press(other, "j", "j", "5", "Escape")
    files = [export(each, project.path / f"{n}.json") for n, each in enumerate([page, other])]
    auditevals("review", "import", "latest", *files)
    changes = auditevals("review", "apply", "latest", "--write", "--json").json["goldsets"][0]["changes"]
    assert {each["case_id"]: each["state"] for each in changes} == {
        "P1": "ready",
        "P2": "ready",
        "pay-5": "held",
    }
    assert [row["draft"] for row in rows_of(gold / "plants.csv")] == ["", "rejected"]
    goldset = load_goldset(gold)
    assert ([*goldset.by_id], goldset.drafts) == ([*"ABCD", "P1"], 5)
    assert goldset.by_id["P1"].findings[0].labelled_by == ONE


def test_labels_of_an_edited_document_are_held_back(project, gold, visit, auditevals):
    drafted(project)
    page = visit(project.path / "drafts.html", "#review")
    press(page, "3")
    auditevals("review", "import", "latest", export(page, project.path / "labels.json"))
    project.append("gold/documents/pay.md", "Anyone may delete an invoice.\n")
    (change,) = auditevals("review", "apply", "latest", "--write", "--json").json["goldsets"][0]["changes"]
    assert (change["state"], load_goldset(gold).drafts) == ("held", 5)


def test_what_a_system_drafted_is_no_evidence_for_its_autonomy(project):
    header, *rows = (project.path / "gold/eval_verification.csv").read_text().splitlines()
    rows = [f"{row},test,{'scripted' if row.startswith('A') else 'other'}" for row in rows]
    project.write("gold/eval_verification.csv", "\n".join([f"{header},split,drafted_by", *rows]))
    assert project.run("--audit-split=test").metric("recall")["total"] == 2
    logged = json.loads((project.path / "gold/test-uses.jsonl").read_text().splitlines()[-1])
    assert [*logged["recall"]] == ["retention"]


def test_check_says_what_to_label_next(project, gold, auditevals):
    project.write("gold/manifest.yaml", MANIFEST + "  late: {cost: 1}\n")
    project.bars("name: types, metric: recall, per: failure_type, at_least: 0.95")
    found = auditevals("check", "gold", "--json").json
    lacks = {each["where"]["failure_type"]: each["more_documents"] for each in found["to_label"]}
    assert (found["drafts"], lacks) == (5, {"late": 59, "missing_control": 58, "retention": 58})
    assert not any("pay.md" in note for note in found["notes"])


def test_live_work_gives_a_miss_rate(project, visit, auditevals):
    """As in the manual: whole documents, where production found one problem of the two in each."""
    for name in "ab":
        project.write(f"sample/{name}.md", f"{TEXT}\n{name}\n")
    auditevals("init", "check", "--documents", "sample")
    lines = (json.dumps({"case_id": id, "output": flag("Nobody checks the clerk.", PAY)}) for id in "ab")
    project.write("check/cases/live.jsonl", "\n".join(lines))
    project.append("check/cases/systems.yaml", "live: {provider: recorded, file: live.jsonl}\n")
    project.run(
        "check", "--audit-draft", "--audit-system=live", "--audit-report=d.html", "--audit-run-dir=check/r"
    )
    page = visit(project.path / "d.html", "#review")
    for name in "ab":
        press(page, "1")
        assert f"case {name}" in words(page, "#screen")  # It waits for a look at the rest of the document.
        select(page, KEEP)
        press(page, "m", "Escape", "1")
    press(page, "Escape")
    auditevals("review", "import", "check/r", export(page, project.path / "labels.json"))
    auditevals("review", "apply", "check/r", "--write")
    recall = project.run("check", "--audit-system=live", "--repeats=1").metric("recall")
    assert (recall["value"], recall["total"], recall["groups"]) == (0.5, 4, 2)
    assert recall["interval"][0] < 0.5 < recall["interval"][1]


def test_a_goldset_with_no_draft_is_left_alone(project, gold, mode):
    project.write("other/manifest.yaml", "provenance: fixture\n")
    project.write("other/eval_verification.csv", "case_id,text,expected_status\nC,Words.,verified\n")
    project.tests(TEST.replace('"gold"', '"other"'), "test_other.py")
    assert project.run("--audit-draft", *mode).result["goldset"] == "gold"
    assert project.run("--audit-draft", "cases/test_other.py", *mode).status == pytest.ExitCode.USAGE_ERROR
