"""--audit-baseline, the same test in `compare`, and close calls."""

import pytest
from harness import CASES, CLEAN, RIGHT, TEST, codes

BASELINE = "--audit-baseline=base"


@pytest.fixture
def based(project):
    project.bars("name: overall, metric: pass_rate, at_least: 0.1", repeats=6)
    assert project.run("--audit-run-dir=base").status == 0
    return project


def test_a_lost_case_fails_the_run_and_is_named_in_every_output(based, auditevals):
    same = based.run(BASELINE, "--audit-gate")
    assert (same.status, same.summary["baseline"]["verdict"]) == (0, "pass")
    based.script({"B": CLEAN})
    ran = based.run(BASELINE, "--audit-markdown=out.md", "-n", "2")
    assert (ran.status, ran.verdict, codes(ran.result)) == (1, "fail", ["cases_fell"])
    (fell,) = ran.result["baseline"]["fell"]
    assert (fell["case_id"], fell["before"], fell["after"]) == ("B", [0, 6], [6, 6])
    (failure,) = ran.junit.iter("failure")
    for text in (ran.out, failure.text, (based.path / "out.md").read_text("utf-8")):
        assert "B: 0 misses in 6 repeats, and now 6 misses in 6" in text
    (pair,) = auditevals("compare", "base", "latest", "--json").json["comparisons"]
    assert (pair["finding"], pair["on_these_cases"]["finding"]) == ("no difference found", "worse")
    assert "On these 4 cases: better" in auditevals("compare", "latest", "base").out
    (based.path / "base").rename(based.path / "gone")
    assert auditevals("verify", "latest", "--json").json["problems"] == []


def test_a_fall_that_is_spread_over_cases_fails_by_the_total(based):
    based.script({f"{case}/{repeat}": CLEAN for case in "ABD" for repeat in (1, 2)})
    ran = based.run(BASELINE)
    assert codes(ran.result) == ["total_fell"]
    assert [fall["case_id"] for fall in ran.result["baseline"]["fell"]] == ["A", "B", "D"]


def test_a_finding_is_lost_in_a_case_that_failed_already(project):
    project.bars("metric: pass_rate, at_least: 0.1", repeats=6)
    project.script({"B": RIGHT["B"] | {"citations": ["REG-2", "REG-99"]}})
    project.run("--audit-run-dir=base")
    project.script({"B": CLEAN})
    (fell,) = project.run(BASELINE).result["baseline"]["fell"]
    assert (fell["case_id"], fell["finding"]) == ("B", "Records go too soon")


def test_stopping_early_does_not_get_round_it(based):
    based.write("gold/eval_verification.csv", f"{CASES}E,four,Is it new?,incomplete,,,,,\n")
    based.script({"B": CLEAN, "E": RIGHT["D"]})
    ran = based.run(BASELINE, "--audit-stop-early")
    assert (codes(ran.result), ran.result["baseline"]["after"]) == (["cases_fell"], [6, 24])
    assert ran.summary["stopped"]


def test_shards_are_held_to_it_when_they_are_merged(based, auditevals):
    based.script({"B": CLEAN})
    for shard in (1, 2):
        assert based.run(BASELINE, f"--audit-shard={shard}/2", f"--audit-run-dir=s{shard}").status == 0
    merged = auditevals("merge", "s1", "s2", "-o", "merged", "--json")
    assert (merged.status, merged.json["baseline"]["verdict"]) == (1, "fail")


def test_an_error_proves_nothing_and_a_resume_keeps_the_baseline(based):
    based.script({"B": CLEAN, "C/1": "crash"})
    assert based.run(BASELINE).result["baseline"]["verdict"] == "incomplete"
    refused = based.run("--audit-baseline=latest")
    assert refused.status == pytest.ExitCode.USAGE_ERROR and "is incomplete" in refused.out
    based.script({"B": CLEAN})
    assert codes(based.run("--audit-resume=latest").result) == ["cases_fell"]


def test_what_would_hide_a_regression_is_refused_failed_or_said(based):
    based.tests(TEST.replace("    trial.assert_citations()\n", ""))
    assert codes(based.run(BASELINE).result) == ["assertions_dropped"]
    based.tests(TEST)
    based.bars("metric: pass_rate, at_least: 0.1", repeats=1)
    based.write("gold/eval_verification.csv", CASES.replace("D,four", "E,four"))
    based.script({"E": RIGHT["D"]})
    ran = based.run(BASELINE)
    held = ran.result["baseline"]
    assert (held["too_few_repeats"], held["added"], held["removed"]) == (True, ["E"], ["D"])
    assert "too few repeats" in ran.out
    based.script({"E": RIGHT["D"], "B": CLEAN})
    ran = based.run(BASELINE)
    assert (ran.result["baseline"]["lost"], "no worse" in ran.out, "now never: B" in ran.out) == (
        ["B"],
        False,
        True,
    )
    based.write("gold/eval_verification.csv", CASES.replace("incomplete", "verified"))
    calls, ran = based.calls, based.run(BASELINE)
    assert (ran.status, based.calls) == (
        pytest.ExitCode.USAGE_ERROR,
        calls,
    ) and "D (expected_status)" in ran.out


def test_a_bar_that_a_rerun_could_turn_says_so(project):
    critical = "metric: recall, where: {severity: critical}, max_misses: 0"
    project.bars(critical, "metric: pass_rate, at_least: 0.5", repeats=6)
    assert "Close call" not in project.run().out
    project.script({"A/3": CLEAN})
    ran = project.run()
    close, clear = (bar["rerun_turns"] for bar in ran.result["bars"])
    assert close == pytest.approx(5 / 11) and clear < 0.01
    assert (
        ran.out.count("Close call") == 1
        and "about 5 in 10 reruns of the same system would meet it" in ran.out
    )


def test_trying_again_does_not_make_the_fall_its_own_baseline(based):
    based.script({"B": CLEAN})
    again = ("--audit-gate", "--audit-baseline=latest")
    fallen = based.run(*again).summary
    assert fallen["baseline"]["verdict"] == "fail"
    assert based.run(*again).status == pytest.ExitCode.USAGE_ERROR
    based.run("-k", "B-r1")  # A look at the case that fell.
    assert based.run(*again).status == pytest.ExitCode.USAGE_ERROR
    assert based.run("--audit-gate", f"--audit-baseline={fallen['run']}").status == 0


def test_a_result_that_only_the_baseline_has_is_named(project):
    project.append("cases/systems.yaml", "other: {extends: scripted}\n")
    project.run("--audit-run-dir=base", "--audit-system=scripted", "--audit-system=other")
    ran = project.run(BASELINE)
    assert "only_in_baseline" in str(ran.result["provenance"]["caution_codes"]) and "gold / other" in ran.out
    assert "only_in_baseline" not in str(
        project.run("--audit-baseline=latest", "--audit-system=other").summary
    )
