"""The shards of a CI matrix, joined into the one run that they were cut from."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_auditevals.errors import InputError, refuse, some
from pytest_auditevals.files.text import shown
from pytest_auditevals.gate.lock import lock_hash
from pytest_auditevals.record.run import INPUTS, Run, check_unused, new_run_id
from pytest_auditevals.record.seal import require_sealed
from pytest_auditevals.schema.events import Answered, Note
from pytest_auditevals.schema.header import Header, Items, ResultPlan
from pytest_auditevals.schema.reasons import Why
from pytest_auditevals.wording import result_title

# What all shards must agree on, and its name in a message.
_SAME_OPTIONS = {"repeats": "--repeats", "systems": "--audit-system", "split": "--audit-split"}
_SAME_PLAN = {
    "goldset_hash": "goldset",
    "config": "system's settings",
    "judges": "judges' settings",
    "bars": "bars",
    "repeats": "repeats",
    "baseline": "baseline",
}
Plans = dict[tuple[str, str], dict[int, ResultPlan]]  # by goldset and system, then by shard


def merge_shards(runs: list[Run], folder: Path, root: Path) -> Run:
    """Write the merged record into `folder`, for the caller to close. `root` may hold audit.lock."""
    check_unused(folder)
    require_sealed(runs)
    shards = _in_order(runs)
    plans: Plans = defaultdict(dict)
    for index, shard in shards.items():
        for plan in shard.header.results:
            plans[plan.goldset, plan.system][index] = plan
    refuse(
        [f"{each}. Run every shard from one commit, with one command." for each in _mismatches(shards, plans)]
    )
    if {shard.header.lock for shard in runs} - {None, lock_hash(root)}:
        raise InputError(
            f"the shards ran with an audit.lock that is not in {shown(root)}, and only `merge` can tell "
            "whether all of it ran. Merge in a checkout of the same commit, or name one with --root."
        )
    existed = folder.exists()
    try:
        return _write(Run(folder), shards, plans)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        if existed:
            folder.mkdir(exist_ok=True)
        raise


def _in_order(runs: list[Run]) -> dict[int, Run]:
    by_place: defaultdict[tuple[int, int], list[Run]] = defaultdict(list)
    for run in runs:
        if run.header.options.shard is None:
            raise InputError(f"{shown(run.folder)}: is not a shard. Merge runs made with --audit-shard=I/N.")
        by_place[run.header.options.shard].append(run)
    total, *others = sorted({of for _, of in by_place})
    if others:
        raise InputError(
            f"the shards are mismatched: {some(f'{i}/{of}' for i, of in sorted(by_place))} do not come from "
            "one division. Give the shards of one matrix."
        )
    problems = [
        f"shard {index}/{total} is given twice: {some(shown(run.folder) for run in twins)}. Give it once."
        for (index, _), twins in sorted(by_place.items())
        if len(twins) > 1
    ]
    if missing := [f"{index}/{total}" for index in range(1, total + 1) if (index, total) not in by_place]:
        problems.append(f"missing shard {some(missing, 20)}. Give every shard, even an empty one.")
    refuse(problems)
    return {index: run for (index, _), (run,) in sorted(by_place.items())}


def _mismatches(shards: dict[int, Run], plans: Plans) -> Iterator[str]:
    headers = {index: shard.header for index, shard in shards.items()}
    for key, name in _SAME_OPTIONS.items():
        yield from _unlike(name, {i: getattr(header.options, key) for i, header in headers.items()})
    yield from _unlike("being a replay", {i: bool(header.replay_of) for i, header in headers.items()})
    yield from _unlike(
        "the rules of scoring", {i: (h.format, h.rules, h.metrics) for i, h in headers.items()}
    )
    sittings = {index: header.sittings[-1] for index, header in headers.items()}
    yield from _unlike("the commit", {i: each.commit for i, each in sittings.items() if each.commit})
    yield from _unlike(
        "the version of pytest-auditevals", {i: s.versions["pytest-auditevals"] for i, s in sittings.items()}
    )
    first, configs = min(sittings), [config for header in headers.values() for config in header.configs]
    for index, sitting in sittings.items():
        for variable in sittings[first].changed_variables(sitting, configs):
            yield f"shards {first} and {index} are mismatched: they differ in the variable {variable}"
    for (goldset, system), by_shard in plans.items():
        for key, name in _SAME_PLAN.items():
            values = {index: getattr(plan, key) for index, plan in by_shard.items()}
            yield from _unlike(f"the {name} of {result_title(goldset, system)}", values)
    yield from _different_systems(shards)
    # A shard that chose a subset, or could not collect, is whole in its way: the verdict says so.
    excused = {i for i, shard in shards.items() if shard.header.partial or shard.problems()}
    for by_shard in plans.values():
        yield from _gaps(shards, by_shard, excused)


def _unlike(what: str, by_shard: dict[int, Any]) -> Iterator[str]:
    first = next(iter(by_shard), 0)
    if other := next((index for index, value in by_shard.items() if value != by_shard[first]), None):
        yield f"shards {first} and {other} are mismatched: they differ in {what}"


def _different_systems(shards: dict[int, Run]) -> Iterator[str]:
    """What no setting shows: the code of systems and judges, and an address from the environment.

    Each shard hashed the files that its own cases led into, so only those in common can be compared.
    """
    found: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for index, shard in shards.items():
        used = {(a.asked, a.address, a.code) for a in shard.attempts() if isinstance(a, Answered)}
        for name, address, _ in used:
            found[f"the address of {name}"][index] = address
        for file, digest in (*shard.code(code for *_, code in used), *shard.header.test_files.items()):
            found[f"the code in {file}"][index] = digest
    for what, by_shard in sorted(found.items()):
        yield from _unlike(what, by_shard)


def _gaps(shards: dict[int, Run], by_shard: dict[int, ResultPlan], excused: set[int]) -> Iterator[str]:
    """Every test must have planned every repeat of every case, in the shard that the case was dealt to."""
    first, plan = next(iter(by_shard.items()))
    goldset = shards[first].goldset(plan.snapshot)
    tests = sorted({test for each in by_shard.values() for test in each.items | each.skipped})
    name, repeats = plan.title, set(range(1, plan.repeats + 1))
    for index in sorted(shards.keys() - excused):
        items = _joined([by_shard[index].items, by_shard[index].skipped] if index in by_shard else [])
        dealt = goldset.dealt_to(index, len(shards))
        for test in tests:
            if lacking := [id for id in dealt if repeats - set(items.get(test, {}).get(id, ()))]:
                yield f"shard {index} is mismatched: it did not run {test} for {some(lacking)} of {name}"
    held = Counter(trial for each in by_shard.values() for trial in each.trials())
    if doubled := sorted({trial.case_id for trial, times in held.items() if times > 1}):
        yield f"the shards are mismatched: {some(doubled)} of {name} ran in more than one"


def _write(run: Run, shards: dict[int, Run], plans: Plans) -> Run:
    run.write_header(_header([shard.header for shard in shards.values()], plans))
    for index, shard in shards.items():
        if (shard.folder / INPUTS).is_dir():
            shutil.copytree(shard.folder / INPUTS, run.folder / INPUTS, dirs_exist_ok=True)
        for attempt in shard.attempts():
            run.append(attempt)
        for reply in shard.replies().values():
            run.append(reply)
        # A shard's last sitting is the merged run's only one. Those before it count down from 0.
        for ended in (*shard.executions(), *shard.scored()):
            run.append(replace(ended, sitting=ended.sitting - len(shard.header.sittings) + 1))
        for note in shard.notes():
            run.append(Note(1, note.problem and Why.IN_SHARD(shard=index, reason=note.problem), note.gate))
    return run


def _header(headers: list[Header], plans: Plans) -> Header:
    sittings = [sitting for header in headers for sitting in header.sittings]
    sitting = headers[0].sittings[-1].model_copy(update={"started": min(each.started for each in sittings)})
    if any(each.dirty for each in sittings):
        sitting.dirty = True
    results = [
        next(iter(by_shard.values())).model_copy(
            update={
                "items": _joined(plan.items for plan in by_shard.values()),
                "skipped": _joined(plan.skipped for plan in by_shard.values()),
            }
        )
        for by_shard in plans.values()
    ]
    return Header(
        id=new_run_id(),
        **headers[0].model_dump(include={"format", "rules", "metrics"}),
        options=headers[0].options.model_copy(update={"shard": None, "gate": True}),
        results=sorted(results, key=lambda plan: plan.goldset),
        scored=[plan for header in headers for plan in header.scored],
        partial=list(dict.fromkeys(reason for header in headers for reason in header.partial)),
        left_out=list(dict.fromkeys(reason for header in headers for reason in header.left_out)),
        test_files={file: digest for header in headers for file, digest in header.test_files.items()},
        sittings=[sitting],
        replay_of=", ".join(dict.fromkeys(filter(None, (header.replay_of for header in headers)))) or None,
        reuse_of=", ".join(dict.fromkeys(filter(None, (header.reuse_of for header in headers)))) or None,
        merged_from=[header.id for header in headers],
    )


def _joined(parts: Iterable[Items]) -> Items:
    joined: Items = {}
    for items in parts:
        for test, cases in items.items():
            for case_id, repeats in cases.items():
                joined.setdefault(test, {}).setdefault(case_id, []).extend(repeats)
    return joined
