// What each system said, and what the answer key says.

import { citedBy, DATA, gist, issuesMeant, issuesOf, missOf, NOUN, timesGiven } from "./data.js";
import { findInDocument } from "./document.js";
import { $, badge, count, el, folded } from "./dom.js";
import { ownVerdict } from "./form.js";
/** @import { Case, PageAnswer, PageFinding, Point, Result, Row } from "./types" */

const facts = (...pairs) => el("dl.facts", pairs.filter(Boolean).map(([name, ...value]) => [el("dt", name), el("dd", ...value)]));

/** A citation leads to its passage. With no corpus it is a place in the document, such as a clause's number. */
function citationChips(ids, toneOf = (_) => "plain") {
  if (!ids.length) return el("span.muted", "nothing");
  const jump = (id) => {
    const passage = [...document.querySelectorAll(".passage:has(blockquote)")].find((each) => each.dataset.id === id);
    if (passage) return passage.focus();
    findInDocument(id);
    $("document").scrollIntoView({ block: "nearest" });
  };
  return ids.map((id) => el("span.chip", { onclick: () => jump(id) }, badge(toneOf(id), id)));
}

/** @param {PageFinding} _ */
function foundIf({ rules, byCitation }) {
  const rule = () => el("span.muted.small", `Found if an issue ${rules}.`, byCitation && " By citation: its wording is not checked.");
  return rules.length > 60 ? folded("What counts as finding it", rule) : el("div", rule());
}

/** `missed` are the findings to point out beside an extra issue.
 * @param {Case} theCase @param {PageFinding} [current] @param {PageFinding[]} [missed] */
export function answerKey(theCase, current, missed = []) {
  const { status, expected, findings, suspect } = theCase.key;
  const others = findings.filter((finding) => finding !== current && !missed.includes(finding));
  const list = () => el("ul", others.map((finding) => el("li", finding.title)));
  return el(
    "section.card.key",
    el("h3", "The answer key expects"),
    suspect && el("p.notice.warn", `Most ${NOUN}s agree against the key on this case, so it may be wrong.`),
    facts(
      status && ["Status", el("strong", status), expected.length && [el("span.muted", ", citing "), citationChips(expected)]],
      !status && expected.length && ["Citations", citationChips(expected)],
      !findings.length && ["Findings", el("span.muted", "none")],
      current && ["Rule", foundIf(current)],
      missed.length && ["Missed", el("ul", missed.map((finding) => el("li", el("strong", finding.title), foundIf(finding))))],
      others.length && [current || missed.length ? "Also" : "Findings", current || others.length > 3 ? folded(count(others.length, current ? "other finding" : "finding"), list) : list()],
    ),
  );
}

/** @param {PageAnswer} _ @param {Row} row */
function stepsTo({ steps }, row) {
  return steps && folded(row.total > 1 ? `The steps of attempt ${steps[0]}` : "Its steps", () => el("ol.steps", steps[1].map((step) => el("li.prose", step))));
}

/** `point` says which issue to point at. Without it, all are equal.
 * @param {PageAnswer} answer @param {Row} row @param {Point} [point] */
export function answerBody(answer, row, point) {
  const key = row.case.key;
  if (answer.status === undefined) {
    const why = answer.unusable && el("p", badge("warn", "No usable answer"), " ", answer.messages?.[0] ?? answer.unusable);
    return [why, answer.output !== undefined && el("pre.output", { tabindex: 0 }, answer.output), stepsTo(answer, row)];
  }
  const toneOf = (id) => {
    if (key?.wrong.includes(id) || answer.unsupplied?.includes(id)) return "bad";
    return key?.expected.includes(id) ? "good" : "plain";
  };
  const meant = point ? issuesMeant(answer, point) : [];
  const closest = point?.finding && missOf(answer, point.finding)?.closest;
  const issues = issuesOf(answer).map((issue, index) => {
    const pointer = meant.includes(index) ? (point.finding ? "matches" : "this one") : index === closest && "came closest";
    const invented = answer.quotes?.some(([at, quote]) => at === index && !quote.spans.length);
    return el(
      pointer ? "li.meant" : "li",
      issue.text,
      issue.position != null && el("span.muted", ` (at position ${issue.position})`),
      issue.citations?.length && [" ", citationChips(issue.citations, toneOf)],
      pointer && el("span.pointer", ` ◂ ${pointer}`),
      issue.quote && el("div.quote", el("q", issue.quote), invented && [" ", badge("bad", "Not in the document")]),
    );
  });
  const statusTone = key?.status ? (key.status === answer.status ? "good" : "bad") : "plain";
  const citationsMatter = answer.citations.length || (row.result.hasCorpus && !citedBy(answer).size);
  return facts(
    answer.status && ["Status", badge(statusTone, answer.status)],
    [row.result.verbatim ? "Lines" : "Issues", issues.length ? el(issues.length > 1 ? "ol.issues" : "ul.issues.single", issues) : el("span.muted", "none raised")],
    citationsMatter && ["Citations", citationChips(answer.citations, toneOf)],
    answer.rationale && ["Reasoning", el("span.prose", answer.rationale)],
    answer.steps && ["Steps", stepsTo(answer, row)],
  );
}

