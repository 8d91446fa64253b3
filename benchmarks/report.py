"""Time writing a report, opening it in Chromium, and moving through it.

    python benchmarks/report.py --trials 20000

A real run is made first, of a system that words every answer anew, so that no two repeats fold together.
"""

import argparse
import csv
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPEATS = 10
CASES_PER_DOCUMENT = 10
WORDS = [
    "batch",
    "record",
    "quality",
    "unit",
    "approve",
    "sample",
    "label",
    "release",
    "retain",
    "operator",
    "check",
    "weigh",
    "clean",
    "sign",
]
SYSTEM = f"""\
import random

def review(request):
    draw = random.Random(f"{{request.case_id}}/{{request.repeat}}")
    say = lambda words: " ".join(draw.choices({WORDS}, k=words))
    issues = ["planted " + say(20)] * (draw.random() < 0.9) + [say(20)] * (draw.random() < 0.3)
    return {{"status": "issues found", "issues": issues, "citations": ["REG-1"], "rationale": say(50)}}
"""
TEST = """\
import pytest

@pytest.mark.goldset("gold", system="wordy")
def test_it(trial):
    trial.assert_recall()
"""
# In a new process, so that imports and compiling the templates count, as they do at the end of a run.
WRITE = """\
import time
from pathlib import Path
from pytest_auditevals.gate.opening import open_run

scored = open_run("latest")
wall, cpu = time.perf_counter(), time.process_time()
from pytest_auditevals.report.html import render_report
Path("report.html").write_text(render_report(scored), "utf-8")
print(time.perf_counter() - wall, time.process_time() - cpu)
"""
# From the key to the frame after it.
MOVE = """async () => {
  await new Promise((next) => requestAnimationFrame(() => setTimeout(next)));
  const start = performance.now();
  document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "j", bubbles: true}));
  await new Promise((next) => requestAnimationFrame(() => setTimeout(next)));
  return performance.now() - start;
}"""


def make_run(folder: Path, trials: int) -> None:
    draw, cases = random.Random(1), trials // REPEATS
    files = {
        "pytest.ini": "[pytest]\n",
        "cases/systems.yaml": 'wordy: {provider: python, callable: "wordy:review"}\n',
        "cases/wordy.py": SYSTEM,
        "cases/test_it.py": TEST,
        "gold/manifest.yaml": "provenance: fixture\n",
        "gold/bars.yaml": f"repeats: {REPEATS}\nbars: [{{metric: recall, at_least: 0.5}}]\n",
    }
    for number in range(cases // CASES_PER_DOCUMENT + 1):  # about 5,000 characters each
        sections = (f"## Section {n}\n\n{' '.join(draw.choices(WORDS, k=36))}.\n" for n in range(20))
        files[f"gold/documents/{number}.md"] = "\n".join(sections)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    with (folder / "gold/eval_verification.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["case_id", "document", "question", "planted_issue", "failure_type", "keywords"])
        for n in range(cases):
            table.writerow([f"C{n}", n // CASES_PER_DOCUMENT, "Is it right?", f"Fault {n}", n % 6, "planted"])
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "cases"], cwd=folder, check=True, capture_output=True
    )


def browse(report: Path) -> None:
    from playwright.sync_api import sync_playwright

    quiet = [
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for name, address, selector in [
            ("overview", "", ".ready"),
            ("first case", "#review", "#document-text p"),
        ]:
            page = browser.new_page(viewport={"width": 1366, "height": 768})
            start = time.perf_counter()
            page.goto(report.as_uri() + address)
            page.wait_for_selector(selector)
            print(f"{name + ' on screen':<25}{time.perf_counter() - start:.2f} s")
        moves = [page.evaluate(MOVE) for _ in range(50)]
        print(f"next point               {statistics.median(moves):.0f} ms median, {max(moves):.0f} ms worst")
        print(f"reached                  {page.inner_text('#place')}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=20_000)
    trials = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as name:
        make_run(folder := Path(name), trials)
        wall, cpu = map(float, subprocess.check_output([sys.executable, "-c", WRITE], cwd=folder).split())
        size = (folder / "report.html").stat().st_size / 1e6
        print(f"{trials:,} trials, {size:.1f} MB\nwritten in               {wall:.2f} s ({cpu:.2f} s of CPU)")
        browse(folder / "report.html")


if __name__ == "__main__":
    main()
