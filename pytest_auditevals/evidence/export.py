"""The evaluated configuration as one file for production. Its schema is docs/export.schema.json."""

import contextlib
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from pytest_auditevals.errors import InputError, some
from pytest_auditevals.evidence.instructions import instructions_of
from pytest_auditevals.evidence.pairing import Side, of_system, sides, systems_of
from pytest_auditevals.files.hashing import sha256
from pytest_auditevals.gate.opening import OpenedRun
from pytest_auditevals.goldset.load import load_goldset, select_split
from pytest_auditevals.record.seal import seal_hash
from pytest_auditevals.reviews.apply import open_objections
from pytest_auditevals.reviews.proposals import proposals
from pytest_auditevals.reviews.signatures import overruled_changes
from pytest_auditevals.reviews.store import Reviewed
from pytest_auditevals.schema.codec import to_data
from pytest_auditevals.schema.outcomes import Verdict, worst
from pytest_auditevals.systems.catalogue import EXPORT_FORMAT
from pytest_auditevals.systems.output import answer_schema
from pytest_auditevals.wording import count


@dataclass(frozen=True)
class _Evaluated:
    system: dict[str, Any]  # with the keys of systems.yaml
    prompt: dict[str, str] | None
    output_schema: Any
    request: Any


@dataclass(frozen=True, kw_only=True)
class Export(_Evaluated):
    format: int = EXPORT_FORMAT
    name: str
    resolved_models: list[str]
    addresses: list[str]
    code: dict[str, str]
    verdict: Verdict
    gate_passed: bool | None
    cautions: list[str]
    # These are parts of the summary, as JSON.
    run: object
    evidence: list[object]


def export(opened: OpenedRun, system: str | None, goldset: str | None) -> Export:
    """`goldset` chooses whose request is exported. The evidence is all that the run has on the system."""
    opened.refuse_if_stopped("an export")
    chosen = of_system(sides(opened, goldset), system)
    name = chosen[0].system
    if any(side.system != name for side in chosen):
        raise InputError(f"the run has several systems ({systems_of(chosen)}). Name one with --system.")
    evaluated, *rest = (_evaluated(side) for side in chosen)
    if any(each != evaluated for each in rest):
        names = some(side.goldset for side in chosen)
        raise InputError(f"{name} was sent different requests on {names}. Name one with --goldset.")
    tested, summary = of_system(sides(opened), name), opened.summary
    for side in tested:
        _refuse_if_overturned(side)
    models = sorted({model for side in tested for model in side.entry.usage.models})
    verdict = worst(side.entry.verdict for side in tested)
    about = to_data(replace(summary, results=[]))
    about = {key: about[key] for key in ("started", "commit", "dirty", "split", "replay_of", "versions")}
    return Export(
        **vars(evaluated),
        name=name,
        resolved_models=models,
        addresses=sorted({address for side in tested for address in side.entry.usage.addresses}),
        code=dict(ChainMap(*(side.code for side in tested))),
        verdict=verdict,
        gate_passed=summary.gate.passed if summary.gate else None,
        cautions=list(dict.fromkeys(_cautions(tested, verdict, models))),
        run={"id": summary.run, "seal": seal_hash(opened.run), **about},
        evidence=[_evidence(side) for side in tested],
    )


def _refuse_if_overturned(side: Side) -> None:
    """The verdict rests on findings that an expert has since said were never found."""
    run, result = side.opened.run, side.result
    if (folder := run.goldset_folder(result.plan)) is None:
        return
    asked = proposals(Reviewed(side.goldset, folder, [result]))
    overruled = overruled_changes(folder)
    upheld = (each for each in asked if not each.dispute and each.id not in overruled)
    if cases := [each.case_id for each in upheld if each.change == "narrow"]:
        raise InputError(
            f"an expert overturned findings that the run {run.header.id} counts as found, in {some(cases)}. "
            "Apply the reviews with `auditevals review apply`, run again, and export that run."
        )


def _has_changed(side: Side) -> bool:
    """False if today's goldset is not at hand."""
    run, plan = side.opened.run, side.result.plan
    with contextlib.suppress(InputError):
        if folder := run.goldset_folder(plan):
            return select_split(load_goldset(folder), run.header.options.split).hash != plan.goldset_hash
    return False


