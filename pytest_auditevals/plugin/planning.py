"""From what was selected to the plan that goes on record."""

import re

from pytest_auditevals.errors import InputError, refuse, some
from pytest_auditevals.files.hashing import hash_file, sha256
from pytest_auditevals.files.settings import SettingsFile, read_settings
from pytest_auditevals.files.text import read_text
from pytest_auditevals.plugin.project import Project, Suite
from pytest_auditevals.plugin.selection import Selected, Selection
from pytest_auditevals.preflight.bars import check_bars, check_scored_bars
from pytest_auditevals.preflight.documents import pages_left_out
from pytest_auditevals.preflight.recorded import note_unused_rows
from pytest_auditevals.reviews.holdout import standing
from pytest_auditevals.reviews.matchers import matched_by
from pytest_auditevals.schema.bars import Bar, Bars
from pytest_auditevals.schema.header import Items, ResultPlan, ScoredPlan
from pytest_auditevals.systems.prompt import prompt_version
from pytest_auditevals.systems.sent_files import needs_text, unreadable_as_text


def plan_results(project: Project, selection: Selection) -> list[ResultPlan]:
    """Raises `InputError` with all that stands in the way of the run."""
    refuse(selection.problems)
    problems, plans = [], []
    for path in dict.fromkeys(selected.path for selected in selection.results):
        suite = project.suite(path)
        try:
            if suite.bars_file:
                _check_named_tests(project, suite.bars_file, suite.bars)
                check_bars(
                    suite.bars_file, suite.scope, suite.repeats, project.systems.names, _on_record(project)
                )
            plans += [
                _plan(project, suite, selected) for selected in selection.results if selected.path == path
            ]
        except InputError as error:
            problems += error.problems
    refuse(problems)
    if not project.config.getoption("audit_replay"):  # A replay takes its answers from the run.
        note_unused_rows(
            plans, {p.path: project.suite(p.path).ids for p in plans}, project.systems_path.parent
        )
    return plans


def _on_record(project: Project) -> list[Bar]:
    """The bars of the run that is replayed or resumed, unless the gate is to rest on them."""
    if not project.earlier or project.options.gate:
        return []
    plans: list[ResultPlan | ScoredPlan] = [*project.earlier.header.results, *project.earlier.header.scored]
    return [bar for plan in plans if plan.bars for bar in plan.bars.bars]


def _check_named_tests(project: Project, file: SettingsFile, bars: Bars) -> None:
    """A bar for a `trial.run` test that was moved or renamed would apply to nothing."""
    for index, bar in enumerate(bars.bars):
        for name in (name for name in bar.systems or () if "::" in name):
            path, *names = name.partition("[")[0].split("::")
            source = read_text(project.root / path) if (project.root / path).is_file() else ""
            if not all(re.search(rf"\b(def|class) {re.escape(each)}\b", source) for each in names):
                raise InputError(
                    f"{file.place('bars', index)}: bar {bar.title!r}: there is no test {name}. Give its node "
                    "id from the rootdir, without the case and repeat."
                )


def hash_test_files(project: Project, selection: Selection) -> dict[str, str]:
    """So that `merge` can tell shards that ran different tests."""
    files = {test.partition("::")[0] for each in selection.results for test, _, _ in each.items.values()}
    return {name: hash_file(project.root / name) for name in sorted(files) if (project.root / name).is_file()}


def _plan(project: Project, suite: Suite, selected: Selected) -> ResultPlan:
    goldset, system = suite.goldset, selected.system
    if selected.goldset_hash != goldset.hash:
        raise InputError(
            f"{suite.path}: a worker has other contents than the controller. Bring them in line."
        )
    if selected.own:
        project.check_allowed(suite, system, system.partition("[")[0])
        if project.config.getoption("dist", "") == "each":
            raise InputError(
                f"--dist each would call {system} on every worker, and score one answer. Use -n."
            )
        if project.options.max_cost is not None:
            raise InputError(
                f"--audit-max-cost cannot limit {system}, which makes its own calls. Leave out one."
            )
    judges = {name: project.system(suite, name) for name in goldset.judges}
    config = None if selected.own else project.system(suite, system, selected.base)
    if goldset.unread_problems and needs_text(config):
        raise unreadable_as_text(goldset.unread_problems, [system])
    if config and config.send == "file" and (ids := [c.id for c in goldset.cases if c.edit and c.parts]):
        raise InputError(
            f"{suite.path}: the plants {some(ids)} are edits of a file's text, and {system} is sent the "
            "unedited file. Give it `send: text`, or keep those plants in another goldset."
        )
    return ResultPlan(
        goldset=goldset.name,
        system=system,
        path=suite.path,
        snapshot=sha256(goldset.snapshot),
        goldset_hash=goldset.hash,
        config=config,
        prompt=prompt_version(config) if config and not config.spec.is_code else "",
        judges=judges,
        bars=suite.bars if suite.bars_file else None,
        bars_file=suite.bars_path,
        repeats=suite.repeats,
        has_plain_assert=selected.has_plain_assert,
        items=_by_test(selected.items),
        skipped=_by_test(selected.skipped),
        cautions=[*matched_by(project.root / suite.path, goldset), *pages_left_out(goldset)],
        standing=standing(
            project.root / suite.path,
            goldset,
            judges,
            project.systems_path.parent,
            earlier=project.earlier.header if project.earlier else None,
            resuming=bool(project.config.getoption("audit_resume")),
        ),
    )


def _by_test(items: dict[str, tuple[str, str, int]]) -> Items:
    by_test: Items = {}
    for test, case_id, repeat in items.values():
        by_test.setdefault(test, {}).setdefault(case_id, []).append(repeat)
    return by_test


def plan_scored(project: Project, selection: Selection) -> list[ScoredPlan]:
    plans = list(selection.scored.values())
    for plan in plans:
        if sum(other.name == plan.name for other in plans) > 1:
            raise InputError(f"{plan.test}: another scored test is named {plan.name!r} too. Rename one.")
        if plan.bars_file:
            check_scored_bars(file := read_settings(project.root / plan.bars_file), _on_record(project))
            plan.bars = file.validate(Bars)
    return plans
