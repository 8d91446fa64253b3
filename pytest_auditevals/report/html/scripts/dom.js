// Building elements. Strings become text nodes, so nothing that a user or a model wrote is ever markup.

const $ = (id) => document.getElementById(id);

/** el("p.note.small", {title: "…", onclick}, "text", child, [more]). Blank children are left out. */
function el(selector, ...children) {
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

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

// Each tone has a sign of its own, so that colour is never the only cue.
const SIGNS = { good: "✓", bad: "✗", warn: "!", info: "+", plain: "" };

function badge(tone, text) {
  return el(`span.badge.${tone}`, SIGNS[tone] && el("span", { "aria-hidden": "true" }, `${SIGNS[tone]} `), text);
}

const number = (value) => value.toLocaleString("en");
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const plain = (name) => name.replaceAll("_", " ");
const fold = (text) => text.toLowerCase().replace(/\s+/g, " ").trim();

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

/** A disclosure whose content is only built when it is opened. */
function folded(summary, build) {
  const details = el("details.more", el("summary", summary));
  details.addEventListener("toggle", () => details.append(el("div", build())), { once: true });
  return details;
}

let noticeTimer;

function announce(text) {
  $("toast").textContent = text;
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("toast").textContent = ""), 8000);
}
