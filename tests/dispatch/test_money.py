"""Caches, prices, the estimate and the spend cap."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from genai_prices import Usage, calc_price
from rig import answers, causes, kill_with_children, latest, number, start, use, wait_until
from standin import ANSWER, HANG, RESET, Says

from pytest_auditevals.dispatch.cost import Pricing
from pytest_auditevals.dispatch.estimate import estimate
from pytest_auditevals.goldset.load import load_goldset
from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.schema.events import Tokens

ROOT = Path(__file__).parents[2]
MILLION = {"input": 1_000_000, "output": 0, "cache_read": 0, "cache_write": 0}


def test_the_worked_example_is_read_from_cache_as_estimated(project, standin):
    for folder in ("goldsets/sop-v1", "corpus"):
        shutil.copytree(ROOT / folder, project.path / folder)
    entries = {api: standin.system(api) for api in ("anthropic", "openai-chat")}
    project.write("cases/systems.yaml", "".join(f"{api}: {entry}\n" for api, entry in entries.items()))
    marker = f'@pytest.mark.goldset("goldsets/sop-v1", system={list(entries)})'
    project.tests(f"{marker}\ndef test_it(trial): trial.answer; trial.assert_status()")
    standin.latency = 0.05
    ran, goldset = project.run("--repeats=3"), load_goldset(ROOT / "goldsets/sop-v1")
    for result in ran.summary["results"]:
        tokens = result["usage"]["tokens"]
        assert tokens["cache_read"] / tokens["input"] >= 0.85
        expected = estimate(SystemConfig.model_validate_json(entries[result["system"]]), goldset, 3, ROOT)
        assert f"{result['system']}: {expected}" in ran.out
        assert expected.calls == result["usage"]["calls"]
        assert expected.input_tokens == pytest.approx(tokens["input"], rel=0.1)
        assert expected.cached_tokens == pytest.approx(tokens["cache_read"], rel=0.02)


def test_the_cap_counts_calls_in_flight_judges_and_earlier_sittings(project, standin):
    # An answer costs $1 and could cost $2. So does a verdict.
    priced = {"prices": {"input": 0, "output": 10_000}, "params": {"max_completion_tokens": 200}}
    use(project, standin.system(**priced), judge=standin.system(**priced), cases=12)
    project.append("gold/manifest.yaml", "failure_types: {gap: {judge: judge}}\n")
    project.write(
        "gold/findings.csv", "case_id,finding_id,failure_type,description\nc0,f,gap,A gap\nc1,f,gap,A gap\n"
    )
    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 100}}

    def respond(call):
        verdict = {"findings": [{"id": "f", "rationale": "", "issues": [1]}]}
        said = verdict if "findings" in call.schema["properties"] else ANSWER | {"issues": ["A gap."]}
        return Says(json.dumps(said), fields=usage, delay=0.05)

    standin.respond = respond
    ran = project.run("--audit-max-cost=8")
    spent = ran.result["usage"]
    assert (ran.status, ran.verdict, spent["cost"], spent["pricing"]) == (1, "incomplete", 7, ["own prices"])
    assert len(standin.calls) == 7 and spent["judge_calls"] and standin.stats["peak_in_flight"] > 1
    assert ran.result["trials"]["pass"] >= 4 and ("error", "spend cap") in causes(ran.result)

    assert project.run("--audit-resume=latest", "--audit-max-cost=10").result["usage"]["cost"] == 9
    assert (project.run("--audit-resume=latest").verdict, len(standin.calls)) == ("incomplete", 9)
    ran = project.run("--audit-resume=latest", "--audit-max-cost=20")
    assert (ran.status, ran.result["usage"]["cost"], len(standin.calls)) == (0, 14, 14)


def test_a_call_of_unknown_cost_counts_as_the_most_that_it_could_be(project, standin):
    use(project, standin.system(prices={"input": 0, "output": 10_000}, params={"max_tokens": 100}), cases=9)
    standin.respond = lambda call: Says(fields={"usage": None})
    ran = project.run("--audit-max-cost=3.5")
    assert (len(standin.calls), ran.result["usage"]["cost"], ran.result["trials"]["pass"]) == (3, None, 3)
    assert Counter(map(number, standin.calls)) == {0: 1, 1: 1, 2: 1}
    assert [each.cost_at_most for each in answers(latest(project))] == [1, 1, 1]


@pytest.mark.parametrize(
    ("provider", "model", "field", "limit"),
    [
        ("openai", "unlisted", "max_output_tokens", 32_000),
        ("openai-chat", "gpt-4o", "max_completion_tokens", 16_000),
    ],
)
def test_a_capped_run_sends_an_output_limit_and_replays(project, standin, provider, model, field, limit):
    use(project, standin.system(provider, model=model, prices={"input": 0, "output": 10}), cases=2)
    assert project.run("--audit-max-cost=1").status == project.run("--audit-replay=latest").status == 0
    assert [call.body[field] for call in standin.calls] == [limit, limit]


def test_a_call_that_was_cut_off_counts_as_billed_even_before_there_is_a_cap(project, standin):
    priced = {"prices": {"input": 0, "output": 10_000}, "params": {"max_tokens": 100}}
    use(project, standin.system(retries=0, **priced), cases=3)
    standin.respond = lambda call: RESET
    ran = project.run()
    assert ran.result["usage"]["doubtful_cost"] == 3 and "up to $3.00 for failed calls" in ran.out
    project.run("--audit-resume=latest", "--audit-max-cost=4.5")
    assert len(standin.calls) == 4


def test_calls_that_a_kill_lost_count_against_the_cap(project, standin):
    use(project, standin.system(prices={"input": 0, "output": 10_000}, params={"max_tokens": 100}), cases=9)
    standin.respond = lambda call: HANG if number(call) else Says(fields={"usage": None})
    with start(project, "--audit-max-cost=3.5") as process:
        wait_until(lambda: len(standin.calls) == 3)
        kill_with_children(process)
    standin.respond = lambda call: Says(fields={"usage": None})
    project.run("--audit-resume=latest", "--audit-max-cost=5.5")
    assert len(standin.calls) == 5


def test_a_cap_refuses_every_unknown_price(project, standin):
    use(project, standin.system(model="smollm2"), '{provider: python, callable: "scripted:review"}')
    ran = project.run("--audit-max-cost=100")
    assert (ran.status, standin.calls, project.calls) == (4, [], [])
    assert "cannot limit model0, whose price is not known" in ran.out and "cannot limit model1" in ran.out


def test_the_basis_says_whose_price_it_is(monkeypatch):
    def price(usage=MILLION, batch=False, **settings):
        config = SystemConfig.model_validate({"provider": "anthropic", "model": "claude-opus-5-6"} | settings)
        return Pricing(config, batch=batch).price(usage and Tokens(**usage))

    monkeypatch.delenv("ANTHROPIC_BASE_URL", raising=False)
    listed, basis = price()
    assert listed > 0 and basis.startswith("genai-prices ") and "assumed" not in basis
    assert price(batch=True) == (listed / 2, f"{basis}, batch")
    assert price(MILLION | {"cache_read": 1_000_000})[0] <= listed / 10
    assert price(provider="litellm", model="anthropic/claude-opus-5-6") == (listed, basis)
    assert price(base_url="http://127.0.0.1:8080") == (listed, f"{basis}, list price assumed for 127.0.0.1")
    assert price(provider="litellm", model="hosted_vllm/claude-opus-5-6")[1].endswith("for hosted_vllm")
    assert price(model="smollm2") == price(usage=None) == (None, "")
    assert (
        price(MILLION | {"cache_read": 500_000}, prices={"input": 2, "output": 9, "cache_read": 1})[0] == 1.5
    )
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "http://localhost:1")
    assert price()[1].endswith("assumed for localhost")


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4-5", "openai/gpt-6.2-sol", "perplexity/sonar"])
def test_rates_give_the_price_lists_own_total_on_both_sides_of_a_step(model):
    pricing, (seller, name) = Pricing(SystemConfig(provider="litellm", model=model)), model.split("/")
    for input in (7, 999, 1000, 1001, 199_999, 200_000, 200_001, 271_999, 272_000, 272_001):
        usage = {"input": input, "output": 321, "cache_read": input // 2, "cache_write": input // 7}
        listed = calc_price(Usage(**{f"{k}_tokens": n for k, n in usage.items()}), name, provider_id=seller)
        assert pricing.price(Tokens(**usage))[0] == pytest.approx(float(listed.total_price), rel=1e-9)


def test_shards_together_do_not_pass_the_cap(project, standin):
    # An answer costs $1 and could cost $2.
    priced = {"prices": {"input": 0, "output": 10_000}, "params": {"max_completion_tokens": 200}}
    use(project, standin.system(**priced), cases=12)
    usage = {"usage": {"prompt_tokens": 10, "completion_tokens": 100}}
    standin.respond = lambda call: Says(json.dumps(ANSWER), fields=usage)
    shards = (project.run(f"--audit-shard={n}/2", "--audit-max-cost=8") for n in (1, 2))
    assert [ran.result["usage"]["cost"] for ran in shards] == [3, 3]


def test_code_that_reports_costs_passes_the_cap_by_one_call_at_most(project):
    use(project, '{provider: python, callable: "agent:review", prices: {input: 0, output: 0}}', cases=30)
    project.write(
        "cases/agent.py",
        f"""
        import time
        from pytest_auditevals import Reported

        def review(request):
            time.sleep(0.02)
            return Reported({ANSWER}, cost=0.02 if request.case_id < "c2" else 0.6)
        """,
    )
    ran = project.run("--audit-max-cost=0.5")
    assert (ran.verdict, "under a cap of $0.50" in ran.out) == ("incomplete", True)
    assert 0.5 < ran.result["usage"]["known_cost"] <= 0.5 + 0.6
