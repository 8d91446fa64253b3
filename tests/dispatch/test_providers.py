"""The adapters, through the real SDKs. A run has several systems, since importing an SDK is the slow part."""

import json
import sys
from collections import Counter

import pytest
from harness import RIGHT, TEST
from rig import answers, assert_no_key, causes, latest, number, use
from standin import ANSWER, KEY, Raw, Says, Status

APIS = ("anthropic", "openai", "openai-chat")
OWN_SCHEMA = """\
from pydantic import BaseModel, Field

class Review(BaseModel):
    fine: bool
    score: int = Field(0, ge=0, le=5)

class Loose(BaseModel):
    notes: dict[str, str]

def to_answer(review):
    status = "verified" if review.fine else "issues found"
    return {"status": status, "issues": [], "citations": [], "rationale": ""}
"""


def test_each_api_is_held_to_the_schema_and_shown_no_label(project, standin):
    params = {
        "anthropic": {"max_tokens": 50000, "output_config": {"effort": "low"}},
        "openai": {"reasoning": {"effort": "low"}, "text": {"verbosity": "low"}},
        "openai-chat": {"temperature": 0, "seed": 7},
    }
    project.write(
        "cases/systems.yaml", "".join(f"{a}: {standin.system(a, params=params[a])}\n" for a in APIS)
    )
    project.tests(TEST.replace('"scripted"', repr(APIS)))
    cases = project.path / "gold/eval_verification.csv"
    cases.write_text(cases.read_text().replace("\nA,", "\nCASE-77,"))
    by_text = dict(zip(("one", "two", "three", "four"), RIGHT.values(), strict=True))
    standin.respond = lambda call: next(a for name, a in by_text.items() if f"text of {name}" in call.text)
    ran = project.run("--repeats=2")
    assert (ran.status, ran.counts) == (0, {"passed": 24})
    assert Counter(call.api for call in standin.calls) == dict.fromkeys(APIS, 8)
    for call in standin.calls:
        assert call.schema["required"] == ["status", "issues", "citations", "rationale"]
        assert call.schema["additionalProperties"] is False
        assert call.schema["properties"]["status"]["enum"] == ["verified", "issues found", "incomplete"]
        for label in ("CASE-77", "Nobody approves", "missing_control", "critical", "approval"):
            assert label not in json.dumps([call.body, dict(call.headers)])
        assert KEY in call.headers.get("x-api-key", call.headers.get("authorization"))
    bodies = {call.api: call.body for call in standin.calls}
    assert {api: set(body) for api, body in bodies.items()} == {
        "anthropic": {"model", "system", "messages", "max_tokens", "output_config", "stream"},
        "openai": {"model", "instructions", "input", "text", "reasoning", "store"},
        "openai-chat": {"model", "messages", "response_format", "temperature", "seed", "store"},
    }
    assert (bodies["anthropic"]["max_tokens"], bodies["anthropic"]["output_config"]["effort"]) == (
        50000,
        "low",
    )
    assert (bodies["openai"]["text"]["verbosity"], bodies["openai"]["store"]) == ("low", False)
    recorded = answers(latest(project))
    assert len({each.request_id for each in recorded}) == 24
    assert all(each.raw["model"] == each.model and each.cost > 0 for each in recorded)
    for kind in ("input", "output"):
        assert sum(getattr(each.usage, kind) for each in recorded) == standin.stats[kind]
    assert ran.out.count("auditevals: estimate for gold / ") == 3
    assert_no_key(project, ran.out)


def test_every_outcome_of_each_api(project, standin):
    said = json.dumps(ANSWER)
    script = [
        Says(outcome="refused"),  # Each of these holds a right answer, which must not be read.
        Says(outcome="truncated"),
        Says(outcome="filtered"),
        Says(outcome="empty"),
        Says(outcome="new_reason"),
        "It all looks fine.",
        ANSWER | {"confidence": 1},
        Raw(b"x" * 6_000_000),
        Status(400, "prompt is too long: context_length_exceeded"),
        f"```json\n{said}\n```",
        ANSWER | {"status": "Verified", "rationale": f"\0 \x1b[2J \ud800 \u2028 🙂 {KEY}"},
        Says(fields={"usage": {"input_tokens": "many"}, "model": "another"}),
        Says(fields={"usage": [], "model": None}),
        Says(outcome="failed"),
        Raw(b"<html>Gateway</html>"),
    ]
    use(project, *(standin.system(api, retries=0) for api in APIS), cases=len(script))
    standin.respond = lambda call: script[number(call)]
    ran = project.run()
    assert (ran.verdict, len(standin.calls)) == ("incomplete", 45)
    for api, result in zip(APIS, ran.summary["results"], strict=True):
        invalid = ["refused", "truncated", "refused" if api == "anthropic" else "filtered", "empty"]
        invalid += ["stopped with new_reason", "not JSON", "not the schema", "too long", "input too long"]
        errors = ["unreadable response"]
        errors += ["HTTP 500"] if api == "openai" else []
        invalid += [] if api == "openai" else ["stopped with failed"]
        assert causes(result) == Counter([("invalid", c) for c in invalid] + [("error", c) for c in errors])
        assert result["trials"]["pass"] == 4
        assert result["usage"]["cost"] is None and result["usage"]["known_cost"] > 0
    assert "The model changed during the run" in ran.out
    assert ran.junit is not None and "\x1b[2J" not in ran.out
    assert (latest(project).folder / "attempts.jsonl").stat().st_size < 200_000
    assert_no_key(project, ran.out)


