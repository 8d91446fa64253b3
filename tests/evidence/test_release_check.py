"""A figure in Markdown passes only if a standing run has it."""

from harness import CASES, CLEAN, RIGHT

# Recall is 5 of 6: the critical finding 3 of 3, the minor one 2 of 3. 11 of 12 trials pass.
BACKED = [
    "Recall is 83.3% (5 of 6), and the pass rate is **0.92**.",
    "It has 83% recall over 3 repeats\nand a `pass_rate` of 91.67 percent (11/12).",
    "Citation recall was 88.9%. Recall on critical findings is 100%.",
    "It finds 67% <!-- recall retention --> of those, over the 80% <!-- recall bar --> asked for.",
    "Recall is 83,3 % (95% interval 15.2% to 98.9%). pass^3 is 0.75.",
    "| system | recall (%) | pass rate |\n|---|---|---|\n| scripted | 83.3 | 91.7% |",
    "| metric | value |\n|---|---|\n| recall, minor | 2/3 |\n| flake rate | 25% |",
    "- Recall: 0.833\n- Status accuracy: 11 out of 12",
]
UNBACKED = [
    "Recall is 83.4%.",
    "Recall is 0.84.",
    "Recall is 83.30%.",
    "Recall is 91.7%.",  # the pass rate
    "Recall is 98.9%.",  # the end of its interval
    "Recall is 10 of 12.",
    "Recall is 83.3.",
    "Recall is 1.0.",
    "Citation recall is 83.3%.",
    "Recall on minor findings is 83.3%.",
    "The pass rate on critical cases is 91.7%.",
    "Recall is 83.3% and precision is 83.3%.",
    "Recall is good. We find 83.3% of them.",
    "Recall rose by 3 points.",
    "Recall lies in 80–90%.",
    "## 99% accurate",
    "> It catches 9 of 10 faults.",
    "It scores `0.97`, or so.",
    "<p align=center>It is right 99&#37; of the time.</p>",
    "![99% right](badge.svg)",
    "It is 99% right. It is fast <!-- unchecked: a benchmark -->.",
    "It is 99% right <!-- unchecked: -->.",
    "<!-- unchecked: a benchmark -->\n\nNo figure here.\n\nIt is 99% right.",
    "| system | recall |\n|---|---|\n| scripted | 93 |",
    '```json\n{"recall": 0.9}\n```',
    "```\nrecall 99% <!-- unchecked: shown as code -->\n```",
]
NO_FIGURES = """\
Version 0.1.0 needs Python 3.11, takes 0.5 s, costs $0.12 and is 0.9× as large. See [this](a/1/2?b=50%25).
Use `--max-drop 0.02` or `at_least: 0.8` on 01/02/2026, under 21 CFR 211.22, with 95% confidence.

```yaml
at_least: 0.8
```
"""
UNCHECKED = """\
85% <!-- unchecked: benchmarks/cache.py --> of tokens are cached.

<!-- unchecked: a simulation -->
| groups | found |
|---|---|
| 10 | 11.9% |
"""


def run(project, folder="runs/example"):
    project.bars("metric: recall, at_least: 0.8", repeats=3)
    project.script({"B/2": CLEAN})
    project.tests(
        '@pytest.mark.goldset("gold", system="scripted")\ndef test_it(trial):\n    trial.assert_recall()'
    )
    return project.run(f"--audit-run-dir={folder}")


def check(project, auditevals, text, *args):
    project.write("README.md", text)
    printed = auditevals("release-check", "README.md", "--json", *args)
    assert printed.status == (not printed.json["passed"])
    return printed.json


def problem(project, auditevals, *args, name="runs/example"):
    (figure,) = check(project, auditevals, f"<!-- run: {name} -->\nRecall is 83.3%.", *args)["figures"]
    return figure["problem"]


def test_a_figure_must_be_that_of_its_metric_at_the_precision_written(project, auditevals):
    printed = run(project).out
    screen = printed[printed.index("gold / scripted") : printed.index("Run: ")]
    for text in [*BACKED, f"```console\n$ pytest --audit-shard 1/4\n{screen}```"]:
        found = check(project, auditevals, f"<!-- run: runs/example -->\n{text}")
        assert found["passed"] and found["backed"], (text, found)
    for text in [*UNBACKED, f"```\n{screen.replace('83.3%', '93.3%')}```"]:
        assert check(project, auditevals, f"<!-- run: runs/example -->\n{text}")["failed"], text


def test_a_figure_with_no_run_fails_on_its_line_unless_it_is_marked(project, auditevals):
    assert check(project, auditevals, NO_FIGURES)["figures"] == []
    found = check(project, auditevals, UNCHECKED)
    assert (found["passed"], found["unchecked"]) == (True, 2)
    project.write("README.md", f"{UNCHECKED}\nA first line. And\nthen recall is 93%.\n")
    printed = auditevals("release-check", "README.md")
    assert (printed.status, printed.out.startswith("README.md:9: 93%: no run is named")) == (1, True)


def test_each_system_has_its_own_figures(project, auditevals):
    run(project)
    project.write("cases/perfect.py", f"def review(request):\n    return {RIGHT}[request.case_id]")
    project.append("cases/systems.yaml", 'scripted-2: {provider: python, callable: "perfect:review"}')
    project.run("--audit-system=scripted", "--audit-system=scripted-2", "--audit-run-dir=two")
    for text, passed in {
        "<!-- run: two -->\nRecall is 100%.": False,
        "<!-- run: two -->\nFor scripted, recall is 100%.": False,
        "<!-- run: two -->\nFor scripted-2, recall is 100%.": True,
        "<!-- run: two scripted -->\nRecall is 83%, against 100% <!-- scripted-2 recall -->.": True,
        "<!-- run: two -->\n| | scripted | scripted-2 |\n|-|-|-|\n| recall | 83% | 100% |": True,
        "<!-- run: two -->\n| | scripted-2 | scripted |\n|-|-|-|\n| recall | 83% | 100% |": False,
    }.items():
        assert check(project, auditevals, text)["passed"] is passed, text


def test_the_run_must_be_verified_whole_and_not_superseded(project, auditevals):
    run(project)
    assert problem(project, auditevals, "--run=ci=runs/example", name="ci") is None
    assert "there is no run 'ci'" in problem(project, auditevals, name="ci")
    assert "names no one run" in problem(project, auditevals, name="latest")

    project.write(
        "retractions.yaml", "figures: [{value: 0.833, replacement: 80%, reason: a label was wrong}]"
    )
    assert problem(project, auditevals) == "retracted (a label was wrong). Use 80%."
    assert not check(project, auditevals, "83.3% <!-- unchecked: old -->")["passed"]
    assert check(project, auditevals, "We once said 83.3% <!-- retracted -->.")["passed"]
    project.write("retractions.yaml", "runs: [{run: runs/example, replacement: runs/new, reason: a leak}]")
    assert "superseded by runs/new (a leak)" in problem(project, auditevals)
    project.write("retractions.yaml", "")

    project.script({})
    project.run("--audit-run-dir=runs/part", "-k", "B-r2")
    assert problem(project, auditevals) is None
    assert "is partial" in problem(project, auditevals, name="runs/part")
    project.run("--audit-run-dir=runs/later")
    assert "runs/later is a later run of gold / scripted" in problem(project, auditevals)
    project.write("gold/eval_verification.csv", CASES.replace("minor", "major"))
    assert "gold has changed since" in problem(project, auditevals)
    project.append("runs/example/results.jsonl", "\n")
    assert "not verified: results.jsonl was added to" in problem(project, auditevals)
