"""Replies and errors as real servers send them."""

import asyncio
import decimal
import json
import socket
from collections import Counter
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field, HttpUrl, RootModel, create_model
from rig import answers, causes, latest, number, use
from standin import ANSWER, END, RESET, Raw, Says, Status

from pytest_auditevals.dispatch.cost import Pricing
from pytest_auditevals.errors import InputError
from pytest_auditevals.schema.config import SystemConfig
from pytest_auditevals.schema.events import Failed, Response, Tokens
from pytest_auditevals.systems.prompt import Prompt
from pytest_auditevals.systems.providers import open_provider
from pytest_auditevals.systems.providers.base import CallFailed, Outgoing
from pytest_auditevals.systems.providers.failures import check_read_whole, status_failure
from pytest_auditevals.systems.request import Ask

APIS = ("anthropic", "openai", "openai-chat")
SAID = json.dumps(ANSWER)
SCHEMA = create_model("Plain", fine=bool).model_json_schema()
GOOGLE = "You exceeded your current quota, please check your plan and billing details."


def provider(standin, api, **settings):
    return open_provider(SystemConfig.model_validate_json(standin.system(api, **settings)), None)


def once(standin, api, reply, after=lambda provider: None, earlier=(), **settings):
    """One call, with no run around it: its `Response` or its `CallFailed`. `earlier` texts are sent first."""

    async def call():
        (opened := provider(standin, api, **settings)).connect(SCHEMA)
        try:
            for text in (*earlier, "text"):
                standin.respond = lambda call, text=text: ANSWER if text in earlier else reply
                ask = Ask(opened.config, "c", text, "", [], Prompt("Review.", "", text, ""), SCHEMA)
                response = await opened.call(Outgoing(ask, opened.body(ask)), 1)
            return response
        except CallFailed as failed:
            return failed
        finally:
            after(opened)
            await opened.close()

    return asyncio.run(call())


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(
    ("reply", "stream"),
    [
        (Says(), False),
        (Says(), True),
        (Says(breaks=Status(529)), True),
        (Says(breaks=RESET), True),
        (RESET, False),
        (Status(429, retry_after=7, headers={"request-id": "r", "x-request-id": "r"}), False),
        (Status(400, "prompt is too long"), True),
        (Status(307, headers={"location": "/elsewhere"}), False),
        (Raw(b"<html>Bad gateway</html>", 502), False),
        (Raw(b"", 503), False),
    ],
)
def test_a_later_call_is_sent_and_read_as_the_first_is(standin, api, reply, stream):
    def outcome(earlier):
        settings = {"stream": stream, "headers": {"x-team": "audit"}, "query": {"tenant": "a b"}}
        came = once(standin, api, reply, earlier=earlier, **settings)
        sent = standin.calls[-1]
        if isinstance(came, CallFailed):
            read = came.cause, came.detail, came.kind, came.wait, came.maybe_billed, bool(came.request_id)
        else:
            read = came.text, came.invalid, came.usage, bool(came.request_id)
        return read, sent.body, str(sent.url), {name.lower(): value for name, value in sent.headers.items()}

    assert outcome(earlier=["a much longer text"]) == outcome(earlier=[])


