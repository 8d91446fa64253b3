"""A model that raises the expected finding in other words must not be punished for an honest review."""

import shlex

import pytest
from harness import CLEAN
from reviewing import all_screens, answer, export, review, screen_of

from pytest_auditevals.goldset.load import load_goldset

OTHER = "Nobody signs it off, ever."
FINDINGS = "case_id,failure_type,description,keywords,item,not_keywords\n"


def a(*issues, citations=("REG-1",), **more):
    return answer(*issues, citations=citations, **more)


@pytest.fixture
def apply(project, auditevals):
    def run(*args, reviews=()):
        if reviews:
            assert auditevals("review", "import", "latest", export(project, *reviews)).status == 0
        done = auditevals("review", "apply", "latest", "--write", "--json", *args)
        assert done.status == 0, done.err
        return [(c["state"], "\n".join(c["notes"])) for c in done.json["goldsets"][0]["changes"]]

    return run


def ask(project, *answers):
    project.script({f"A/{repeat}": each for repeat, each in enumerate(answers, 1)})
    project.run(f"--repeats={len(answers)}")


def right(kind, **more):
    return review(screen_of("A", kind), **{"verdict": "model_right"} | more)


def same(**more):
    return right("issue", same_as=screen_of("A", "finding").finding.id, **more)


def findings(project):
    return load_goldset(project.path / "gold").by_id["A"].findings


def passes(project):
    return project.run("--audit-replay=latest").result["cases"][0]["passed"]


def offered(notes, containing):
    line = next(each for each in notes.splitlines() if containing in each)
    return shlex.split(line[line.index("--set") :])


def wrong(case="A", kind="finding", **more):
    return review(screen_of(case, kind), verdict="model_wrong", **more)


@pytest.mark.parametrize(
    "beside", ["The approval box; its font is too small.", "The approval font " + "is small " * 40]
)
def test_a_pass_that_the_expert_overturns_stops_counting(project, apply, beside):
    ask(project, a(beside), a("No approval step."))
    ((state, _),) = apply(reviews=[wrong(attempts=[1])])
    assert (state, apply()) == ("ready", [("done", "")])
    assert (passes(project), apply()) == (1, [])


def test_an_overturned_pass_does_not_come_back_in_other_words(project, apply):
    ask(project, a("The date of approval is not given."))
    apply(reviews=[wrong()])
    ask(project, a("The date of the approval is absent."), a("Nobody gives the batch its approval."))
    assert passes(project) == 1


def test_a_stricter_rule_must_rule_out_the_overturned_pass_and_keep_the_others(project, apply, auditevals):
    ask(project, a("The approval font is small."), a("No approval step."))
    auditevals("review", "import", "latest", export(project, wrong(attempts=[1])))
    (change,) = auditevals("review", "apply", "latest", "--json").json["goldsets"][0]["changes"]
    states = [
        apply("--set", f"{change['id']}.keywords={k}")[0][0]
        for k in ("approval|font", "sign", "approval; step")
    ]
    assert (states, passes(project)) == (["held", "held", "ready"], 1)


def test_a_run_with_an_overturned_pass_is_not_exported(project, apply, auditevals):
    def exported():
        return auditevals("export", "latest", "-o", "export.json", "--json")

    ask(project, a("The approval font is small."))
    assert not any("has changed" in each for each in exported().json["cautions"])
    project.append("gold/documents/two.md", "More.\n")
    assert any("has changed" in each for each in exported().json["cautions"])
    apply(reviews=[wrong()])
    assert (exported().status, "overturned" in exported().err) == (2, True)


def test_a_new_finding_does_not_take_the_severity_of_its_neighbour(project, apply, auditevals):
    project.run()
    missed = review(
        screen_of("B", "finding"), verdict="model_right", also_missed="No approver", quote="text of two"
    )
    auditevals("review", "import", "latest", export(project, missed))
    (change,) = auditevals("review", "apply", "latest", "--json").json["goldsets"][0]["changes"]
    project.write("gold/manifest.yaml", "provenance: fixture\ncorpus: corpus.csv\n")
    ((state, notes),) = apply("--set", f"{change['id']}.failure_type=other")
    assert (state, "severity=NAME (critical, minor)" in notes) == ("held", True)
    apply("--set", f"{change['id']}.failure_type=missing_control")
    tags = load_goldset(project.path / "gold").by_id["B"].finding_tags
    assert sorted(each["severity"] for each in tags.values()) == ["critical", "minor"]


