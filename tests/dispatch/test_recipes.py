"""docs/reference/recipes.md, through the SDKs. Every address is loopback, and every credential a dummy."""

import base64
import contextlib
import json
import os
import re
import select
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import trustme
import yaml
from rig import answers, assert_no_key, latest, number, use
from standin import ANSWER, KEY, Says, StandIn, Status

PAGE = (Path(__file__).parents[2] / "docs/reference/recipes.md").read_text(encoding="utf-8")
RECIPES = yaml.safe_load("".join(re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)))
CLOUDS = ("azure", "azure-dated", "bedrock", "vertex", "foundry")
PASSWORD = "pr0xy-5d41402abc4b2a76"


@pytest.fixture(autouse=True)
def environ(monkeypatch, tmp_path):
    """No SDK may find this machine's own credentials, or go looking for them."""
    for name in list(os.environ):
        if re.match("(AWS|AZURE|GOOGLE|ANTHROPIC|OPENAI)_|.*_PROXY$", name.upper()):
            monkeypatch.delenv(name)

    def set_all(**values):
        for name, value in values.items():
            monkeypatch.setenv(name, str(value))

    set_all(AWS_CONFIG_FILE=tmp_path / "none", AWS_SHARED_CREDENTIALS_FILE=tmp_path / "none")
    set_all(AWS_EC2_METADATA_DISABLED="true", AWS_ACCESS_KEY_ID="dummy", AWS_SECRET_ACCESS_KEY=KEY)
    set_all(AZURE_TOKEN_CREDENTIALS="EnvironmentCredential", ANTHROPIC_VERTEX_PROJECT_ID="acme")
    return set_all


@pytest.fixture
def secure(tmp_path, monkeypatch):
    """A stand-in whose certificate is signed by a company's own authority."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "company.pem")
    monkeypatch.setenv("STANDIN_KEY", KEY)
    with StandIn(tls=tls) as server:
        server.certificates = tmp_path / "company.pem"
        yield server


@contextlib.contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def at(url, name):
    """The recipe with its host replaced, and a header that tells its calls from the others'."""
    recipe = RECIPES.get(RECIPES[name].get("extends"), {}) | RECIPES[name]
    path = re.sub("https?://[^/]+", "", recipe.get("base_url", "/v1" if name == "vertex" else ""))
    headers = recipe.get("headers", {}) | {"X-Recipe": name}
    return recipe | {"base_url": url + path, "headers": headers}


def use_named(project, systems, cases=1):
    use(project, *["{}"], cases=cases)
    project.write("cases/systems.yaml", json.dumps(systems))
    project.tests(
        f'@pytest.mark.goldset("gold", system={list(systems)})\ndef test_it(trial): trial.assert_status()'
    )


class App(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200 if self.headers["authorization"] == f"Bearer {KEY}" else 401)
        self.end_headers()
        self.wfile.write(
            json.dumps({"gaps": [] if "Document number" in asked["document"] else ["?"]}).encode()
        )


