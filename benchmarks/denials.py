"""How many remarks that all is well are credited as findings, and how many complaints are lost.

    python benchmarks/denials.py ['{provider: anthropic, model: ...}']

With a system, that is the judge, and gets 20 findings a call.
Otherwise each finding has one keyword, which both of its remarks say.
docs/reference/findings.md has the figures.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

REMARKS = Path(__file__).parents[1] / "tests/findings/model-written-remarks.jsonl"
POINTS = [*map(json.loads, REMARKS.read_text("utf-8").splitlines())]
CASES = 10
TEST = """import pytest

@pytest.mark.goldset("gold", system=["first", "second"])
def test_remarks(trial):
    trial.assert_recall()
"""


def kind_of(system, number):
    """Each answer denies half of its findings, and the two systems deny different halves."""
    return "denial" if (number // CASES + (system == "first")) % 2 else "complaint"


def build(project, judge):
    (gold := project / "gold").mkdir()
    (gold / "manifest.yaml").write_text("provenance: fixture\n" + "judge: grader\n" * bool(judge))
    (gold / "eval_verification.csv").write_text("case_id,text\n" + "".join(f"c{n},-\n" for n in range(CASES)))
    with (gold / "findings.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [[f"c{n % CASES}", f"F{n}", "gap", p["keyword"], p["finding"]] for n, p in enumerate(POINTS)]
        csv.writer(file).writerows(
            [["case_id", "finding_id", "failure_type", "keywords", "description"], *rows]
        )
    (cases := project / "cases").mkdir()
    systems = f"grader: {judge}\n" if judge else ""
    for system in ("first", "second"):
        said, lines = [point[kind_of(system, n)] for n, point in enumerate(POINTS)], ""
        for n in range(CASES):
            Random(n).shuffle(issues := said[n::CASES])
            answer = {"status": "issues found", "issues": issues, "citations": [], "rationale": ""}
            lines += json.dumps({"case_id": f"c{n}", "output": answer}) + "\n"
        (cases / f"{system}.jsonl").write_text(lines)
        systems += f"{system}: {{provider: recorded, file: {system}.jsonl}}\n"
    (cases / "systems.yaml").write_text(systems)
    (cases / "test_remarks.py").write_text(TEST)
    (project / "pytest.ini").write_text("[pytest]\n")


def measure(judge):
    with tempfile.TemporaryDirectory() as folder:
        build(project := Path(folder), judge)
        command = [sys.executable, "-m", "pytest", "-q", "--repeats=1", "--audit-json=summary.json"]
        subprocess.run(command, cwd=project, capture_output=True)
        results = json.loads((project / "summary.json").read_bytes())["results"]
    found = {"denial": 0, "complaint": 0}
    for result in results:
        for each in result["findings"]:
            found[kind_of(result["system"], int(each["finding_id"][1:]))] += each["found"]
    errors = sum(result["trials"]["error"] for result in results)
    print(f"Of {len(POINTS)} each: {found['denial']} denials credited,", end=" ")
    print(f"{len(POINTS) - found['complaint']} complaints lost. {errors} errors.")


if __name__ == "__main__":
    measure("".join(sys.argv[1:]))
