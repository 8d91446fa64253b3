import csv
import io

import openpyxl
import pytest
from harness import CLEAN
from reviewing import export, review, screen_of

from pytest_auditevals.goldset.columns import REVIEWS
from pytest_auditevals.reviews.store import stored_reviews

COMMENT = '=1+1, "§ 4" said\nso'


@pytest.fixture
def missed(project):
    project.script({"A": CLEAN})
    project.run()
    return screen_of("A", "finding")


def as_csv(reviews, delimiter):
    rows = [{"format": 1, **each.model_dump(mode="json", exclude_defaults=True)} for each in reviews]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(
        {key: f"'{value}" if key != "format" else value for key, value in r.items()} for r in rows
    )
    return text.getvalue()


def test_importing_again_in_any_form_changes_nothing(project, auditevals, missed):
    said = review(missed, verdict="model_wrong", comment=COMMENT)
    file = export(project, said)
    assert "1 new review, 0 already there" in auditevals("review", "import", "latest", file, file).out
    kept = (project.path / "gold" / REVIEWS).read_bytes()
    for encoding, delimiter in [("utf-8-sig", ","), ("cp1252", ";"), ("utf-16", "\t")]:
        (project.path / "sheet.csv").write_bytes(as_csv([said], delimiter).encode(encoding))
        assert "0 new reviews, 1 already there" in auditevals("review", "import", "latest", "sheet.csv").out
    book = openpyxl.Workbook()
    for row in csv.reader(io.StringIO(as_csv([said], ","))):
        book.active.append(row)
    book.save(project.path / "sheet.xlsx")
    assert "0 new reviews, 1 already there" in auditevals("review", "import", "latest", "sheet.xlsx").out
    assert (project.path / "gold" / REVIEWS).read_bytes() == kept
    assert [each.comment for each in stored_reviews(project.path / "gold")] == [COMMENT]


def test_a_comment_is_shown_once_whatever_the_verdict(project, auditevals, missed):
    file = export(project, review(missed, verdict="unsure", comment="Ask legal about 12.3"))
    assert "Ask legal about 12.3" in auditevals("review", "import", "latest", file).out
    assert auditevals("review", "import", "latest", file, "--json").json["goldsets"][0]["comments"] == []


def test_disagreement_is_shown_until_a_reviewer_changes_their_mind(project, auditevals, missed):
    auditevals("review", "import", "latest", export(project, review(missed, verdict="model_wrong")))
    bob = review(missed, "Bob", verdict="key_wrong", corrected_status="verified", comment="\x1b[2Jsee p. 2")
    out = auditevals(
        "review", "import", "latest", export(project, bob, review(missed, "Cy", verdict="unsure"))
    ).out
    assert "Reviewers disagree on 1 item" in out
    assert "key wrong, status verified" in out
    assert "\x1b" not in out
    assert "Cy" not in out
    later = export(project, review(missed, "Bob", 5, verdict="model_wrong"), bob)
    assert "disagree" not in auditevals("review", "import", "latest", later).out
    assert [each.reviewer for each in stored_reviews(project.path / "gold")] == ["Ann", "Bob", "Cy", "Bob"]


def test_a_review_of_a_changed_answer_is_kept_as_stale(project, auditevals, missed):
    file = export(project, review(missed, verdict="model_wrong"), review(screen_of("B", "finding")))
    project.script({})
    project.run()
    (found,) = auditevals("review", "import", "latest", file, "--json").json["goldsets"]
    assert (found["new"], [each["case_id"] for each in found["stale"]]) == (2, ["A"])
    assert "1 stale" in auditevals("review", "import", "latest", file).out


def test_one_bad_file_imports_nothing_and_every_problem_is_named(project, auditevals, missed):
    good = export(project, review(missed))
    other = export(project, review(missed, goldset="other", run="r-1"), name="other.json")
    cut = project.write("cut.json", good.read_text()[:-9])
    done = auditevals(
        "review", "import", "latest", good, other, cut, export(project, name="none.json"), "gone"
    )
    assert done.status == 2
    for message in ("Name the run that was reviewed, r-1", "cut.json", "none.json: holds no review", "gone"):
        assert message in done.err
    assert not (project.path / "gold" / REVIEWS).exists()
