"""The plugin on data that others made and labelled."""

import json
import shutil

import contractnli
import pandas as pd
import pytest


def test_contractnli_counts_agree_with_pandas(project, public_data):
    source = public_data / "contractnli"
    contractnli.convert(source, project.path / "nli")
    shutil.copy(contractnli.__file__, project.path / "cases/nli.py")
    project.write("nli/bars.yaml", "bars: [{metric: pass_rate, at_least: 0.1}]")
    project.write(
        "cases/systems.yaml", 'bm25: {provider: python, callable: "nli:baseline", retrieval: {method: bm25}}'
    )
    project.tests("""
        @pytest.mark.goldset("nli", system="bm25")
        def test_nli(trial):
            trial.assert_status()
            trial.assert_citations()
            trial.assert_recall()
        """)
    ran = project.run("-q", "--audit-run-dir=run")
    assert (ran.status, ran.verdict, ran.result["trials"]["planned"]) == (0, "pass", 2091)

    # From the source's own labels and the baseline's raw outputs, with none of the plugin's code.
    attempts = map(json.loads, (project.path / "run/attempts.jsonl").read_text().splitlines())
    answers = pd.DataFrame({"id": each["trial"][2], **each["output"]} for each in attempts)
    labels = pd.read_csv(source / "labels.csv", dtype=str, keep_default_na=False)
    rows = labels.assign(id=labels.doc_id + "-" + labels.hypothesis_id).merge(answers, validate="1:1")
    assert rows.label.value_counts().to_dict() == {
        "Entailment": 968,
        "NotMentioned": 903,
        "Contradiction": 220,
    }
    evidence = rows.evidence_spans.map(lambda cell: set(filter(None, cell.split(";"))))
    cited = rows.citations.map(lambda ids: {id.partition(":")[2] for id in ids})
    both = evidence.combine(cited, set.intersection).map(len)
    right, clean, contradiction = (
        rows.status == rows.label,
        rows.label == "Entailment",
        rows.label == "Contradiction",
    )
    expected = {
        "status_accuracy": (right.sum(), len(rows)),
        "false_pass_rate": ((~clean & (rows.status == "Entailment")).sum(), (~clean).sum()),
        "false_alarm_rate": ((clean & ~right).sum(), clean.sum()),
        "recall": ((contradiction & right & (both > 0)).sum(), 220),
        "citation_recall": (both.sum(), evidence.map(len).sum()),
        "citation_precision": (both.sum(), cited.map(len).sum()),
        "pass_rate": ((right & (both == evidence.map(len))).sum(), len(rows)),
    }
    assert {name: (ran.metric(name)["count"], ran.metric(name)["total"]) for name in expected} == expected
    assert all(0 < count < total for count, total in expected.values())
    assert ran.metric("status_accuracy")["groups"] == 123
    assert ran.metric("recall")["by_citation"] and "by citation" in ran.out
    confusion = pd.crosstab(rows.label, rows.status).to_dict("index")
    assert ran.result["statuses"]["confusion"] == confusion


def test_tau_bench_trials_give_the_published_pass_hat_k(project, public_data):
    source = public_data / "taubench-airline"
    trials = pd.read_csv(source / "trials.csv")
    project.write("tau/manifest.yaml", "provenance: fixture\nstatuses: [solved, failed]\n")
    rows = "".join(f"task-{task},Task {task},solved\n" for task in trials.task_id.unique())
    project.write("tau/eval_verification.csv", f"case_id,text,expected_status\n{rows}")
    answer = {"issues": [], "citations": [], "rationale": ""}
    project.script(
        {
            f"task-{row.task_id}/{row.trial + 1}": {"status": "solved" if row.reward else "failed", **answer}
            for row in trials.itertuples()
        }
    )
    project.tests("""
        @pytest.mark.goldset("tau", system="scripted")
        def test_tau(trial):
            trial.assert_status()
        """)
    published = pd.read_csv(source / "published.csv").pass_hat_k.tolist()
    assert project.run("--repeats=4").result["pass_hat_k"] == pytest.approx(published, abs=0.0005)
