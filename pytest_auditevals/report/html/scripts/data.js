// The report's data (see shapes.py), with its numbers turned into references. Nothing here changes.

import { $, fold } from "./dom.js";
/** @import { Case, Item, PageAnswer, PageFinding, Payload, Point, Result, Review, Row } from "./types" */

/** @type {Payload} */
export const DATA = JSON.parse($("data").textContent);
export const NOUN = DATA.noun;
/** @type {Result[]} */
export const RESULTS = DATA.results.map((result) => ({ ...result, rows: [] }));
/** @type {Case[]} */
const CASES = DATA.cases.map((theCase) => ({ ...theCase, rows: [], points: [] }));

const ROWS = DATA.rows.map((data) => {
  /** @type {Row} */
  const row = { ...data, result: RESULTS[data.result], case: CASES[data.case], items: [], total: timesGiven(data.answers) };
  row.result.rows.push(row);
  row.case.rows.push(row);
  return row;
});

/** @param {Case} theCase */
function findingOf(theCase, id) {
  theCase.findings ??= new Map(theCase.key.findings.map((finding) => [finding.id, finding]));
  return theCase.findings.get(id);
}

export const ITEMS = DATA.items.map(([key, kind, at, subject, repeats, disputed, chance, sampled]) => {
  const row = ROWS[at];
  /** @type {Item} */
  const item = { key, kind, row, repeats, chance, disputed: !!disputed, sampled: !!sampled };
  if (typeof subject === "string") {
    if (kind === "issue") item.issue = subject;
    else item.finding = findingOf(row.case, subject);
  } else if (subject) {
    item.question = subject;
    if (subject.kind === "describes") item.finding = findingOf(row.case, subject.subject);
  }
  if (!item.question) row.items.push(item);
  return item;
});
export const BY_KEY = new Map(ITEMS.map((item) => [item.key, item]));

/** Items share a point if one verdict can be about all of them.
 * @param {Item} item */
function likeness(item) {
  if (item.question || item.row.case.rows.length === 1) return item;
  const subject = item.finding?.id ?? (item.issue === undefined ? [...new Set(answersOf(item).map(gist))].sort() : fold(item.issue));
  return JSON.stringify([item.row.result.goldset, item.row.case.id, item.kind, subject, item.disputed, item.sampled]);
}

const POINTS = Array.from(Map.groupBy(ITEMS, likeness).values(), (items) => {
  const { key, kind, disputed, sampled, finding, issue, question, row } = items[0];
  const [view, screen] = question ? ["label", question] : ["review", row.case];
  /** @type {Point} */
  const point = { key, kind, disputed, sampled, finding, issue, question, items, case: row.case, goldset: row.result.goldset, view, screen };
  for (const item of items) item.point = point;
  if (!question) row.case.points.push(point);
  return point;
});
/** The points of each view that has any, by goldset. A view has a tab, `#tab-NAME`. */
export const VIEWS = new Map(Array.from(Map.groupBy(POINTS, (point) => point.view), ([view, points]) => [view, Map.groupBy(points, (point) => point.goldset)]));

let rowsByName;

/** @param {Review} review @returns {Row | undefined} */
export function rowOf(review) {
  rowsByName ??= new Map(ROWS.map((row) => [JSON.stringify([row.result.goldset, row.result.system, row.case.id]), row]));
  return rowsByName.get(JSON.stringify([review.goldset, review.system, review.case_id]));
}

/** A blind report asks about each kind of answer apart. Its verdict belongs where the same attempts are asked about.
 * @param {Review} review */
export function itemOf(review) {
  const covers = (item) => item.kind === "case" && attemptsOf(item).some((attempt) => review.attempts?.includes(attempt));
  return BY_KEY.get(review.key) ?? (review.kind === "case" ? rowOf(review)?.items.find(covers) : undefined);
}

/** @param {PageAnswer[]} answers */
export function timesGiven(answers) {
  return answers.reduce((sum, answer) => sum + answer.repeats.length, 0);
}

/** The answers that a verdict on this item is about.
 * @param {Item} _ */
export function answersOf({ row, repeats }) {
  return row.answers.filter((answer) => (repeats.length ? repeats.includes(answer.repeats[0]) : answer.outcome !== "error"));
}

/** What an answer comes to, in words. Only answers that come to the same are wordings of each other.
 * @param {PageAnswer} answer */
