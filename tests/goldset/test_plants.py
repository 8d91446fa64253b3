"""plants.csv, and `auditevals plant`."""

import csv
import json
import re

import pytest
from gold_files import pdf, words
from harness import CLEAN

from pytest_auditevals.errors import InputError
from pytest_auditevals.goldset.load import load_drafts, load_goldset
from pytest_auditevals.goldset.model import Case
from pytest_auditevals.goldset.plants import edited
from pytest_auditevals.growing.by_rule import by_rule
from pytest_auditevals.scoring.omissions import keywords_for
from pytest_auditevals.scoring.words import says

RULE = "Staff must clean the line every 12 hours."
TEXT = "# Line\n\nThe line runs all day. Staff **must** clean the line\nevery 12 hours. Waste is weighed.\n"
HEADER = "plant_id,case_id,original,replacement,failure_type,description,draft\n"
WEAK = "Staff may clean the line every 12 hours."
PLANTS = f"{HEADER}P1,C,{RULE},{WEAK},missing_control,Optional,\nP2,C,{RULE},,missing_control,Gone,\n"
READER = """
import json, pathlib

def review(request):
    with pathlib.Path("seen.jsonl").open("a") as log:
        log.write(json.dumps([request.case_id, request.question, request.text]) + "\\n")
    if "Waste" not in request.text:
        return json.loads(pathlib.Path("cases/script.json").read_text())[request.case_id]
    weak, gone = "may clean" in request.text, "clean" not in request.text
    issues = [{"text": "Cleaning is not required.", "quote": "may clean the line every 12 hours" * weak}]
    issues *= weak or gone
    status = "issues found" if issues else "verified"
    return {"status": status, "issues": issues, "citations": ["REG-3"], "rationale": ""}
"""


@pytest.fixture
def gold(project):
    project.write("gold/documents/three.md", TEXT)
    header, *rows = (project.path / "gold/eval_verification.csv").read_text().splitlines()
    rows = [f"{row},{RULE * row.startswith('C')}" for row in rows]
    project.write("gold/eval_verification.csv", "\n".join([f"{header},quote", *rows]))
    return project.path / "gold"


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_a_plant_differs_from_its_twin_only_by_the_edit(project, gold, mode):
    project.write("gold/plants.csv", PLANTS)
    project.write("cases/scripted.py", READER)
    ran = project.run(*mode)
    assert (ran.status, ran.result["trials"]["pass"]) == (0, 6)
    seen = [json.loads(line) for line in (project.path / "seen.jsonl").read_text().splitlines()]
    assert {text for id, question, text in seen if (id, question) == ("C", "Is the line cleaned?")} == {
        TEXT,
        TEXT.replace("**must**", "may"),
        "# Line\n\nThe line runs all day. Waste is weighed.\n",
    }
    assert (gold / "documents/three.md").read_text() == TEXT
    origins = ran.result["origins"]
    assert [(origins[n]["count"], origins[n]["groups"]) for n in ("real", "planted")] == [(2, 2), (2, 1)]
    assert (origins["twins_flagged"], origins["twins"], ran.metric("pass_rate")["groups"]) == (0, 2, 4)
    assert "On plants it is 100.0% (2/2" in ran.out


@pytest.mark.parametrize(
    ("quote", "found", "flagged"), [(None, 0, 0), (RULE, 1, 2), ("Waste is weighed", 1, 0)]
)
def test_the_answer_to_the_twin_is_no_answer_to_the_plant(project, gold, quote, found, flagged):
    """One that always complains under the right citation does meet a removal's rule. The twin shows that."""
    project.write("gold/plants.csv", PLANTS)
    if quote:
        issues = [{"text": "This is not enough.", "quote": quote}]
        project.script({"C": CLEAN | {"status": "issues found", "issues": issues, "citations": ["REG-3"]}})
    origins = project.run().result["origins"]
    assert (origins["planted"]["count"], origins["twins_flagged"]) == (found, flagged)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("P,C,Staff must wash the line,x,retention,,", "closest text is 'Staff **must** clean the line'"),
        ("P,C,THE LINE,x,retention,,", "stands 2 times"),
        ("P,C,2 hours,x,retention,,", "is not in the document"),
        ("P,C,Staff must ... 12 hours,x,retention,,", "is not in the document"),
        ("P,C,all day,ALL DAY!,retention,,", "nothing would change"),
        ("P,A,The text,x,retention,,", "starts from a clean case"),
        ("A,C,all day,x,retention,,", "another row's id"),
        ("P,C,all day,x,,,", "failure_type is blank"),
        ("P,C,all day,x,retention,,maybe", "draft is 'maybe'"),
    ],
)
def test_a_bad_plant_is_refused_with_its_line(project, gold, row, problem):
    project.write("gold/plants.csv", HEADER + row)
    with pytest.raises(InputError) as refused:
        load_goldset(gold)
    assert "plants.csv:2: " in str(refused.value) and problem in str(refused.value)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("A b.\n\n- Keep it.\n- Go on.\n", "A b.\n\n- Go on.\n"),
        ("A b.\n\nKeep it.\n\nGo on.\n", "A b.\n\nGo on.\n"),
        ("Keep it. Go on.", "Go on."),
        ("Go on. Keep it.", "Go on."),
    ],
)
def test_a_removal_leaves_no_gap(text, left):
    twin = Case("T", text)
    plant = edited(twin, "P", "Keep it.", "")
    assert (plant.text, plant.sampling_group) == (left, twin.sampling_group)


