// The one store of a reviewer's work. Nothing else writes to the browser's storage.
//
// It keeps what each person typed here, and each imported file whole, and never mixes the two. What is shown
// as a reviewer's own and what is exported are the same thing, `ownReviews`, which is worked out from those.

import { attemptsOf, BY_KEY, citationsOf, DATA, hashOf, itemOf, rowOf, subjectOf } from "./data.js";
import { fold } from "./dom.js";
/** @import { Item, Point, Review, Row } from "./types" */

const REPORT = `${DATA.run}:${DATA.blind ? "blind" : "open"}:`;
const PREFIX = `auditevals-2:${REPORT}`;
const OPINIONS = [
  ...["verdict", "label", "comment", "also_missed", "quote", "failure_type", "same_as", "separate"],
  ...["corrected_status", "corrected_citations", "drop_finding", "draft"],
];

// By kind, then by name. Each is an entry of its own in storage, so that two tabs do not overwrite each other.
const kept = {
  draft: new Map(), // by reviewer and key: {review, downloaded, exported}, the last being the time of the version sent
  file: new Map(), // by the time of the import: {name, reviews, preferred}
  note: new Map(), // where each reviewer stopped, and who reviewed last
};
const listeners = [];
/** @type {Map<string, Review>} By key. One with no opinion in it takes back one that has left this browser. */
let own = new Map();
/** @type {Map<Item | Row, Review[]>} All others, under their item, or their row if they have none here. */
let earlier = new Map();
export let reviewer = ""; // of this tab. A new tab asks again, since two people may share a browser.
export let cannotSave = false;

export const sameName = (one, other) => fold(one) === fold(other);
const draftName = (name, key) => `${key} ${fold(name)}`;
const draftsOf = (name) => [...kept.draft.values()].filter(({ review }) => sameName(review.reviewer, name));
const isLater = (one, other) => !other || new Date(one.time) > new Date(other.time);
/** @param {Review} review */
export const rulingOf = (review) => review?.verdict ?? review?.label;
// "Same finding" is a button of its own, and is kept as "Model right" with the finding's id.
/** @param {Review} review */
export const choiceOf = (review) => (review.verdict === "model_right" && review.same_as ? "same_finding" : rulingOf(review));
/** @param {Review} review */
const saysAnything = (review) => !!(rulingOf(review) || review.comment?.trim() || review.also_missed?.trim() || review.quote || review.draft);
/** @param {Review} review */
const opinionsIn = (review) => Object.fromEntries(OPINIONS.map((name) => [name, review[name]]));
const saysTheSame = (one, other) => OPINIONS.every((name) => JSON.stringify(one[name] || null) === JSON.stringify(other[name] || null));
/** @param {Review} review @param {Item} item */
export const isStale = (review, item) => review.answer_hash !== hashOf(item);

function guarded(useStorage) {
  try {
    return useStorage();
  } catch {
    cannotSave = true;
  }
}

function put(kind, name, value) {
  const entry = `${PREFIX}${kind}:${name}`;
  if (value) kept[kind].set(name, value);
  else kept[kind].delete(name);
  guarded(() => (value ? localStorage.setItem(entry, JSON.stringify(value)) : localStorage.removeItem(entry)));
}

function load(entry, text) {
  const [, kind, name] = entry.slice(PREFIX.length).match(/^(\w+):(.*)$/s);
  if (text) kept[kind].set(name, JSON.parse(text));
  else kept[kind].delete(name);
}

/** Each person's last word on each answer, in the report's own reviews and in imported files. */
function received(files = [...kept.file.values()], inReport = DATA.reviews) {
  const latest = new Map();
  for (const review of [...inReport, ...files.flatMap((file) => file.reviews)]) {
    const name = `${review.answer_hash} ${!!review.blind} ${draftName(review.reviewer, review.key)}`;
    if (isLater(review, latest.get(name))) latest.set(name, review);
  }
  return [...latest.values()];
}

/** @param {Review} review */
const couldBeTypedHere = (review) => !!review.blind === DATA.blind && BY_KEY.has(review.key) && !isStale(review, BY_KEY.get(review.key));
/** @param {Review} review */
const isOwn = (review) => sameName(review.reviewer, reviewer) && couldBeTypedHere(review);