def test_every_recipe_answers_is_priced_and_exports(project, standin, environ, auditevals):
    variables = "AZURE_OPENAI_API_KEY ANTHROPIC_FOUNDRY_API_KEY GEMINI_API_KEY OPENROUTER_API_KEY LOCAL_KEY"
    environ(**dict.fromkeys([*variables.split(), "APP_TOKEN"], KEY), GATEWAY_PASS="open sesame now")
    systems = {name: at(standin.url, name) for name in RECIPES if name != "app"}
    systems["vertex"]["api_key_env"] = "STANDIN_KEY"
    project.write("cases/app_client.py", re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    with serving(App) as app:
        use_named(
            project, systems | {"app": RECIPES["app"] | {"params": {"url": f"http://{app}/api/review"}}}
        )
        ran = project.run()
    assert (ran.status, ran.counts) == (0, {"passed": len(RECIPES)})
    sent = {call.headers["X-Recipe"]: call for call in standin.calls}
    assert {name: str(sent[name].url) for name in (*CLOUDS, "gemini", "gateway")} == {
        "azure": "/openai/v1/responses?api-version=v1",
        "azure-dated": "/openai/deployments/gpt-6.2-sol/chat/completions?api-version=2024-10-21",
        "bedrock": "/model/eu.anthropic.claude-opus-5-6/invoke-with-response-stream",
        "vertex": "/v1/projects/acme/locations/europe-west1/publishers/anthropic/models/"
        "claude-opus-5-6:streamRawPredict",
        "foundry": "/anthropic/v1/messages",
        "gemini": "/v1beta/openai/chat/completions",
        "gateway": "/v1/chat/completions?tenant=emea",
    }
    assert sent["azure"].headers["api-key"] == sent["foundry"].headers["x-api-key"] == KEY
    assert re.match(
        r"AWS4-HMAC-SHA256 Credential=dummy/\d+/eu-west-1/", sent["bedrock"].headers["authorization"]
    )
    assert sent["vertex"].headers["authorization"] == f"Bearer {KEY}"
    assert sent["gateway"].headers["Ocp-Apim-Subscription-Key"] == "open sesame now"
    assert sent["plain-json"].body["response_format"] == {"type": "json_object"}
    assert [name for name, call in sent.items() if "<schema>" in call.text] == ["plain-json"]
    assert {name for name, call in sent.items() if "store" in call.body} == {
        "azure",
        "azure-dated",
        "gateway",
    }
    assert {name for name, call in sent.items() if not call.body.get("stream")} == {
        "vllm", "ollama", "llama", "plain-json"
    }  # fmt: skip

    results = {result["system"]: result for result in ran.summary["results"]}
    sellers = ("azure/gpt", "azure/gpt", "aws/regional", "google/claude-opus-5-6, plus 10%", "azure/claude")
    for name, seller in zip(CLOUDS, sellers, strict=True):
        about, usage = results[name]["provenance"], results[name]["usage"]
        assert (about["transport"], about["cloud"], about["cautions"]) == (
            "direct API",
            name.split("-")[0],
            [],
        )
        assert about["addresses"][0].startswith(standin.url)
        assert usage["cost"] > 0 and seller in usage["pricing"][0] and "assumed" not in usage["pricing"][0]
    for name in (*CLOUDS, "gateway"):
        assert auditevals("export", "latest", "--system", name, "-o", f"{name}.json").status == 0
        exported = json.loads((project.path / f"{name}.json").read_text())
        assert exported["addresses"] == results[name]["provenance"]["addresses"]
        assert exported["system"].get("cloud", "") == results[name]["provenance"]["cloud"]
    assert exported["system"]["headers"]["Ocp-Apim-Subscription-Key"] == {"env": "GATEWAY_PASS"}
    assert_no_key(project, ran.out)


def test_the_clouds_tokens_are_renewed_and_never_kept(project, secure, environ, tmp_path):
    for extra in ("azure.identity", "google.auth"):
        pytest.importorskip(extra)
    private_key = trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes().decode()
    account = {"type": "service_account", "project_id": "acme", "client_email": "dummy@acme.example"}
    account |= {"private_key": private_key, "token_uri": f"{secure.url}/google/token"}
    (tmp_path / "account.json").write_text(json.dumps(account))
    environ(GOOGLE_APPLICATION_CREDENTIALS=tmp_path / "account.json", AZURE_AUTHORITY_HOST=secure.url)
    environ(AZURE_TENANT_ID="acme", AZURE_CLIENT_ID="dummy", AZURE_CLIENT_SECRET=KEY)
    environ(SSL_CERT_FILE=secure.certificates, REQUESTS_CA_BUNDLE=secure.certificates)
    use_named(
        project, {name: at(secure.url, name) for name in ("azure", "bedrock", "vertex", "foundry")}, cases=2
    )
    throttled = [Says(breaks=Status(429, "Too many tokens, please wait before trying again."))]

    def respond(call):
        if call.headers["X-Recipe"] == "bedrock":
            return throttled.pop() if throttled else ANSWER
        return ANSWER | {"rationale": call.headers["authorization"]}

    secure.respond = respond
    ran = project.run("--audit-concurrency=1")
    assert (ran.status, ran.counts) == (0, {"passed": 8})
    for name in ("azure", "vertex", "foundry"):
        used = {call.headers["authorization"] for call in secure.calls if call.headers["X-Recipe"] == name}
        assert len(used) == 2 and used <= {f"Bearer {token}" for token in secure.tokens}
    assert [each.error for each in latest(project).attempts() if hasattr(each, "error")] == ["HTTP 429"]
    assert not [path for path in project.path.rglob("*") if path.is_file() and b"ya29." in path.read_bytes()]

    (tmp_path / "account.json").write_text("{}")
    asked, ran = len(secure.calls), project.run("-k", "vertex")
    assert (ran.verdict, len(secure.calls)) == ("incomplete", asked) and "vertex: cannot sign in" in ran.out


def test_a_proxy_and_a_companys_own_certificates(project, secure, environ, auditevals):
    tunnels = []

    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            known = (
                base64.b64encode(f"ann:{PASSWORD}".encode()).decode() in self.headers["proxy-authorization"]
            )
            self.send_response(200 if known else 407)
            self.end_headers()
            tunnels.append(self.path)
            with socket.create_connection(("127.0.0.1", int(secure.url.rpartition(":")[2]))) as server:
                other = {server: self.connection, self.connection: server}
                while known and (ready := select.select(list(other), [], [], 5)[0]):
                    if not (data := ready[0].recv(65536)):
                        break
                    other[ready[0]].sendall(data)

    def call():
        (made,) = auditevals("check", "gold", "--system", "model", "--call", "--json").json["calls"]
        assert PASSWORD not in json.dumps(made)
        return made

    use(project, secure.system(), cases=12)
    ran = project.run("--audit-concurrency=1")
    assert (ran.result["usage"]["failed_attempts"], secure.calls) == (1, []) and "SSL_CERT_FILE" in ran.out
    environ(SSL_CERT_FILE=secure.certificates)
    with serving(Proxy) as proxy:
        environ(HTTPS_PROXY=f"http://ann:{PASSWORD}@{proxy}")
        assert (call()["state"], tunnels) == ("ok", [secure.url.removeprefix("https://")])
        environ(HTTPS_PROXY=f"http://ann:wrong-{PASSWORD}@{proxy}")
        assert call()["cause"] == "proxy refused"
        environ(NO_PROXY="localhost,127.0.0.1")
        assert (call()["state"], len(tunnels)) == ("ok", 2)


def test_an_address_from_the_environment_is_on_record_and_holds_a_resume(project, standin, environ):
    use(project, standin.system(base_url=""), cases=3)
    environ(OPENAI_BASE_URL=f"{standin.url}/v1")
    standin.respond = lambda call: Status(401) if number(call) == 2 else ANSWER
    ran = project.run("--audit-concurrency=1")
    assert ran.result["provenance"]["addresses"] == [f"{standin.url}/v1"]
    assert {each.address for each in answers(latest(project))} == {f"{standin.url}/v1"}
    environ(OPENAI_BASE_URL=f"{standin.url}/another/v1")
    ran = project.run("--audit-resume=latest")
    assert (ran.status, len(standin.calls)) == (4, 3) and "the address of model changed" in ran.out


def test_shards_that_reached_other_addresses_are_not_merged(project, standin, environ, auditevals):
    use(project, standin.system(base_url=""), cases=2)
    for shard in (1, 2):
        environ(OPENAI_BASE_URL=f"{standin.url}/{shard}/v1")
        assert project.run(f"--audit-shard={shard}/2", f"--audit-run-dir=s{shard}").status == 0
    refused = auditevals("merge", "s1", "s2", "-o", "merged")
    assert refused.status == 2 and "the address of model" in refused.err


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"cloud": "bedrock"}, "has no cloud 'bedrock'"),
        ({"region": "eu-west-1"}, "`region` is for"),
        ({"provider": "anthropic", "cloud": "vertex", "region": "a.example/"}, "Give its code"),
        ({"headers": {"Authorization": "Bearer 9f86d081884c7d65"}}, "Write {env: NAME}"),
        ({"headers": {"X-Api-Key": "9f86d081884c7d65"}}, "Write {env: NAME}"),
        ({"query": {"key": "9f86d081884c7d65"}}, "Write {env: NAME}"),
        ({"headers": {"X-Key": {"env": "9f86d081884c7d65"}}}, "a variable's name"),
        ({"headers": {"X-Team": "a\r\nHost: b"}}, "a line of ASCII text"),
        ({"headers": {"X-Team": {"env": "NOT_SET"}}}, "NOT_SET is not set"),
        ({"base_url": "http://127.0.0.1/v1?code=9f86d081884c7d65"}, "`headers` or `query`"),
        ({"provider": "litellm", "query": {"a": "b"}}, "takes no `query`"),
        ({"provider": "litellm", "params": {"aws_secret_access_key": "9f86d081884c7d65"}}, "goes on record"),
        ({"provider": "litellm", "params": {"azure_ad_token": "9f86d081884c7d65"}}, "goes on record"),
        (
            {"provider": "anthropic", "model": "claude-opus-5-6", "params": {"temperature": 0}},
            "no longer takes",
        ),
    ],
)
def test_settings_that_cannot_work_or_would_leak_are_refused(project, standin, auditevals, settings, said):
    use(project, json.dumps(json.loads(standin.system()) | settings))
    printed = auditevals("check", "gold", "--system", "model", "--call")
    assert (printed.status, standin.calls) == (2, [])
    assert said in printed.err and "9f86d081884c7d65" not in printed.err


def test_an_address_pasted_with_its_api_version(project, standin, auditevals):
    use(project, standin.system(base_url=f"{standin.url}/openai/deployments/prod?api-version=2024-10-21"))
    assert auditevals("check", "gold", "--system", "model", "--call").status == 0
    assert str(standin.calls[0].url) == "/openai/deployments/prod/chat/completions?api-version=2024-10-21"