def message(phase, text):
    return {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    ("api", "reply", "invalid"),
    [
        *((api, Says(), "") for api in APIS),
        *((api, Says(outcome=each), each) for api in APIS for each in ("refused", "truncated")),
        *(("openai-chat", Says(outcome=end), "") for end in ("eos", "eos_token", "STOP", None)),
        ("openai-chat", Says(outcome="content_filter: SAFETY"), "filtered"),
        ("anthropic", Says(outcome=None), ""),
        (
            "openai",
            Says(fields={"output": [message("commentary", "Wait."), message("final_answer", SAID)]}),
            "",
        ),
    ],
)
def test_a_reply_is_read_the_same_whole_or_streamed(standin, api, reply, invalid, stream):
    response = once(standin, api, reply, stream=stream)
    assert (response.text, response.invalid, response.request_id) == (SAID, invalid, "req_1")
    assert (response.usage, response.model) == (
        Tokens(2, len(SAID) // 4, 0, 0),
        standin.calls[0].body["model"],
    )
    assert standin.calls[0].body.get("stream", False) == stream


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("breaks", [RESET, END, Status(500), Status(429)], ids=["reset", "end", "500", "429"])
def test_a_broken_stream_is_tried_again_and_may_have_been_billed(standin, api, breaks):
    failed = once(standin, api, Says(breaks=breaks), stream=True)
    assert failed.retry and failed.maybe_billed and (failed.kind == "busy") == (breaks == Status(429))


def failed_response(code):
    return Says(outcome="failed", fields={"error": {"code": code, "message": "no"}})


@pytest.mark.parametrize(
    ("api", "reply", "invalid", "free"),
    [
        ("openai", failed_response("bio_policy"), "filtered", False),
        ("openai", failed_response("invalid_prompt"), "filtered", False),
        ("anthropic", Status(400, "Output blocked by content filtering policy"), "filtered", False),
        ("openai-chat", Status(400, error={"code": "content_filter", "param": "prompt"}), "filtered", True),
        (
            "openai-chat",
            Status(403, "This model requires moderation and your input was flagged"),
            "filtered",
            True,
        ),
        (
            "anthropic",
            Raw({"message": "Input is too long for requested model."}, 400),
            "input too long",
            True,
        ),
        ("anthropic", Raw(b"<html>Too large</html>", 413), "input too long", True),
        ("openai-chat", Status(400, "request exceeds the available context size"), "input too long", True),
        ("openai-chat", Raw({"choices": [{"finish_reason": "content_filter"}]}), "filtered", False),
    ],
)
def test_what_can_never_be_answered_is_an_invalid_reply(standin, api, reply, invalid, free):
    response = once(standin, api, reply)
    assert (response.invalid, response.usage) == (invalid, Tokens(0, 0, 0, 0) if free else None)


@pytest.mark.parametrize(
    ("status", "error", "meaning"),
    [
        (429, {"status": "RESOURCE_EXHAUSTED", "message": GOOGLE}, ("HTTP 429", "busy", 0)),
        (429, {"message": f"{GOOGLE} Please retry in 1.2s."}, ("HTTP 429", "busy", 1.2)),
        (429, {"message": GOOGLE, "details": [{"retryDelay": "7s"}]}, ("HTTP 429", "busy", 7)),
        (429, {"status": "RESOURCE_EXHAUSTED", "details": ["RequestsPerDay"]}, ("quota spent", "fatal", 0)),
        (429, {"message": GOOGLE}, ("quota spent", "fatal", 0)),
        (402, {"metadata": {"limit_source": "openrouter_in_flight_budget"}}, ("HTTP 402", "busy", 0)),
        (
            429,
            {"message": "Request too large for m on tokens per min"},
            ("over the rate limit", "rejected", 0),
        ),
        (400, {"message": "API key not valid."}, ("key refused", "fatal", 0)),
        (403, {"message": "<html>Blocked by the content filter"}, ("key refused", "fatal", 0)),
        (400, {"param": "stream"}, ("request refused", "fatal", 0)),
        (
            422,
            {"message": "bad", "input": "Our content policy has a context window"},
            ("HTTP 422", "rejected", 0),
        ),
        (200, {"code": 429, "message": "limited upstream"}, ("HTTP 429", "busy", 0)),
        (200, {"message": "the host failed"}, ("HTTP 500", "passing", 0)),
    ],
)
def test_limits_that_pass_are_told_from_those_that_do_not(status, error, meaning):
    for body in ({"error": error}, [{"error": error}]):
        failed = status_failure(status, body, {})
        assert (failed.cause, failed.kind, failed.wait) == meaning


def test_only_a_call_that_reached_the_model_may_have_been_billed(standin):
    billed = [once(standin, "openai-chat", fault).maybe_billed for fault in (RESET, Status(504), Status(503))]
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        refused = once(
            standin, "openai-chat", ANSWER, base_url=f"http://127.0.0.1:{unheard.getsockname()[1]}"
        )
    assert (billed, refused.cause, refused.maybe_billed) == ([True, True, False], "connection", False)


@pytest.mark.parametrize("api", ["anthropic", "openai"])
def test_connections_are_kept_alive(standin, api):
    def look(opened):
        ((connection, _),) = next(iter(opened.client._client._transport.client.connector._conns.values()))
        own = connection.transport.get_extra_info("socket")
        seen.append(own.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))

    seen = []
    once(standin, api, ANSWER, after=look)
    assert seen == [1]


