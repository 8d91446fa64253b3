// Labelling a draft: a case that has no labels yet, or a plant that nobody has confirmed.
//
// A review holds all that was decided of one draft. It counts only once its `label` is set, and that
// takes a key of the reviewer's, so a case is never clean for want of a look.

import { DATA } from "./data.js";
import { selectedWords, showDocument } from "./document.js";
import { $, announce, badge, choiceButton, el, fill, plain, sentence } from "./dom.js";
import { addToQuote, alsoMissed } from "./form.js";
import { move } from "./queue.js";
import { current } from "./router.js";
import { earlierOn, edit, opinionOn, ownReviews, reviewer } from "./store.js";
/** @import { DraftFinding, DraftLabels, PageEdit, PageRaised, Point, Review } from "./types" */

const BLANK_FINDING = { issue: "", description: "", quote: "", failure_type: "", severity: "", drafted_by: [] };

/** @param {Point} point @returns {DraftLabels} */
function labelsOn(point) {
  // A review that has been through `review import` comes back without its blank fields.
  const { status = "", findings = [], rejected = [], quote = "" } = opinionOn(point.items[0]).draft ?? { quote: point.case.draft.quote };
  return { status, findings: findings.map((each) => ({ ...BLANK_FINDING, ...each })), rejected, quote };
}
/** @param {Point} point */
const rulesOf = ({ items: [{ row }] }) => ({ ...row.result, ...row.result.labelling });
/** @param {Point} point */
const isKept = (point, id) => labelsOn(point).findings.some((each) => each.issue === id);
/** Those that are still to be confirmed or rejected.
 * @param {Point} point */
const undecided = (point) => point.case.draft.raised.filter(({ id }) => !isKept(point, id) && !labelsOn(point).rejected.includes(id));

// The type and severity on offer for the next finding, where the reviewer has changed them on this screen.
let offered = { key: "", failure_type: "", severity: "" };

/** What the draft's row suggests, or else what the reviewer last chose for this question.
 * @param {Point} point */
function offerFor(point) {
  if (offered.key === point.key) return offered;
  const { draft, question } = point.case;
  const { failureTypes: types, severities, ownTypes, needsSeverity } = rulesOf(point);
  const alike = ownReviews().filter((each) => question && !draft.edit && each.subject === question && each.draft?.findings?.length);
  const last = alike.sort((a, b) => a.time.localeCompare(b.time)).at(-1)?.draft.findings.at(-1);
  const type = [draft.type, last?.failure_type, types.length === 1 && !ownTypes && types[0]].find((each) => each && (ownTypes || types.includes(each)));
  const severity = [draft.severity, last?.severity].find((each) => each && (!needsSeverity || severities.includes(each)));
  offered = { key: point.key, failure_type: type ?? "", severity: severity ?? "" };
  return offered;
}

/** @param {Point} point @returns {DraftFinding} */
function newFinding(point, given) {
  const { failure_type, severity } = offerFor(point);
  return { ...BLANK_FINDING, failure_type, severity, ...given };
}

/** The first field that a finding must have, and lacks.
 * @param {Point} point @param {DraftFinding} finding */
function lacking(point, finding) {
  const { ownTypes, needsSeverity } = rulesOf(point);
  const needed = ["description", !ownTypes && "failure_type", (needsSeverity || point.case.draft.severity) && "severity"];
  return needed.find((field) => field && !finding[field].trim() && !(field === "description" && point.case.draft.edit));
}

/** Any change leaves the draft unfinished, unless it comes with a `label`.
 * @param {Point} point */
function change(point, changes, label = undefined, redraw = true) {
  edit(point.items, { draft: { ...labelsOn(point), ...changes }, label });
  if (redraw) showDraft(point);
}

/** @param {Point} point */
function finishWith(point, status, findings = labelsOn(point).findings) {
  const at = findings.findIndex((each) => lacking(point, each));
  if (at >= 0) {
    change(point, { findings });
    const field = lacking(point, findings[at]);
    announce(`This finding still needs its ${plain(field)}. Then press Esc, and 1.`);
    $(`${field}-${at}`).focus();
    return;
  }
  const rejected = point.case.draft.raised.map(({ id }) => id).filter((id) => !findings.some((each) => each.issue === id));
  change(point, { status, findings, rejected }, "yes", false);
  onward(point);
}

/** @param {Point} point */
function onward(point) {
  move(1);
  if (current === point) showDraftScreen(point);
}

