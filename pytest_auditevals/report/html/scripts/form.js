// The reviewer's verdict on the point that is open.

import { answersOf, DATA, gist, issuesMeant, missedBeside, missOf, NOUN } from "./data.js";
import { selectedWords } from "./document.js";
import { $, announce, choiceButton, count, el, fill, fold, ownValue, plain, sentence } from "./dom.js";
import { draftWords, showDraftChoices, showDraftScreen, takeBackDraft, takeSelection } from "./drafts.js";
import { current } from "./router.js";
import { choiceOf, edit, isDone, opinionOn, reviewer } from "./store.js";
/** @import { Item, Point } from "./types" */

export const RULINGS = {
  model_right: sentence(`${NOUN} right`),
  model_wrong: sentence(`${NOUN} wrong`),
  key_wrong: "Answer key wrong",
  unsure: "Unsure",
  same_finding: "Same finding",
  yes: "Yes",
  no: "No",
};

/** @param {Point} point @returns {string[]} */
const choicesOn = (point) => [...new Set(point.items.map((item) => choiceOf(opinionOn(item))))];
/** @param {Point} point */
export const rulingWords = (point) => choicesOn(point).map((choice) => (point.case.draft ? draftWords(opinionOn(point.items[0])) : RULINGS[choice])).join(", ");
/** @param {Point} point */
const itemsWith = (point, choice) => point.items.filter((item) => choiceOf(opinionOn(item)) === choice);
/** Imported work may say something else of each system. All of it is shown, since typing replaces all of it.
 * @param {Point} point */
const written = (point, field) => [...new Set(point.items.map((item) => opinionOn(item)[field]))].filter(Boolean).join("\n");

/** What is asked, and each choice with what it means on this point.
 * @param {Point} point @returns {[string, Record<string, string>]} */
function choicesFor(point) {
  if (point.question) return [point.question.wording, { yes: "", no: "", unsure: "" }];
  const [item] = point.items;
  const some = point.items.some((each) => each.repeats.length && each.repeats.length < each.row.total);
  const attempts = point.items.length > 1 ? "the attempts" : `the ${count(item.repeats.length, "attempt").replace(/^1 /, "one ")}`;
  const part = DATA.blind ? `in ${attempts} that ${gist(answersOf(item)[0])}` : "where it differs from the key";
  const asked = {
    issue: [`Was the ${NOUN} right to raise this?`, DATA.blind ? "It holds" : "It holds: add it to the key", "It should not be raised"],
    case: [some ? `Is the ${NOUN} right ${part}?` : `Is the ${NOUN}’s answer right?`, "The answer holds", "The answer does not hold"],
    finding: point.disputed
      ? [some ? `Your verdict on ${attempts} scored as a miss?` : "This was scored as a miss. What is your verdict?", "It did raise this", "It really missed this"]
      : ["This was scored as found. What is your verdict?", "It really found this", "What it raised is not this"],
  };
  const [question, model_right, model_wrong] = asked[point.kind];
  const key = DATA.blind ? {} : { key_wrong: point.kind === "issue" ? "In its status or citations" : "You can correct it" };
  const choices = { model_right, model_wrong, ...key, unsure: "Cannot tell" };
  if (!missedBeside(point).length) return [question, choices];
  return [question, { ...choices, model_right: "It holds, as a separate problem", same_finding: "The missed one, in other words" }];
}

/** Choosing the same again changes nothing. Only `takeBack` removes a verdict.
 * @param {Point} point @param {Item[]} items */
function choose(point, items, choice) {
  const same = choice === "same_finding";
  const changing = items.filter((item) => choiceOf(opinionOn(item)) !== choice);
  if (!changing.length) return;
  edit(changing, { [point.question ? "label" : "verdict"]: same ? "model_right" : choice, same_as: same && likeliestMissed(point).id });
  showFollowUp(point);
}

/** The first offer, where several were missed: a finding that this issue came closest to.
 * @param {Point} point */
function likeliestMissed(point) {
  const answers = point.items.flatMap(answersOf);
  const missed = missedBeside(point);
  return missed.find((finding) => answers.some((answer) => issuesMeant(answer, point).includes(missOf(answer, finding)?.closest))) ?? missed[0];
}