@pytest.mark.parametrize(
    ("text", "counted", "cut"),
    [
        ("The appendix lists further routine items. " * 1900, 2050, True),
        ("The appendix lists further routine items. " * 1900, 13_300, False),
        ("The appendix lists further routine items. " * 100, 10, False),  # short
        (f"Total{' ' * 200}12{'-' * 200}\n" * 1200, 6000, False),  # a table of few tokens
        ("監査の記録は一年間保管する。" * 2000, 2050, True),
        ("監査の記録は一年間保管する。" * 2000, 14_000, False),
    ],
    ids=range(6),
)
def test_a_prompt_is_cut_only_if_it_is_long_and_little_of_it_was_counted(text, counted, cut):
    try:
        check_read_whole(Prompt("Review.", "", text, ""), Response(usage=Tokens(counted, 9, 0, 0)))
    except CallFailed as failed:
        assert cut and failed.maybe_billed and not failed.retry
    else:
        assert not cut


def test_a_filtered_document_leaves_a_verdict_and_a_cut_one_does_not(project, standin):
    use(project, standin.system(), text="It lists further routine items. " * 500)
    project.bars("name: most, metric: pass_rate, at_least: 0.5", repeats=1)
    script = {0: Status(400, error={"code": "content_filter"}), 1: Status(400, "context_length_exceeded")}
    script[2] = Says(fields={"usage": {"prompt_tokens": 512, "completion_tokens": 30}})
    standin.respond = lambda call: script.get(number(call), ANSWER)
    ran = project.run()
    invalid = {("invalid", "filtered"): 1, ("invalid", "input too long"): 1}
    assert (ran.verdict, causes(ran.result)) == ("incomplete", invalid | {("error", "prompt cut"): 1})
    (cut,) = [each for each in latest(project).attempts() if isinstance(each, Failed)]
    assert cut.raw["usage"]["prompt_tokens"] == 512
    del script[2]
    ran = project.run("--audit-resume=latest")
    assert (ran.verdict, causes(ran.result), len(standin.calls)) == ("pass", invalid, 5)
    assert ran.result["usage"]["cost"] > 0


def test_a_run_whose_first_replies_are_all_cut_off_stops_and_names_the_setting(project, standin):
    use(project, standin.system(params={"max_tokens": 4096}), cases=6)
    standin.respond = lambda call: Says("", "truncated")
    ran = project.run("--repeats=3", "--audit-concurrency=1")
    assert (ran.verdict, len(standin.calls)) == ("incomplete", 7) and "Raise `max_tokens`" in ran.out
    ran = project.run("--audit-resume=latest")
    assert (ran.verdict, causes(ran.result)) == ("fail", {("invalid", "truncated"): 18})
    standin.reset()
    standin.respond = lambda call: ANSWER if call.number == 2 else Says("", "truncated")
    assert project.run("--repeats=3", "--audit-concurrency=1").result["trials"]["invalid"] == 17