def test_a_passage_that_was_cut_from_the_document_is_edited_with_it(project, gold):
    passages = "REG-1,a,\nREG-2,b,\nREG-3,Clean every 12 hours.,three\nS1,Waste is weighed.,three\n"
    project.write("gold/corpus.csv", "passage_id,text,document\n" + passages)
    project.write(
        "gold/plants.csv",
        f"{HEADER}P1,C,is weighed,is dumped,retention,,\nP2,C,Waste is weighed.,,retention,,\n",
    )
    goldset = load_goldset(gold)
    shown = {
        id: [p.text for p in goldset.passages(goldset.by_id[id]).values()][2:] for id in ("C", "P1", "P2")
    }
    rule = "Clean every 12 hours."
    assert shown == {"C": [rule, "Waste is weighed."], "P1": [rule, "Waste is dumped."], "P2": [rule]}


@pytest.mark.parametrize(
    ("rule", "words", "changed"),
    [
        ("changed_number", "Under 4.2, keep it one (1) year.", "Under 4.2, keep it three (3) years."),
        ("changed_number", "Pay $1,500 monthly.", "Pay $15,000 monthly."),
        ("changed_number", "See section 12.", None),
        ("weakened", "It shall not leak, and must be sealed.", "It shall not leak, and may be sealed."),
        ("negated", "Before it is used, it is tested.", "Before it is used, it is not tested."),
        ("negated", "It shall not be copied.", "It may be copied."),
        ("weakened", "No party shall copy it.", None),
        ("negated", "No copy is made.", None),
        ("dropped", "It is tested.", ""),
    ],
)
def test_the_rules(rule, words, changed):
    proposed = by_rule(Case("T", f"First. {words} Last.", quote=words), rule)
    assert [each.replacement for each in proposed] == ([] if changed is None else [changed])


def test_proposals_are_drafts_and_are_made_once(gold, auditevals):
    before = load_goldset(gold).hash
    assert auditevals("plant", gold, "--count", 3, "--json").json["rows"] == 3
    again = auditevals("plant", gold, "--json").json
    assert (again["rows"], again["dropped"]) == (1, {"known": 3})
    assert (load_goldset(gold).hash, load_goldset(gold).drafts) == (before, 4)
    assert len({case.text for case in load_drafts(gold).cases} - {TEXT}) == 4


@pytest.mark.parametrize(("args", "severity"), [((), "critical"), (("--type", "retention"), "minor")])
def test_a_plant_does_not_escape_a_bar_on_severity(gold, auditevals, args, severity):
    auditevals("plant", gold, *args)
    assert {case.severity for case in load_drafts(gold).cases} == {severity}


def test_the_name_of_the_document_is_no_keyword_of_a_removal():
    case = Case("T", "The parties agree a price.", question="Does the contract say which law governs it?")
    words = keywords_for(f"All matters are governed by the law of Ohio. {case.question}", case, "english")
    assert "governed" in words and not {"contract", "matters"} & {*re.split(r"\W+", words)}


def test_a_removal_does_not_ask_for_what_only_the_removed_words_said():
    text = "The seller obeys the law, and its governing body meets. " + "The goods are sold as seen. " * 100
    case = Case("T", text, question="Does the contract name a governing law?")
    lists = keywords_for(f"The law of Pennsylvania governs. {case.question}", case, "english").split("; ")
    assert all(
        says("The contract names no governing law", tuple(each.split("|")), "english") for each in lists
    )


def test_one_word_of_a_removal_does_not_credit_an_issue_about_something_else(project, auditevals):
    kept = "Records are kept for a year after expiry."
    project.write("gold/documents/one.md", f"# Filing\n\n{kept} The archive is locked.\n")
    project.write(
        "gold/eval_verification.csv",
        "case_id,document,question,expected_status,quote\n"
        f"A,one,How long are records kept?,verified,{kept}\n",
    )
    auditevals("plant", "gold", "--rule", "dropped", "--type", "retention")
    project.write("gold/plants.csv", (project.path / "gold/plants.csv").read_text().replace(",yes", ","))
    said = ["The records are written in pencil.", "It never says how long to keep records."]
    project.script(
        {f"A/{n}": CLEAN | {"status": "issues found", "issues": [x]} for n, x in enumerate(said, 1)}
    )
    assert [project.run(f"--repeats={n}").metric("recall")["count"] for n in (1, 2)] == [0, 1]


