"""A reviewer's work is never lost, changed by accident, or put under another name."""

import json
import shutil
from pathlib import Path

import browsing
from browsing import ONE, TWO, bring_in, chosen, export, flawed, press, report_of, say_who, words, write
from harness import CLEAN, RIGHT

from pytest_auditevals.reviews.format import read_reviews

browser, visit, flawed_report = browsing.browser, browsing.visit, browsing.flawed_report
FORMAT_1 = Path(__file__).parents[1] / "formats/1"


def exported(page, path):
    return [(each.reviewer, each.case_id, each.verdict) for each in read_reviews(export(page, path))]


def test_a_colleagues_file_stands_beside_ones_own_work_and_can_be_undone(flawed_report, visit, tmp_path):
    his = visit(flawed_report, "#review", name=TWO)
    press(his, "1", "j", "1")
    page = visit(flawed_report, "#review")
    press(page, "2")
    assert f"2 reviews by {TWO}." in bring_in(page, export(his, tmp_path / "his.json"))
    assert chosen(page) == ["model_wrong"] and f"{TWO}: System right" in words(page, "#earlier")
    assert exported(page, tmp_path / "hers.json") == [(ONE, "A", "model_wrong")]
    press(page, "e")
    page.click("text=Undo this import")
    page.reload()
    assert (chosen(page), words(page, "#earlier")) == (["model_wrong"], "")


def test_two_people_in_one_browser_each_export_their_own(flawed_report, visit, tmp_path):
    first = visit(flawed_report, "#review")
    press(first, "2", "j")
    second = visit(flawed_report, "#review", beside=first, name=None)
    press(second, "1")  # Nobody has said who they are in this tab.
    assert words(second, "#known") == f"I am {ONE} (1 review)" and not chosen(second)
    assert "0 of" not in words(second, "#progress-review")
    say_who(second, TWO)
    assert words(second, "#place") == "1 of 4"  # and not where the first one stopped
    press(second, "4")
    assert exported(second, tmp_path / "two.json") == [(TWO, "A", "unsure")]
    second.click("#open-reviewer")
    second.fill("#spelling", ONE.upper())
    second.click("text=Correct my name")
    assert "Nothing was changed" in words(second, "#spelling-taken")
    assert exported(first, tmp_path / "one.json") == [(ONE, "A", "model_wrong")]


def test_what_is_shown_as_yours_is_what_is_exported(flawed_report, visit, tmp_path):
    before = visit(flawed_report, "#review")
    press(before, "2", "j", "1")
    page = visit(flawed_report, "#review", name="Reviewer Onne")
    bring_in(page, export(before, tmp_path / "before.json"))
    page.click("#open-reviewer")
    page.fill("#spelling", ONE)
    press(page, "Enter", "n", "4", "e")
    assert "you have given 3 reviews" in words(page, "#transfer-count")
    press(page, "Escape")
    assert [name for name, *_ in exported(page, tmp_path / "after.json")] == [ONE] * 3


def test_ones_own_later_file_replaces_a_verdict_only_when_asked(flawed_report, visit, tmp_path):
    here, there = visit(flawed_report, "#review"), visit(flawed_report, "#review")
    press(here, "2")
    press(there, "4")
    bring_in(here, export(there, tmp_path / "there.json"))
    assert chosen(here) == ["model_wrong"]
    press(here, "e")
    here.click("text=Use the file’s")
    assert chosen(here) == ["unsure"]
    here.click("text=Undo this import")
    assert chosen(here) == ["model_wrong"]


def test_a_verdict_changes_only_on_purpose(flawed_report, visit, tmp_path):
    page = visit(flawed_report, "#review")
    page.click(".choice[value=model_wrong]")
    press(page, "Enter", "Space", "2")
    page.dblclick(".choice[value=model_wrong]")
    assert chosen(page) == ["model_wrong"]
    page.dblclick(".choice[value=key_wrong]")
    page.focus("#corrected_status")
    press(page, "ArrowDown", "i", "ArrowRight")
    assert words(page, "#place") == "2 of 4"
    page.focus("#filter")
    press(page, "s", "ArrowLeft")
    assert (words(page, "#place"), page.input_value("#filter")) == ("1 of 4", "")
    (said,) = read_reviews(export(page, tmp_path / "reviews.json"))
    assert (said.verdict, said.corrected_status, said.drop_finding) == ("key_wrong", "verified", False)


