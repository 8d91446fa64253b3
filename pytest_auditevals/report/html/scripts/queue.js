// The list of screens: what the address's filters let through, and moving through that.

import { BY_KEY, citedBy, DATA, ITEMS, issuesOf, NOUN, RESULTS, standing, titleOf, VIEWS } from "./data.js";
import { $, announce, badge, count, el, fill, fold, number, offer, ownValue, plain } from "./dom.js";
import { rulingWords } from "./form.js";
import { finish, progressOf } from "./progress.js";
import { address, current, go, hashFor, linkTo, readAddress } from "./router.js";
import { earlierOn, inDisagreement, isDone, isStale, opinionOn, rulingOf } from "./store.js";
/** @import { Address, Point } from "./types" */

const LISTED_AT_ONCE = 60;
/** @type {Record<string, [string, (point: Point) => boolean]>} */
const FILTERS = {
  "": ["Your queue", (point) => point.sampled],
  open: ["Still to review", (point) => point.sampled && !isDone(point)],
  done: ["Reviewed by you", isDone],
  unsure: ["You were unsure", (point) => point.items.some((item) => rulingOf(opinionOn(item)) === "unsure")],
  drafts: ["Answers differ", (point) => point.kind === "draft" && point.disputed],
  plants: ["Plants", (point) => !!point.case.draft?.edit],
  missed: ["Missed findings", (point) => point.kind === "finding" && point.disputed],
  issues: [DATA.blind ? "Raised issues" : "Extra issues", (point) => point.kind === "issue"],
  differs: ["Answers that differ from the key", (point) => point.kind === "case" && point.disputed],
  passes: ["Sampled passes", (point) => !DATA.blind && !point.question && !point.case.draft && point.sampled && !point.disputed],
  disagree: ["Reviewers disagree", (point) => point.items.some(inDisagreement)],
  stale: ["With a stale review", (point) => point.items.some((item) => earlierOn(item).some((review) => isStale(review, item)))],
  all: ["Everything, also outside the queue", () => true],
};
const ALWAYS_OFFERED = ["", "open", "done"];

// Chosen when a filter changes and not at each verdict, so that a reviewed screen keeps its place.
/** @type {Point[][]} The points of each screen. */
let screens = [];
/** @type {Point[]} */
let listed = [];
let listedFor = "";
let nothingMatches = false;
let listFrom = 0;
const drawn = new Map(); // the list's elements, by screen
let marked; // the screen that the list last showed as the current one

/** @param {Point} point */
function searchable(point) {
  const { finding, items, case: theCase } = point;
  const own = () => [titleOf(point), theCase.id, theCase.question, theCase.files, finding && [plain(finding.type), finding.severity, finding.citations]];
  point.text ??= fold(own().flat(2).join(" "));
  const said = ({ row }) => {
    row.text ??= fold(row.answers.flatMap((answer) => [answer.status, answer.rationale, ...citedBy(answer), ...issuesOf(answer).map((issue) => issue.text)]).join(" "));
    return row.text;
  };
  // An issue is searched by its own words: with its answer's, each hit would bring all its siblings.
  return [point.text, ...(point.kind === "issue" || point.question ? [] : items.map(said)), fold(opinionOn(items[0]).comment ?? "")];
}

/** What an address lets through. A search looks in every goldset, and outside the queue too.
 * @param {Address} to @param {Point} [near] */
function matching({ view, goldset, show, system, type, search, of }, near) {
  const selection = ownValue(DATA.selections, of);
  if (selection) return [...new Set(selection.items.map((at) => ITEMS[at].point))];
  if (of && near) return near.case.points;
  const byGoldset = VIEWS.get(view);
  const terms = fold(search).split(" ").filter(Boolean);
  const [, passes] = ownValue(FILTERS, show || (terms.length ? "all" : "")) ?? FILTERS[""];
  const within = byGoldset.get(goldset || near?.goldset);
  return (terms.length || !within ? [...byGoldset.values()].flat() : within).filter((point) => {
    if (!passes(point) || (type && fold(point.finding?.type ?? "") !== fold(type))) return false;
    if (system && point.items.every((item) => item.row.result.system !== system)) return false;
    const texts = terms.length && searchable(point);
    return terms.every((term) => texts.some((text) => text.includes(term)));
  });
}

