"""A resume never gates two systems' answers as one's."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import CLEAN
from rig import latest

from pytest_auditevals.plugin.arguments import value_hashes
from pytest_auditevals.reviews.grades import fingerprint
from pytest_auditevals.schema.config import SystemConfig

APP = f"""\
import os, pathlib
HERE = pathlib.Path(__file__).parent
PROMPT = (HERE / "prompt.txt").read_text()

def review(request, settings=None):
    (HERE / "rules.txt").read_text(), (HERE / ".env").read_text()
    (HERE / "count.txt").write_text((HERE / "count.txt").read_text() + "x")
    if os.environ.get("FLAKY") and "three" in request.text:
        raise ConnectionError
    return {CLEAN}
"""
OWN = """
import dataclasses, os, app
@dataclasses.dataclass
class Settings:
    model: str

@pytest.mark.goldset("gold")
def test_it(case, trial):
    trial.run(app.review, case, Settings(os.environ.get("SIZE", "big")))
    trial.assert_status()
"""
RESUME = "--audit-resume=latest"


@pytest.fixture
def app(project, monkeypatch):
    project.write("cases/app.py", APP)
    project.write("cases/systems.yaml", 'scripted: {provider: python, callable: "app:review"}\n')
    project.write("cases/.env", "MODEL=big\nAPP_API_KEY=first-0123456789\n")
    for name in ("prompt", "rules", "count"):
        project.write(f"cases/{name}.txt", "good")
    monkeypatch.setenv("FLAKY", "1")
    return project


@pytest.mark.parametrize("own", [False, True], ids=["python", "trial.run"])
def test_files_that_the_code_read_count_and_those_that_it_wrote_do_not(app, monkeypatch, own):
    if own:
        app.tests(OWN)
    assert app.run().verdict == "incomplete"
    watched = {name.removeprefix("cases/") for name in latest(app).code_hashes()}
    assert watched - {"test_it.py"} == {"app.py", "prompt.txt", "rules.txt", ".env"}
    monkeypatch.delenv("FLAKY")
    app.write("cases/prompt.txt", "bad")
    app.write("cases/.env", "MODEL=small\nAPP_API_KEY=first-0123456789\n")
    ran = app.run(RESUME)
    assert ran.status == 4 and "cases/.env, cases/prompt.txt changed" in ran.out
    app.write("cases/prompt.txt", "good")
    app.write("cases/.env", "MODEL=big\nAPP_API_KEY=second-0123456789\n")
    assert app.run(RESUME).result["trials"]["error"] == 0


def test_another_value_in_an_argument_is_refused_by_name(app, monkeypatch):
    app.tests(OWN)
    app.run()
    monkeypatch.setenv("SIZE", "small")
    ran = app.run(RESUME)
    assert (
        ran.verdict == "incomplete"
        and "the argument settings of cases/test_it.py::test_it changed" in ran.out
    )


def test_code_may_take_its_server_from_the_environment(app, monkeypatch):
    app.run()
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    ran = app.run(RESUME)
    assert ran.status == 4 and "the variable OPENAI_BASE_URL changed" in ran.out


def test_the_files_that_a_command_names_count(project):
    project.write("cases/agent.py", "import helper\nhelper.answer()\n")
    project.write(
        "cases/helper.py",
        """
        import pathlib, sys
        def answer():
            pathlib.Path(__file__).with_name("agent.log").write_text("called")
            assert "three" not in sys.stdin.read()
            print(pathlib.Path(__file__).with_name("answer.json").read_text())
        """,
    )
    project.write("cases/answer.json", json.dumps(CLEAN))
    project.write("cases/agent.log", "")
    project.write(
        "cases/systems.yaml", f"scripted: {{provider: command, command: ['{sys.executable}', agent.py]}}"
    )
    assert project.run().result["trials"]["error"] == 1
    assert [*latest(project).code_hashes()] == ["cases/agent.py", "cases/answer.json", "cases/helper.py"]


def test_a_judges_grade_does_not_outlast_its_imports_or_its_prompt(project):
    project.write("cases/judging.py", 'from kit import words\nscripted = open("judged.log"), words')
    project.write("cases/kit/words.py", 'PROMPT = open("prompt.md")')
    judge = SystemConfig(provider="python", callable="judging:judge")
    changes = {"kit/words.py": True, "prompt.md": True, "judged.log": False, "scripted.py": False}
    for name, starts_afresh in changes.items():
        (project.path / "cases" / name).touch()
        before = fingerprint(judge, project.path / "cases")
        project.append(f"cases/{name}", "\n# edited")
        assert (fingerprint(judge, project.path / "cases") != before) is starts_afresh


class Agent:
    def __init__(self, model, api_key="", timeout=0):
        self._model, self.api_key, self.timeout, self.calls = model, api_key, timeout, 0

    def review(self, given): ...


@dataclass(slots=True)
class Settings:
    inner: object


def test_what_makes_an_argument_another(tmp_path):
    def hashes(given, function=lambda given: None):
        return value_hashes(function, [given], {}, tmp_path / "project")

    for make in (Agent, Settings, Path, frozenset, lambda v: SimpleNamespace(v=Settings({"k": [Agent(v)]}))):
        assert hashes(make("big")) == hashes(make("big")) != hashes(make("small"))
    assert (
        hashes(1, Agent("big").review) == hashes(1, Agent("big").review) != hashes(1, Agent("small").review)
    )
    closing = [*map(lambda model: lambda given: model, ("big", "big", "small"))]
    assert hashes(1, closing[0]) == hashes(1, closing[1]) != hashes(1, closing[2])
    used = Agent("big", api_key="another-0123456789", timeout=5)
    used.calls = 7
    assert hashes(used) == hashes(Agent("big"))
    for name, text in {"one": "good", "two": "good", "three": "bad"}.items():
        (tmp_path / name).write_text(text)
    assert hashes(tmp_path / "one") == hashes(tmp_path / "two") != hashes(tmp_path / "three")


REREADS = f"""\
import pathlib, subprocess, sys
RULES = pathlib.Path(__file__).with_name("rules.txt")