@pytest.mark.parametrize("settled", ["by hand", "overruled"])
def test_an_objection_stops_the_signature_and_the_gate_until_it_is_settled(
    project, apply, auditevals, settled
):
    def state():
        gate = project.run("--audit-gate").summary["gate"]
        cautions = auditevals("export", "latest", "-o", "export.json", "--json").json["cautions"]
        signing = auditevals("sign", "gold", "--by", "Ann", "--note", "Head of QA").status
        return [each["code"] for each in gate["reason_codes"]], "never made" in " ".join(cautions), signing

    project.bars("metric: pass_rate, at_least: 0.5", repeats=1)
    run = project.run().summary["run"]
    assert apply(reviews=[wrong("C", "case", run=run)])[0][0] == "held"
    assert state() == (["objections"], True, 2)
    if settled == "overruled":
        auditevals("sign", "gold", "--by", "Ann", "--overrule")
    else:
        table = project.path / "gold/eval_verification.csv"
        table.write_text(table.read_text().replace("verified", "incomplete"))
    assert state() == ([], False, 0)
    assert auditevals("check", "gold", "--json").json["signed_by"] == "Ann"


def test_a_damaged_run_does_not_hide_its_objection_from_the_gate(project, apply):
    project.bars("metric: pass_rate, at_least: 0.5", repeats=1)
    run = project.run().summary["run"]
    apply(reviews=[wrong("C", "case", run=run)])
    project.append(f".auditevals/runs/{run}/replies.jsonl", "damaged\n")
    ran = project.run("--audit-gate")
    assert [each["code"] for each in ran.summary["gate"]["reason_codes"]] == ["reviews_unreadable"]


def test_a_clean_cases_new_finding_takes_the_type_of_its_question(project, apply):
    table = project.path / "gold/eval_verification.csv"
    table.write_text(table.read_text().replace("Is the line cleaned?", "How long are records kept?"))
    project.run()
    assert apply(reviews=[wrong("C", "case", also_missed="No period", quote="of three")])[0][0] == "ready"
    (added,) = load_goldset(project.path / "gold").by_id["C"].findings
    assert (added.failure_type, added.severity) == ("retention", "minor")


def test_the_queue_has_the_worst_severity_first_whatever_a_type_costs(project):
    table = project.path / "gold/eval_verification.csv"
    table.write_text(
        table.read_text().replace("minor", "X").replace("critical", "minor").replace("X", "critical")
    )
    project.script({"A": CLEAN, "B": CLEAN})
    project.run()
    assert [each.case.id for each in all_screens() if each.disputed] == ["B", "A"]


def test_a_miss_that_the_expert_upholds_changes_nothing(project, apply):
    ask(project, a("No approval step."), a(OTHER))
    assert apply(reviews=[wrong(), wrong(reviewer="Bo", attempts=[2])]) == []


def test_a_clean_pass_that_the_expert_overturns_is_named(project, apply):
    project.run()
    ((state, notes),) = apply(reviews=[wrong("C", "case", comment="Nobody inspects the line.")])
    assert (state, "Nobody inspects the line." in notes) == ("held", True)


@pytest.mark.parametrize(
    ("said", "passed"),
    [
        ({"verdict": "model_wrong"}, 0),
        ({"verdict": "key_wrong", "drop_finding": True}, None),
        ({"verdict": "key_wrong", "corrected_status": "verified"}, None),
    ],
)
def test_a_verdict_on_a_plant_reaches_its_row(project, apply, said, passed):
    project.write("gold/documents/three.md", "The line is cleaned. A second person inspects it.\n")
    project.write(
        "gold/plants.csv",
        "plant_id,case_id,original,failure_type,severity,keywords\n"
        "P,C,A second person inspects it.,missing_control,major,second|inspects\n",
    )
    project.script({"C": a("The second page is faint.", citations=["REG-3"])})
    project.run()
    assert [state for state, _ in apply(reviews=[review(screen_of("P", "finding"), **said)])] == ["ready"]
    assert apply() == [("done", "")]
    cases = project.run("--audit-replay=latest").result["cases"]
    assert {each["case_id"]: each["passed"] for each in cases}.get("P") == passed


