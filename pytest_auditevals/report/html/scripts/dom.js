// Building elements. Strings become text nodes, so nothing that a user or a model wrote is ever markup.

/** @import { Tag } from "./types" */

/** @type {(id: string) => Tag} */
export const $ = (id) => document.getElementById(id);

/** el("p.note.small", {title: "…", onclick}, "text", child, [more]). Blank children are left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.className = classes.join(" ");
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) node[name] = value;
      else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(node, ...children);
}

/** @template {Element} T @param {T} node */
export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

// Each tone has a sign of its own, so that colour is never the only cue.
const SIGNS = { good: "✓", bad: "✗", warn: "!", info: "+", plain: "" };

export function badge(tone, text) {
  return el(`span.badge.${tone}`, SIGNS[tone] && el("span", { "aria-hidden": "true" }, `${SIGNS[tone]} `), text);
}

/** @type {<T>(object: Record<string, T> | undefined, name: string) => T | undefined} */
export const ownValue = (object, name) => (object && Object.hasOwn(object, name) ? object[name] : undefined);
export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const plain = (name) => name.replaceAll("_", " ");
export const sentence = (text) => text[0].toUpperCase() + text.slice(1);
export const fold = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();

export function offer(select, options, chosen) {
  fill(select, options.map(([value, text]) => el("option", { value, selected: value === chosen }, text)));
}

/** A verdict's button, with its key. `index` is from 0. */
export function choiceButton(index, name, meaning, attributes) {
  return el("button.choice", { type: "button", ...attributes }, el("strong", el("kbd", `${index + 1}`), name), meaning && el("span", meaning));
}

/** A disclosure whose content is only built when it is opened. */
export function folded(summary, build) {
  const details = el("details.more", el("summary", summary));
  details.addEventListener("toggle", () => details.append(el("div", build())), { once: true });
  return details;
}

let noticeTimer;

export function announce(text) {
  $("toast").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("toast").textContent = ""), 8000);
}
