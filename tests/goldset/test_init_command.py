"""What `auditevals init` makes is run, its workflow's commands included."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template
from types import SimpleNamespace

import pytest
import yaml
from gold_files import as_csv, pdf, rows_of, words, workbook

from pytest_auditevals.cli import starter

WORKFLOW = Path(".github/workflows/evals.yml")


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return lambda *args: pytester.runpytest_inprocess("-p", "pytest_auditevals.plugin", *args)


def commands(job, program, **variables):
    steps = yaml.safe_load(WORKFLOW.read_text())["jobs"][job]["steps"]
    (typed,) = [step["run"] for step in steps if step.get("run", "").startswith(program)]
    return shlex.split(Template(typed).substitute(variables))[1:]


def test_the_example_passes_its_gate(run, auditevals):
    assert auditevals("init", ".").status == 0
    done = run("--audit-gate", "--audit-report=report.html")
    assert done.ret == 0
    done.assert_outcomes(passed=18)
    assert "claim-2" in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("rule", "status"), [("len(set(people)) < 2", 0), ("False", 1)])
def test_the_workflow_shards_merges_and_gates(run, auditevals, rule, status):
    auditevals("init", ".")
    if not status:
        run("--audit-run-dir=main-branch/merged")
    baseline, held_to = Path("cases/baseline.py"), "" if status else "main-branch/merged"
    baseline.write_text(baseline.read_text().replace("len(set(people)) < 2", rule))
    assert auditevals(*commands("shard", "auditevals")).status == 0
    for shard in (1, 2):
        assert run(*commands("shard", "pytest", SHARD=shard, SHARDS=2, BASELINE=held_to)).ret == 0
    merge, shards, *rest = commands("gate", "auditevals merge", GITHUB_STEP_SUMMARY="job")
    assert auditevals(merge, *Path().glob(shards), *rest).status == status
    assert Path("merged/report.html").exists() and ("FAIL" in Path("job").read_text("utf-8")) == status
    assert ("no worse" in Path("job").read_text("utf-8")) == bool(held_to)


@pytest.mark.skipif(not shutil.which("bash"), reason="the workflow's steps are bash")
@pytest.mark.parametrize(
    ("gh", "said"),
    [('[ "$2" = list ] && echo 7 || cp -r kept "$7"', "Flipped: 0"), ("false", "there is no baseline")],
)
def test_the_workflow_compares_with_the_main_branch_if_it_can(run, auditevals, gh, said):
    auditevals("init", ".")
    run("--audit-run-dir=merged")
    shutil.copytree("merged", "kept/merged")
    jobs = yaml.safe_load(WORKFLOW.read_text())["jobs"]
    steps = jobs["baseline"]["steps"] + jobs["gate"]["steps"]
    fetch, compare = (step["run"] for step in steps if step.get("name", "").startswith(("Fetch", "Compare")))
    script = f"gh() {{ {gh}; }}\n{fetch}\nif [ -f main-branch/merged/run.json ]; then {compare}\nfi"
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}", "GITHUB_STEP_SUMMARY": "job"}
    done = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True)
    # The step itself passes over a `compare` that failed.
    assert not done.returncode and said in Path("job").read_text("utf-8"), done.stderr


@pytest.mark.skipif(not shutil.which("bash"), reason="the workflow's steps are bash")
@pytest.mark.parametrize(
    ("source", "installed"),
    [
        ("git+https://example.org/x@1", "pytest-auditevals[excel,pdf,word] @ git+https://example.org/x@1"),
        ("vendor/x.whl", "./vendor/x.whl[excel,pdf,word]"),
        ("pytest-auditevals", None),
        ("", None),
    ],
)
def test_the_workflow_never_installs_by_name(pytester, auditevals, source, installed):
    auditevals("init", ".")
    for job in map(yaml.safe_load(WORKFLOW.read_text())["jobs"].get, ("shard", "gate")):
        (script,) = [step["run"] for step in job["steps"] if "pip" in step.get("run", "")]
        done = subprocess.run(
            ["bash", "-ec", 'python() { echo "$4"; }\n' + script],
            env=os.environ | {"SOURCE": source},
            capture_output=True,
            text=True,
        )
        assert (done.stdout.strip() if done.returncode == 0 else None) == installed


@pytest.mark.parametrize(
    ("url", "pinned"), [("https://example.org/x", True), ("https://me:pw@example.org/x", False)]
)
def test_the_workflow_pins_the_commit_that_was_installed(pytester, auditevals, monkeypatch, url, pinned):
    origin = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    monkeypatch.setattr(starter, "distribution", lambda name: SimpleNamespace(read_text=lambda file: origin))
    auditevals("init", ".")
    assert (f"'git+{url}@abc'" in WORKFLOW.read_text()) == pinned


def test_a_project_around_documents_is_never_green_until_it_is_labelled(run, auditevals):
    Path("sops/old").mkdir(parents=True)
    Path("sops/=1+1; é.md").write_text("Nobody approves.")
    Path("sops/old/b.pdf").write_bytes(pdf(words("QA approves.")))
    Path("sops/logo.png").write_bytes(b"x")
    assert "logo.png" in auditevals("init", ".", "--documents", "sops").out
    done = run()
    assert done.ret == pytest.ExitCode.USAGE_ERROR
    assert "has only drafts (2)" in f"{done.stdout}{done.stderr}"
    assert (
        auditevals("check", "goldsets/main", "--system", "claude", "--json").json["estimates"][0]["calls"]
        == 2
    )
    table = Path("goldsets/main/eval_verification.csv")
    header, first, second = rows_of(table.read_text(encoding="utf-8-sig"))
    assert first[1] == "./=1+1; é.md"
    first[3:], second[3] = ["issues found", "", "No approval", "missing_control", "", "approval"], "verified"
    second[-1] = ""  # It is no longer a draft.
    table.write_text(as_csv([header, first, second]), encoding="utf-8")
    assert run("--audit-gate").ret == 1
    Path("cases/baseline.py").write_text(
        "def review(request):\n"
        "    issues = ['No approval.'] * ('Nobody' in request.text)\n"
        "    status = 'issues found' if issues else 'verified'\n"
        "    return {'status': status, 'issues': issues, 'citations': [], 'rationale': ''}\n"
    )
    assert run("--audit-gate").ret == 0


def test_nothing_is_overwritten(pytester, auditevals):
    mine = {"cases/systems.yaml": "mine", "pyproject.toml": "", ".gitignore": "mine"}
    Path("cases").mkdir()
    for name, text in mine.items():
        Path(name).write_text(text)
    printed = auditevals("init", ".")
    assert (printed.status, "cases/systems.yaml: is there already" in printed.err) == (2, True)
    assert {path.as_posix(): path.read_text() for path in Path().rglob("*") if path.is_file()} == mine
    Path("cases/systems.yaml").unlink()
    assert not {"pytest.ini", ".gitignore"} & set(auditevals("init", ".", "--json").json["files"])
    assert Path(".gitignore").read_text() == "mine"


def test_a_test_can_import_an_application_in_the_projects_folder(pytester, auditevals, monkeypatch):
    auditevals("init", "new")
    Path("new/my_app.py").write_text(
        "def review():\n    return {'status': 'verified', 'issues': [], 'citations': [], 'rationale': ''}\n"
    )
    Path("new/cases/test_review.py").write_text(
        "import my_app, pytest\n"
        "@pytest.mark.goldset('goldsets/expenses')\n"
        "def test_app(trial):\n    trial.run(my_app.review)\n    trial.assert_status()\n"
    )
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    done = pytester.runpytest_inprocess("-p", "pytest_auditevals.plugin", "new/cases", "-k", "claim-1")
    done.assert_outcomes(passed=3)
    assert "/*.html" in Path("new/.gitignore").read_text().split()


def test_a_missing_extra_is_named_before_the_labelling_starts(pytester, auditevals, monkeypatch):
    Path("sops").mkdir()
    for name in ("a.DOCX", "b.pdf"):
        Path("sops", name).write_bytes(b"x")
    monkeypatch.setitem(sys.modules, "docx", None)
    printed = auditevals("init", ".", "--documents", "sops")
    assert printed.status == 0
    assert "a.DOCX needs the 'word' extra. Install it with: pip install \"python-docx" in printed.out
    assert "pypdf" not in printed.out
    assert "--audit-draft" in printed.out


def test_the_commented_columns_read_a_colleagues_sheet(pytester, auditevals):
    Path("sops").mkdir()
    Path("sops/a.md").write_text("The exit is chained.")
    auditevals("init", ".", "--documents", "sops")
    sheet = (
        "Ref,Report,What to check,Expected result,What is wrong,Category,Risk,Must mention\n"
        "1,a,Exits usable?,Issues found,Exit chained,Blocked exit,Critical,chained\n"
    )
    Path("goldsets/main/Test cases.xlsx").write_bytes(workbook({"Sheet1": sheet}))
    assert "Test cases.xlsx. If one holds your cases" in auditevals("check", "goldsets/main").out
    Path("goldsets/main/eval_verification.csv").unlink()
    Path("goldsets/main/Test cases.xlsx").rename("goldsets/main/eval_verification.xlsx")
    assert "`case_id: YOUR HEADER` under `columns:`" in auditevals("check", "goldsets/main").err
    manifest = Path("goldsets/main/manifest.yaml")
    rest, key, columns = manifest.read_text().partition("# columns:")
    manifest.write_text(rest + (key + columns).replace("# ", ""))
    found = auditevals("check", "goldsets/main", "--json").json
    assert (found["cases"], found["tags"], found["problems"]) == (1, [], [])


def test_a_project_with_questions_can_stop_early_and_no_flood_passes_it(run, auditevals):
    Path("sops").mkdir()
    for n in range(12):
        Path(f"sops/{n}.md").write_text(f"Lot {n}: {'nobody' if n % 2 else 'QA'} approves.")
    Path("questions.csv").write_text("question\nWho approves?\n")
    auditevals("init", ".", "--documents", "sops", "--questions", "questions.csv")
    labels = ("verified,,", "issues found,No approval,approval")
    rows = "".join(f"{n},{n},Who approves?,{labels[n % 2]}\n" for n in range(12))
    Path("goldsets/main/eval_verification.csv").write_text(
        f"case_id,document,question,expected_status,planted_issue,keywords\n{rows}"
    )
    Path("cases/baseline.py").write_text(
        "def review(request):\n"
        "    issues = ['No approval.'] * ('nobody' in request.text)\n"
        "    status = 'issues found' if issues else 'verified'\n"
        "    return {'status': status, 'issues': issues, 'citations': [], 'rationale': ''}\n"
    )
    assert auditevals("check", "goldsets/main").status == 0  # No decoy meets its bars.
    assert run("--audit-gate", "--audit-stop-early", "--audit-json=out.json").ret == 0
    stopped = json.loads(Path("out.json").read_text())["stopped"]
    assert stopped["calls"] < stopped["planned"]
