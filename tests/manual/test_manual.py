"""The manual's links lead somewhere, and it leaves no page or option out."""

import re
from pathlib import Path

import pytest
import typer

from pytest_auditevals.cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"```.*?```", "", read(page), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / target).resolve() if target else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_somewhere(page):
    for path, anchor in links(page):
        assert path.exists(), path
        assert not anchor or anchor in anchors(path), f"{path}#{anchor}"


def test_every_page_is_in_a_table_of_contents():
    listed = {path for page in ("README.md", "docs/reference/README.md") for path, _ in links(ROOT / page)}
    assert [page for page in PAGES[1:] if page.resolve() not in listed] == []


def test_every_page_that_the_code_names_exists():
    files = [file for part in ("pytest_auditevals", "benchmarks") for file in (ROOT / part).rglob("*.py")]
    named = {name for file in files for name in re.findall(r"\bdocs/[\w/.-]+\.(?:md|json)", read(file))}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_help_follows_the_guide():
    sections = [command.rich_help_panel for command in typer.main.get_command(app).commands.values()]
    titles = [read(page).splitlines()[0].removeprefix("# ") for page in PAGES if page.parent.name == "guide"]
    assert all(isinstance(section, str) for section in sections)
    assert list(dict.fromkeys(sections))[: len(titles)] == titles


def test_every_option_and_command_is_listed():
    listed = read("docs/reference/options.md")
    options = re.findall(r'"(--audit-[a-z-]+)"', read("pytest_auditevals/plugin/options.py"))
    names = [*options, *typer.main.get_command(app).commands]
    assert len(names) > 25 and [name for name in names if f"`{name}" not in listed] == []


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*tox$", read("README.md"), re.MULTILINE)
    assert command in read(".ci/run")


@pytest.mark.parametrize("page", ["README.md", "docs/reference/tests.md"])
def test_the_first_example_is_the_one_that_runs(page):
    example = re.search(r"@pytest.mark.goldset.*?(?=```)", read(page), re.DOTALL)[0]
    assert example in read("cases/test_sop_verification.py")


def test_the_example_of_trial_run_scores_its_own_metric(project):
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", read("docs/reference/tests.md"), re.DOTALL):
        project.write(name, text)
    assert project.run("cases/test_invoices.py").counts == {"passed": 1}
    rows = "case_id,text,total\nINV-1,Total due: 125.10,99\n"
    project.write("goldsets/invoices/eval_verification.csv", rows)
    assert project.run("cases/test_invoices.py").counts == {"failed": 1}
