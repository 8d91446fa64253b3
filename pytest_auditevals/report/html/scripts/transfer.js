// Exporting reviews as JSON or CSV, and importing them again. reviews/format.py reads both.

import { DATA, itemOf, rowOf, VIEWS } from "./data.js";
import { $, announce, count, el, fill, fold } from "./dom.js";
import { linkTo } from "./router.js";
import { importedFiles, isDone, markSent, notInUse, ownReviews, putFile, reviewCount, reviewer, sameName } from "./store.js";
/** @import { Review } from "./types" */

function csvCell(name, value) {
  if (name === "corrected_citations" && value?.length === 0) return "(none)";
  let text = (Array.isArray(value) ? value.join("\n") : name === "draft" && value ? JSON.stringify(value) : String(value ?? "")).trim();
  // A spreadsheet would make a formula, a number, a date or a truth value of these.
  const isText = name !== "time" && typeof value !== "number" && typeof value !== "boolean";
  if (isText && /^([=+\-@'(.$€£\d]|true$|false$)/i.test(text)) text = `'${text}`;
  return `"${text.replaceAll('"', '""')}"`;
}

/** @param {Review[]} reviews */
function asCsv(reviews) {
  const columns = ["format", ...DATA.columns];
  const rows = reviews.map((review) => [DATA.format, ...DATA.columns.map((name) => csvCell(name, review[name]))]);
  // The byte-order mark tells Excel that this is UTF-8.
  return `\ufeff${[columns, ...rows].map((cells) => cells.join(",")).join("\r\n")}\r\n`;
}

function exportReviews(form) {
  const sent = ownReviews();
  // A model's words can hold control characters, and a file with them is not taken for text.
  const readable = (_, value) => (typeof value === "string" ? value.replace(/[^\P{Cc}\t\r\n]|\p{Cs}/gu, " ") : value);
  const reviews = JSON.parse(JSON.stringify(sent, readable));
  const text = form === "csv" ? asCsv(reviews) : JSON.stringify({ format: DATA.format, reviews }, null, 1);
  const name = `${DATA.blind ? "blind-" : ""}reviews-${DATA.run}-${reviewer.replace(/[^\p{L}\p{N}]+/gu, "-")}.${form}`;
  el("a", { href: URL.createObjectURL(new Blob([text])), download: name }).click();
  markSent(sent, false);
  const onclick = () => {
    markSent(sent, true);
    $("transfer").close();
    announce(`Send ${name} back to whoever gave you this report.`);
  };
  fill($("downloaded"), el("p", "Is ", el("strong", name), " in your downloads?"), el("button.primary", { id: "have-file", type: "button", onclick }, "Yes, I have the file"));
  $("have-file").focus();
}

/** @returns {Review[]} */
function parseReviews(text) {
  const file = JSON.parse(text);
  const filled = (review) => ["reviewer", "time", "key", "answer_hash"].every((name) => review[name].trim());
  const texts = (review) => ["comment", "also_missed", "quote"].every((name) => typeof (review[name] ?? "") === "string");
  const lists = (review) => ["attempts", "corrected_citations"].every((name) => Array.isArray(review[name] ?? []));
  const readable = file.format >= 1 && file.format <= DATA.format && [filled, texts, lists].every((check) => file.reviews.every(check));
  if (!readable) throw new Error("not a file of reviews");
  return file.reviews;
}

/** Says what became of the file.
 * @param {File} file */
async function importFile(file) {
  let read;
  try {
    read = parseReviews(await file.text());
  } catch {
    return `${file.name} is not a .json file of reviews that this report can read. Nothing was changed.`;
  }
  // A review made with the answer key in view would give it away.
  const allowed = read.filter((review) => review.blind || !DATA.blind);
  const reviews = allowed.filter((review) => itemOf(review) ?? rowOf(review));
  const known = importedFiles().some(([, each]) => JSON.stringify(each.reviews) === JSON.stringify(reviews));
  if (known) return `${file.name} is already imported. Nothing was changed.`;
  if (reviews.length) putFile(new Date().toISOString(), { name: file.name, reviews });
  const parts = [
    `${file.name} holds ${whose(read) || "no review"}.`,
    allowed.length < read.length && `${read.length - allowed.length} left out, as made with the answer key in view.`,
    reviews.length < allowed.length && `${allowed.length - reviews.length} left out, as about cases that are not in this report.`,
    reviews.some((review) => !sameName(review.reviewer, reviewer)) && "Other people’s are shown beside yours, under “Earlier reviews”.",
    "Nothing that you gave here was changed.",
  ];
  return parts.filter(Boolean).join(" ");
}

/** @param {Review[]} reviews */
function whose(reviews) {
  const byName = [...Map.groupBy(reviews, (review) => fold(review.reviewer)).values()];
  const said = (theirs) => `${count(theirs.length, theirs[0].blind ? "blind review" : "review")} by ${theirs[0].reviewer}`;
  return byName.map((theirs) => said(theirs) + (sameName(theirs[0].reviewer, reviewer) ? " (you)" : "")).join(", and ");
}

function importedEntry([id, file]) {
  const button = (text, becomes, outcome) => {
    const onclick = () => {
      putFile(id, becomes);
      showTransfer(outcome);
    };
    return el("button", { type: "button", onclick }, text);
  };
  const later = notInUse(file.reviews).length;
  return el(
    "li",
    el("span", el("strong", file.name), `: ${whose(file.reviews)} `),
    button("Undo this import", undefined, `${file.name} was taken out again.`),
    later && el("p", `It has ${count(later, "review")} of yours, later than what you gave here and different. `, button("Use the file’s", { ...file, preferred: true }, "The file’s later reviews now stand.")),
  );
}

function showTransfer(outcome) {
  const [reviews, all] = [reviewCount(), ownReviews().length];
  const withdrawn = all > reviews ? `, and taken back ${all - reviews}` : "";
  $("transfer-count").textContent = all
    ? `${reviewer}, you have given ${count(reviews, "review")}${withdrawn}. The file holds all your work so far, so export as often as you like.`
    : reviewer ? `${reviewer}, you have not reviewed anything in this report yet.` : "Open “Review” and say who you are, to export your work.";
  $("export-json").disabled = $("export-csv").disabled = !all;
  const begun = ownReviews().filter((review) => review.draft && !review.label).map((review) => itemOf(review).point);
  const link = (point) => [" ", el("a", { href: linkTo(point, {}) }, point.case.id)];
  fill($("unfinished"), begun.length && [el("strong", "Begun and not finished, so still drafts:"), begun.map(link)]);
  fill($("downloaded"));
  fill($("imported"), importedFiles().map(importedEntry));
  $("import-result").textContent = outcome;
}

/** `news` stands at the top. */
export function openTransfer(...news) {
  const left = [...VIEWS.values()].flatMap((view) => [...view.values()].flat()).filter((point) => point.sampled && !isDone(point));
  const screens = new Set(left.map((point) => point.screen)).size;
  fill($("finish"), ...(news.length ? news : [screens && el("p", `Still without a verdict: ${count(screens, "screen")}.`)]));
  showTransfer("");
  $("transfer").showModal();
}

export function setUpTransfer() {
  $("open-transfer").onclick = () => openTransfer();
  $("export-json").onclick = () => exportReviews("json");
  $("export-csv").onclick = () => exportReviews("csv");
  $("import").onclick = () => $("import-file").click();
  $("import-file").onchange = async () => {
    const [file] = $("import-file").files;
    if (file) showTransfer(await importFile(file));
    $("import-file").value = "";
  };
}
