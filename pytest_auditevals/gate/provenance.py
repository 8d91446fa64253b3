"""What was tested, on what, and what weakens it as evidence."""

from typing import Literal

from pytest_auditevals.files.documents import READ_ANEW
from pytest_auditevals.gate.judge_grades import unproven_judges
from pytest_auditevals.gate.origins import in_words
from pytest_auditevals.gate.prose import unjudged_prose
from pytest_auditevals.gate.reconcile import Result
from pytest_auditevals.gate.verdict import subset_reasons
from pytest_auditevals.goldset.manifest import fold
from pytest_auditevals.schema.reasons import Why
from pytest_auditevals.schema.summary import Origins, Provenance, Usage


def provenance(result: Result, usage: Usage, origins: Origins | None) -> Provenance:
    models = usage.models  # as the provider named them
    plan, config, manifest = result.plan, result.plan.config, result.goldset.manifest
    through = config.spec.through if config else "the test's own code"
    transport = f"through {through}" if through else "direct API"
    unsigned: Literal["fixture", "unsigned"] = "fixture" if manifest.provenance == "fixture" else "unsigned"
    own_retrieval = any(t.reply.answer and t.reply.answer.retrieved is not None for t in result.trials)
    own_evidence = own_retrieval or not config or config.retrieval or config.spec.is_recorded
    cautions = [Why.INDIRECT(transport=transport)] if through else []
    if config and config.spec.is_recorded:
        transport, cautions = "recorded elsewhere", [Why.RECORDED(file=config.file)]
    cautions += plan.cautions
    cautions += in_words(origins) if origins else ()
    cautions += [Why.DRAFTS_LEFT_OUT(count=result.goldset.drafts)] if result.goldset.drafts else ()
    if len(models) > 1:
        cautions.append(Why.MODEL_CHANGED(models=models))
    if manifest.provenance == "signed_off" and not plan.standing.signature:
        cautions.append(Why.UNSIGNED())
        if result.goldset.has_extracted_text:
            cautions.append(Why.READ_ANEW(why=READ_ANEW))
    cautions += [Why.JUDGE_UNPROVEN(reason=lacking) for lacking in unproven_judges(result)]
    if not result.own_bars or subset_reasons(result.header):  # Otherwise it fails the result.
        cautions += [Why.JUDGE_UNPROVEN(reason=lacking) for lacking in unjudged_prose(result)]
    tested = {fold(finding.failure_type) for case in result.goldset.cases for finding in case.findings}
    if (
        result.header.format > 1
        and not result.header.options.draft
        and (untested := [n for n in manifest.failure_types if fold(n) not in tested])
    ):
        cautions.append(Why.UNTESTED_TYPES(failure_types=untested))
    for bar in result.bars.of(plan.system):
        if bar.max_misses is None and (bar.at_least == 0 or bar.at_most == 1):
            cautions.append(Why.BAR_CANNOT_FAIL(bar=bar.title))
    return Provenance(
        description=config.description if config else "",
        provider=config.provider if config else "trial.run",
        transport=transport,
        cloud=config.cloud if config else "",
        addresses=usage.addresses,
        model=config.model if config else "",
        resolved_models=models,
        prompt=plan.prompt,
        evidence="end to end" if own_evidence else "matched",
        goldset_status="signed off" if plan.standing.signature else unsigned,
        signature=plan.standing.signature,
        labelled_by=manifest.labelled_by,
        goldset_hash=plan.goldset_hash,
        corpus_hash=result.goldset.corpus_hash,
        bars_file=plan.bars_file,
        judges={name: judge.model or judge.provider for name, judge in plan.judges.items()},
        test_uses=plan.standing.test_uses,
        cautions=cautions,
    )
