"""The files of a new project: a small example, or a frame around the user's own documents."""

import csv
import io
import json
import os
import re
from dataclasses import dataclass, field
from importlib.metadata import distribution
from pathlib import Path
from string import Template

from pytest_auditevals.errors import InputError, refuse
from pytest_auditevals.files.paths import path_from
from pytest_auditevals.files.text import shown
from pytest_auditevals.goldset.columns import CASES, DRAFT, LABELS
from pytest_auditevals.growing.adding import documents_in, draft_rows, read_questions

_TEMPLATES = Path(__file__).with_name("templates")
# A new pytest.ini would take the place of the settings in any of these.
_SETTINGS = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


@dataclass
class Starter:
    goldset: str  # from the project's folder
    files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def create_project(folder: Path, documents: Path | None, questions: Path | None) -> Starter:
    """Writes every file or none, and never over one that is there."""
    name, kind = ("main", "own") if documents else ("expenses", "example")
    starter, source = Starter(f"goldsets/{name}"), _installed_from()
    values = {
        "name": name,
        "baseline": "baseline that passes everything, not a model"
        if documents
        else "rule baseline, not a model",
        "source": f" || '{source}'" if source else "",
        "columns": _template("common/columns.yaml").rstrip(),
        "install": _template("common/install.yml").rstrip(),
    }
    templates = {
        "cases/test_review.py": "common/test.py",
        "cases/systems.yaml": "common/systems.yaml",
        "cases/baseline.py": f"{kind}/baseline.py",
        ".github/workflows/evals.yml": "common/workflow.yml",
    }
    for path in sorted((goldset := _TEMPLATES / kind / "goldset").rglob("*.tmpl")):
        file = path.relative_to(goldset).with_suffix("").as_posix()
        templates[f"{starter.goldset}/{file}"] = f"{kind}/goldset/{file}"
    if documents:
        starter.files[f"{starter.goldset}/{CASES}"] = _draft_cases(
            documents, questions, folder, starter.notes
        )
        relative = path_from((folder / starter.goldset).resolve(), documents.resolve())
        values["documents"] = json.dumps(relative, ensure_ascii=False)
        values |= _against_a_flood(by_depth=bool(questions))
    if not any(os.path.lexists(folder / each) for each in _SETTINGS):
        templates["pytest.ini"] = "common/pytest.ini"
    else:
        starter.notes.append(
            "Your pytest settings are untouched. For a test to import code from the project's folder, they "
            "need `pythonpath = .`"
        )
    if os.path.lexists(folder / ".gitignore"):
        starter.notes.append(
            "Your .gitignore is untouched. Add .auditevals/ and reports to it: they quote your documents."
        )
    else:
        templates[".gitignore"] = "common/gitignore"
    if not source:
        starter.notes.append("Before CI can run, say where it installs from: see the top of evals.yml.")
    starter.files |= {
        path: Template(_template(each)).safe_substitute(values) for path, each in templates.items()
    }
    _write(folder, starter.files)
    return starter


def _against_a_flood(*, by_depth: bool) -> dict[str, str]:
    """Listing everything must not pass. A whole document may have any number of findings, so has no depth."""
    depth = "depth: 3 # Only an answer's first 3 issues count, or listing everything would pass."
    bar = "- {name: issues are real, metric: issue_precision, at_least: 0.5}"
    if by_depth:
        return {"depth": depth, "precision": f"  # {bar} # With it, --audit-stop-early saves no call."}
    return {"depth": f"# {depth}", "precision": f"  {bar} # Or listing everything would pass."}


def _template(name: str) -> str:
    return (_TEMPLATES / f"{name}.tmpl").read_text(encoding="utf-8")


def _installed_from() -> str | None:
    """The commit that this copy came from, if CI could fetch it too and its address holds no password."""
    origin = json.loads(distribution("pytest-auditevals").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin and re.fullmatch(r"https://[\w.:/~-]+", origin["url"]):
        return f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return None


def _draft_cases(documents: Path, questions: Path | None, folder: Path, notes: list[str]) -> str:
    if folder.resolve().is_relative_to(documents.resolve()):
        raise InputError(
            f"{shown(folder)}: is inside the documents' folder, so the labels would be among the documents. "
            "Give the documents a folder of their own."
        )
    names = documents_in(documents, notes)
    if not documents.resolve().is_relative_to(folder.resolve()):
        notes.append("The documents stay where they are, outside the project. CI will need them too.")
    asked = read_questions(questions) if questions else [{"question": ""}]
    table = io.StringIO()
    header = dict.fromkeys(["case_id", "document", "question", *LABELS, *asked[0], DRAFT])
    writer = csv.DictWriter(table, [*header], lineterminator="\n")
    writer.writeheader()
    writer.writerows(draft_rows({name: [] for name in names}, asked, set()))
    return "\ufeff" + table.getvalue()  # A spreadsheet needs the mark to see UTF-8.


def _write(folder: Path, files: dict[str, str]) -> None:
    paths = {folder / name: content for name, content in files.items()}
    taken = [path for path in paths if os.path.lexists(path)]
    taken += [
        above for path in paths for above in path.parents if os.path.lexists(above) and not above.is_dir()
    ]
    refuse(
        [f"{shown(path)}: is there already, so nothing was written. Choose another folder." for path in taken]
    )
    for path, content in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(content)
