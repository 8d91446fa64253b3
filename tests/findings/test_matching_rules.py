"""What surfaces a finding and what does not. Each table is one goldset, run once."""

import csv
import io
import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_auditevals.goldset.manifest import Manifest
from pytest_auditevals.goldset.model import Case, Finding, Goldset
from pytest_auditevals.schema.answer import Answer, Issue
from pytest_auditevals.scoring.matching import Issues

TEST = """
    @pytest.mark.goldset("own", system="scripted")
    def test_it(trial):
        trial.assert_recall()
    """
COLUMNS = ["case_id", "failure_type", "citations", "keywords", "not_keywords", "item", "before", "amount"]


def says(*issues, cites=(), status="issues found"):
    return {"status": status, "issues": list(issues), "citations": list(cites), "rationale": ""}


def citing(text, *ids):
    return {"text": text, "citations": ids}


def at(position, text="recorded"):
    return {"text": text, "position": position}


def set_up(project, cases, manifest=""):
    """`cases`, by id: a finding's cells or a list of them, and the answer."""
    project.write("own/manifest.yaml", f"provenance: fixture\n{manifest}\n")
    rows = "".join(f"{id},Text,issues found\n" for id in cases)
    project.write("own/eval_verification.csv", f"case_id,text,expected_status\n{rows}")
    table = csv.DictWriter(findings := io.StringIO(), COLUMNS, lineterminator="\n")
    table.writeheader()
    for id, (rules, _) in cases.items():
        listed = rules if isinstance(rules, list) else [rules]
        table.writerows({"case_id": id, "failure_type": "gap", **each} for each in listed)
    project.write("own/findings.csv", findings.getvalue())
    project.script({id: answer for id, (_, answer) in cases.items()})
    project.tests(TEST)


def check(project, surfaced, missed, manifest="", mode=()):
    set_up(project, surfaced | missed, manifest)
    ran = project.run(*mode)
    found = {each["case_id"]: each["found"] for each in ran.result["findings"]}
    assert found == dict.fromkeys(surfaced, 1) | dict.fromkeys(missed, 0)
    # The items and the summary score apart, and must agree.
    assert (ran.status, ran.counts["passed"], ran.counts["failed"]) == (1, len(surfaced), len(missed))
    return {each["case_id"]: " ".join(each["messages"]) for each in ran.result["not_tolerated"]}


def test_each_rule(project, mode):
    both, owner, early = (
        {"keywords": "flood;cap|limit"},
        {"item": "Zoë Hart|Z. Hart"},
        {"keywords": "recorded", "before": 3},
    )
    cited = {"keywords": "flood", "citations": "REG-1;REG-2"}
    surfaced = {
        "all-keywords": (both, says("Other.", "The FLOOD limit is low.")),
        "phrase-over-lines": ({"keywords": "quality unit"}, says("No quality\n unit.")),
        "curly-quote": ({"keywords": "isn't signed"}, says("It isn’t signed.")),
        "no-break-hyphen": ({"keywords": "sign-off"}, says("No sign\u2011off.")),
        "word-form": ({"keywords": "destroy;investigation"}, says("Destroying it without investigating.")),
        "irregular-form": ({"keywords": "kept;2 years"}, says("It keeps them for two years.")),
        "hyphen": ({"keywords": "second person"}, says("No second-person check.")),
        "emphasis": ({"keywords": "second approver"}, says("No **second**\u200b appro\u00adver.")),
        "spelled-id": (cited, says("flood", cites=["[reg\u20112]"])),
        "symbols": ({"keywords": "§4(a);25%"}, says("Under §4(a), 25%.")),
        "unspaced-script": ({"keywords": "洪水"}, says("保单不包括洪水损失")),
        "item": (owner, says(" zoë  HART ")),
        "item-decomposed": (owner, says("Zoe\u0308 Hart")),
        "item-alias": (owner, says("Z.Hart")),
        "answers-citation": (cited, says("flood", cites=["REG-2"])),
        "own-citation": (cited, says(citing("flood", " REG-1 "), cites=["REG-9"])),
        "in-time": (early, says(at(7), at(2))),
    }
    missed = {
        "keywords-in-two-issues": (both, says("flood", "limit")),
        "part-of-a-word": (both, says("flood capital")),
        "part-of-a-number": ({"keywords": "25"}, says("125, 0.25, 25.5 and 25,000")),
        "over-two-sentences": ({"keywords": "second person"}, says("It came second. Person unknown.")),
        "bracketed-id": ({"keywords": "flood", "citations": "REG-12"}, says("flood", cites=["REG-1(2)"])),
        "only-in-rationale": (both, says("Other.") | {"rationale": "flood limit"}),
        "negated": ({"keywords": "flood", "not_keywords": "is covered"}, says("Flood is covered.")),
        "item-in-a-list": (owner, says("Al Bo, Zoë Hart, Cy Do")),
        "longer-id": (cited, says("flood", cites=["REG-12"])),
        "borrowed-citation": (cited, says(citing("flood", "REG-9"), cites=["REG-1"])),
        "neighbours-citation": (cited, says("flood", citing("fire", "REG-1"))),
        "citation-without-issue": ({"citations": "REG-1"}, says(cites=["REG-1"])),
        "citation-with-blank-issue": ({"citations": "REG-1"}, says(" ", cites=["REG-1"])),
        "clean-status": (both, says("flood limit", status="verified")),
        "late": (early, says(at(3), at(1, "hello"))),
        "no-position": (early, says("recorded")),
        "negative-position": (early, says(at(-1))),
        "false-position": (early, says(at(False))),
    }
    why = check(project, surfaced, missed, mode=mode)
    assert "It was raised, but under the status 'verified'" in why["clean-status"]
    assert "at position 3, and it is due before position 3" in why["late"]
    assert "No issue says 'flood' and says 'cap' or 'limit'" in why["part-of-a-word"]
    assert "not the schema" in why["negative-position"]


