"""`trial.run`, and a `python` system."""

import sys

import pytest
from harness import CLEAN
from rig import assert_no_key, causes, latest
from standin import KEY

APP = """\
from __future__ import annotations
import asyncio
from decimal import Decimal
from pathlib import Path
from pydantic import BaseModel

class Invoice(BaseModel):
    total: Decimal

def log(name):
    with Path("cases/calls.log").open("a") as file:
        file.write(name + "\\n")

def plain(text, api_key=None):
    log("plain")
    if "two" in text and Path("broken").exists():
        raise RuntimeError(f"refused {api_key}")
    return {"total": Decimal("1.10"), "pair": (1, 2)}

def typed(text) -> Invoice:
    log("typed")
    return Invoice(total="1.10")

class Reader:
    async def __call__(self, text) -> Invoice:
        log("async")
        await asyncio.sleep(0)
        return Invoice(total="1.10")
"""
TESTS = """\
import asyncio, os
import app
pytestmark = pytest.mark.goldset("gold")

def test_plain(case, trial, monkeypatch):
    monkeypatch.setenv("APP_API_KEY", os.environ["PLANTED"])
    output = trial.run(app.plain, case.text, api_key=os.environ["APP_API_KEY"])
    trial.observe("total_right", output == {"total": "1.10", "pair": [1, 2]})

def test_typed(case, trial):
    trial.observe("total_right", trial.run(app.typed, case.text).total == app.Decimal("1.10"))

def test_async(case, trial):
    trial.observe("total_right", isinstance(trial.run(app.Reader(), case.text), app.Invoice))

def test_arun(case, trial):
    trial.observe("total_right", isinstance(asyncio.run(trial.arun(app.Reader(), case.text)), app.Invoice))
"""
UNRULY = """\
import asyncio, json, os, sys

async def review(request):
    print("thinking", os.environ["SOME_API_KEY"])
    if request.repeat == 1:
        return json.load(open("cases/script.json"))[request.case_id]
    if request.case_id == "A":
        raise asyncio.CancelledError
    if request.case_id == "B":
        sys.exit(3)
    if request.case_id == "C":
        await asyncio.sleep(600)
    return {"status": object()}
"""


def test_outputs_are_the_same_live_resumed_and_replayed(project, monkeypatch):
    monkeypatch.setenv("PLANTED", KEY)
    project.write("cases/app.py", APP)
    project.write("cases/test_other.py", "def test_other(): pass\n")
    project.tests(TESTS)
    broken = project.write("broken", "")
    ran = project.run()
    assert (ran.verdict, ran.counts, len(project.calls)) == ("incomplete", {"passed": 16, "failed": 1}, 16)
    assert_no_key(project, ran.out)

    broken.unlink()
    project.append("cases/app.py", "# edited\n")
    assert "the code in cases/app.py changed" in project.run("--audit-resume=latest").out
    project.write("cases/app.py", APP)
    project.append("cases/test_other.py", "# edited\n")
    monkeypatch.setenv("PLANTED", KEY[::-1])  # A key that was replaced changes no request.
    for again in (["--audit-resume=latest", "-n", "2"], ["--audit-replay=latest"]):
        ran = project.run(*again)
        assert (ran.status, ran.counts, len(project.calls)) == (0, {"passed": 17}, 17)

    project.tests(TESTS.replace("app.typed, case.text", "app.typed, case.text.upper()"))
    resumed = latest(project).header.replay_of
    ran = project.run("--audit-replay=latest")
    assert (ran.counts, len(project.calls)) == ({"passed": 13, "failed": 4}, 17)
    assert "its argument text changed" in ran.out
    ran = project.run(f"--audit-resume={resumed}")
    assert (ran.verdict, ran.counts["failed"], len(project.calls)) == ("incomplete", 1, 17)
    assert "cannot resume: the argument text of cases/test_it.py::test_typed changed" in ran.out


def test_json_text_is_read_into_a_schema(project):
    project.write("cases/app.py", APP)
    project.tests("""
        import app
        @pytest.mark.goldset("gold")
        def test_it(case, trial):
            text = "Sorry." if case.id == "A" else '{"total": "1.10"}'
            trial.observe("total_right", str(trial.run(str, text, schema=app.Invoice).total) == "1.10")
    """)
    ran = project.run()
    assert (ran.result["trials"]["pass"], causes(ran.result)) == (3, {("invalid", "not JSON"): 1})


def test_nothing_that_a_function_does_leaves_a_trial_waiting(project, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    project.write(
        "cases/systems.yaml", 'scripted: {provider: python, callable: "unruly:review", timeout: 2}\n'
    )
    project.write("cases/unruly.py", UNRULY)
    ran = project.run("--repeats=2")
    assert ran.result["trials"]["pass"] == 4
    assert causes(ran.result) == {("error", "crash"): 3, ("error", "time-out"): 1}
    assert (latest(project).folder / "dispatcher.log").read_text().count("[key]") == 8
    assert_no_key(project, ran.out)


def test_a_dispatcher_that_dies_stops_the_run(project):
    project.write("cases/scripted.py", "import os\ndef review(request): os._exit(9)\n")
    ran = project.run()
    assert (ran.status, ran.verdict) == (1, "incomplete") and "died with status 9" in ran.out


@pytest.mark.skipif(sys.platform == "win32", reason="a plain function cannot be interrupted there")
def test_a_trial_run_that_hangs_is_an_error_and_the_run_goes_on(project, mode):
    project.tests(f"""
        import asyncio, contextlib, time

        def app(id):
            while id == "A":
                with contextlib.suppress(Exception):
                    time.sleep(60)
            return {CLEAN} if id == "D" else asyncio.sleep(60)

        @pytest.mark.goldset("gold")
        def test_it(case, trial):
            asyncio.run(trial.arun(app, "C")) if case.id == "C" else trial.run(app, case.id)
            trial.assert_status()
        """)
    ran = project.run("-o", "audit_timeout=0.3", "-p", "no:timeout", *mode, subprocess=True)
    assert (ran.verdict, causes(ran.result)) == ("incomplete", {("error", "time-out"): 3})
