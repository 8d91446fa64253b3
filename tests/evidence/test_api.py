"""The package's public names, and planning from a pilot run."""

import subprocess
import sys

import pytest
from harness import CLEAN, RIGHT

import pytest_auditevals
from pytest_auditevals import InputError, load_run


def test_the_package_loads_nothing_until_a_name_is_used():
    code = "import sys, pytest_auditevals; print([m for m in sys.modules if 'pyd' in m or 'evals.' in m])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
    assert [
        getattr(pytest_auditevals, name).__name__ for name in pytest_auditevals.__all__
    ] == pytest_auditevals.__all__
    with pytest.raises(AttributeError):
        pytest_auditevals.Trail  # noqa: B018


def test_the_observations_give_every_rate_of_the_summary(project):
    project.script({"A/1": CLEAN, "C/2": "crash", "B/2": "not JSON"})
    ran = project.run("--repeats=2")
    run = load_run()
    assert (run.id, run.verdict, run.summary) == (ran.summary["run"], "incomplete", ran.summary)
    frame = run.observations()
    for rate in ran.result["metrics"]:
        if rate["metric"] == "recall" or not rate["where"]:
            rows = frame[frame.metric == rate["metric"]]
            for tag, value in rate["where"].items():
                rows = rows[rows[tag] == value]
            assert (rows.hit.sum(), len(rows)) == (rate["count"], rate["total"])
    trials = run.trials().set_index(["case_id", "repeat"])
    assert trials.outcome.value_counts().to_dict() == {"pass": 5, "miss": 1, "invalid": 1, "error": 1}
    assert (trials.output["A", 2], trials.severity["A", 2]) == (RIGHT["A"], "critical")
    (run.folder / "replies.jsonl").write_text("")
    with pytest.raises(InputError, match=r"replies\.jsonl was cut short"):
        load_run(run.folder)


def test_repeats_are_planned_from_the_flakiest_finding_of_a_pilot(project, auditevals):
    project.script({"A/1": CLEAN, "A/2": CLEAN, "A/3": CLEAN, "B/1": CLEAN})
    project.run("--repeats=10")
    planned = auditevals("plan", "repeats", "--pilot", "latest", "--json").json
    assert (planned["repeats"], planned["miss_rate"], planned["pilot"]["case_id"]) == (9, 0.3, "A")
    assert (planned["rarest"]["repeats"], planned["rarest"]["case_id"]) == (29, "B")
    assert "missed in 3 of 10" in auditevals("plan", "repeats", "--pilot", "latest").out
    assert auditevals("plan", "repeats", "--pilot", "latest", "--miss-rate", 0.1).status == 2
    project.script({"A": CLEAN})
    project.run("--repeats=2")
    refused = auditevals("plan", "repeats", "--pilot", "latest")
    assert (refused.status, "shows no miss rate" in refused.err) == (2, True)
