"""One proposal, made on a copy of its case's rows and read back as the loader would read it."""

import re
from dataclasses import dataclass, replace

from pytest_auditevals.errors import InputError, refuse, some, suggest
from pytest_auditevals.files.tables import Row
from pytest_auditevals.goldset.cells import split_citations
from pytest_auditevals.goldset.filters import distinct
from pytest_auditevals.goldset.labels import Labels
from pytest_auditevals.goldset.manifest import STATUSES, fold
from pytest_auditevals.goldset.model import Case, Finding, Goldset, Passage
from pytest_auditevals.goldset.problems import Problems
from pytest_auditevals.reviews.proposals import Proposal, is_accepted, missing
from pytest_auditevals.reviews.rules import (
    matches,
    raising,
    ruled_out,
    set_option,
    stricter,
    unmet,
    why_not,
    widened,
)
from pytest_auditevals.schema.events import Reply
from pytest_auditevals.scoring.matching import beyond_depth
from pytest_auditevals.wording import count

_NEW = "the new row"
_SHORTHAND = ("planted_issue", "failure_type", "severity", "keywords", "quote")


@dataclass(frozen=True)
class CaseRows:
    """A case's labels as they are typed. A row that is not in a file yet has the line 0."""

    goldset: Goldset
    case: Case  # as it is today, before any change
    row: Row
    findings: tuple[Row, ...]
    rationales: tuple[Row, ...]
    notes: tuple[str, ...] = ()

    @property
    def known(self) -> dict[str, Passage] | None:
        return None if self.goldset.corpus is None else self.goldset.passages(self.case)

    def read(self) -> Case:
        """Raises `InputError` if the goldset would no longer load."""
        problems = Problems()
        labels = Labels(self.goldset.manifest, problems)
        case = labels.read(self.case, self.row, self.findings, self.rationales, self.known)
        refuse(problems)
        return case

    def finding_of(self, row: Row) -> Finding:
        return replace(self, findings=(row,), rationales=()).read().findings[0]

    def with_cells(self, **cells: str) -> "CaseRows":
        return replace(self, row=with_cells(self.row, **cells))

    def noting(self, *notes: str) -> "CaseRows":
        return replace(self, notes=(*self.notes, *notes))


def with_cells(row: Row, **cells: str) -> Row:
    """A blank cell adds no column."""
    return replace(row, cells=row.cells | {k: v for k, v in cells.items() if v or k in row.cells})


def is_made(proposal: Proposal, case: Case, goldset: Goldset) -> bool:
    """Whether the case already says what the proposal asks."""
    ids = {finding.id for finding in case.findings}
    match proposal.change:
        case "status":
            return fold(case.expected_status) == fold(proposal.value[0])
        case "citations":
            return case.expected_citations == proposal.value
        case "drop":
            dropped = fold(proposal.reviews[0].subject)
            return proposal.value[0] not in ids and all(fold(f.title) != dropped for f in case.findings)
        case "add":
            return _is_added(proposal, case) or _is_expected(proposal, case, goldset)
        case "narrow":
            return proposal.value[0] not in ids or not _still_counted(proposal, case, goldset)
        case "widen" | "recount" if proposal.value[0] in ids:
            finding = _finding(case, proposal.value[0])
            if proposal.change == "recount":
                return not _still_missed(proposal, case, finding, goldset)
            return any(
                matches(goldset, case, finding, each) for each in _raising(proposal, proposal.value[1])
            )
    return False


def _is_added(proposal: Proposal, case: Case) -> bool:
    return any(finding.id == proposal.finding_id for finding in case.findings)


def _finding(case: Case, id: str) -> Finding:
    by_id = {finding.id: finding for finding in case.findings}
    if id not in by_id:
        raise InputError(f"the case has no finding {id!r}. {suggest(id, by_id)}")
    return by_id[id]


def _raising(proposal: Proposal, wording: str) -> list[Reply]:
    return raising((trial.reply for trial in proposal.trials), wording)


def _still_missed(proposal: Proposal, case: Case, finding: Finding, goldset: Goldset) -> list[Reply]:
    """The misses of the run that these labels would not turn into hits."""

    def counts(reply: Reply) -> bool:
        if not (answer := reply.answer) or not (
            answer.is_prose or case.expected_status in ("", answer.status)
        ):
            return False
        found = matches(goldset, case, finding, reply)
        return bool(found) and not beyond_depth(goldset.manifest.depth, finding, answer, found)

    return [trial.reply for trial in missing(finding.id, proposal.trials) if not counts(trial.reply)]


def _still_counted(proposal: Proposal, case: Case, goldset: Goldset) -> list[str]:
    """The wordings that the expert ruled out, and that these labels take for the finding."""
    finding = _finding(case, proposal.value[0])
    return [
        wording
        for wording in proposal.value[1:]
        if any(matches(goldset, case, finding, reply) for reply in _raising(proposal, wording))
    ]


