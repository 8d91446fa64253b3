// The report's data (see payload.py), with its numbers turned into references.

const DATA = JSON.parse($("data").textContent);

// A row is one system's answers to one case.
for (const row of DATA.rows) {
  row.result = DATA.results[row.result];
  row.case = DATA.cases[row.case];
  row.screens = [];
  row.total = timesGiven(row.answers);
  (row.result.rows ??= []).push(row);
  (row.case.rows ??= []).push(row);
}

const SCREENS = DATA.screens.map(([key, kind, at, subject, repeats, disputed, chance, sampled]) => {
  const row = DATA.rows[at];
  const screen = { key, kind, row, repeats, chance, disputed: !!disputed, sampled: !!sampled };
  const finding = (id) => (row.case.findings ??= groupBy(row.case.key.findings, (each) => each.id)).get(id)[0];
  if (kind === "finding") screen.finding = finding(subject);
  if (kind === "issue") screen.issue = subject;
  if (kind === "question") {
    screen.question = subject;
    if (subject.kind === "describes") screen.finding = finding(subject.subject);
  } else row.screens.push(screen);
  return screen;
});
const BY_KEY = new Map(SCREENS.map((screen) => [screen.key, screen]));
const VIEWS = {
  review: SCREENS.filter((screen) => screen.kind !== "question"),
  label: SCREENS.filter((screen) => screen.kind === "question"),
};

function timesGiven(answers) {
  return answers.reduce((sum, answer) => sum + answer.repeats.length, 0);
}

const viewOf = (screen) => (screen.kind === "question" ? "label" : "review");
const linkTo = (screen) => `#${viewOf(screen)}/${screen.key}`;
const hashOf = (screen) => screen.question?.key ?? screen.row.hash;
const issuesOf = (answer) => (answer.issues ?? []).map((each) => (each.text === undefined ? { text: each } : each));
const citedBy = (answer) => new Set([...(answer.citations ?? []), ...issuesOf(answer).flatMap((each) => each.citations ?? [])]);
const whyMissed = (answer, finding) => answer.missed?.find(([id]) => id === finding.id)?.[1];

/** The findings that an extra issue may be in other words: those that an attempt which raised it missed. */
function missedBeside({ kind, row, repeats }) {
  if (kind !== "issue" || DATA.blind) return [];
  const raising = row.answers.filter((answer) => repeats.includes(answer.repeats[0]));
  const missed = new Set(raising.flatMap((answer) => answer.missed ?? []).map(([id]) => id));
  return row.case.key.findings.filter((finding) => missed.has(finding.id));
}

function titleOf(screen) {
  if (screen.question) return screen.question.claim;
  return screen.finding?.title ?? screen.issue ?? (screen.row.case.question || `The answer to ${screen.row.case.name}`);
}

/** The citations that go with a raised issue: its own, or else those of the answer that first raised it. */
function citationsOf(screen) {
  if (screen.kind !== "issue") return [];
  const answer = screen.row.answers.find((each) => each.repeats.includes(screen.repeats[0]));
  const own = issuesOf(answer).find((each) => each.text === screen.issue).citations;
  return own?.length ? own : answer.citations;
}

/** How the model did on a screen, as a tone and a few words. */
function standing(screen) {
  const { row, repeats, kind } = screen;
  const times = (some) => (row.total > 1 ? ` in ${some} of ${row.total}` : "");
  if (kind === "issue") return [DATA.blind ? "plain" : "info", `${DATA.blind ? "Raised" : "Extra issue"}${times(repeats.length)}`];
  if (DATA.blind) return ["plain", "Whole answer"];
  const lost = timesGiven(row.answers.filter((answer) => answer.outcome === "error"));
  if (lost === row.total) return ["warn", "No result"];
  const [right, wrong] = kind === "finding" ? ["Found", "Missed"] : ["Passed", "Differs from key"];
  const unusable = timesGiven(row.answers.filter((answer) => answer.outcome === "invalid"));
  if (screen.disputed && unusable === repeats.length) return ["warn", `No usable answer${times(unusable)}`];
  if (screen.disputed) return ["bad", wrong + times(repeats.length - unusable) + (unusable ? `, no answer in ${unusable}` : "")];
  return [lost ? "warn" : "good", right + times(row.total - lost)];
}
