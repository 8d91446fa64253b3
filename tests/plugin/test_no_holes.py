"""What never ran, or what no bar covers, does not pass unseen."""

import shutil

import pytest
from harness import CASES, CLEAN, MANIFEST, TEST, codes


def with_column(project, name, *cells):
    rows = zip(CASES.splitlines(), (name, *cells), strict=True)
    project.write("gold/eval_verification.csv", "".join(f"{row},{cell}\n" for row, cell in rows))


def test_a_goldset_whose_test_file_was_renamed(project, auditevals):
    project.bars("metric: pass_rate, at_least: 1", repeats=1)
    shutil.copytree(project.path / "gold", project.path / "hard")
    shutil.copytree(
        project.path / "gold", project.path / "no-bars", ignore=shutil.ignore_patterns("bars.yaml")
    )
    project.tests(TEST.replace('"gold"', '"hard"'), name="hard_tests.py")
    ran = project.run("cases", "--audit-gate", "-n", "2")
    assert (ran.status, ran.verdict) == (1, "pass")
    assert ran.summary["gate"]["reason_codes"] == [
        {"code": "not_collected", "details": {"goldsets": ["hard"]}}
    ]
    ran = project.run("cases/test_it.py", "--audit-gate")
    assert (ran.status, codes(ran.summary)) == (0, ["not_named"]) and "names them: hard" in ran.out
    project.run("--audit-shard=1/1", "--audit-run-dir=shard")
    assert auditevals("merge", "shard", "-o", "merged").status == 1
    project.append("hard/manifest.yaml", "retired: true\n")
    ran = project.run("--audit-gate")
    assert (ran.status, codes(ran.summary)) == (0, [])


def test_blank_is_a_slice(project):
    with_column(project, "region", "", "EU", "EU", "EU")
    project.bars("metric: recall, per: region, max_misses: 0", "metric: pass_rate, at_least: 0.5", repeats=1)
    project.script({"A": CLEAN})
    ran = project.run()
    judged = {bar["where"]["region"]: bar["verdict"] for bar in ran.result["bars"] if bar["per"]}
    assert (ran.verdict, judged) == ("fail", {"": "fail", "EU": "pass"}) and "region blank" in ran.out


@pytest.mark.parametrize(
    "bar",
    [
        "metric: recall, at_least: 0",
        "metric: false_pass_rate, at_most: 100%",
        "metric: recall, max_misses: 4",
    ],
)
def test_a_bar_that_cannot_fail_is_refused(project, bar):
    project.bars(bar)
    ran = project.run()
    assert (ran.status, project.calls) == (4, []) and "even the worst system would meet it" in ran.out


def test_a_failure_type_that_nothing_tests_is_named(project):
    project.write("gold/manifest.yaml", MANIFEST.replace("failure_types:", "failure_types:\n  overdue: {}"))
    project.bars("metric: recall, per: failure_type, max_misses: 1")
    ran = project.run()
    untested = {"code": "untested_types", "details": {"failure_types": ["overdue"]}}
    assert ran.verdict == "pass" and untested in ran.result["provenance"]["caution_codes"]
    assert "overdue" in ran.out
    project.append("cases/systems.yaml", "second: {extends: scripted}\nthird: {extends: scripted}\n")
    brief = project.run(*(f"--audit-system={name}" for name in ("scripted", "second", "third"))).out
    assert "overdue" in brief.partition("(-v shows each in full)")[0]


def test_a_blank_split_is_dev_to_a_run_and_to_a_bar(project):
    with_column(project, "split", "", "dev", "selection", "selection")
    project.bars("metric: recall, where: {split: dev}, max_misses: 0", repeats=1)
    assert [case["case_id"] for case in project.run("--audit-split=dev").result["cases"]] == ["A", "B"]
    assert project.run().result["bars"][0]["total"] == 2


def test_the_plugin_can_be_turned_off_by_its_name(pytester):
    pytester.makepyfile("def test_it(): pass")
    assert pytester.runpytest("--audit-repeats=2").ret == 0
    assert pytester.runpytest("-p", "no:auditevals", "--audit-repeats=2").ret == 4