def _is_expected(proposal: Proposal, case: Case, goldset: Goldset) -> bool:
    """A blind report shows every issue, also those that a finding expects."""
    wording = fold(proposal.value[0])
    return any(fold(finding.title) == wording for finding in case.findings) or any(
        fold(answer.issues[index]) == wording
        for trial in proposal.trials
        if (answer := trial.reply.answer)
        for finding in case.findings
        for index in matches(goldset, case, finding, trial.reply)
    )


def relabel(rows: CaseRows, proposal: Proposal) -> CaseRows:
    """Raises `InputError` with why it cannot be made."""
    then, today = proposal.trials[0].case, rows.case
    if (then.text.strip(), then.question) != (today.text.strip(), today.question):
        raise InputError("stale: the document or the question was edited after this run")
    if _labels_at_stake(proposal, then) != _labels_at_stake(proposal, today):
        raise InputError("this label was edited after the run. Replay the run, and apply again")
    match proposal.change:
        case "status":
            status = proposal.value[0]
            changed = rows.with_cells(expected_status=rows.goldset.manifest.status(status) or status)
        case "citations":
            changed = _set_citations(rows, proposal)
        case "drop":
            changed = _drop(rows, proposal.value[0])
        case "widen":
            changed = _widen(rows, proposal)
        case "narrow":
            changed = _narrow(rows, proposal)
        case "recount":
            changed = _recount(rows, proposal)
        case "add" if _is_added(proposal, today):
            changed = _set_rules(rows, proposal, _finding(today, proposal.finding_id), proposal.given)
        case "add" if _is_expected(proposal, today, rows.goldset):
            raise InputError(
                f"a finding already counts it. To edit that one, add --set {proposal.id}.same_as=ID"
            )
        case "add":
            changed = _add(rows, proposal)
        case _:
            comments = " ".join(review.comment for review in proposal.reviews).strip()
            raise InputError(f"no correction was given, so edit the labels by hand. {comments}".strip())
    changed.read()
    return changed


def _labels_at_stake(proposal: Proposal, case: Case) -> object:
    if proposal.change in ("drop", "widen", "narrow", "recount"):
        return [finding.title for finding in case.findings if finding.id == proposal.value[0]]
    return {"status": case.expected_status, "citations": case.expected_citations}.get(proposal.change)


def _set_citations(rows: CaseRows, proposal: Proposal) -> CaseRows:
    wanted, before = set(proposal.value), set(rows.case.expected_citations)
    rationales = []
    for row in rows.rationales:
        ids = split_citations(row["citation"], rows.known)
        # A reason why a citation is wrong, or is expected, no longer holds once that is reversed.
        if kept := [id for id in ids if (id in wanted) == (id in before)]:
            rationales.append(row if kept == ids else with_cells(row, citation="; ".join(kept)))
        elif set(ids) <= wanted and fold(row["kind"]) == "acceptable":
            rationales.append(with_cells(row, kind="expected"))
    findings, reviewed = [], {review.finding_id for review in proposal.reviews}
    for row in rows.findings:
        finding = rows.finding_of(row)
        cited = (set(finding.citations) - (before - wanted)) | (wanted - before)
        if not set(finding.citations) & (before - wanted):
            findings.append(row)
        elif finding.id in reviewed:
            findings.append(with_cells(row, citations="; ".join(sorted(cited))))
        else:
            findings.append(row)
            rows = rows.noting(f"the finding {finding.title!r} still asks for a citation that is taken out")
    changed = replace(rows, findings=tuple(findings), rationales=tuple(rationales))
    return changed.with_cells(expected_citations="; ".join(proposal.value))


def _drop(rows: CaseRows, finding_id: str) -> CaseRows:
    left = tuple(row for row in rows.findings if rows.finding_of(row).id != finding_id)
    changed = replace(rows, findings=left)
    # With no row left in findings.csv, the shorthand would count again.
    return changed if left else changed.with_cells(**dict.fromkeys(_SHORTHAND, ""))


def _widen(rows: CaseRows, proposal: Proposal) -> CaseRows:
    goldset, case, (id, wording) = rows.goldset, rows.read(), proposal.value
    finding, replies = _finding(case, id), _raising(proposal, wording)
    if not (failures := [unmet(goldset, case, finding, reply.answer) for reply in replies if reply.answer]):
        raise InputError("no attempt of this run raised an issue in these words")
    failed = min(failures, key=len)
    changed = _set_rules(rows, proposal, finding, proposal.given or widened(finding, failed, wording))
    after = _finding(changed.read(), id)
    if not any(matches(goldset, case, after, reply) for reply in replies):
        raise InputError(*why_not(goldset, case, finding, replies, proposal.id))
    if not proposal.given and any(rule.keywords for rule in failed):
        changed = changed.noting(*why_not(goldset, case, finding, replies, proposal.id))
        return changed.noting("without that, only this very wording is added to the rule")
    return changed