/** Where an address with no key leads.
 * @param {Address} to */
export function startOf(to) {
  const points = matching(to);
  const byGoldset = VIEWS.get(to.view);
  return (!to.of && points.find((point) => !isDone(point))) || points[0] || (byGoldset.get(to.goldset) ?? [...byGoldset.values()][0])[0];
}

/** The open point is always in the list, so a link never leads out of it. */
export function chooseList() {
  const filters = hashFor({ ...address, key: "" });
  if (filters === listedFor && listed.includes(current)) return;
  const points = matching(address, current);
  nothingMatches = !points.length;
  screens = [...Map.groupBy(points.includes(current) ? points : [...points, current], (point) => point.screen).values()];
  [listed, listedFor] = [screens.flat(), filters];
  drawn.clear();
  showFilters();
}

/** The listed points that share this one's screen.
 * @param {Point} point */
export const pointsBeside = (point) => screens.find((points) => points.includes(point));

function offerChoices() {
  const points = VIEWS.get(address.view).get(current.goldset);
  const offered = ([name, [, passes]]) =>
    ALWAYS_OFFERED.includes(name) || name === address.show || points.some(name === "all" ? (point) => !point.sampled : passes);
  const names = Object.entries(FILTERS).filter(offered).map(([name, [text]]) => [name, text]);
  offer($("filter"), names, address.show);
  offer($("filter-goldset"), progressOf(address.view).map(({ goldset, words }) => [goldset, `${goldset} (${words} done)`]), current.goldset);
}

function showFilters() {
  const selection = ownValue(DATA.selections, address.of);
  $("filters").hidden = !!address.of;
  $("selection").hidden = !address.of;
  $("selection-title").textContent = selection?.title ?? current.case.name;
  $("selection-note").textContent = selection?.absent ? `${count(selection.absent, "more case")} not in this file, which has only the queue.` : "";
  if (fold($("search").value) !== fold(address.search)) $("search").value = address.search;
  offerChoices();
  const systems = RESULTS.filter((result) => result.goldset === current.goldset).map((result) => [result.system, result.name]);
  offer($("filter-system"), [["", `All ${NOUN}s`], ...systems], address.system);
  const types = [...new Set(VIEWS.get(address.view).get(current.goldset).map((point) => point.finding?.type))].filter(Boolean).sort();
  offer($("filter-type"), [["", "All types of finding"], ...Array.from(Map.groupBy(types, fold).values(), ([type]) => [type, plain(type)])], address.type);
  $("filter-goldset").hidden = $("filter-goldset").children.length < 2;
  for (const id of ["filter-system", "filter-type"]) $(id).hidden = $(id).children.length < 3;
}

/** @param {Point[]} points */
function listEntry(points, place) {
  const [first] = points;
  const [open, done] = [points.includes(current), points.filter(isDone).length];
  const items = points.flatMap((point) => point.items);
  const before = !done && items.some((item) => earlierOn(item).some((review) => !isStale(review, item)));
  const link = el(
    done === points.length ? "a.done" : "a",
    { href: linkTo(first), "aria-current": open && "true", tabindex: open ? 0 : -1 },
    el("span.line", el("span.muted", `${place + 1}. ${first.case.name}`), !first.question && badge(...standing(first))),
    el("span.title", titleOf(first).slice(0, 160)),
    points.length > 1 && el("span.muted", `and ${count(points.length - 1, "more point")}`),
    done && el("span.ruling", points.length > 1 ? `☑ ${done} of ${points.length} done` : `☑ You: ${rulingWords(first)}`),
    before && el("span.muted", "Reviewed earlier"),
    items.some(inDisagreement) && badge("warn", "Reviewers disagree"),
  );
  drawn.set(points, el("li", link));
  return drawn.get(points);
}