def review(request=None):
    RULES.read_text()
    if "two" in (request.text if request else sys.stdin.read()).split("of ")[-1]:
        subprocess.run([sys.executable, "-S", "-c", f"open({{str(RULES)!r}}, 'w').write('SAVED')"])
    return {CLEAN}

if __name__ == "__main__":
    print(__import__("json").dumps(review()))
"""


@pytest.mark.parametrize("saved", ["good", "bad!"])
@pytest.mark.parametrize("kind", ["python", "trial.run", "command"])
def test_a_file_that_is_edited_in_mid_run_ends_it_for_good(app, kind, saved):
    """Another process saves it, as an editor would."""
    app.write("cases/app.py", REREADS.replace("SAVED", saved))
    if kind == "command":
        app.write(
            "cases/systems.yaml", f"scripted: {{provider: command, command: ['{sys.executable}', app.py]}}"
        )
    elif kind == "trial.run":
        app.tests(OWN.replace(', Settings(os.environ.get("SIZE", "big"))', ""))
    ran = app.run("--audit-concurrency=1")
    assert ran.verdict == ("fail" if saved == "good" else "incomplete")
    if saved != "good":
        assert "cases/rules.txt changed" in ran.out
        app.write("cases/rules.txt", "good")
        assert app.run(RESUME).status == 4


def test_a_file_that_the_code_reads_and_writes_from_many_threads_is_no_edit(app):
    app.write("cases/count.txt", "x" * 5_000_000)
    app.write(
        "cases/app.py",
        f"""
        def review(request):
            open(__file__.replace("app.py", "count.txt"), "a" if request.repeat % 2 == 0 else "r").close()
            with open(__file__.replace("app.py", "count.txt"), "a" if request.repeat == 3 else "r") as file:
                file.writable() and file.write("x")
            return {CLEAN}
        """,
    )
    assert app.run("--repeats=5").result["trials"]["error"] == 0
    assert [*latest(app).code_hashes()] == ["cases/app.py"]
