"""`check` holds systems that do no work against the bars, and says what a judge needs and takes."""

from pathlib import Path

import pytest
from harness import MANIFEST

GOLDSETS = sorted(bars.parent for bars in Path(__file__).parents[2].glob("goldsets/*/bars.yaml"))
RECALL, REAL = "metric: recall, at_least: 0.9", "metric: issue_precision, at_least: 0.5"
PASTED = {"paste the document", "paste the rules"}


def passing(done):
    return {each["name"] for each in done.json["decoys"] if each["meets_the_bars"]}


@pytest.mark.parametrize("folder", GOLDSETS, ids=lambda folder: folder.name)
def test_no_decoy_passes_an_example(auditevals, folder):
    done = auditevals("check", folder, "--json")
    assert (done.status, passing(done)) == (0, set()) and len(done.json["decoys"]) >= 5


@pytest.mark.parametrize(
    ("bars", "manifest", "decoys"),
    [
        ([RECALL, REAL], "", set()),
        ([RECALL], "", {"flood"}),
        ([RECALL], "depth: 3", set()),
        ([RECALL], "depth: 3\nlanguage: finnish", {"deny everything"}),
        ([RECALL], "verbatim: true", {"flood", "deny everything", "paste the rules"}),
        (
            ["metric: false_alarm_rate, at_most: 0.1"],
            "",
            {"always clean", "flood", "deny everything", *PASTED},
        ),
    ],
)
def test_a_decoy_that_meets_the_bars_is_a_problem(project, auditevals, bars, manifest, decoys):
    project.append("gold/manifest.yaml", manifest)
    project.bars(*bars)
    done = auditevals("check", "gold", "--json")
    assert (passing(done), done.status, len(done.json["problems"])) == (decoys, bool(decoys), len(decoys))


def test_findings_with_only_citations_fall_to_anything_that_cites(project, auditevals):
    project.write(
        "gold/findings.csv", "case_id,failure_type,citations\nA,retention,REG-1\nB,retention,REG-2\n"
    )
    project.bars(RECALL)
    assert passing(auditevals("check", "gold", "--json")) == {"always flag", "flood", *PASTED}


def test_a_judge_is_in_the_estimate_and_needs_enough_findings(project, auditevals):
    project.write("gold/manifest.yaml", f"{MANIFEST}judge: grader\n")
    prices = "prices: {input: 1, output: 1}"
    project.append("cases/systems.yaml", f"grader: {{provider: openai-chat, model: m, {prices}}}\n")
    project.bars(RECALL, REAL, repeats=3)
    found = auditevals("check", "gold", "--system=scripted", "--json").json
    assert [(each["system"], each["calls"]) for each in found["estimates"]] == [
        ("scripted", 12),
        ("grader", 6),
    ]
    assert found["estimates"][1]["cost"] > 0
    (problem,) = found["problems"]
    assert "never be validated" in problem and "true misses of 14 findings, and it has 2" in problem
    project.append("gold/bars.yaml", "judges: {catches_misses: 0.2}\n")
    assert auditevals("check", "gold").status == 0