/** `typed` says that the change came from the form, which need not be drawn again. */
function changed(typed = false) {
  const all = received();
  own = new Map([...all.filter(isOwn), ...draftsOf(reviewer).map((draft) => draft.review)].map((review) => [review.key, review]));
  const preferred = received([...kept.file.values()].filter((file) => file.preferred), []);
  for (const review of preferred) if (isOwn(review) && isLater(review, own.get(review.key))) own.set(review.key, review);
  const superseded = (review) => isOwn(review) && (!isLater(review, own.get(review.key)) || saysTheSame(review, own.get(review.key)));
  const outdated = [...own.values()].filter((review) => !couldBeTypedHere(review));
  const others = [...all.filter((review) => !superseded(review)), ...outdated].filter(saysAnything);
  earlier = Map.groupBy(others, (review) => itemOf(review) ?? (review.kind !== "question" && rowOf(review)));
  for (const listener of listeners) listener(typed);
}

export const onChange = (listener) => listeners.push(listener);

export function openStore() {
  guarded(() => {
    reviewer = sessionStorage.getItem(PREFIX) ?? "";
    for (const entry of Object.keys(localStorage)) if (entry.startsWith(PREFIX)) load(entry, localStorage.getItem(entry));
  });
  // Say so before any work is done, if none could be kept.
  put("note", "probe", true);
  put("note", "probe");
  // Until someone says who they are, the page goes by where the last reviewer stopped.
  if (!reviewer) keepPlace({ ...placeOf(kept.note.get("last") ?? ""), spot: lastPlace().spot });
  addEventListener("storage", ({ key, newValue }) => {
    if (!key?.startsWith(PREFIX)) return;
    load(key, newValue);
    if (!key.startsWith(`${PREFIX}note:`)) changed();
  });
  changed();
}

// Who is reviewing

/** Those who have work here, with how many reviews each has. */
export function knownReviewers() {
  const reviews = [...received().filter(couldBeTypedHere), ...[...kept.draft.values()].map((draft) => draft.review)].filter(saysAnything);
  const last = kept.note.get("last");
  const known = new Map(last ? [[fold(last), [last, 0]]] : []);
  for (const [name, theirs] of Map.groupBy(reviews, (review) => fold(review.reviewer))) {
    known.set(name, [theirs.at(-1).reviewer, new Set(theirs.map((review) => review.key)).size]);
  }
  return [...known.values()];
}

/** A blank name leaves the page to whoever comes next. */
export function setReviewer(name) {
  reviewer = name.trim();
  guarded(() => sessionStorage.setItem(PREFIX, reviewer));
  if (reviewer) {
    put("note", "last", reviewer);
    guarded(adoptFormat1);
  }
  changed();
}

/** Work that a page of format 1 saved for this run. It had one name for the whole browser, or none. */
function adoptFormat1() {
  const [prefix, name] = [`auditevals:${REPORT}`, JSON.parse(localStorage.getItem("auditevals:reviewer"))];
  if (kept.note.has("adopted") || (name && !sameName(name, reviewer))) return;
  for (const entry of Object.keys(localStorage)) {
    const item = entry.startsWith(prefix) && BY_KEY.get(entry.slice(prefix.length));
    if (!item) continue;
    const { time, exported, ...opinion } = JSON.parse(localStorage.getItem(entry));
    put("draft", draftName(reviewer, item.key), { review: { ...asReview(item, opinion), time }, exported, downloaded: !!exported });
    put("note", "adopted", true);
  }
}

/** Moves this reviewer's work to another spelling. False if someone has typed work here under that name. */
export function renameReviewer(name) {
  if (!sameName(name, reviewer) && draftsOf(name).length) return false;
  for (const review of own.values()) {
    const { downloaded } = kept.draft.get(draftName(reviewer, review.key)) ?? {};
    put("draft", draftName(reviewer, review.key));
    put("draft", draftName(name, review.key), { review: { ...review, reviewer: name.trim() }, downloaded });
  }
  put("note", `place ${fold(name)}`, lastPlace());
  setReviewer(name);
  return true;
}

const placeOf = (name) => kept.note.get(`place ${fold(name)}`) ?? {};
/** The last address in each view, under `view` the view that was open last, and the overview's `spot`. */
export const lastPlace = () => placeOf(reviewer);
export const keepPlace = (changes) => put("note", `place ${fold(reviewer)}`, { ...lastPlace(), ...changes });

// The reviewer's own work

/** Only what goes with the verdict is kept, so that a correction which is taken back leaves no trace.
 * @param {Item} item @returns {Review} */
