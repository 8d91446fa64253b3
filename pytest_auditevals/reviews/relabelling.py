"""One proposal, made on a copy of its case's rows and read back as the loader would read it."""

from dataclasses import replace

from pytest_auditevals.errors import InputError, some, suggest
from pytest_auditevals.goldset.cells import split_citations
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.goldset.model import Case, Finding, Goldset
from pytest_auditevals.reviews.case_rows import CaseRows, with_cells, with_finding_rows
from pytest_auditevals.reviews.new_findings import add_finding
from pytest_auditevals.reviews.proposals import Proposal, missing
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

_SHORTHAND = ("planted_issue", "failure_type", "severity", "keywords", "quote")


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
            changed = add_finding(rows, proposal)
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
        rows = with_finding_rows(rows)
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