function named(then = "") {
  if (reviewer) return true;
  announce(`First say who you are, so that your work stands under your name.${then}`);
  $("name").focus();
  return false;
}

let early; // the choice that was pressed before the reviewer had a name

/** It counts once they have one, unless the screen is another by then, or has their verdict already. */
export function pressEarlyChoice() {
  if (early?.point === current && !isDone(current)) pressChoice(early.index);
  early = undefined;
}

export function pressChoice(index) {
  if (!named(` Your ${index + 1} will then count.`)) {
    early = { point: current, index };
    return;
  }
  $("choices").querySelectorAll("button")[index]?.click();
  if (current.case.draft) return; // It has moved on, or to the field that it needs.
  // Where the verdict asks for more, Tab leads straight to it. Otherwise the arrows go on scrolling the screen.
  if ($("follow-up").firstChild) $("follow-up").focus();
  else $("screen").focus({ preventScroll: true });
  $("choices").scrollIntoView({ block: "nearest" });
}

export function takeBack() {
  if (!named()) return;
  if (current.case.draft) takeBackDraft(current);
  else choose(current, current.items, undefined);
}

export function addToQuote() {
  if (current.case.draft && named()) takeSelection(current, true);
}

/** Words that are selected in the document become the quote. */
export function alsoMissed() {
  if (current.question || !named()) return;
  if (current.case.draft) return takeSelection(current, false);
  const quote = selectedWords();
  if (quote) edit(current.items, { quote });
  $("also_missed").focus();
}

/** For one system's card, where a verdict is about several.
 * @param {Item} item */
export function ownVerdict(item) {
  const choices = Object.keys(choicesFor(item.point)[1]).map((value) => el("option", { value }, RULINGS[value]));
  const onchange = ({ target }) => choose(item.point, [item], target.value || undefined);
  return el("label.own-verdict", "For this one alone", el("select", { "data-key": item.key, onchange }, el("option", { value: "" }, "no verdict"), choices));
}

/** All of the form that is not typed in.
 * @param {Point} point */
export function showChoice(point) {
  if (point.case.draft) return showDraftChoices(point);
  const chosen = choicesOn(point);
  for (const button of $("choices").querySelectorAll("button")) {
    button.setAttribute("aria-pressed", chosen.includes(button.value) ? (chosen.length > 1 ? "mixed" : "true") : "false");
  }
  for (const select of $("screen").querySelectorAll(".own-verdict select")) {
    select.value = choiceOf(opinionOn(point.items.find((item) => item.key === select.dataset.key))) ?? "";
    select.parentElement.hidden = !reviewer;
  }
  $("take-back").style.visibility = chosen.some(Boolean) ? "visible" : "hidden";
  $("quoted").hidden = !written(point, "quote");
  $("quote").textContent = written(point, "quote");
}

/** @param {Point} point */
function showFollowUp(point) {
  const [corrected, accepted, same] = ["key_wrong", "model_right", "same_finding"].map((choice) => itemsWith(point, choice));
  fill(
    $("follow-up"),
    corrected.length && corrections(point, corrected),
    point.kind === "case" && !point.disputed && !DATA.blind && itemsWith(point, "model_wrong").length &&
      el("p.muted", "The answer key says the same, so it needs correcting too. Select what was missed and press M, or choose “Answer key wrong”."),
    accepted.length && point.kind === "issue" && !DATA.blind && proposal(point, accepted),
    same.length && picker(same, "same_as", "It should count as this finding", missedBeside(point).map(({ id, title }) => [id, title])),
  );
}

/** @param {Item[]} items */
function picker(items, field, label, choices) {
  const options = choices.map(([value, text]) => el("option", { value, selected: value === opinionOn(items[0])[field] }, text));
  return el("label", label, el("select", { id: field, onchange: ({ target }) => edit(items, { [field]: target.value }) }, options));
}