def _evaluated(side: Side) -> _Evaluated:
    """From the record, not from today's code, whose built-in prompt or request may be another."""
    plan, run = side.result.plan, side.opened.run
    if plan.config is None:
        raise InputError(f"{plan.system} calls trial.run, so it has no configuration. Export a named system.")
    if plan.config.spec.is_recorded:
        raise InputError(f"{plan.system} is a file of answers, not a configuration. Export another system.")
    if (sent := run.first_request(plan)) is None:
        raise InputError(f"{plan.system} answered nothing in this run. Finish it with --audit-resume.")
    config, goldset = plan.config, side.result.goldset
    settings = config.to_data() | config.model_dump(include={"params", "timeout", "retries"})
    settings["retrieval"] = config.retrieval and config.retrieval.model_dump()
    settings.pop("prompt", None)  # A file that the application does not have.
    request = _without_the_case(sent.body) if config.spec.is_model else None
    schema = next(_under("schema", request), None if config.output_schema else answer_schema(goldset))
    prompt = None
    if digest := sent.parts.get("prompt"):
        if sha256(text := instructions_of(run, side.result)) != digest:
            raise InputError(f"the prompt of {plan.system} is not whole on record. Run it again.")
        prompt = {"version": side.entry.provenance.prompt, "sha256": digest}
        settings["prompt_text"] = text
    return _Evaluated(settings, prompt, schema, request)


def _without_the_case(body: dict[str, Any]) -> dict[str, Any]:
    """Only the user's turn holds a document. `system` is Anthropic's."""
    kept = {key: value for key, value in body.items() if key not in ("messages", "input")}
    if isinstance(kept.get("system"), list):  # A block only to bear a cache mark, which suited this run.
        kept["system"] = "".join(block["text"] for block in kept["system"])
    turns = [turn for turn in body.get("messages", ()) if turn["role"] != "user"]
    return kept | ({"messages": turns} if turns else {})


def _under(key: str, value: Any) -> Iterator[Any]:
    for name, each in value.items() if isinstance(value, dict) else ():
        yield from [each] if name == key else _under(key, each)


def _cautions(tested: list[Side], verdict: Verdict, models: list[str]) -> Iterator[str]:
    summary, model = tested[0].opened.summary, tested[0].entry.provenance.model
    if verdict is not Verdict.PASS:
        yield f"The verdict is {verdict}: this run does not show that the configuration meets any bars."
    if summary.replay_of:
        yield f"The run is a replay of {summary.replay_of}, and made no call."
    if summary.reuse:
        yield f"The run took {summary.reuse.answers:,} answers from {summary.reuse.run}."
    if summary.gate and not summary.gate.passed:
        yield f"The run failed its gate: {some(map(str, summary.gate.reasons))}."
    if summary.dirty:
        yield "The run was made with uncommitted changes, so its commit does not hold all that was tested."
    if model and models and models != [model]:
        yield f"{model} resolved to {some(models)}, and may later lead to another model."
    for side in tested:
        about = side.entry.provenance
        if about.goldset_status == "fixture":  # An `unsigned` one has its caution already.
            yield f"Nobody has signed off the labels of {side.goldset}, on which the verdict rests."
        folder = side.opened.run.goldset_folder(side.result.plan)
        if unmade := folder and open_objections(folder):
            yield f"An expert asked for {count(len(unmade), 'change')} to {side.goldset}, never made."
        if _has_changed(side):
            yield f"{side.goldset} has changed since the run, so its verdict may no longer hold."
        yield from map(str, about.cautions)


def _evidence(side: Side) -> object:
    entry = to_data(side.entry)
    for bar in entry.get("bars"):
        del bar["missed"]  # It quotes the labels, which the application must not carry.
    own = ("goldset", "verdict", "repeats", "trials", "assertions", "bars", "metrics")
    about = ("goldset_hash", "corpus_hash", "goldset_status", "test_uses")
    return {key: entry[key] for key in own} | {key: getattr(side.entry.provenance, key) for key in about}
