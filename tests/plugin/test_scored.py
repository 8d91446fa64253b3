"""Bars on a table of scores."""

import hashlib

import pytest

TEST = """
@pytest.mark.scored(bars="alert-bars.yaml", name="payments")
def test_alerts(scored):
    scored.alerts("rows.csv", unit="account", time="day", score=["good", "poor"], label="bad", budget=2)
"""


@pytest.fixture
def scores(project):
    """Ten accounts, two of them bad. One seed ranks both first, and the other only one."""
    rows = [f"a{i},2026-01-05,{int(i < 2)},{10 - i},{0 if i == 1 else 10 - i}" for i in range(10)]
    project.write("rows.csv", "\n".join(["account,day,bad,good,poor", *rows]))
    project.write(
        "alert-bars.yaml", "bars: [{name: lift, metric: lift, where: {days: binding}, at_least: 2}]"
    )
    project.tests(TEST)
    return project


def test_the_worst_seed_is_judged_and_reaches_every_output(scores, mode):
    ran = scores.run("--audit-gate", *mode)
    assert (ran.status, ran.verdict, ran.result["kind"]) == (0, "pass", "scores")
    assert [(bar["value"], bar["where"]["seed"]) for bar in ran.result["bars"]] == [(2.5, "worst")]
    assert (
        ran.result["inputs"][0]["sha256"]
        == hashlib.sha256((scores.path / "rows.csv").read_bytes()).hexdigest()
    )
    assert len(ran.junit.findall("testcase[@classname='auditevals.bars']")) == 1 and ran.result["plots"]


def test_a_bar_that_is_not_met_or_selects_nothing_fails(scores):
    scores.write(
        "alert-bars.yaml",
        """
        bars:
          - {metric: lift, where: {days: all}, at_least: 3}
          - {metric: lift, where: {days: all, seed: good}, at_least: 3}
          - {metric: lift, where: {days: all, budget: [2, 50]}, at_least: 1}
          - {metric: auroc, at_least: 0.5}
        """,
    )
    ran = scores.run()
    assert (ran.status, ran.verdict) == (1, "fail") and "measured no lift with budget 50" in ran.out
    assert [bar["verdict"] for bar in ran.result["bars"]] == ["fail", "pass", "pass", "fail", "fail"]


@pytest.mark.parametrize("body", ["pass", "pytest.skip()", "scored.alerts('none.csv')"])
def test_a_test_that_measures_nothing_is_incomplete(scores, body):
    scores.tests(TEST.partition("    scored.alerts")[0] + f"    {body}\n")
    ran = scores.run()
    assert (ran.status, ran.verdict) == (1, "incomplete")


def test_an_unknown_metric_is_a_usage_error(scores):
    scores.write("alert-bars.yaml", "bars: [{metric: lifts, at_least: 2}]")
    ran = scores.run()
    assert ran.status == 4 and "alert-bars.yaml:1" in ran.out and "Did you mean 'lift'?" in ran.out


def test_only_the_first_shard_measures(scores):
    assert [len(scores.run(f"--audit-shard={i}/2").summary["results"]) for i in (1, 2)] == [1, 0]


def test_bars_for_goldsets_are_refused_where_there_is_none(scores):
    ran = scores.run("--audit-bars=alert-bars.yaml")
    assert ran.status == 4 and "applies to no goldset" in ran.out
