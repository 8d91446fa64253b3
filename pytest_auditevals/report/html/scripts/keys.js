// The keyboard. Keys act only outside the fields that are typed in.

import { $, ownValue } from "./dom.js";
import { addToQuote, alsoMissed, pressChoice, takeBack } from "./form.js";
import { move, moveToOpen, toggleList } from "./queue.js";
import { openTransfer } from "./transfer.js";

function focusOn(id) {
  if (id === "search") toggleList(true);
  $(id).focus();
}

const ANYWHERE = { "?": () => $("help").showModal(), e: () => openTransfer() };
const ON_A_SCREEN = {
  ArrowRight: () => move(1),
  ArrowLeft: () => move(-1),
  j: () => move(1),
  k: () => move(-1),
  n: moveToOpen,
  c: () => focusOn("comment"),
  m: alsoMissed,
  q: addToQuote,
  d: () => focusOn("document-search"),
  "/": () => focusOn("search"),
  0: takeBack,
  ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8, 9].map((digit) => [digit, () => pressChoice(digit - 1)])),
};

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const done = event.key === "Enter" && !event.shiftKey && !event.isComposing && event.target.matches("#search, #draft textarea, #also_missed");
  if (!$("work").hidden && (event.key === "Escape" || done)) {
    event.preventDefault();
    toggleList(false);
    $("screen").focus({ preventScroll: true });
  }
  if (event.target.matches("input:not([type=checkbox]), textarea")) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const action = ownValue(ANYWHERE, key) ?? (!$("work").hidden && ownValue(ON_A_SCREEN, key));
  // A closed drop-down list would take a letter or a sideways arrow as a new choice.
  if (action || (event.target.matches("select") && /^\S$/u.test(key))) event.preventDefault();
  // A draft's verdict leads on to the next draft, which a key that is held down would label unseen.
  if (action && !(event.repeat && /\d/.test(key))) action();
}

export function setUpKeys() {
  addEventListener("keydown", onKey);
  // After a choice by mouse, the arrows are meant to scroll. They would go on choosing.
  let pointedAt;
  addEventListener("pointerdown", ({ target }) => (pointedAt = target instanceof Element && target.closest("select")));
  addEventListener("keydown", () => (pointedAt = null));
  addEventListener("change", ({ target }) => target === pointedAt && $("screen").focus({ preventScroll: true }));
}