/** The status that the decisions so far come to. Blank if the reviewer has to say.
 * @param {Point} point */
function impliedStatus(point) {
  const [{ status, raised }, { clean, flagged, abstain }, labels] = [point.case.draft, rulesOf(point), labelsOn(point)];
  if (labels.findings.length) return [labels.status, status].find((each) => each && each !== clean && (each !== abstain || raised.length)) ?? flagged;
  if (opinionOn(point.items[0]).label === "yes") return labels.status;
  return raised.length || status === flagged ? "" : status;
}

/** @param {Point} point @param {PageRaised} raised */
function decide(point, raised, keep) {
  const { id: issue, text: description, quote, systems: drafted_by } = raised;
  const { findings, rejected } = labelsOn(point);
  const others = findings.filter((each) => each.issue !== issue);
  change(point, {
    findings: keep ? [...others, newFinding(point, { issue, description, quote, drafted_by })] : others,
    rejected: [...rejected.filter((id) => id !== issue), ...(keep ? [] : [issue])],
  });
}

/** A question is settled by its last confirmed issue. A whole document needs a look for what was missed.
 * @param {Point} point */
function confirmNext(point) {
  decide(point, undecided(point)[0], true);
  if (point.case.question && !undecided(point).length && impliedStatus(point)) finishWith(point, impliedStatus(point));
}

/** Each is its name, what it means, and what it does. The keys keep their places from screen to screen.
 * @param {Point} point @returns {[string, string, (() => void) | false][]} */
function draftChoices(point) {
  const [{ draft }, { statuses, clean, abstain }, { findings }] = [point.case, rulesOf(point), labelsOn(point)];
  const leave = (label) => () => {
    change(point, {}, label, false);
    onward(point);
  };
  /** @type {[string, string, () => void]} */
  const unsure = ["Unsure", "Stays a draft", leave("unsure")];
  if (draft.edit) {
    const defect = () => finishWith(point, "", findings.length ? findings : [newFinding(point, { description: draft.edit.description })]);
    return [["A defect", "A reviewer must raise it", defect], ["Not a defect", "Leave it out", leave("no")], unsure];
  }
  const [[next], implied] = [undecided(point), impliedStatus(point)];
  /** @returns {[string, string, () => void]} */
  const status = (name) => {
    const meaning = { [clean]: "Nothing is wrong", [abstain]: "Cannot tell" }[name];
    const unfounded = () => announce("Confirm an issue first, or select the problem’s words in the document and press M.");
    return [sentence(plain(name)), meaning, meaning || !clean || findings.length ? () => finishWith(point, name, name === clean ? [] : findings) : unfounded];
  };
  return [
    next ? ["Confirm", "It is a finding", () => confirmNext(point)] : ["Confirm", implied && `${findings.length ? "That is all: " : ""}${plain(implied)}`, !!implied && (() => finishWith(point, implied))],
    ["Reject", next && "It is not", !!next && (() => decide(point, next, false))],
    ...statuses.map(status),
    unsure,
  ];
}

/** With words selected, `asQuote` adds them to the places of the marked issue, or of the last finding. Otherwise they are a new finding.
 * @param {Point} point */
export function takeSelection(point, asQuote) {
  const [quote, [next]] = [selectedWords(), undecided(point)];
  if (point.case.draft.edit) return;
  if (asQuote && quote && next) decide(point, next, true);
  const { findings, quote: own } = labelsOn(point);
  if (!asQuote) {
    change(point, { findings: [...findings, newFinding(point, { quote, description: quote && `At: ${quote.slice(0, 120)}` })] });
    $(`description-${findings.length}`).select();
    return;
  }
  if (!quote) return announce("First select the words in the document.");
  const joined = (before) => (before ? `${before} [...] ${quote}` : quote);
  const last = findings.at(-1);
  change(point, last ? { findings: findings.with(-1, { ...last, quote: joined(last.quote) }) } : { quote: joined(own) });
}

/** @param {Point} point */
export function takeBackDraft(point) {
  edit(point.items, { draft: undefined, label: undefined });
  showDraft(point);
}

/** The type and severity of the finding at `at`, or with no `at` those on offer for the next.
 * @param {Point} point */