function asReview(item, opinion) {
  const { row, kind, finding, question } = item;
  const corrects = opinion.verdict === "key_wrong";
  const accepted = kind === "issue" && opinion.verdict === "model_right";
  const filled = {
    finding_id: finding?.id,
    subject: subjectOf(item),
    citations: kind === "issue" && citationsOf(item),
    attempts: !question && kind !== "draft" && attemptsOf(item),
    failure_type: finding?.type ?? (accepted && !opinion.same_as && opinion.failure_type),
    blind: DATA.blind,
    verdict: opinion.verdict,
    same_as: accepted && opinion.same_as,
    separate: accepted && !opinion.same_as && opinion.separate,
    corrected_status: corrects && opinion.corrected_status,
    corrected_citations: corrects && opinion.corrected_citations,
    drop_finding: corrects && opinion.drop_finding,
    comment: opinion.comment,
    also_missed: opinion.also_missed,
    quote: opinion.quote,
    judge: question?.judge,
    question: question?.key,
    label: opinion.label,
    draft: opinion.draft,
  };
  return {
    ...{ reviewer, time: new Date().toISOString(), run: DATA.run, key: item.key, kind },
    ...{ goldset: row.result.goldset, system: row.result.system, case_id: row.case.id },
    ...{ answer_hash: hashOf(item), chance: item.chance, sampled: item.sampled },
    ...Object.fromEntries(Object.entries(filled).filter(([, value]) => value)),
  };
}

/** @param {Item} item @returns {Review} */
export function opinionOn(item) {
  const review = own.get(item.key);
  return review && !isStale(review, item) ? review : /** @type {Review} */ ({});
}

/** @param {Item[]} items */
export function edit(items, changes) {
  const sent = new Set(received().filter(isOwn).map((review) => review.key));
  for (const item of items) {
    const [name, review] = [draftName(reviewer, item.key), asReview(item, { ...opinionsIn(opinionOn(item)), ...changes })];
    if (saysTheSame(review, opinionOn(item))) continue;
    const draft = kept.draft.get(name);
    put("draft", name, (saysAnything(review) || draft?.downloaded || sent.has(item.key)) && { ...draft, review });
  }
  changed(true);
}

/** @param {Point} point */
export const isDone = (point) => point.items.every((item) => rulingOf(opinionOn(item)));
export const ownReviews = () => [...own.values()];
export const reviewCount = () => ownReviews().filter(saysAnything).length;
export const unexported = () => draftsOf(reviewer).filter(({ review, exported }) => own.get(review.key) === review && exported !== review.time).length;

/** A page cannot tell whether a download was saved, so only the reviewer's word makes it `exported`.
 * @param {Review[]} reviews */
export function markSent(reviews, confirmed) {
  for (const review of reviews) {
    const name = draftName(review.reviewer, review.key);
    const draft = kept.draft.get(name);
    if (draft) put("draft", name, { ...draft, downloaded: true, exported: confirmed ? review.time : draft.exported });
  }
  changed(true);
}

// Other people's work

/** @param {Item | Row} itemOrRow */
export const earlierOn = (itemOrRow) => earlier.get(itemOrRow) ?? [];

/** @param {Item} item */
export function inDisagreement(item) {
  const others = earlierOn(item).filter((each) => !isStale(each, item));
  const sure = others.length ? [...others, opinionOn(item)].filter((each) => (rulingOf(each) ?? "unsure") !== "unsure") : [];
  const correction = (each) => [each.corrected_status || "", each.corrected_citations?.toSorted(), !!each.drop_finding];
  // What `opinion` in reviews/store.py puts in words, and `review apply` holds back.
  const finding = (each) => JSON.stringify([each.severity, each.failure_type, each.quote || each.description].map((part) => part?.trim() ?? ""));
  /** @param {Review} review */
  const labels = ({ label, draft }) => label === "yes" && [draft?.status || "", (draft?.findings ?? []).map(finding).sort()];
  return new Set(sure.map((each) => JSON.stringify(each.verdict === "key_wrong" ? correction(each) : [rulingOf(each), each.same_as || "", labels(each)]))).size > 1;
}

export const importedFiles = () => [...kept.file].sort();
/** Of a file's reviews, the reviewer's own that are later than what they typed here, and say something else.
 * @param {Review[]} reviews */
export const notInUse = (reviews) => reviews.filter((review) => isOwn(review) && earlierOn(itemOf(review)).includes(review));

/** With no `file`, the import is undone. */
export function putFile(id, file) {
  put("file", id, file);
  changed();
}
