"""pytest-html's page, with the verdict, the bars and the answers on it."""

import browsing
from browsing import flawed
from harness import CASES, RIGHT

browser = browsing.browser
MARKUP = "<img src=x id=planted>"


def test_its_page_gains_the_verdict_the_bars_and_the_answers_as_text(project, mode, browser):
    flawed(project).bars(f"name: '{MARKUP}', metric: pass_rate, at_least: 0.9", repeats=1)
    project.write("gold/eval_verification.csv", CASES.replace("C,three", f"{MARKUP},three"))
    project.script({MARKUP: RIGHT["C"] | {"rationale": f"Seen {MARKUP}"}, "D": RIGHT["C"]})
    plugins = ("-p", "pytest_html.plugin", "-p", "pytest_metadata.plugin")
    project.run(*plugins, "--html=page.html", "--self-contained-html", *mode)
    page = browser.new_page()
    page.goto((project.path / "page.html").as_uri() + "?collapsed=")
    assert "Verdict: FAIL" in page.inner_text("#auditevals-verdict")
    bar = page.locator("#auditevals-bars td").all_inner_texts()
    assert bar == ["gold / scripted", MARKUP, "at least 90.0%", "75.0% (3/4)", "BROKEN"]
    table = page.text_content("#results-table")
    assert f"test_it[{MARKUP}-r1-scripted]" in table
    assert f"Seen {MARKUP}" in table and "No approval step." in table
    assert page.locator("#planted").count() == 0