def test_the_same_finding_in_other_words_widens_its_rule(project, apply):
    ask(project, a("No approval step."), a(OTHER))
    (state, notes), recount = apply(reviews=[same(), right("finding")])
    assert (state, "1 attempt failed the rule that an issue says 'approval'" in notes) == ("ready", True)
    assert recount == ("ready", "1 more attempt will count as found, by the changes above")
    assert [each.keywords for each in findings(project)] == [(("approval", "Nobody signs it off, ever"),)]
    assert not (project.path / "gold/findings.csv").exists()
    assert apply() == [("done", "")] * 2
    assert passes(project) == 2
    assert apply() == [("done", "")]
    option, typed = offered(notes, "keywords=approval|WORD")
    looser = option, typed.replace("WORD", "signs")
    assert (apply(*looser), apply(*looser)) == ([("ready", "")], [("done", "")])
    assert findings(project)[0].keywords == (("approval", "signs"),)


@pytest.mark.parametrize("said", [{}, {"failure_type": "retention"}])
def test_an_issue_beside_a_miss_is_never_added_unasked(project, apply, said):
    ask(project, a("No approval step."), a(OTHER))
    before = findings(project)
    ((state, notes),) = apply(reviews=[right("issue", **said)])
    assert (state, findings(project)) == ("held", before)
    assert "missed 'Nobody approves the batch', so it may be that in other words" in notes
    assert apply(*offered(notes, "same_as"))[0][0] == "ready"
    option, typed = offered(notes, "same_as")
    assert "already counts it" in apply(option, typed.replace("same_as", "keywords"))[0][1]
    assert (len(findings(project)), passes(project), apply()) == (1, 2, [("done", "")])


def test_a_separate_problem_is_added_once_it_has_a_type(project, apply):
    project.write("gold/manifest.yaml", "provenance: fixture\ncorpus: corpus.csv\n")
    ask(project, a(OTHER))
    ((state, notes),) = apply(reviews=[right("issue", separate=True)])
    assert (state, "failure_type=NAME (missing_control, retention)" in notes) == ("held", True)
    ((state, notes),) = apply(reviews=[right("issue", separate=True, failure_type="retention", minutes=1)])
    assert "must then raise both this and 'Nobody approves the batch'" in notes
    apply(*(each.replace("WORD; WORD|WORD", "signs") for each in offered(notes, "looser")))
    assert [each.keywords for each in findings(project)] == [(("approval",),), (("signs",),)]


def test_a_denied_miss_is_listed_with_the_rule_that_failed(project, apply):
    ask(project, a("No approval step."), a("It's not signed."), a("It's not signed."), CLEAN)
    ((state, notes),) = apply(reviews=[right("finding")])
    assert state == "held"
    assert "2 attempts failed the rule that an issue says 'approval'" in notes
    assert "1 attempt answered 'verified' and raised no issue" in notes
    option, typed = offered(notes, "keywords=approval|WORD")
    ((state, notes),) = apply(option, typed.replace("approval|WORD", "signed"))
    assert (state, "would lose what counts now" in notes) == ("held", True)
    assert apply(option, typed.replace("WORD", "signed"))[0][0] == "ready"
    assert passes(project) == 3


@pytest.mark.parametrize(
    ("rules", "keywords", "item"),
    [("approval; nobody,,", (("approval", OTHER[:-1]), ("nobody",)), ()), (",QA,", (), ("QA", OTHER))],
)
def test_only_the_rule_that_failed_is_widened_and_the_finding_keeps_its_id(
    project, apply, rules, keywords, item
):
    project.write("gold/findings.csv", f"{FINDINGS}A,missing_control,Unapproved,{rules}\n")
    ask(project, a(OTHER))
    (before,) = findings(project)
    apply(reviews=[same()])
    (after,) = findings(project)
    assert (after.id, after.keywords, after.item, passes(project)) == (before.id, keywords, item, 1)


@pytest.mark.parametrize(
    ("said", "why"),
    [
        (a(OTHER, citations=["REG-2"]), "citations=REG-1; ID"),
        (a("Nobody signs; ever"), "keywords=approval|WORD"),
    ],
)
def test_a_rule_that_a_wording_cannot_mend_is_held_back(project, apply, said, why):
    ask(project, said)
    before = findings(project)
    ((state, notes),) = apply(reviews=[same()])
    assert (state, why in notes, findings(project)) == ("held", True, before)


def test_reviewers_who_differ_on_whether_it_is_the_same_change_nothing(project, apply):
    ask(project, a(OTHER))
    separate = right("issue", reviewer="Bob", separate=True, failure_type="retention")
    assert [(state, notes[:8]) for state, notes in apply(reviews=[same(), separate])] == [
        ("held", "disputed")
    ] * 2