@pytest.mark.parametrize("cited", ["", "REG-1"])
def test_naming_the_subject_or_citing_the_rule_does_not_find_a_removal(project, auditevals, cited):
    rule = "Every expense claim must be approved by a manager."
    project.write(
        "gold/eval_verification.csv",
        "case_id,text,question,expected_status,expected_citations,quote\n"
        f"A,Expense claims are filed. {rule},Are expense claims controlled?,verified,{cited},{rule}\n",
    )
    auditevals("plant", "gold", "--rule", "dropped", "--type", "retention")
    project.write("gold/plants.csv", (project.path / "gold/plants.csv").read_text().replace(",yes", ","))
    said = ["Expense claims have no hotel limit.", "No manager approves an expense claim."]
    flagged = CLEAN | {"status": "issues found", "citations": ["REG-1"]}
    project.script({f"A/{n}": flagged | {"issues": [x]} for n, x in enumerate(said, 1)})
    assert [project.run(f"--repeats={n}").metric("recall")["count"] for n in (1, 2)] == [0, 1]


def test_a_model_proposes_through_the_dispatcher(project, gold, standin, auditevals):
    def plant(original, check=1, failure_type="retention"):
        given = {"original": original, "replacement": WEAK, "description": "Optional."}
        return given | {"check": check, "failure_type": failure_type}

    proposals = [
        plant(RULE),
        plant("Staff must wash up."),
        plant(RULE, check=2),
        plant(RULE, failure_type="x"),
    ]
    standin.respond = lambda call: {"plants": proposals}
    project.append("cases/systems.yaml", f"model: {standin.system()}\n")
    ask = ("plant", gold, "--system", "model", "--type", "retention")
    project.append("gold/manifest.yaml", "allowed_systems: [scripted]\n")
    refused = auditevals(*ask)
    assert refused.status == 2 and "allowed_systems" in refused.err
    (gold / "manifest.yaml").write_text((gold / "manifest.yaml").read_text().replace("scripted", "model"))
    capped = auditevals(*ask, "--max-cost", "0.000001", "--json")
    assert (capped.status, capped.json["rows"], standin.stats["requests"]) == (1, 0, 0)
    done = auditevals(*ask, "--json").json
    assert (done["rows"], done["dropped"]) == (1, {"not_asked_for": 2, "not_in_document": 1})
    assert "Staff must wash up." in (project.path / done["record"] / "attempts.jsonl").read_text()
    (row,) = rows_of(gold / "plants.csv")
    assert (row["replacement"], row["drafted_by"], row["draft"]) == (WEAK, "model", "yes")
    assert (auditevals(*ask).status, standin.stats["requests"]) == (2, 1)


def test_a_plant_in_a_pdf_keeps_its_pages_and_is_never_sent_as_the_file(project, gold, standin):
    (gold / "documents/three.md").unlink()
    (gold / "documents/three.pdf").write_bytes(pdf(words(f"First. {RULE}"), words("Waste is weighed.")))
    project.write("gold/plants.csv", PLANTS)
    plant = load_goldset(gold).by_id["P2"]
    assert [plant.page_at(plant.text.index(word)).number for word in ("First", "Waste")] == [1, 2]
    project.append("cases/systems.yaml", f"model: {standin.system(send='file')}\n")
    ran = project.run("--audit-system=model")
    assert (ran.status, "P1, P2" in ran.out, standin.stats["requests"]) == (4, True, 0)


def test_plants_of_test_cases_are_kept_with_their_labels(project, gold):
    project.append("gold/manifest.yaml", "test_labels: ../sealed\n")
    project.write("gold/eval_verification.csv", "case_id,document,split,expected_status\nC,three,test,\n")
    project.write("sealed/eval_verification.csv", "case_id,expected_status\nC,verified\n")
    plants = project.write("gold/plants.csv", f"{HEADER}P1,C,{RULE},{WEAK},retention,,\n")
    with pytest.raises(InputError, match=r"plants.csv:2: 'C' is in the test split"):
        load_goldset(gold)
    plants.rename(project.path / "sealed/plants.csv")
    assert not load_goldset(gold).cases
    assert load_goldset(gold, test_labels=True).by_id["P1"].split == "test"


def test_a_bar_can_hold_real_findings_apart_from_plants(project, gold, auditevals):
    project.write("gold/plants.csv", PLANTS)
    project.write("cases/scripted.py", READER)
    project.script({"A": CLEAN})
    project.bars("name: all, metric: recall, at_least: 0.7")
    assert "Add a recall bar with `per: planted`" in auditevals("check", gold).out
    project.bars("name: each, metric: recall, per: planted, at_least: 0.7", repeats=1)
    bars = project.run().result["bars"]
    assert {bar["where"]["planted"]: bar["verdict"] for bar in bars} == {"": "fail", "yes": "pass"}