function drawList() {
  drawn.clear();
  if (nothingMatches) return fill($("list"), el("li.muted.empty", "Nothing matches. Change the filter or the search."));
  const end = Math.min(listFrom + LISTED_AT_ONCE, screens.length);
  const turn = (by, text) => {
    const onclick = () => {
      listFrom += by * LISTED_AT_ONCE;
      drawList();
      $("list").scrollTop = by > 0 ? 0 : $("list").scrollHeight;
    };
    return el("li", el("button", { type: "button", onclick }, text));
  };
  fill(
    $("list"),
    listFrom && turn(-1, `Show the ${LISTED_AT_ONCE} before`),
    screens.slice(listFrom, end).map((points, index) => listEntry(points, listFrom + index)),
    end < screens.length && turn(1, `Show more (${number(screens.length - end)})`),
  );
}

export function showList(afresh = false) {
  const points = pointsBeside(current);
  const place = screens.indexOf(points);
  if (drawn.has(points) && !afresh) {
    for (const each of new Set([marked, points])) drawn.get(each)?.replaceWith(listEntry(each, screens.indexOf(each)));
  } else {
    listFrom = place - (place % LISTED_AT_ONCE);
    drawList();
  }
  marked = points;
  $("list").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  $("place").textContent = `${number(place + 1)} of ${number(screens.length)}`;
  $("previous").disabled = current === listed[0];
  $("next").firstChild.textContent = current === listed.at(-1) ? "Finish " : points.at(-1) === current ? "Next " : "Next point ";
}

export function move(by) {
  const target = listed[listed.indexOf(current) + by];
  const review = current?.case.draft && opinionOn(current.items[0]);
  if (review?.draft && !review.label) announce(`${current.case.id} is not finished, and stays a draft. Go back, and press 1 or a status.`);
  if (target) go(linkTo(target));
  else if (by > 0) endOfList();
}

export function moveToOpen() {
  const isOpen = (point) => !isDone(point) && point !== current;
  const target = listed.slice(listed.indexOf(current)).find(isOpen) ?? listed.find(isOpen);
  if (target) go(linkTo(target));
  else endOfList();
}

const endOfList = () => (address.of ? go("#overview") : finish());

/** @param {Address} changes */
function refilter(changes) {
  const to = { ...address, ...changes };
  const points = matching(to, current);
  go(linkTo(points.includes(current) ? current : (points[0] ?? current), to), true);
}

export function setUpQueue() {
  $("search").oninput = () => {
    // A colleague's link has the path of their own copy, so it can be pasted here.
    const linked = BY_KEY.get(readAddress($("search").value.trim().split("#").at(-1)).key);
    if (!linked) return refilter({ search: $("search").value });
    $("search").value = "";
    go(linkTo(linked.point, {}));
  };
  $("filter").oninput = () => refilter({ show: $("filter").value });
  $("filter-system").oninput = () => refilter({ system: $("filter-system").value });
  $("filter-type").oninput = () => refilter({ type: $("filter-type").value });
  $("filter-goldset").oninput = () => go(hashFor({ view: address.view, goldset: $("filter-goldset").value }), true);
  // What is on offer changes with each verdict.
  $("filters").onpointerenter = $("search").onfocus = offerChoices;
  $("previous").onclick = () => move(-1);
  $("next").onclick = () => move(1);
  $("toggle-list").onclick = () => toggleList();
  $("close-list").onclick = () => toggleList(false);
  $("list").onclick = ({ target }) => target instanceof Element && target.closest("a") && toggleList(false);
}

/** On a narrow page the list lies over the screen, and only when asked for. */
export function toggleList(open) {
  $("toggle-list").setAttribute("aria-expanded", `${$("work").classList.toggle("list-open", open)}`);
}