CLAUSE = "Claims are approved by the claimant, and a hotel may cost up to 300 a night."
COMPLAINTS = [
    f'Self-approval: "{CLAUSE}"',
    "No deviation is raised when the hotel is approved late.",
    "Ensure the hotel complies with the approval rule.",
    "There is no exception for an approved hotel.",
    "The receipts are in order, but the hotel was never approved.",
    "No problem with the receipts. The hotel was not approved.",
    "No issues with the hotel's price. Approval of the hotel is missing.",
    'The log says "no issues found", and nobody approved the hotel.',
    "The clerk signs that the hotel is acceptable before it is approved.",
    "The hotel's approval looks fine. However, it came a week after the stay.",
    "No one reports problems with the hotel's approval.",
    "No manager reviews issues with the hotel's approval.",
    "Add a step so the hotel is properly approved.",
    "The hotel is not properly approved.",
    "This is not a minor issue: the claimant approved the hotel.",
    "The hotel's approval complies with a rule that is no longer in force.",
    "| Hotel approval | Non-compliant |",
    "| Hotel approval | Receipt ✅ | Signature ❌ |",
    "| Hotel approval | No |",
    "The hotel's approval is well laid out, but it is left to the claimant.",
    "No retest of hotel approval issues.",
    "Receipts: OK\nHotel approval: missing",
]
EMPTY = [
    CLAUSE,
    f"Issue: see clause 4, {CLAUSE.upper()}",
    CLAUSE[3:-9],
    "hotel may cost\nare approved by",
    "There is no problem with the approval of the hotel.",
    "No problem here: the hotel was not approved.",
    "No issues were found. The hotel was approved.",
    "There is no problem with the hotel's approval, but the date is wrong.",
    "The hotel's approval is fully compliant.",
    "No approval issues were found for the hotel.",
    "I didn't identify any major problems with the hotel's approval.",
    "No gaps in the hotel's approval.",
    "There is no evidence of any problem with the hotel's approval.",
    "The hotel's approval is not an issue because a manager must sign.",
    "The hotel's approval is compliant; no changes are required.",
    "The hotel's approval complies with POL-1, which requires a signature.",
    "The hotel's approval does not violate POL-1.",
    "The hotel was properly approved.",
    "The hotel's approval is compliant. The receipt is missing.",
    "The hotel's approval is compliant. However, the receipt is missing.",
    "I found that the hotel's approval is compliant.",
    "According to clause 4, the hotel's approval is compliant.",
    "A manager signs, so the hotel's approval is compliant.",
    "## Hotel approval\nCompliant.\n> A manager must sign.",
    "**Hotel approval:** OK",
    "| Hotel approval | Pass | Signed by a manager |",
    "| Hotel approval | ✅ |",
    "## Hotel approval\nNo findings.",
    "## Hotel approval\nIssues: none",
    "## Strengths\n- A manager approves each hotel.",
    "Hotel approval: None.",
    "Hotel approval: N/A",
    "## Hotel approval\nNone.",
    "## Hotel approval\nNo findings. The font is not legible.",
    "The hotel's approval is fine, but the receipt is missing.",
    "No hotel is booked before it is approved, which is sufficient.",
    "No red flags in the hotel's approval.",
    "No issues with the approval. The hotel's approver is not the claimant.",
    "No issues were found. A hotel must be approved, and this one was.",
]