function kindFields(point, at = undefined) {
  const { failureTypes, severities, ownTypes } = rulesOf(point);
  const values = at === undefined ? offerFor(point) : labelsOn(point).findings[at];
  const field = (name, label, choices, free) => {
    const own = { id: `${name}-${at ?? "next"}`, oninput: ({ target }) => setField(point, at, name, target.value) };
    const options = [...new Set([...choices, values[name]])].filter(Boolean).map((value) => el("option", { value, selected: value === values[name] }, plain(value)));
    const input = free ? [el("input", { ...own, value: values[name], list: `${own.id}-known` }), el("datalist", { id: `${own.id}-known` }, options)] : el("select", own, el("option", { value: "" }, "choose one"), options);
    return el("label", label, input);
  };
  return el("div.remarks", field("failure_type", "Type", failureTypes, ownTypes), field("severity", "Severity", severities, false));
}

/** A finished draft stays so, unless that leaves a finding incomplete.
 * @param {Point} point */
function setField(point, at, name, value) {
  if (name !== "description") offered = { ...offerFor(point), [name]: value };
  if (at === undefined) return;
  const findings = labelsOn(point).findings.map((each, place) => (place === at ? { ...each, [name]: value } : each));
  change(point, { findings }, lacking(point, findings[at]) ? undefined : opinionOn(point.items[0]).label, false);
}

const quoted = (quote, remove) => quote && el("p.quote", el("q", quote), " ", remove && el("button.link", { type: "button", onclick: remove }, "Remove the quote"));

/** @param {Point} point */
function findingFields(point, at) {
  const { findings } = labelsOn(point);
  const { description, quote } = findings[at];
  const oninput = ({ target }) => setField(point, at, "description", target.value);
  return [
    el("label", "What is wrong", el("textarea", { id: `description-${at}`, rows: 1, oninput }, description)),
    quoted(quote, () => change(point, { findings: findings.with(at, { ...findings[at], quote: "" }) })),
    !quote && !point.case.draft.edit && el("p.muted.small", "With nothing to quote, name the thing that is missing: “No cap on liability”, and not “The clause is absent”."),
    kindFields(point, at),
  ];
}

/** @param {Point} point @param {PageRaised} raised */
function raisedCard(point, raised) {
  const at = labelsOn(point).findings.findIndex((each) => each.issue === raised.id);
  const [isNext, rejected] = [undecided(point)[0] === raised, labelsOn(point).rejected.includes(raised.id)];
  const button = (text, keep) => el("button.link", { type: "button", onclick: () => decide(point, raised, keep) }, text);
  const state = at >= 0 ? [badge("good", "Confirmed"), button("Reject", false)] : rejected && [badge("bad", "Rejected"), button("Confirm", true)];
  return el(
    `section.card.raised${isNext ? ".next" : ""}`,
    el("h3", `Raised by ${raised.systems.join(", ")}`, state && el("span", state)),
    at >= 0 ? findingFields(point, at) : [el("p.prose", raised.text), quoted(raised.quote)],
    raised.unplaced && el("p.why", `Its quote is not in the document, or is too long to be a place: “${raised.unplaced}”`),
    raised.others.map(([system, text]) => el("p.muted.small", `${system}: ${text}`)),
    isNext && kindFields(point),
  );
}

/** Only the words that differ are marked.
 * @param {PageEdit} _ */
function difference({ before, original, replacement, after }) {
  const [was, now] = [original, replacement].map((text) => text.split(/(?<=\s)(?=\S)/));
  let [head, tail] = [0, 0];
  while (head < was.length && was[head] === now[head]) head++;
  while (tail < Math.min(was.length, now.length) - head && was.at(-1 - tail) === now.at(-1 - tail)) tail++;
  const middle = (words) => words.slice(head, words.length - tail).join("");
  const [start, end] = [was.slice(0, head).join(""), was.slice(was.length - tail).join("")];
  return el("p.difference", el("span.muted", `…${before}`), start, el("del", middle(was)), el("ins", middle(now)), end, el("span.muted", `${after}…`));
}