def _narrow(rows: CaseRows, proposal: Proposal) -> CaseRows:
    """A stricter rule is tried first, since ruling out a wording does not stop the next one."""
    case, wordings = rows.read(), proposal.value[1:]
    finding, option = (
        _finding(case, proposal.value[0]),
        set_option(proposal.id, "keywords", "WORD; WORD|WORD"),
    )
    others = [t for t in proposal.trials if not any(raising([t.reply], each) for each in wordings)]

    def with_rules(cells: dict[str, str]) -> CaseRows:
        changed = _set_rules(rows, replace(proposal, trials=others), finding, cells)
        if counted := _still_counted(proposal, changed.read(), rows.goldset):
            raise InputError(
                f"{some(map(repr, counted), 3)} would still count. Give a stricter rule: {option}"
            )
        return changed

    if proposal.given:
        return with_rules(proposal.given)
    try:
        changed = with_rules(stricter(rows.goldset, case, finding, wordings))
        return changed.noting(f"an issue must now also name the finding. For a rule of your own: {option}")
    except InputError:
        changed = with_rules(ruled_out(finding, wordings))
        return changed.noting(f"only these very wordings are ruled out. For a stricter rule: {option}")


def _recount(rows: CaseRows, proposal: Proposal) -> CaseRows:
    """Nobody has said which words raised the finding, so only the user can say what the rule should be."""
    goldset, before = rows.goldset, rows.read()
    finding = _finding(before, proposal.value[0])
    changed = _set_rules(rows, proposal, finding, proposal.given)
    case = changed.read()
    after = _finding(case, finding.id)
    left = _still_missed(proposal, case, after, goldset)
    if left and len(left) >= len(_still_missed(proposal, before, finding, goldset)):
        raise InputError(*why_not(goldset, case, after, left, proposal.id))
    gained = len(missing(finding.id, proposal.trials)) - len(left)
    by = "" if proposal.given else ", by the changes above"
    return changed.noting(
        f"{count(gained, 'more attempt')} will count as found{by}",
        *why_not(goldset, case, after, left, proposal.id),
    )


def _set_rules(rows: CaseRows, proposal: Proposal, finding: Finding, cells: dict[str, str]) -> CaseRows:
    """What counted before must still count."""
    if not cells:
        return rows
    if not rows.findings and [*cells] == ["keywords"]:
        changed = rows.with_cells(**cells)
    else:
        rows = _with_finding_rows(rows)
        # A finding that has no id is named after its rules, and its reviews must still lead to it.
        cells = cells | {"finding_id": finding.id}
        edited = (with_cells(r, **cells) if rows.finding_of(r).id == finding.id else r for r in rows.findings)
        changed = replace(rows, findings=tuple(edited))
    goldset, case = rows.goldset, changed.read()
    after = _finding(case, finding.id)
    counted = (trial.reply for trial in proposal.trials if matches(goldset, case, finding, trial.reply))
    if lost := [reply for reply in counted if not matches(goldset, case, after, reply)]:
        raise InputError(
            "the new rule would lose what counts now:", *why_not(goldset, case, after, lost, proposal.id)
        )
    return changed


def _with_finding_rows(rows: CaseRows) -> CaseRows:
    """Rows in findings.csv replace the shorthand finding, so it must move there before one is written."""
    if rows.findings or not (planted := rows.read().findings):
        return rows
    moved = replace(rows, findings=tuple(_as_row(rows.row, finding) for finding in planted))
    return moved.noting("the case's planted issue is now a row of its findings, and is edited there")


def _missed_beside(proposal: Proposal, case: Case) -> list[Finding]:
    """The findings that an accepted issue may be, in other words."""
    if not any(is_accepted(review, proposal) for review in proposal.reviews):
        return []
    trials = [trial for trial in proposal.trials if raising([trial.reply], proposal.value[0])]
    return [finding for finding in case.findings if trials and missing(finding.id, trials)]