export function gist(answer) {
  if (answer.status === undefined) return answer.unusable ? `gave no usable answer (${answer.unusable})` : "gave other output";
  return `${answer.status ? `answered “${answer.status}” and ` : ""}raised ${answer.issues.length ? "an issue" : "no issue"}`;
}

/** @param {Item} item */
export const attemptsOf = (item) => answersOf(item).flatMap((answer) => answer.repeats).sort((a, b) => a - b);
/** @param {Item} item */
export const hashOf = (item) => item.question?.key ?? item.row.hash;
/** @param {PageAnswer} answer */
export const issuesOf = (answer) => (answer.issues ?? []).map((each) => (typeof each === "string" ? { text: each } : each));
/** @param {PageAnswer} answer */
export const citedBy = (answer) => new Set([...(answer.citations ?? []), ...issuesOf(answer).flatMap((each) => each.citations ?? [])]);
/** @param {PageAnswer} answer @param {PageFinding} finding */
export const missOf = (answer, finding) => answer.missed?.find((miss) => miss.finding === finding.id);

/** The numbers of an answer's issues that a point is about.
 * @param {PageAnswer} answer @param {Point} _ */
export function issuesMeant(answer, { issue, finding }) {
  if (finding) return answer.matches?.find(([id]) => id === finding.id)?.[1] ?? [];
  return issue === undefined ? [] : issuesOf(answer).flatMap((each, index) => (fold(each.text) === fold(issue) ? [index] : []));
}

/** The findings that an extra issue may be in other words: those that an attempt which raised it missed.
 * @param {Point} point */
export function missedBeside(point) {
  if (point.kind !== "issue" || DATA.blind) return [];
  const raising = point.items.flatMap(answersOf);
  return point.case.key.findings.filter((finding) => raising.some((answer) => missOf(answer, finding)));
}

/** @param {Item} item */
export function subjectOf({ question, finding, issue, row }) {
  return question?.claim ?? finding?.title ?? issue ?? row.case.question;
}

/** @param {Point} point */
export const titleOf = (point) => subjectOf(point.items[0]) || (point.case.draft ? point.case.files.join(", ") || point.case.name : `The answer to ${point.case.name}`);

/** The citations that go with a raised issue: its own, or else those of the answer that first raised it.
 * @param {Item} item */
export function citationsOf(item) {
  if (item.kind !== "issue") return [];
  const answer = item.row.answers.find((each) => each.repeats.includes(item.repeats[0]));
  const own = issuesOf(answer).find((each) => each.text === item.issue).citations;
  return own?.length ? own : answer.citations;
}

/** How the systems did on a point, as a tone and a few words.
 * @param {Point} point */
export function standing({ items, kind, disputed, case: theCase }) {
  const [{ row, repeats }] = items;
  const several = theCase.rows.length > 1;
  const times = (some) => {
    // Of those that got it right, a point has only the ones that were drawn for the queue.
    if (several) return disputed || DATA.blind ? ` · ${items.length} of ${theCase.rows.length} ${NOUN}s` : "";
    return row.total > 1 ? ` in ${some} of ${row.total}` : "";
  };
  if (kind === "draft") return theCase.draft.edit ? ["info", "Plant"] : disputed ? ["warn", theCase.draft.said.length > 1 || theCase.draft.raised.length ? "Answers differ" : "No suggestion"] : ["plain", theCase.draft.status];
  if (kind === "issue") return [DATA.blind ? "plain" : "info", `${DATA.blind ? "Raised" : "Extra issue"}${times(repeats.length)}`];
  if (DATA.blind) return ["plain", `Whole answer${times(attemptsOf(items[0]).length)}`];
  const share = (outcome) => items.map((item) => timesGiven(item.row.answers.filter((answer) => answer.outcome === outcome)));
  const [lost, unusable] = [share("error"), share("invalid")];
  if (items.every((item, at) => lost[at] === item.row.total)) return ["warn", "No result"];
  const [right, wrong] = kind === "finding" ? ["Found", "Missed"] : ["Passed", "Differs from key"];
  if (!disputed) return [lost.some(Boolean) ? "warn" : "good", right + times(row.total - lost[0])];
  if (items.every((item, at) => unusable[at] === item.repeats.length)) return ["warn", `No usable answer${times(unusable[0])}`];
  return ["bad", wrong + times(repeats.length - unusable[0]) + (unusable[0] && !several ? `, no answer in ${unusable[0]}` : "")];
}
