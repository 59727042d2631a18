"""Requests, replies, errors and rate limits, and that no key goes where it should not."""

import json
import logging
import os
import socket

import pytest

from support import data_path, run_cli, snapshot
from support.provider import TRICKLE, Finish, Http

KEY = "sk-Zq8Xw7Vt6Ur5Ts4Rp3Qo2"
BOTH = pytest.mark.parametrize("api", ["openai", "anthropic"])


def refusal(api, status, kind, message, **headers):
    error = {"type": kind, "message": message}
    body = {"type": "error", "error": error} if api == "anthropic" else {"error": {**error, "code": kind}}
    return Http(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


def holds_part_of_key(text):
    return any(KEY[start : start + 4] in text for start in range(3, len(KEY) - 3))


@BOTH
def test_a_request_follows_the_api(with_model, model, api):
    gate = with_model(provider=model.profile(api, apiKey=KEY, temperature=0.25, maxTokens=77))
    model.replies = ["<think>Let me see.</think>\nOK"]
    assert gate.check_provider().unwrap().reply == "OK"
    (request,) = model.requests
    assert (request.body["model"], request.body["max_tokens"], request.body["temperature"]) == ("tiny", 77, 0.25)
    if api == "anthropic":
        assert request.path == "/v1/messages"
        assert KEY in request.headers.get("x-api-key", request.headers.get("authorization"))
        assert request.body["system"] and request.headers["anthropic-version"]
    else:
        assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
        assert [message["role"] for message in request.body["messages"]] == ["system", "user"]


@BOTH
def test_a_key_meant_for_another_host_is_not_sent(with_model, model, api, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    with_model(provider=model.profile(api)).check_provider().unwrap()
    assert KEY not in str(model.requests)


@BOTH
@pytest.mark.parametrize(
    ("status", "kind", "retry_after", "code", "requests"),
    [
        (401, "authentication_error", "0", "permission_denied", 1),
        (404, "not_found_error", "0", "not_found", 1),
        (400, "invalid_request_error", "0", "bad_argument", 1),
        (413, "request_too_large", "0", "too_large", 1),
        (402, "billing_error", "0", "not_entitled", 1),
        (429, "rate_limit_error", "0", "unavailable", 3),
        (429, "rate_limit_error", "600", "unavailable", 1),
        (529, "overloaded_error", "0", "unavailable", 3),
    ],
)
def test_errors_are_told_apart_and_never_quote_the_key(
    with_model, model, home, caplog, api, status, kind, retry_after, code, requests
):
    caplog.set_level(logging.DEBUG)
    echo = f"Something about {KEY} and sk-Zq***3Qo2."
    model.otherwise = refusal(api, status, kind, echo, retry_after=retry_after)
    failure = with_model(provider=model.profile(api, apiKey=KEY)).check_provider()
    assert (failure.code, len(model.requests)) == (code, requests)
    assert ("Something about" in failure.message) == (status != 401)
    assert not holds_part_of_key(str(failure) + caplog.text)
    assert not any(KEY.encode() in data for data in snapshot(home).values())


def test_a_rate_limit_is_waited_out_but_an_empty_account_is_not(with_model, model):
    gate = with_model()
    model.replies = [refusal("openai", 429, "rate_limit_exceeded", "Slow down", retry_after="0.05"), "OK"]
    assert gate.check_provider().unwrap().reply == "OK"
    model.replies = [refusal("openai", 429, "insufficient_quota", "No credit")]
    assert (gate.check_provider().code, len(model.requests)) == ("not_entitled", 3)


@pytest.mark.parametrize(
    "said", ["Your credit balance is too low.", "You have reached your specified API usage limits."]
)
def test_an_empty_account_is_told_from_a_bad_request(with_model, model, said):
    model.replies = [refusal("anthropic", 400, "invalid_request_error", said)]
    assert with_model(provider=model.profile("anthropic")).check_provider().code == "not_entitled"


@pytest.mark.parametrize(
    ("api", "reply", "cause"),
    [
        ("openai", Finish("Half a sent", "length"), "cut off"),
        ("anthropic", Finish("Half a sent", "max_tokens"), "cut off"),
        ("anthropic", Finish("Half", "model_context_window_exceeded"), "cut off"),
        ("openai", Finish("Some", "content_filter"), "content_filter"),
        ("anthropic", Finish("Some", "refusal"), "refusal"),
        ("openai", Finish("Some", None), "did not finish"),
        ("openai", Finish(None, "stop"), "empty"),
        ("anthropic", Finish(None, "end_turn"), "empty"),
        ("openai", " \n", "empty"),
        ("openai", "<think>Still thinking", "empty"),
        ("openai", "# Bees", "nothing but the title"),
        ("openai", Http(200, {"choices": []}), "empty"),
        ("openai", Http(200, b"<html>Welcome</html>"), "API's form"),
        ("openai", Http(200, b'{"choices": [{"mess', {"content-length": "999"}), "connection"),
    ],
)
def test_an_unfinished_or_empty_reply_is_never_saved(with_model, model, vault, api, reply, cause):
    gate = with_model({"Bees.md": ""}, model.profile(api))
    model.replies = [reply]
    assert cause in gate.generate_from_titles("/").message
    assert snapshot(vault) == {"Bees.md": b""}


def test_a_reply_that_never_ends_times_out_and_is_not_asked_for_again(with_model, model):
    gate = with_model(provider=model.profile(timeoutSeconds=2))
    model.otherwise = TRICKLE
    assert (gate.check_provider().code, len(model.requests)) == ("timeout", 1)


def test_a_server_that_is_down_is_unavailable(with_model, model):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gate = with_model(provider=model.profile(baseUrl=f"http://127.0.0.1:{closed.getsockname()[1]}/v1"))
        assert gate.check_provider().code == "unavailable"


def test_a_redirect_is_not_followed(with_model, model):
    model.replies = [Http(307, {}, {"location": f"{model.url}/elsewhere"})]
    assert (with_model().check_provider().code, len(model.requests)) == ("not_found", 1)


def test_secrets_in_a_url_are_sent_but_not_shown(with_model, model):
    url = model.url.replace("//", "//ann:hunter%402@") + "/v1?token=t0psecret"
    model.replies = [refusal("openai", 400, "invalid_request_error", "Bad: token=t0psecret, hunter@2")]
    assert "Bad: (redacted) (redacted)" in with_model(provider=model.profile(baseUrl=url)).check_provider().message
    (request,) = model.requests
    assert request.path == "/v1/chat/completions?token=t0psecret"
    assert request.headers["authorization"] == "Basic YW5uOmh1bnRlckAy"


def test_a_missing_or_unsendable_key_is_named_not_quoted(with_model, model, monkeypatch):
    gate = with_model(provider=model.profile(apiKeyEnv="MY_KEY"))
    assert "MY_KEY" in gate.check_provider().message
    monkeypatch.setenv("MY_KEY", f"{KEY}\nmore")
    failure = gate.check_provider()
    assert (failure.code, model.requests) == ("bad_argument", []) and not holds_part_of_key(str(failure))
    monkeypatch.setenv("MY_KEY", f" {KEY}\r\n")
    assert gate.check_provider().ok


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://api.openai.com/v1", "https://api.openai.com/v1"),
        ("https://ann:pw@openrouter.ai/api/v1?key=abc#def", "https://openrouter.ai/api/v1"),
        ("https://llm.corp.example:8443/t0ken/v1", "https://redacted.invalid/redacted/v1"),
        ("https://api.openai.com.corp.example/v1", "https://redacted.invalid/v1"),
        ("http://[fd00::7]:11434/v1", "http://redacted.invalid/v1"),
    ],
)
def test_the_redacted_export_keeps_nothing_secret_and_cannot_be_imported(open_gate, url, shown):
    gate = open_gate()
    gate.import_provider_profiles([{"name": "work", "baseUrl": url, "model": "m", "apiKey": KEY}]).unwrap()
    document = gate.export_provider_profiles_redacted().unwrap()
    assert document["redacted"] is True and not holds_part_of_key(json.dumps(document))
    assert [(row["baseUrl"], row["apiKey"]) for row in document["providers"]] == [(shown, "(redacted)")]
    for given in (document, {"providers": document["providers"]}):
        assert "is redacted" in gate.call("import_provider_profiles", given).message
    assert gate.export_provider_profiles().unwrap().providers[0].base_url == url