/** The heading under which an answer is folded on this point: its rank, tone and words.
 * @param {PageAnswer} answer @param {Point} point @param {Row} row @returns {[number, string, string]} */
function bearing(answer, point, row) {
  if (answer.outcome === "error") return [3, "warn", "No result"];
  if (answer.outcome === "invalid" && point.kind !== "issue") return [0.5, "warn", "No usable answer"];
  if (point.kind === "issue") return issuesMeant(answer, point).length ? [0, "plain", "Raised in these words"] : [2, "plain", "Not raised in these words"];
  if (DATA.blind) {
    const { repeats = [] } = point.items.find((item) => item.row === row) ?? {};
    if (repeats.length && !repeats.includes(answer.repeats[0])) return [4, "plain", "Another answer, asked about apart,"];
    return [0, "plain", answer.status ? `Answered “${answer.status}”` : "Its output"];
  }
  if (point.finding) return missOf(answer, point.finding) ? [0, "bad", "Missed"] : [1, "good", "Found"];
  return answer.differs ? [0, "bad", "Differs from key"] : [1, "good", "Passed"];
}

/** @param {PageAnswer} answer @param {Row} row @param {Point} point */
function wording(answer, row, point) {
  let reasons = [];
  if (point.kind === "case" || answer.outcome === "error") reasons = answer.messages ?? [];
  else if (point.finding) reasons = [missOf(answer, point.finding)?.why];
  return el(
    "div.wording",
    row.answers.length > 1 && el("p.attempts.muted.small", `${answer.repeats.length > 1 ? "Attempts" : "Attempt"} ${answer.repeats.join(", ")}`),
    answerBody(answer, row, point),
    !answer.unusable && reasons.map((reason) => reason && el("p.why", reason)),
  );
}

/** Answers by their gist, the worst first: a wrong status, then silence where a finding was due.
 * @param {PageAnswer[]} answers @param {Case} _ */
function byGist(answers, { key }) {
  const wrongStatus = (answer) => key?.status && key.status !== answer.status;
  const silent = (answer) => key?.findings.length && !answer.issues?.length;
  const harm = (alike) => (wrongStatus(alike[0]) ? 2 : 0) + (silent(alike[0]) ? 1 : 0);
  return [...Map.groupBy(answers, gist).values()].sort((a, b) => harm(b) - harm(a) || timesGiven(b) - timesGiven(a));
}

/** The commonest wording is shown, under the numbers of all the attempts that came to the same.
 * @param {PageAnswer[]} alike @param {Row} row @param {Point} point */
function wordings(alike, row, point) {
  const [first, ...rest] = alike.toSorted((a, b) => b.repeats.length - a.repeats.length);
  const repeats = alike.flatMap((answer) => answer.repeats).sort((a, b) => a - b);
  return [
    wording({ ...first, repeats }, row, point),
    rest.length && folded(`${timesGiven(rest)} of these in ${count(rest.length, "other wording")}`, () => rest.map((answer) => wording(answer, row, point))),
  ];
}

/** @param {Result} _ */
export function systemName({ name, description }) {
  return el("span", `${name} said`, description && description !== name && el("span.muted", ` (${description})`));
}

/** One system's repeats, folded by what they did with the point's subject. Every wording can be opened.
 * @param {Row} row @param {Point} point */
function systemCard(row, point) {
  const item = point.items.find((each) => each.row === row);
  const groups = [...Map.groupBy(row.answers, (answer) => bearing(answer, point, row).join()).values()];
  groups.sort((a, b) => bearing(a[0], point, row)[0] - bearing(b[0], point, row)[0]);
  const leading = new Set(groups[0].map(gist));
  return el(
    item ? "section.card.system" : "section.card.system.other",
    el("h3", systemName(row.result), !item && el("span.muted.small", "for comparison")),
    groups.map((answers, place) => {
      const [rank, tone, words] = bearing(answers[0], point, row);
      const kinds = byGist(answers, row.case);
      const heading = badge(tone, row.total > 1 ? `${words} in ${timesGiven(answers)} of ${row.total} attempts` : words);
      const body = () => kinds.map((alike) => [kinds.length > 1 && el("p.kind", `${count(timesGiven(alike), "attempt")} ${gist(alike[0])}`), wordings(alike, row, point)]);
      const nothingNew = rank > 2 || answers.every((answer) => leading.has(gist(answer)));
      if (place && rank > 1 && nothingNew) return el("div.group", folded(heading, body));
      return el("div.group", (row.total > 1 || row.case.rows.length > 1) && el("p", heading), body());
    }),
    item && point.items.length > 1 && ownVerdict(item),
  );
}

/** The systems that the verdict is about, and then the others.
 * @param {Point} point */
export function systemCards(point) {
  const judged = point.items.map((item) => item.row);
  const others = point.case.rows.filter((row) => !judged.includes(row));
  const cards = (rows) => el("div.systems", rows.map((row) => systemCard(row, point)));
  if (!others.length || point.case.rows.length === 2) return cards([...judged, ...others]);
  return [cards(judged), folded(`What ${count(others.length, `other ${NOUN}`)} said`, () => cards(others))];
}