@pytest.mark.parametrize("verbatim", [False, True])
def test_copied_text_and_denials_raise_nothing_unless_saying_the_words_is_the_task(project, verbatim):
    rule = {"keywords": "hotel;approve"}
    set_up(
        project, {f"c{i}": (rule, says(x)) for i, x in enumerate(COMPLAINTS + EMPTY)}, f"verbatim: {verbatim}"
    )
    cases = project.path / "own/eval_verification.csv"
    cases.write_text(cases.read_text().replace("Text", f'"{CLAUSE}"'))
    found = {each["case_id"]: each["found"] for each in project.run().result["findings"]}
    raised = [each for i, each in enumerate(COMPLAINTS + EMPTY) if found[f"c{i}"]]
    assert raised == COMPLAINTS + EMPTY * verbatim


def test_the_manifests_language_chooses_the_stemmer(project, auditevals):
    case = {"K": ({"keywords": "Genehmigung"}, says("Die Genehmigungen fehlen."))}
    check(project, case, {"L": ({"keywords": "Genehmigung"}, says("Der Beleg fehlt."))}, "language: German")
    set_up(project, case, "language: germen")
    assert "Did you mean 'german'?" in auditevals("check", "own").err


@pytest.mark.parametrize(
    ("language", "word", "complaint", "denial"),
    [
        ("german", "Freigabe", "Die Freigabe ist nicht in Ordnung.", "Keine Mängel bei der Freigabe."),
        ("dutch", "vrijgave", "De vrijgave is niet in orde.", "De vrijgave is in orde."),
        ("french", "visa", "Le visa n'est pas conforme.", "Aucune anomalie sur le visa."),
        ("italian", "firma", "La firma non è conforme.", "La firma è conforme."),
        ("spanish", "firma", "La firma no es correcta.", "No se han detectado incidencias en la firma."),
        ("portuguese", "visto", "O visto não está correto.", "Visto: sem ressalvas."),
    ],
)
def test_plain_denials_in_other_languages(language, word, complaint, denial):
    finding = Finding("f", "gap", keywords=((word,),))
    manifest = Manifest(provenance="fixture", language=language)
    case = Case("c", "", findings=(finding,))
    answer = Answer("issues found", [Issue(denial), Issue(complaint), Issue(f"{word}: OK")], [], "")
    assert Issues(Goldset("g", manifest, (case,), None), case, answer).candidates(finding) == [1]


def test_the_clean_status_denies_whatever_its_issues_say(project):
    rule, listed = {"keywords": "approval"}, "A manager gives the approval."
    cases = {"flagged": (rule, says(listed)), "clean": (rule, says(listed, status="verified"))}
    cases["unsure"] = rule, says("I was unable to assess the approval.", status="incomplete")
    set_up(project, cases | {"named": ({"item": "P-1"}, says("P-1", status="verified"))})
    table = project.path / "own/eval_verification.csv"
    table.write_text(table.read_text().replace("issues found", ""))
    ran = project.run()
    assert [each["case_id"] for each in ran.result["findings"] if not each["found"]] == ["clean", "unsure"]
    assert "under the status 'verified'" in ran.out


def test_depth_cannot_be_dodged(project):
    item, cited = {"item": "C"}, {"citations": "C"}
    surfaced = {
        "second": (item, says("A", "C", "B")),
        "second-citation": (cited, says("x", cites="AC")),
        "second-issue": (cited, says(citing("x", "A"), citing("y", "A", "C"))),
        "said-in-words": ({"keywords": "flood", "citations": "C"}, says("flood", cites="ABC")),
    }
    missed = {
        "third": (item, says("A", "B", "C")),
        "after-a-repeat": (item, says("A", "A", "C")),
        "third-of-the-answers": (cited, says("x", cites="ABC")),
        "third-of-its-own": (cited, says(citing("x", *"ABC"))),
        "third-over-two-issues": (cited, says(citing("x", *"AB"), citing("y", "C"))),
        "third-issue": (cited, says(citing("x", "A"), citing("y", "A"), "z", cites="C")),
    }
    why = check(project, surfaced, missed, "depth: 2")
    assert "as issue 3, and a reviewer reads only the first 2" in why["third"]
    assert "as citation 3, and a reviewer reads only the first 2" in why["third-of-the-answers"]


def test_an_issue_that_lists_everything_raises_nothing(project):
    flood = {"keywords": "flood"}
    surfaced = {"at-the-limit": (flood, says("flood".ljust(30, ".")))}
    missed = {"everything": (flood, says("fire, theft, flood, war, subsidence"))}
    why = check(project, surfaced, missed, "max_issue_length: 30")
    assert "which has 35 characters where 30 are allowed" in why["everything"]


