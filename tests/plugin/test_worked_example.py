"""The example that a newcomer runs first, from a copy of the repository's own files."""

import re
import shutil
from pathlib import Path

import pytest

from pytest_auditevals.goldset.load import load_goldset

ROOT = Path(__file__).parents[2]
SOP = "cases/test_sop_verification.py"


@pytest.fixture
def example(project):
    shutil.rmtree(project.path / "cases")
    for folder in ("cases", "goldsets", "corpus"):
        shutil.copytree(ROOT / folder, project.path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    return project


def test_the_baseline_meets_its_bars_with_real_misses_and_flakes(example):
    serial = example.run(SOP, "--audit-gate", "-q")
    result = serial.result
    assert (serial.status, serial.verdict, result["trials"]["planned"]) == (0, "pass", 900)
    assert result["trials"]["miss"] > 30 and serial.metric("flake_rate")["count"] > 5
    assert "not a model" in serial.out and len(serial.out.splitlines()) < 55
    parallel = example.run(SOP, "-n", "2", "--repeats=10").result
    assert all(parallel[key] == result[key] for key in ("trials", "metrics", "bars", "cases", "findings"))


def test_the_release_bars_shut_the_gate(example):
    ran = example.run(SOP, "--audit-bars=goldsets/sop-v1/release-bars.yaml")
    assert (ran.status, ran.verdict) == (1, "fail")
    assert "BROKEN  no critical or major miss" in ran.out and "BROKEN  few false passes" in ran.out


def test_flagging_and_citing_everything_fails(example):
    example.append("cases/systems.yaml", 'alarmist: {provider: python, callable: "alarmist:review"}\n')
    example.write(
        "cases/alarmist.py",
        """
        def review(request):
            issues = [line for line in request.text.splitlines() if line] + [p.text for p in request.passages]
            cited = [passage.id for passage in request.passages]
            return {"status": "issues found", "issues": issues[::4], "citations": cited, "rationale": ""}
        """,
    )
    ran = example.run(SOP, "--audit-system=alarmist", "-q")
    broken = {bar["name"] for bar in ran.result["bars"] if bar["verdict"] == "fail"}
    assert ran.status == 1 and {"few false alarms", "overall", "status"} <= broken


def test_the_baseline_names_no_case_or_passage():
    assert not re.search(r"SOP-\d|211\.|\.case_id|goldsets", (ROOT / "cases/checklist.py").read_text())


def test_the_corpus_uses_the_regulations_own_ids(public_data):
    regulation = (public_data / "cfr21-part211/corpus.csv").read_text(encoding="utf-8")
    for passage in load_goldset(ROOT / "goldsets/sop-v1").corpus:
        assert f"\n{passage.id}," in regulation and passage.text not in regulation