@pytest.mark.parametrize("by", ["bar", "assertion"])
def test_a_finding_with_no_severity_does_not_escape_a_filter_on_severity(project, by):
    project.script({"B": CLEAN})
    project.bars("metric: pass_rate, at_least: 0.5", repeats=1)
    if by == "bar":
        project.append(
            "gold/bars.yaml", "#\n  - {metric: recall, where: {severity: critical}, max_misses: 0}"
        )
    else:
        project.tests(TEST + '    trial.assert_zero_miss(severity="critical")\n')
    assert project.run().verdict == "pass"
    project.write("gold/eval_verification.csv", CASES.replace("minor", ""))
    ran = project.run()
    assert ran.status == 4 and "severity is blank for B retention" in ran.out


def test_a_scored_test_that_pytest_never_saw(project):
    project.bars("metric: pass_rate, at_least: 1", repeats=1)
    project.write("scores.yaml", "bars: [{metric: roc_auc, at_least: 0.9}]")
    scored = '@pytest.mark.scored(bars="scores.yaml")\ndef {}(scored): ...\n'
    project.tests(scored.format("test_scores"), name="deeper/scores.py")
    project.tests(scored.format("check_scores"), name="test_renamed.py")
    project.tests("@pytest.mark.scored\ndef test_scores(scored): ...\n", name="no_bars.py")
    project.tests(f"EXAMPLE = '''\n{scored.format('test_scores')}'''", name="in_a_string.py")
    project.tests(scored.format("test_scores"), name=".venv/scores.py")
    ran = project.run("--audit-gate", "-n", "2")
    files = {"tests": ["cases/deeper/scores.py", "cases/test_renamed.py"]}
    assert (ran.status, ran.summary["gate"]["reason_codes"]) == (
        1,
        [{"code": "tests_not_collected", "details": files}],
    )
    ran = project.run("cases/test_it.py", "--audit-gate")
    assert (ran.status, codes(ran.summary)) == (0, ["not_named"]) and "test_renamed.py" in ran.out


def test_a_test_that_is_misnamed_or_shadowed_shuts_the_gate(project):
    project.bars("metric: pass_rate, at_least: 1", repeats=1)
    other = TEST.replace("scripted", "other")
    project.tests(other, name="other_eval.py")
    project.tests(other + TEST)
    project.tests(TEST.replace('"gold"', '"elsewhere/retired"'), name="retired.py")
    project.tests('held = pytest.mark.scored(bars="b.yaml")\n@held\ndef test_it(scored): ...', name="held.py")
    project.tests('shared = pytest.mark.goldset("gold", system="scripted")', name="marks.py")
    ran = project.run("--audit-gate")
    (reason,) = ran.summary["gate"]["reason_codes"]
    assert reason["details"] == {
        "tests": ["cases/held.py", "cases/other_eval.py", "cases/test_it.py::test_it"]
    }
    assert (ran.status, project.run("cases/test_it.py", "--audit-gate").status) == (1, 1)


def test_a_problem_case_with_no_severity_does_not_escape_a_bar_on_status(project):
    rows = "A,One.,issues found,critical\nB,Two.,issues found,\nC,Three.,verified,\n"
    project.write("gold/eval_verification.csv", f"case_id,text,expected_status,severity\n{rows}")
    project.bars("metric: false_pass_rate, where: {severity: critical}, max_misses: 0", repeats=1)
    ran = project.run()
    assert ran.status == 4 and "severity is blank for B, so" in ran.out


def test_a_bar_says_how_much_of_what_it_missed_is_not_listed(project):
    ids = [f"c{n}" for n in range(23)]
    rows = "".join(f"{id},Words {id}.,incomplete\n" for id in ids)
    project.write("gold/eval_verification.csv", f"case_id,text,expected_status\n{rows}")
    project.script(dict.fromkeys(ids, CLEAN))
    project.bars("metric: pass_rate, at_least: 1", repeats=1)
    ran = project.run()
    (bar,) = ran.result["bars"]
    assert (len(bar["missed"]), bar["more_missed"]) == (20, 3)
    assert ran.junit.find("testcase[@classname='auditevals.bars']/failure").text.endswith("and 3 more")
