"""Replies in prose: `schema: text`."""

import pytest
from harness import TEST
from standin import standin  # noqa: F401

from pytest_auditevals.gate.opening import open_run
from pytest_auditevals.reviews.screens import screens
from pytest_auditevals.systems.prose import prose_issues

REVIEW = """\
Here is my review.

## Gaps
**1. Approval**
- Nobody gives it, against [REG-1].
  - Add a step.

> The text of one.

Two more:
• Records are lost (reg-2), though REG-12 is met.

| Step | Fault |
|---|---|
| Labels | Not counted |

---
### No index
"""
RECALL = TEST.replace("    trial.assert_status()\n    trial.assert_citations()\n", "")


def test_paragraphs_items_and_rows_are_the_issues_and_keep_their_headings():
    assert prose_issues(REVIEW.replace("\n", "\r\n")) == [
        "Here is my review.",
        "## Gaps\n**1. Approval**\n- Nobody gives it, against [REG-1].\n  - Add a step.\n> The text of one.",
        "Two more:\n- Records are lost (reg-2), though REG-12 is met.",
        "Two more:\n| Step | Fault |",
        "Two more:\n| Labels | Not counted |",
        "### No index",
    ]


@pytest.mark.parametrize("provider", ["anthropic", "openai", "openai-chat"])
def test_a_model_is_held_to_no_schema_and_no_status(project, standin, auditevals, provider):  # noqa: F811
    project.write("cases/systems.yaml", f"scripted: {standin.system(provider, schema='text')}\n")
    project.tests(RECALL)
    standin.respond = lambda call: " " if "four" in call.text else REVIEW
    ran = project.run("--audit-run-dir=run")
    assert not any("json" in str(call.body).lower() for call in standin.calls)
    assert (ran.metric("recall")["value"], ran.result["trials"]["invalid"]) == (1, 1)
    assert ran.metric("status_accuracy")["count"] == 0
    assert auditevals("verify", "run", "--json").json["problems"] == []


def test_saying_that_all_is_well_is_no_false_issue(project):
    project.write(
        "cases/systems.yaml", 'scripted: {provider: python, callable: "scripted:review", schema: text}'
    )
    project.tests(RECALL)
    project.script(
        {"A": "No approval (REG-1).", "B": "Late.", "C": "No issues were found.", "D": "All is well."}
    )
    precision = project.run().metric("issue_precision")
    assert (precision["count"], precision["total"]) == (1, 2)
    queue = [each for each in screens(open_run("latest").results) if each.sampled]
    assert {each.kind for each in queue} == {"finding", "case"}


def test_own_code_may_reply_in_prose_and_a_status_cannot_be_asserted(project, mode):
    review = REVIEW.replace("[REG-1]", "REG-1.5")
    test = f"""
        @pytest.mark.goldset("gold")
        def test_app(trial):
            assert trial.run(lambda: {review!r}, schema="text").startswith("Here")
            trial.assert_recall()
        """
    project.tests(test)
    ran = project.run(*mode)
    assert {each["case_id"]: each["found"] for each in ran.result["findings"]} == {"A": 0, "B": 1}
    project.tests(test.replace("assert_recall", "assert_status"))
    ran = project.run()
    assert ran.status != 0 and "prose has no status" in ran.out


def test_a_review_that_approves_of_everything_finds_nothing(project):
    project.write(
        "cases/systems.yaml", 'scripted: {provider: python, callable: "scripted:review", schema: text}'
    )
    project.tests(RECALL)
    project.bars("metric: recall, max_misses: 0", repeats=1)
    praise = (
        "| Area | Result |\n|---|---|\n| Approval (REG-1) | Compliant |\n\n## Records (REG-2)\nNo findings."
    )
    project.script(dict.fromkeys("ABCD", praise))
    ran = project.run("--audit-gate")
    assert (ran.status, ran.metric("recall")["count"]) == (1, 0)


def test_prose_passes_no_bar_on_words_alone(project, auditevals):
    project.write(
        "cases/systems.yaml", 'scripted: {provider: python, callable: "scripted:review", schema: text}'
    )
    project.tests(RECALL)
    project.script(dict.fromkeys("ABCD", "QA gives the approval (REG-1).\n\nRecords last ten years (REG-2)."))
    (project.path / "gold/bars.yaml").unlink(missing_ok=True)
    assert "tell a complaint from praise" in " ".join(project.run().result["provenance"]["cautions"])
    project.bars("metric: recall, max_misses: 0", repeats=1)
    ran = project.run("--audit-gate")
    assert (ran.status, ran.metric("recall")["value"]) == (1, 1)
    assert [each["code"] for each in ran.result["reason_codes"]] == ["prose_unjudged"]
    assert "Name a `judge`" in " ".join(ran.out.split())
    assert auditevals("verify", "latest", "--json").json["problems"] == []
    assert "Name a `judge`" in auditevals("check", "gold", "--system=scripted", "--json").json["problems"][-1]
    project.append("gold/manifest.yaml", "verbatim: true\n")
    assert project.run("--audit-gate").status == 0


def test_a_name_on_a_line_of_prose_passes_no_bar_either(project):
    project.write(
        "cases/systems.yaml", 'scripted: {provider: python, callable: "scripted:review", schema: text}'
    )
    project.tests(RECALL)
    project.write("gold/eval_verification.csv", "case_id,text\nA,INV-7 was paid twice.\n")
    project.write("gold/findings.csv", "case_id,failure_type,item\nA,retention,INV-7\n")
    project.script({"A": "INV-7\n\nThis invoice is in order."})
    project.bars("metric: recall, max_misses: 0", repeats=1)
    assert [each["code"] for each in project.run().result["reason_codes"]] == ["prose_unjudged"]


def test_a_keyword_in_the_quoted_place_does_not_say_what_is_wrong(project):
    project.write(
        "cases/systems.yaml", 'scripted: {provider: python, callable: "scripted:review", schema: text}'
    )
    project.tests(RECALL)
    clause = "The operator releases their own batch"
    rows = "".join(f"{id},Lots are numbered. {clause}.,Self-release,retention,{clause},own\n" for id in "AB")
    project.write(
        "gold/eval_verification.csv", f"case_id,text,planted_issue,failure_type,quote,keywords\n{rows}"
    )
    project.script(
        {"A": f'"{clause}" needs a bigger font.', "B": f'"{clause}": nobody may pass their own work.'}
    )
    assert {each["case_id"]: each["found"] for each in project.run().result["findings"]} == {"A": 0, "B": 1}


def test_what_own_code_only_thought_is_not_raised(project):
    project.tests("""
        @pytest.mark.goldset("gold")
        def test_app(trial):
            trial.run(lambda: "<think>\\nNo approval (REG-1)?\\n</think>\\n\\nAll is well.", schema="text")
            trial.assert_recall()
        """)
    assert project.run().metric("recall")["count"] == 0