def test_the_plugins_redacted_export_is_refused_too(vault):
    refused = run_cli(
        "--vault", vault, "provider", "import", data_path("notemd-plugin", "notemd-providers-redacted.json")
    )
    assert refused.returncode == 1 and "is redacted" in refused.stderr


def test_a_restricted_caller_cannot_touch_credentials(open_gate):
    confined = open_gate().restrict(folder="Work")
    assert confined.export_provider_profiles().code == confined.import_provider_profiles([]).code == "rejected"


def test_profiles_from_the_command_line(vault, tmp_path, home, keyring_file):
    def provider(*arguments, project=vault, **settings):
        done = run_cli("--vault", project, "--json", "provider", *arguments, **settings)
        assert KEY not in done.stdout + done.stderr
        return json.loads(done.stdout)

    assert provider("set", "OpenAI", "--model", "m")["result"]["providers"][0]["key"] == "$OPENAI_API_KEY"
    assert not provider("set", "openai", "--key-env", KEY)["ok"]
    assert provider("set", "openai", "--key", stdin=KEY + "\n")["result"]["providers"][0]["key"] == "keyring"
    assert not any(KEY.encode() in data for data in snapshot(home).values())

    exported, other = tmp_path / "providers.json", tmp_path / "other"
    provider("export", "--out", exported)
    assert KEY in exported.read_text() and (os.name == "nt" or exported.stat().st_mode & 0o077 == 0)
    other.mkdir()
    assert provider("import", exported, project=other)["result"] == {"added": ["OpenAI"], "replaced": []}
    assert list(json.loads(keyring_file.read_text()).values()) == [KEY, KEY]

    moved = provider("set", "openai", "--base-url", "https://elsewhere.example/v1")
    assert moved["result"]["providers"][0]["key"] == "no key"
    provider("remove", "openai", project=other)
    assert json.loads(keyring_file.read_text()) == {}


def test_an_import_is_all_or_nothing_and_forgives_spaces_and_case(open_gate):
    gate = open_gate()
    good = {"name": " Local ", "api": "OpenAI", "baseUrl": " http://localhost:1234/v1\n", "model": "m", "extra": 1}
    for bad in ({"baseUrl": "localhost:1234"}, {"name": "a\x1b[32m"}, {"model": ""}, {"name": "LOCAL"}):
        assert gate.import_provider_profiles([good, {**good, "name": "other", **bad}]).code == "bad_argument"
    assert gate.import_provider_profiles([good]).unwrap().added == ["Local"]
