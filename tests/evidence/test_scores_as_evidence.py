"""A test that measures scores goes through lock, merge, verify and release-check like a goldset's."""

TEST = """
@pytest.mark.scored(bars="alert-bars.yaml", name="payments")
def test_alerts(scored):
    scored.alerts("rows.csv", unit="account", time="day", score="risk", label="bad", budget=2)
"""
ROWS = ["account,day,bad,risk", *(f"a{i},2026-01-05,{int(i in (0, 5))},{10 - i}" for i in range(10))]


def test_scores_are_locked_merged_verified_and_cited(project, auditevals):
    project.bars("metric: recall, at_least: 1", repeats=1)
    project.write("rows.csv", "\n".join(ROWS))
    project.write("alert-bars.yaml", "bars: [{metric: lift, where: {days: binding}, at_least: 2}]")
    project.tests(TEST, "test_alerts.py")
    for index in (1, 2):
        project.run(f"--audit-shard={index}/2", f"--audit-run-dir=s{index}")
    merged = auditevals("merge", "s1", "s2", "-o", "runs/all", "--json")
    scores = merged.json["results"][1]
    assert (merged.status, scores["verdict"], scores["bars"][0]["value"]) == (0, "pass", 2.5)
    assert auditevals("verify", "runs/all").status == auditevals("lock", "runs/all").status == 0

    for text, status in {
        "With a budget of 2 on binding days, the lift is 2.5.": 0,
        "With a budget of 2 on binding days, the lift is 3.5.": 1,
        "With 2 alerts a day, recall over all days is 50%.": 0,
        "Recall is 50%.": 1,  # The goldset's is 100%.
    }.items():
        project.write("README.md", f"<!-- run: runs/all -->\n{text}")
        assert auditevals("release-check", "README.md").status == status, text

    assert project.run("--audit-gate", "--audit-shard=2/2").status == 0
    project.write("alert-bars.yaml", "bars: [{metric: lift, where: {days: binding}, at_least: 1.5}]")
    project.write("rows.csv", "\n".join(row for row in ROWS if not row.startswith("a5")))
    ran = project.run("--audit-gate")
    assert (ran.status, ran.verdict) == (1, "pass")
    assert [reason.rpartition(": ")[2] for reason in ran.summary["gate"]["reasons"]] == [
        "lift bar lowered from 2 to 1.5",
        "1 positive removed",
        "1 unit removed",
    ]
    assert "test_alerts did not run" in project.run("--audit-gate", "cases/test_it.py").out