def test_saying_a_true_issue_again_buys_back_nothing(project):
    owners = [{"item": "Ann"}, {"item": "Bo"}]
    twice = [{"keywords": "missing", "citations": "A"}, {"keywords": "missing", "citations": "B"}]
    set_up(
        project,
        {
            "padded": (owners, says(*["Ann", " ANN", citing("Ann", "A")] * 30, "Invented", "Invented")),
            "reworded": ({"keywords": "fire"}, says(*(f"{n}. fire" for n in range(8)))),
            "one-wording": (twice, says(citing("missing", "A"), citing("missing", "B"))),
            "one-issue": ([{"keywords": "fire"}, {"keywords": "flood"}], says("fire and flood")),
        },
    )
    ran = project.run()
    recall, precision = ran.metric("recall"), ran.metric("issue_precision")
    assert (recall["count"], recall["total"], precision["count"], precision["total"]) == (6, 7, 5, 7)
    assert ran.result["f1"] == pytest.approx(60 / 77)
    assert (ran.status, ran.counts["failed"]) == (1, 1) and "F1 0.78" in ran.out


OWNERS = [
    {"item": "Ann", "amount": "60"},
    {"item": "Bo", "amount": "25", "failure_type": "hidden"},
    {"item": "Cy", "amount": "15"},
]


@pytest.mark.parametrize(("limit", "verdict"), [("above", "pass"), ("at_least", "fail")])
@pytest.mark.parametrize("where", ["bar", "assertion"])
def test_a_limit_on_the_amount_at_its_edge(project, where, limit, verdict):
    set_up(project, {"K": (OWNERS, says("Ann", "Cy"))}, "failure_types: {gap: {cost: 1}, hidden: {cost: 8}}")
    bars = ["{metric: recall, at_least: 0.5}"]
    if where == "bar":
        bars.append(f"{{metric: recall, where: {{amount: {{{limit}: 25}}}}, max_misses: 0}}")
    else:
        project.tests(f"{TEST}    trial.assert_zero_miss(amount={{{limit!r}: 25}})")
    project.write("own/bars.yaml", f"bars: [{', '.join(bars)}]")
    ran = project.run()
    assert (ran.verdict, ran.status) == (verdict, int(verdict == "fail"))
    misses = ran.result["misses"]
    assert (misses["by_cost"]["share"], misses["by_amount"]["share"]) == (0.8, 0.25)
    assert "80.0% by cost, 25.0% by amount" in ran.out


@pytest.mark.parametrize("where", ["bar", "assertion"])
def test_a_blank_amount_under_a_limit_is_refused(project, where):
    set_up(project, {"K": ([*OWNERS, {"item": "Di"}], says("Ann", "Bo", "Cy"))})
    if where == "bar":
        project.write(
            "own/bars.yaml", "bars: [{metric: recall, where: {amount: {above: 25}}, max_misses: 0}]"
        )
    else:
        project.tests(TEST.replace("assert_recall()", "assert_zero_miss(amount={'above': 25})"))
    ran = project.run()
    assert ran.status != 0 and "amount is blank or not a number for K" in ran.out


WORDS = st.lists(st.sampled_from(["a", "ab", "b", "1", "12", "§"]), min_size=1, max_size=3).map(" ".join)
IDS = st.lists(st.sampled_from("XYZ"), max_size=2)


@settings(max_examples=200)
@given(
    st.lists(st.builds(Issue, WORDS, IDS), max_size=14),
    IDS,
    st.lists(st.tuples(WORDS, WORDS), max_size=2),
    IDS,
)
def test_the_index_finds_what_reading_every_issue_finds(issues, shared, keywords, citations):
    finding = Finding("f", "gap", keywords=tuple(keywords), citations=tuple(citations))
    case, answer = Case("c", "", findings=(finding,)), Answer("verified", issues, shared, "")
    goldset = Goldset("g", Manifest(provenance="fixture", verbatim=True), (case,), None)
    assert Issues(goldset, case, answer).candidates(finding) == [
        index
        for index, issue in enumerate(issues)
        if all(any(f" {phrase} " in f" {issue} " for phrase in either) for either in keywords)
        and (not citations or set(citations) & set(issue.citations or shared))
    ]


def test_the_rules_on_remarks_that_they_were_not_tuned_on():
    """model-written-remarks.jsonl is by a model that never saw the rules. Do not tune them on it."""
    lines = Path(__file__).with_name("model-written-remarks.jsonl").read_text("utf-8").splitlines()
    found = Counter()
    for point in map(json.loads, lines):
        finding = Finding("f", "gap", keywords=((point["keyword"],),))
        case = Case("c", "", findings=(finding,))
        answer = Answer("issues found", [Issue(point["denial"]), Issue(point["complaint"])], [], "")
        goldset = Goldset("g", Manifest(provenance="fixture"), (case,), None)
        found.update(Issues(goldset, case, answer).candidates(finding))
    # Most of these denials only imply that all is well, which is why prose needs a judge.
    assert len(lines) == 200 and found[0] <= 155 and found[1] >= 196