def test_batches_shrink_to_the_queue_and_leave_nothing_at_the_vendor(project, standin):
    azure = standin.system("openai", cloud="azure", base_url=standin.url)
    use(project, standin.system("anthropic"), standin.system(), azure, cases=9)
    standin.queue_room = 4
    standin.respond = lambda call: Status(400, "prompt is too long") if number(call) == 8 else ANSWER
    ran = project.run("--audit-batch")
    assert [result["trials"]["pass"] for result in ran.summary["results"]] == [8, 8, 8]
    assert Counter(batch["size"] for batch in standin.batches.values()) == {9: 3, 4: 4, 1: 2}
    assert (standin.files, len(standin.calls), len(answers(latest(project)))) == ({}, 27, 27)
    assert not any("stream" in call.body for call in standin.calls)
    assert {int(form["expires_after[seconds]"]) // 86400 for form in standin.uploads} == {2, 14}
    _, direct, resold = (result["usage"]["cost"] for result in ran.summary["results"])
    assert resold == pytest.approx(direct)


def cost(model="gpt-6.2-sol", served="", batch=False, served_as=None, **settings):
    config = SystemConfig(provider="anthropic" if "claude" in model else "openai", model=model, **settings)
    return Pricing(config, batch=batch).price(Tokens(10_000, 1000, 0, 0), served, served_as)[0]


def test_prices_follow_how_and_where_a_call_was_served(standin):
    opus, priority = "claude-opus-5-6", {"service_tier": "priority"}
    assert cost(served_as=priority) == cost(params=priority) == pytest.approx(2 * cost())
    assert cost(params=priority, served_as={"service_tier": "default"}) == cost()
    assert cost("prod", "gpt-6.2-sol", batch=True, cloud="azure") == pytest.approx(cost() / 2)
    assert cost(batch=True, base_url="https://acme.openai.azure.com/openai/v1") == pytest.approx(cost() / 2)
    assert cost(opus, served_as={"inference_geo": "us"}) == pytest.approx(1.1 * cost(opus))
    assert cost(f"eu.anthropic.{opus}", opus, cloud="bedrock") == pytest.approx(1.1 * cost(opus))
    assert cost(f"global.anthropic.{opus}", opus, cloud="bedrock") == cost(opus)
    assert cost(opus, cloud="vertex", region="global") == cost(opus)
    usage = {"prompt_tokens": 3000, "completion_tokens": 200, "total_tokens": 7200}
    response = once(standin, "openai-chat", Says(fields={"usage": usage} | priority))
    assert (response.usage.output, response.served_as) == (4200, priority)
    usage = {"input_tokens": 1, "output_tokens": 1, "inference_geo": "us"}
    assert once(standin, "anthropic", Says(fields={"usage": usage})).served_as == {"inference_geo": "us"}


class Node(BaseModel):
    children: list["Node"]


class Described(BaseModel):
    parent: "Described" = Field(description="The SDK would unfold this for ever.")


class Gap(BaseModel):
    kind: Literal["gap"]


class Fine(BaseModel):
    kind: Literal["fine"]


def holding(kind):
    return create_model("Holder", x=kind)


@pytest.mark.parametrize(
    ("model", "refused_by"),
    [
        *((holding(kind), APIS) for kind in (dict[str, int], Any, list, tuple[int, int], list[dict] | None)),
        (holding(Node), ["anthropic"]),
        (create_model("Many", **{f"f{i}": (str | None, None) for i in range(20)}), ["anthropic"]),
        (RootModel[list[Gap]], ["openai", "openai-chat"]),
        *((holding(kind), []) for kind in (set[str], HttpUrl, decimal.Decimal)),
        (holding(Annotated[Gap | Fine, Field(discriminator="kind")]), []),
    ],
)
def test_a_schema_is_sent_within_the_vendors_subset_or_refused(standin, model, refused_by):
    schema = model.model_json_schema()
    for api in APIS:
        if api in refused_by:
            with pytest.raises(InputError, match="cannot enforce"):
                provider(standin, api).enforced(schema)
        elif api != "anthropic":
            sent = json.dumps(provider(standin, api).enforced(schema))
            assert not [
                word for word in ('"uniqueItems"', '"uri"', '"oneOf"', '"pattern": "^(?') if word in sent
            ]
    assert provider(standin, "openai-chat", model="qwen3").enforced(schema)  # Other servers take more.


def test_a_schema_that_the_sdk_cannot_convert_is_refused(standin):
    with pytest.raises(InputError, match="cannot enforce"):
        provider(standin, "openai").enforced(Described.model_json_schema())


def test_litellm_is_believed_when_it_enforces_the_schema_on_bedrock(standin):
    """Only its mapping of parameters runs: no client is made."""
    pytest.importorskip("tiktoken")
    provider(standin, "litellm", model="bedrock/us.anthropic.claude-sonnet-4-6").connect(SCHEMA)