def test_an_own_schema_is_enforced_checked_and_mapped(project, standin):
    own = {"schema": "shapes:Review", "to_answer": "shapes:to_answer"}
    use(project, *(standin.system(api, **own) for api in APIS), cases=3)
    project.write("cases/shapes.py", OWN_SCHEMA)
    project.append("cases/test_it.py", "; assert type(trial.output).__name__ == 'Review'\n")
    script = [{"fine": True, "score": 5}, {"fine": False, "score": 1}, {"fine": True, "score": 6}]
    standin.respond = lambda call: script[number(call)]
    ran = project.run()
    for result in ran.summary["results"]:
        assert result["trials"] == {"planned": 3, "pass": 1, "miss": 1, "invalid": 1, "error": 0}
    for call in standin.calls:
        assert set(call.schema["properties"]) == {"fine", "score"}
        assert call.schema["additionalProperties"] is False
        assert ("maximum" in call.schema["properties"]["score"]) == (call.api != "anthropic")


def test_what_no_call_could_survive_is_refused_all_at_once(project, standin):
    use(
        project,
        standin.system(api_key_env="NO_SUCH_KEY"),
        standin.system(params={"stream": True}),
        standin.system("anthropic", schema="shapes:Loose"),
        "{provider: command, command: [no-such-agent]}",
    )
    project.write("cases/shapes.py", OWN_SCHEMA)
    ran = project.run()
    assert (ran.status, standin.calls) == (4, [])
    for problem in (
        "NO_SUCH_KEY is not set",
        "set stream",
        "keys of any name",
        "'no-such-agent' is not found",
    ):
        assert problem in ran.out
    assert not list(project.path.glob(".auditevals/runs/*"))


def test_litellm_keeps_the_schema_or_refuses(project, standin, monkeypatch):
    pytest.importorskip("tiktoken")  # It comes with the extra, and imports in a fraction of the time.
    use(project, standin.system("litellm", model="openai/gpt-4o", retries=1))
    project.write(".env", "OPENAI_ORGANIZATION=from-dotenv\n")
    standin.respond = lambda call: Status(500) if call.number == 1 else ANSWER
    ran = project.run()
    assert (ran.status, len(standin.calls), ran.result["usage"]["failed_attempts"]) == (0, 5, 1)
    assert all(
        call.schema["required"] and "from-dotenv" not in call.headers.values() for call in standin.calls
    )
    assert ran.result["usage"]["cost"] > 0 and "weaker evidence" in ran.out
    assert_no_key(project, ran.out)

    with monkeypatch.context() as patch:
        patch.setenv("LITELLM_PROXY_API_BASE", standin.url)
        ran = project.run("--audit-resume=latest")
        assert ran.status == 4 and "the variable LITELLM_PROXY_API_BASE changed" in ran.out

    use(project, standin.system("litellm", model="anthropic/claude-opus-9-9", base_url=standin.url))
    ran = project.run()
    assert (ran.status, len(standin.calls)) == (4, 5) and "would not hold" in ran.out


AGENT = """\
import json, os, re, subprocess, sys
prompt = sys.stdin.read()
case = int(re.search(r"Document number (\\d+)", prompt)[1])
if case == 1:
    sys.exit("cannot log in with " + os.environ["STANDIN_KEY"])
if case == 2:
    subprocess.run([sys.executable, "-S", "-c", "import time; time.sleep(600)"])
while case == 3:
    print("y" * 100_000)
seen = [sys.argv[1:], os.listdir(), '"enum"' in prompt]
print(json.dumps({"status": "verified", "issues": [], "citations": [], "rationale": json.dumps(seen)}))
"""


def test_a_command_gets_the_prompt_and_an_empty_folder(project, standin):
    command = [sys.executable, "-S", "agent.py", "$HOME; echo *"]
    use(project, json.dumps({"provider": "command", "command": command, "timeout": 4, "retries": 0}))
    project.write("cases/agent.py", AGENT)
    ran = project.run()
    assert causes(ran.result) == {
        ("error", "exit status 1"): 1,
        ("error", "time-out"): 1,
        ("invalid", "too long"): 1,
    }
    (good,) = [reply for reply in latest(project).replies().values() if reply.state == "ok"]
    assert json.loads(good.answer.rationale) == [["$HOME; echo *"], [], True]
    assert "cannot log in with [key]" in ran.out and "weaker evidence" in ran.out
    assert_no_key(project, ran.out)
    project.append("cases/agent.py", "# edited\n")
    assert "the code in cases/agent.py changed" in project.run("--audit-resume=latest").out
