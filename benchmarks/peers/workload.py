"""The eval that every tool runs: a 6 KB prompt a case, with status and citations scored."""

import csv
import json
import os
from pathlib import Path

MODEL, REPEATS, IN_FLIGHT = "gpt-4o-mini", 10, 64
ANSWER = {
    "status": "issues found",
    "issues": ["No one approves the batch."],
    "citations": ["R1", "R4"],
    "rationale": "Each step was held against the passages that apply to it. " * 4,
}
PASSAGES = {
    f"R{n}": f"Rule {n} asks that the work is planned, done, checked and then filed. " * 5 for n in range(8)
}


def write_project(folder, cases, url):
    """One table serves as our goldset and as the peers' data. One case in ten is missed."""
    gold = folder / "gold"
    gold.mkdir(parents=True)
    with (gold / "eval_verification.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["case_id", "text", "expected_status", "expected_citations", "failure_type", "group"])
        for n in range(cases):
            text = "\n".join(
                f"{step}. For lot {n}, the operator does step {step} and enters it in the room's log."
                for step in range(44)
            )
            table.writerow(
                [f"c{n}", text, "issues found", "R1;R4" if n % 10 else "R2", f"type{n % 3}", n // 9]
            )
    with (gold / "corpus.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("passage_id", "text"), *PASSAGES.items()])
    (gold / "manifest.yaml").write_text("provenance: fixture\ncorpus: corpus.csv\n")
    (gold / "bars.yaml").write_text(f"repeats: {REPEATS}\nbars: [{{metric: pass_rate, at_least: 0.8}}]\n")
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "cases").mkdir()
    (folder / "cases/systems.yaml").write_text(
        f"model: {{provider: openai-chat, model: {MODEL}, base_url: '{url}'}}"
    )
    (folder / "cases/test_eval.py").write_text(
        "import pytest\n\n"
        '@pytest.mark.goldset("gold", system="model")\n'
        "def test_eval(trial):\n"
        "    trial.assert_status()\n"
        "    trial.assert_citations()\n"
    )


def cases():
    """For the peers: each case's id, prompt, expected status and expected citations."""
    rules = "\n".join(f"[{id}] {text}" for id, text in PASSAGES.items())
    with Path(os.environ["BENCHMARK_TABLE"]).open(newline="") as file:
        return [
            (
                row["case_id"],
                f"Check the document against these rules, and answer in JSON.\n\n{rules}\n\n{row['text']}",
                row["expected_status"],
                row["expected_citations"].split(";"),
            )
            for row in csv.DictReader(file)
        ]


def is_right(text, status, citations):
    answer = json.loads(text)
    return answer["status"] == status and set(citations) <= set(answer["citations"])