def _add(rows: CaseRows, proposal: Proposal) -> CaseRows:
    manifest, case, given = rows.goldset.manifest, rows.read(), proposal.given
    if missed := _missed_beside(proposal, case):
        titles = some(repr(finding.title) for finding in missed)
        if "failure_type" not in given and not any(review.separate for review in proposal.reviews):
            raise InputError(
                f"attempts that raised it missed {titles}, so it may be that in other words",
                *(f"if it is {f.title!r}: {set_option(proposal.id, 'same_as', f.id)}" for f in missed[:5]),
                f"if it is a separate problem, and both are required: --set {proposal.id}.failure_type=NAME",
            )
        rows = rows.noting(f"an answer must then raise both this and {titles}")
    cells = {
        "case_id": case.id,
        "finding_id": proposal.finding_id,
        "failure_type": given.get("failure_type") or _failure_type(rows.goldset, proposal),
        "description": proposal.value[0],
        "labelled_by": ", ".join(proposal.reviewers),
    }
    selected = [each.quote for each in proposal.reviews if each.quote and not is_accepted(each, proposal)]
    cells |= ({"quote": " [...] ".join(dict.fromkeys(selected))} if selected else {}) | given
    if "severity" not in cells and (severity := _severity(rows.goldset, cells["failure_type"], proposal)):
        cells["severity"] = severity
    new = Row(_NEW, cells)
    declared = manifest.failure_types.get(cells["failure_type"])
    judge = manifest.judge or (declared and declared.judge)
    if not (new["keywords"] or new["item"] or new["quote"] or new["citations"] or judge):
        new, rows = _with_rule(new, rows, proposal)
    rows = _with_finding_rows(rows)
    if case.expected_status == manifest.clean:
        if rows.case.expected_status != manifest.clean:
            raise InputError("disputed: another correction makes the case clean. Leave one out with --skip")
        status = _status_of_a_finding(rows.goldset, proposal)
        rows = rows.with_cells(expected_status=status).noting(
            f"the case was clean, and now expects {status!r}"
        )
    return replace(rows, findings=(*rows.findings, new))


def _failure_type(goldset: Goldset, proposal: Proposal) -> str:
    chosen = {review.failure_type for review in proposal.reviews if is_accepted(review, proposal)} - {""}
    reviewed = proposal.trials[0].case
    if not (chosen or reviewed.findings) and (
        question := reviewed.question
    ):  # As in a draft, its question's.
        chosen = {
            f.failure_type for case in goldset.cases if case.question == question for f in case.findings
        }
    if len(chosen) != 1:
        known = ", ".join(sorted(distinct(chosen or goldset.failure_types).values())) or "any name"
        raise InputError(f"it needs a failure type: --set {proposal.id}.failure_type=NAME ({known})")
    return chosen.pop()


def _severity(goldset: Goldset, failure_type: str, proposal: Proposal) -> str:
    """That of the other findings of its type. Left blank, it would take its case's, which is another's."""
    rated = [tags for case in goldset.cases for tags in case.finding_tags.values() if tags["severity"]]
    alike = [tags for tags in rated if fold(tags["failure_type"]) == fold(failure_type)]
    choices = sorted(distinct(tags["severity"] for tags in alike or rated).values())
    if len(choices) > 1:
        raise InputError(f"it needs a severity: --set {proposal.id}.severity=NAME ({', '.join(choices)})")
    return "".join(choices)


def _with_rule(new: Row, rows: CaseRows, proposal: Proposal) -> tuple[Row, CaseRows]:
    """An accepted issue's own wording is a rule that can never take another issue for it."""
    option = f"--set '{proposal.id}.keywords=WORD; WORD|WORD'"
    if not any(is_accepted(review, proposal) for review in proposal.reviews):
        raise InputError(f"it needs a rule that says when an issue raises it: {option}")
    wording = proposal.value[0]
    siblings = (
        f for case in rows.goldset.cases for f in case.findings if f.failure_type == new["failure_type"]
    )
    if next(siblings, Finding("", "")).item and "|" not in wording:
        return with_cells(new, item=wording), rows
    phrases = [part.strip(" .") for part in re.split(r"[;|]|,(?!\d)|(?<!\d),", wording)]
    note = f"only this wording will count as raising it. For a looser rule: {option}"
    return with_cells(new, keywords="; ".join(filter(None, phrases))), rows.noting(note)


def _as_row(row: Row, finding: Finding) -> Row:
    cells = {
        "case_id": row["case_id"],
        "finding_id": finding.id,
        "failure_type": finding.failure_type,
        "description": finding.description,
        "severity": finding.severity,
        "citations": "; ".join(finding.citations),
        "keywords": row["keywords"],
    }
    return with_cells(Row(_NEW, cells), quote=finding.quote)


def _status_of_a_finding(goldset: Goldset, proposal: Proposal) -> str:
    """A finding on a case that is expected to be clean could only be surfaced by calling it clean."""
    wording, manifest = fold(proposal.value[0]), goldset.manifest
    answers = [answer for trial in proposal.trials if (answer := trial.reply.answer)]
    said = {each.status for each in answers if wording in map(fold, each.issues)} - {manifest.clean}
    others = set(manifest.flagging)
    for choices in (said - {manifest.abstain}, others & {STATUSES[1]}, others):
        if len(choices) == 1:
            return choices.pop()
    raise InputError("the case is expected to be clean. Correct its expected_status first")
