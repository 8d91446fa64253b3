"""`runs`, `show`, and the message of a failed test."""

import shutil
from pathlib import Path

import pytest
from harness import CLEAN, RIGHT, TEST

NEAR = RIGHT["A"] | {"issues": ["The logo is old.", "Nobody signs off the batch."]}


def test_runs_lists_each_try_with_its_trend_and_any_name_finds_it(project, auditevals):
    assert auditevals("runs", "--json").json["runs"] == []
    project.write("gold/bars.yaml", "primary: recall\n")
    project.script({"A": CLEAN})
    project.run("--audit-note=first try", "--audit-run-dir=elsewhere")
    project.script({})
    project.run("--audit-note=better")
    project.run("-k", "B-r1")
    first, better, subset = runs = auditevals("runs", "--json").json["runs"]
    assert [(each["note"], each["verdict"], each["metric"], each["value"]) for each in runs] == [
        ("first try", "fail", "recall", 0.5),
        ("better", "none", "recall", 1),
        ("", "partial", "recall", 1),
    ]
    lines = auditevals("runs").out.splitlines()
    assert lines[2].endswith("+50.0") and lines[3].endswith("other cases or labels")
    assert f"▁█  best 100.0%, in {better['run']} (better), of the 2 runs" in lines[5]
    names = {"latest": subset, "previous": better, "first try": first, first["run"][-6:]: first}
    assert all(
        auditevals("show", name, "B", "--json").json["run"] == run["run"] for name, run in names.items()
    )

    folder = project.path / ".auditevals/runs"
    (folder / better["run"] / "seal.json").unlink()
    (project.path / "elsewhere/brief.json").write_text("{")
    shutil.rmtree(folder / subset["run"])
    listed = auditevals("runs", "--json").json
    assert ([each["verdict"] for each in listed["runs"]], listed["unreadable"]) == (
        ["unfinished"],
        ["elsewhere"],
    )
    assert auditevals("show", "latest", "B").status == 2


def test_a_run_of_an_earlier_release_is_listed_and_shown(pytester, auditevals):
    stored = sorted(Path(__file__).parents[1].glob("formats/**/seal.json"))
    for number, seal in enumerate(stored):
        shutil.copytree(seal.parent, pytester.path / f".auditevals/runs/{number}")
    listed = auditevals("runs", "--json").json
    assert listed["unreadable"] == [] and len({each["run"] for each in listed["runs"]}) == len(stored) > 0
    assert any(each["value"] for each in listed["runs"])


def test_show_has_the_request_each_distinct_answer_and_the_closest_issue(project, auditevals, standin):
    project.append("cases/systems.yaml", f"model: {standin.system()}\n")
    standin.respond = lambda call: CLEAN
    project.tests(TEST.replace('"scripted"', '["scripted", "model"]'))
    project.script({"A/2": NEAR, "A/4": NEAR, "A/3": "crash", "B": RIGHT["B"] | {"rationale": "A"}})
    project.run("--repeats=4")
    by_system = {each["system"]: each for each in auditevals("show", "latest", "A", "--json").json["results"]}
    crash, near, right = answers = by_system["scripted"]["answers"]
    assert [(each["repeats"], each["outcome"]) for each in answers] == [
        ([3], "error"),
        ([2, 4], "miss"),
        ([1], "pass"),
    ]
    assert "the system broke" in crash["messages"][0] and right["findings"][0]["found"]
    (missed,) = near["findings"]
    assert (missed["found"], missed["issues"], "approval" in missed["explanation"]) == (False, [2], True)
    (sent,) = by_system["model"]["sent"]
    assert "Who approves?" in str(sent) and "How long" not in str(sent)
    printed = auditevals("show", "latest", "A", "--system=model").out
    assert "  | The text of one.\n" in printed and "rationale: Nothing seen." in printed
    refused = auditevals("show", "latest", "a")
    assert refused.status == 2 and "Did you mean 'A'?" in refused.err


def test_a_failed_test_prints_the_answer_and_the_closest_issue(project, mode):
    project.script({"A": NEAR})
    message = project.run(*mode).junit.find("testcase/failure").text
    assert "issue 2: Nobody signs off the batch." in message and "auditevals show latest A" in message
    assert "Issue 2" in message.splitlines()[0]


@pytest.mark.parametrize("name", ["brief.json", "replies.jsonl", "results.jsonl"])
def test_an_edited_run_is_neither_listed_nor_shown_as_it_is(project, auditevals, name):
    project.bars("metric: pass_rate, at_least: 1", repeats=1)
    project.run("--audit-run-dir=run")
    path = project.path / "run" / name
    path.touch()
    assert auditevals("runs", "--json").json["runs"][0]["verdict"] == "pass"
    assert auditevals("show", "latest", "A", "--json").json["edits"] == []
    path.write_bytes(path.read_bytes().replace(b"pass", b"miss").replace(b"approval", b"APPROVAL"))
    (listed,) = auditevals("runs", "--json").json["runs"]
    assert (listed["verdict"], listed["value"]) == ("edited", None)
    assert f"{name} was changed" in auditevals("show", "latest", "A").out