/** @param {Item[]} items */
function tick(items, field, label) {
  // The second half of a double click on a verdict can land here, as the form grows under the pointer.
  const [onclick, onchange] = [(event) => event.detail < 2, ({ target }) => edit(items, { [field]: target.checked })];
  return el("label.check", { onclick }, el("input", { id: field, type: "checkbox", checked: !!opinionOn(items[0])[field], onchange }), label);
}

/** An id that is no passage's is refused here, since nobody could ask the reviewer about it later.
 * @param {Item[]} items */
function citationsField(items) {
  const { result, case: theCase } = items[0].row;
  const { expected } = theCase.key;
  const citable = ownValue(DATA.citable, result.goldset)?.filter(([, file]) => !file || theCase.files.includes(file)).map(([id]) => id);
  const complaint = el("span.complaint", { role: "alert" });
  const oninput = ({ target }) => {
    const ids = [...new Set(target.value.split(";").map((id) => id.trim()).filter(Boolean))];
    const unknown = ids.filter((id) => citable && !citable.includes(id));
    const like = unknown.length ? citable.filter((id) => fold(id).includes(fold(unknown[0]))).slice(0, 5) : [];
    complaint.textContent = unknown.length ? `Not saved: no passage has the id ${unknown.join(" or ")}.${like.length ? ` Did you mean ${like.join(" or ")}?` : ""}` : "";
    target.setAttribute("aria-invalid", unknown.length > 0);
    edit(items, { corrected_citations: unknown.length || ids.toSorted().join() === expected.toSorted().join() ? null : ids });
  };
  const value = (opinionOn(items[0]).corrected_citations ?? expected).join("; ");
  return el("label", "The citations should be (with ; between)", el("input", { id: "corrected_citations", value, oninput }), complaint);
}

/** @param {Point} point @param {Item[]} items */
function corrections(point, items) {
  const { statuses, hasCorpus } = items[0].row.result;
  const { status, expected } = point.case.key;
  const others = statuses.filter((each) => each !== status).map((each) => [each, plain(each)]);
  return [
    picker(items, "corrected_status", "The status should be", [["", status ? `as it is (${status})` : "as it is"], ...others]),
    (hasCorpus || expected.length) && citationsField(items),
    point.kind === "issue" && el("span.muted.small", `To add this issue to the key, choose “${RULINGS.model_right}” instead.`),
    point.finding && tick(items, "drop_finding", "This finding should not be in the key"),
  ];
}

/** @param {Point} point @param {Item[]} items */
function proposal(point, items) {
  const types = items[0].row.result.failureTypes.map((type) => [type, plain(type)]);
  const missed = missedBeside(point);
  const other = missed.length > 1 ? "any of the missed findings" : `“${missed[0]?.title}”`;
  return [
    types.length && picker(items, "failure_type", "To be added to the key, it needs a type. Which fits?", [["", "choose one"], ...types]),
    missed.length && tick(items, "separate", `This is not ${other}. A right answer must raise this as well.`),
  ];
}

/** @param {Point} point */
export function showForm(point) {
  if (point.case.draft) return showDraftScreen(point);
  const [question, choices] = choicesFor(point);
  const names = point.items.map((item) => item.row.result.name);
  const several = !point.question && point.case.rows.length > 1;
  $("asked").textContent = several ? `${names.length > 3 ? `All ${names.length} ${NOUN}s above` : names.join(", ")}: ${question}` : question;
  const button = ([value, meaning], index) =>
    choiceButton(index, RULINGS[value], meaning, { value, onclick: (event) => event.detail < 2 && choose(point, point.items, value), "aria-keyshortcuts": index + 1 });
  fill($("choices"), Object.entries(choices).map(button));
  for (const field of ["comment", "also_missed"]) $(field).value = written(point, field);
  $("also_missed").parentElement.hidden = !!point.question;
  showChoice(point);
  showFollowUp(point);
}

export function setUpForm() {
  for (const field of ["comment", "also_missed"]) $(field).oninput = () => edit(current.items, { [field]: $(field).value });
  $("take-back").onclick = (event) => event.detail < 2 && takeBack();
  $("drop-quote").onclick = () => edit(current.items, { quote: "" });
  $("use-selection").onclick = alsoMissed;
}
