"""What was tested, on what, and what weakens it as evidence."""

from typing import Any

from pytest_auditevals.errors import some
from pytest_auditevals.gate.judges import unproven_judges
from pytest_auditevals.gate.trials import Result
from pytest_auditevals.systems.config import SystemConfig

_TRANSPORTS = {
    "litellm": "through litellm",
    "command": "through a command line",
    "python": "through Python code",
    "trial.run": "through the test's own code",
}


def provenance(result: Result, models: list[str]) -> dict[str, Any]:
    """`models` are the ids that the provider said it used."""
    plan, goldset = result.plan, result.goldset
    config = None if plan.config is None else SystemConfig.model_validate(plan.config)
    provider = config.provider if config else "trial.run"
    signature = plan.standing.get("signature")
    cautions = []
    if provider in _TRANSPORTS:
        cautions.append(
            f"Reached {_TRANSPORTS[provider]}, not a direct API: weaker evidence of which model answered."
        )
    if len(models) > 1:
        cautions.append(f"The model changed during the run ({some(models)}): weaker evidence.")
    if goldset.manifest.provenance == "signed_off" and not signature:
        cautions.append("The manifest says signed_off, but no signature matches these labels: unsigned.")
    cautions += [f"{lacking[0].upper()}{lacking[1:]}." for lacking in unproven_judges(result)]
    cautions += [
        f"The bar {bar.title!r} can never be broken."
        for bar in result.bars.of(plan.system)
        if bar.max_misses is None and (bar.at_least == 0 or bar.at_most == 1)
    ]
    own_retrieval = any(t.reply.answer and t.reply.answer.retrieved is not None for t in result.trials)
    retrieves = own_retrieval or bool(config and config.retrieval)
    return {
        "description": config.description if config else "",
        "provider": provider,
        "transport": _TRANSPORTS.get(provider, "direct API"),
        "model": config.model if config else "",
        "resolved_models": models,
        "prompt": plan.prompt,
        # Matched: every system had all of a case's passages. End to end: its own retrieval chose them.
        "evidence": "end to end" if retrieves or not config else "matched",
        "goldset_status": "signed off"
        if signature
        else "fixture"
        if goldset.manifest.provenance == "fixture"
        else "unsigned",
        "signature": signature,
        "labelled_by": goldset.manifest.labelled_by,
        "goldset_hash": plan.goldset_hash,
        "corpus_hash": goldset.corpus_hash,
        "bars_file": plan.bars_file,
        "judges": {
            name: SystemConfig.model_validate(each).model or each["provider"]
            for name, each in plan.judges.items()
        },
        "test_uses": plan.standing.get("test_uses", 0),
        "cautions": cautions,
    }