/** @param {Point} point */
function draftCards(point) {
  const [{ draft }, { findings, quote }] = [point.case, labelsOn(point)];
  if (draft.edit) {
    const about = findings.length ? findingFields(point, 0) : [el("p.prose", draft.edit.description), kindFields(point)];
    return el("section.card.next", el("h3", "The edit"), difference(draft.edit), about);
  }
  // A finding may have been confirmed in the report of an earlier run.
  const added = (finding, at) => {
    if (draft.raised.some(({ id }) => id === finding.issue)) return null;
    const remove = el("button.link", { type: "button", onclick: () => change(point, { findings: findings.toSpliced(at, 1) }) }, "Remove");
    return el("section.card.raised", el("h3", finding.issue ? "Confirmed earlier" : "Added by you", remove), findingFields(point, at));
  };
  const answer = ({ system, status, why }) => el("li", el("strong", `${system}: ${status ? plain(status) : "no usable answer"}. `), why);
  return [
    draft.raised.map((each) => raisedCard(point, each)),
    findings.map(added),
    el("section.card.other", el("h3", draft.raised.length ? "The answers" : "No issue was raised"), el("ul.single", draft.said.map(answer))),
    !findings.length && quote && el("section.card.other", el("h3", "The words that it rests on"), quoted(quote, () => change(point, { quote: "" }))),
  ];
}

/** @param {Review} review */
export const draftWords = ({ label, draft }) => ({ yes: draft?.status ? plain(draft.status) : "a defect", no: "not a defect", unsure: "unsure" })[label] ?? "";

/** All of the form that is not typed in.
 * @param {Point} point */
export function showDraftChoices(point) {
  const review = opinionOn(point.items[0]);
  const asked = point.case.draft.edit ? "Does this edit make the document defective?" : undecided(point).length ? "Is the marked issue a finding?" : impliedStatus(point) ? "What is the right answer?" : "Nothing is left to confirm. Choose a status, from key 3 on, or add what was missed.";
  $("asked").textContent = review.label ? `You said: ${draftWords(review)}` : asked;
  const button = ([name, meaning, act], index) =>
    choiceButton(index, name, meaning, { "aria-pressed": "false", disabled: !act, onclick: (event) => event.detail < 2 && act && act() });
  fill($("choices"), draftChoices(point).map(button));
  $("take-back").style.visibility = review.draft || review.label ? "visible" : "hidden";
}

/** @param {Point} point */
function showDraft(point) {
  const { draft } = point.case;
  fill($("draft"), draftCards(point));
  showDraftChoices(point);
  $("draft").querySelector(".next")?.scrollIntoView({ block: "nearest" });
  const [next] = undecided(point);
  const places = (some) => some.map((each) => each.place).filter((place) => place.spans.length);
  const marks = [
    { style: "key", name: next ? "This issue’s quote" : draft.edit ? "The edit" : "The words that it rests on", quotes: places([next ?? draft]) },
    { style: "said", name: next ? "Other issues" : "Issues", quotes: places(draft.raised.filter((each) => each !== next)) },
  ];
  // The reviewer may be reading elsewhere in the document, so it moves only for another issue.
  const opening = `${point.key} ${next?.id}`;
  if (opening !== opened && (next || !opened.startsWith(point.key))) showDocument(point.case, marks);
  opened = opening;
}

let opened = "";

/** @param {Point} point */
export function showDraftScreen(point) {
  const { case: theCase, items } = point;
  // Pressing a button must not end the selection before the click comes.
  const action = (key, text, onclick) => el("button.link", { type: "button", onclick, onpointerdown: (event) => event.preventDefault() }, el("kbd", key), ` ${text} `);
  const others = earlierOn(items[0]).filter((each) => each.label);
  const passage = ([id, at]) => el("article.passage", el("h4", id, DATA.passages[at].title && ` · ${DATA.passages[at].title}`), el("blockquote.prose", DATA.passages[at].text));
  fill(
    $("screen"),
    el("p.eyebrow", theCase.draft.edit ? "This edit is meant to make a clean document fail" : "A draft: it has no labels yet", ` · case ${theCase.id}`),
    el("h2.prose", { id: "screen-title" }, theCase.question || "What is wrong with this document?"),
    !theCase.question && rulesOf(point).task && el("p.question", el("strong", "The task is "), rulesOf(point).task),
    others.length && el("p.muted", `Labelled before: ${others.map((each) => `${each.reviewer} (${draftWords(each)})`).join(", ")}`),
    el("div", { id: "draft" }),
    !theCase.draft.edit && el("p.muted.small", "Select words in the document, if there are any to quote, and: ", action("M", "add a problem that was missed", alsoMissed), action("Q", "add them to the quote", addToQuote)),
  );
  fill($("background"), Object.entries(theCase.passages).map(passage));
  $("draft").inert = !reviewer;
  $("comment").value = opinionOn(items[0]).comment ?? "";
  $("also_missed").parentElement.hidden = $("quoted").hidden = true;
  opened = "";
  showDraft(point);
}
