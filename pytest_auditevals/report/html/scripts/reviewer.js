// Whose work this is. No verdict can be given before a name is.

import { $, count, el, fill } from "./dom.js";
import { pressEarlyChoice } from "./form.js";
import { address, current, go, resumed } from "./router.js";
import { knownReviewers, renameReviewer, reviewer, setReviewer } from "./store.js";

function reviewAs(name) {
  setReviewer(name);
  // The page may have opened where someone else stopped.
  go(resumed ? `#${address.view}` : location.hash, true);
  $("screen").focus({ preventScroll: true });
  pressEarlyChoice();
}

export function showReviewer() {
  $("who").hidden = !!reviewer;
  $("ruling").hidden = $("open-reviewer").hidden = !reviewer;
  $("open-reviewer").textContent = `Reviewing as ${reviewer}`;
  $("name").value = "";
  const known = reviewer ? [] : knownReviewers();
  const offer = ([name, reviews]) => el("button", { type: "button", onclick: () => reviewAs(name) }, `I am ${name}`, reviews && el("span.muted", ` (${count(reviews, "review")})`));
  fill($("known"), known.map(offer));
}

export function setUpReviewer() {
  $("who").onsubmit = (event) => {
    event.preventDefault();
    reviewAs($("name").value);
  };
  $("open-reviewer").onclick = () => {
    $("spelling").value = reviewer;
    $("spelling-taken").textContent = "";
    $("reviewer").showModal();
  };
  $("rename").onsubmit = (event) => {
    if (renameReviewer($("spelling").value)) return;
    event.preventDefault();
    $("spelling-taken").textContent = "Someone has work in this browser under that name. Nothing was changed.";
  };
  $("hand-over").onclick = () => {
    $("reviewer").close();
    setReviewer("");
    go(`#${current?.view ?? "review"}`);
    $("name").focus();
  };
  showReviewer();
}