def test_a_correction_is_checked_and_leaves_no_trace_when_taken_back(flawed_report, visit, tmp_path):
    page = visit(flawed_report, "#review")
    press(page, "3")
    page.select_option("#corrected_status", "verified")
    page.fill("#corrected_citations", "REG-1; reg-2")
    assert "no passage has the id reg-2. Did you mean REG-2?" in words(page, "#follow-up")
    page.click("#take-back")
    assert words(page, "#unexported") == ""
    press(page, "j", "3")
    page.fill("#corrected_citations", "REG-99")
    press(page, "Escape")
    (said,) = read_reviews(export(page, tmp_path / "reviews.json"))
    assert (said.case_id, said.corrected_citations) == ("D", None)

    colleague = visit(flawed_report, page.evaluate("location.hash"), name=TWO)
    press(page, "0")
    bring_in(colleague, tmp_path / "reviews.json")
    assert ONE in words(colleague, "#earlier")
    bring_in(colleague, export(page, tmp_path / "withdrawn.json"))
    assert words(colleague, "#earlier") == ""


def test_a_download_is_no_export_until_the_file_is_there(flawed_report, visit):
    page = visit(flawed_report, "#review", accept_downloads=False)
    press(page, "2", "e", "Enter")
    page.wait_for_selector("#have-file")
    press(page, "Escape")
    assert words(page, "#unexported") == "1 not yet exported"


def test_a_blind_verdict_means_the_same_in_the_ordinary_report(project, visit, auditevals):
    project.script({"C/4": RIGHT["D"], "A": CLEAN})
    report = report_of(project, "--repeats=10")
    auditevals("report", "latest", "-o", "blind.html", "--blind")
    blind = visit(project.path / "blind.html", "#review?search=cleaned")
    assert "in the 9 attempts that answered “verified”" in words(blind, "#asked")
    press(blind, "1", "j", "2")
    with blind.expect_download() as download:
        nine, one = read_reviews(export(blind, project.path / "blind.json"))
    assert download.value.suggested_filename.startswith("blind-reviews-")
    assert (nine.verdict, len(nine.attempts), one.verdict, one.attempts) == (
        "model_right",
        9,
        "model_wrong",
        (4,),
    )

    page = visit(report, "#review?search=cleaned", name=TWO)
    assert "left out" not in bring_in(page, project.path / "blind.json")
    press(page, "2")  # The one attempt is wrong, as the blind reviewer said too.
    assert "in 9 of 10 attempts" in words(page, "#earlier") and "disagree" not in words(page, "#earlier")
    files = "review", "import", "latest", "blind.json", project.path / "open.json", "--json"
    export(page, files[-2])
    assert not auditevals(*files).json["goldsets"][0]["disagreements"]
    press(page, "1")
    assert "Reviewers disagree" in words(page, "#earlier")
    export(page, files[-2])
    assert len(auditevals(*files).json["goldsets"][0]["disagreements"]) == 1


def test_work_of_format_1_leads_to_its_screen(project, visit, auditevals):
    shutil.copytree(FORMAT_1 / "run", project.path / "old")
    assert auditevals("report", "old", "-o", "old.html").status == 0
    (review,) = json.loads((FORMAT_1 / "reviews.json").read_text())["reviews"]
    page = visit(project.path / "old.html", f"#review/{review['key']}", name=review["reviewer"])
    bring_in(page, FORMAT_1 / "reviews.json")
    assert (chosen(page), page.input_value("#comment")) == (["model_wrong"], review["comment"])
    assert read_reviews(export(page, project.path / "again.csv")) == read_reviews(FORMAT_1 / "reviews.json")

    draft = json.dumps({"verdict": "unsure", "time": review["time"]})
    left = f"localStorage.setItem('auditevals:{review['run']}:open:{review['key']}', '{draft}')"
    page = visit(project.path / "old.html", f"#review/{review['key']}", before=left)
    assert (chosen(page), words(page, "#unexported")) == (["unsure"], "1 not yet exported")


def test_selected_words_become_the_rule_of_a_new_finding(project, visit, auditevals):
    project.write(
        "gold/documents/three.md", "# Line\n\n1. The line is **cleaned** weekly.\n2. Nobody checks it.\n"
    )
    page = visit(report_of(flawed(project)), "#review?search=cleaned")
    page.wait_for_selector("#document-text li")
    page.evaluate(
        """() => {
          const [first, second] = document.querySelectorAll("#document-text li");
          getSelection().setBaseAndExtent(first.firstChild, 6, second.firstChild, 10);
        }"""
    )
    page.click("#use-selection")
    page.keyboard.type("Cleaning is not checked")
    press(page, "Escape")
    write(page, "c", "Half words were selected.")
    (said,) = read_reviews(file := export(page, project.path / "reviews.json"))
    assert said.quote == "line is cleaned weekly. 2. Nobody checks"
    auditevals("review", "import", "latest", file)
    (change,) = auditevals("review", "apply", "latest", "--json").json["goldsets"][0]["changes"]
    done = auditevals(
        "review", "apply", "latest", "--write", "--set", f"{change['id']}.failure_type=retention"
    )
    assert done.status == 0 and said.quote in (project.path / "gold/findings.csv").read_text()
