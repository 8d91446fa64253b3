"""What an earlier release stored must open whole. Fix the reader, never the files in tests/formats."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
from harness import TEST

from pytest_auditevals import load_run
from pytest_auditevals.evidence.lock import lock_differences
from pytest_auditevals.evidence.opening import open_run

ROOT = Path(__file__).parents[2]


@pytest.fixture
def stored(project):
    shutil.rmtree(project.path / "gold")
    shutil.copytree(ROOT / "tests/formats/1", project.path, dirs_exist_ok=True)
    return project


def test_a_run_and_a_lock_of_format_1_open(stored, auditevals):
    verified = auditevals("verify", "run", "--json").json
    assert (verified["problems"], verified["verdict"], verified["replies"]) == ([], "pass", 16)
    assert load_run("run").trials().outcome.value_counts().to_dict() == {"pass": 14, "miss": 1, "invalid": 1}
    assert auditevals("compare", "run", "--json").json["difference"] == -0.25
    assert lock_differences(stored.path, *open_run("run")[1:]) == []


def test_a_review_file_of_format_1_opens(stored, auditevals):
    (imported,) = auditevals("review", "import", "run", "reviews.json", "--json").json["goldsets"]
    assert (imported["new"], imported["stale"]) == (1, [])


def test_an_export_of_format_1_opens_and_asks_what_the_run_asked(stored):
    schema = json.loads((ROOT / "docs/export.schema.json").read_text())
    jsonschema.validate(json.loads((stored.path / "export.json").read_text()), schema)
    stored.write("cases/systems.yaml", "model: {extends: ../export.json}")
    stored.tests(TEST.replace("scripted", "model"))
    replayed = stored.run("--audit-replay=run")
    assert replayed.result["trials"] == {"planned": 8, "pass": 6, "miss": 1, "invalid": 1, "error": 0}
