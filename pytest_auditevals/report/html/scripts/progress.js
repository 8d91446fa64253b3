// How far the reviewer has come, goldset by goldset.

import { VIEWS } from "./data.js";
import { $, badge, count, el, fill, number } from "./dom.js";
import { address, current, hashFor, linkTo } from "./router.js";
import { cannotSave, isDone, knownReviewers, reviewCount, reviewer, unexported } from "./store.js";
import { openTransfer } from "./transfer.js";

/** For each goldset of a view: how many screens its queue has, and the points that still have no verdict. */
export function progressOf(view) {
  return Array.from(VIEWS.get(view) ?? [], ([goldset, points]) => {
    const queue = points.filter((point) => point.sampled);
    const open = queue.filter((point) => !isDone(point));
    const [total, left] = [queue, open].map((some) => new Set(some.map((point) => point.screen)).size);
    return { view, goldset, open, total, left, words: `${number(total - left)} of ${number(total)}` };
  });
}

function progressList(all) {
  const line = ({ view, goldset, left, words }) =>
    el("li", el("a", { href: hashFor({ view, goldset }) }, goldset, view === "label" && ": check the judge"), " ", left ? el("span.muted", `${words} done`) : badge("good", "Done"));
  return el("ul.progress", all.filter(({ total }) => total).map(line));
}

const everyQueue = () => [...VIEWS.keys()].flatMap(progressOf);

export function showProgress() {
  for (const tab of document.querySelectorAll("header nav a[id]")) {
    const view = tab.hash.slice(1);
    const all = progressOf(view);
    tab.hidden = !all.length;
    if (!all.length) continue;
    const here = all.find(({ goldset }) => goldset === current?.goldset) ?? all[0];
    // "0 of 36" would tell someone who has come back that their work is lost.
    const words = !reviewer && knownReviewers().some(([, reviews]) => reviews) ? "say who you are to carry on" : here.words;
    $(`progress-${view}`).textContent = all.length > 1 ? `${here.goldset}: ${words}` : words;
    if (view === address.view) $("progress").style.width = `${here.total && 100 - (100 * here.left) / here.total}%`;
  }
  if ($("queues") && address.view === "overview") fill($("queues"), everyQueue().length > 1 && progressList(everyQueue()));
  const waiting = unexported();
  $("unexported").textContent = waiting ? `${number(waiting)} not yet exported` : reviewCount() ? "All exported" : "";
  $("cannot-save").hidden = !cannotSave;
}

/** At the end of a list. */
export function finish() {
  const all = everyQueue();
  const { goldset, open, left } = all.find((each) => each.view === current.view && each.goldset === current.goldset);
  const others = all.filter((each) => each.left && each.open !== open);
  const [noun, verb] = [current.question ? "question" : "case", left === 1 ? "needs" : "need"];
  openTransfer(
    left
      ? el("p", el("strong", `${count(left, noun)} of ${goldset} still ${verb} a verdict. `), el("a", { href: linkTo(open[0], {}) }, "Go to the first"))
      : el("p", el("strong", `${goldset} is done.`, !others.length && " That was the last one. Thank you.")),
    others.length && [el("p", "Still to do:"), progressList(others)],
  );
}
