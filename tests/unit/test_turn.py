"""The mock provider's protocols, and how the kit reads a turn's outcome."""

import json
import socket
import subprocess
import sys
from itertools import count

import pytest
import requests

from imagekit.errors import InputError
from imagekit.verify.turn import driver, mock_command, read_outcome, turn_command
from imagekit.verify.turn.driver import OUTCOME_PREFIX
from imagekit.verify.turn.mock_provider import Script, choose_answer, serving
from imagekit.verify.turn.plan import Plan
from imagekit.verify.turn.variables import removed_variables
from tests.support.containers import wait_until
from tests.support.turns import RECIPES

SUCCESS = f'{OUTCOME_PREFIX}{{"cause": null, "output": "done"}}\n'
NAMES = ("first", "second")
# By path: the key of the conversation, an entry that is a tool's result, and the offered tools.
PROTOCOLS = {
    "/v1/messages": (
        "messages",
        {"role": "user", "content": [{"type": "tool_result"}]},
        [{"name": name} for name in NAMES],
    ),
    "/v1/chat/completions": (
        "messages",
        {"role": "tool", "content": "done"},
        [{"type": "function", "function": {"name": name}} for name in NAMES],
    ),
    "/v1/responses": (
        "input",
        {"type": "function_call_output"},
        [{"type": "namespace", "name": "group", "tools": [{"name": name} for name in NAMES]}],
    ),
    "/v1beta/models/some:generateContent": (
        "contents",
        {"role": "user", "parts": [{"functionResponse": {}}]},
        [{"functionDeclarations": [{"name": name} for name in NAMES]}],
    ),
    # Gemini takes its field names in snake case too, and LiteLLM sends them so.
    "/v1beta/models/other:generateContent": (
        "contents",
        {"role": "user", "parts": [{"function_response": {}}]},
        [{"function_declarations": [{"name": name} for name in NAMES]}],
    ),
}


@pytest.fixture
def mock():
    """A function that posts to a running mock, and the exchanges that the mock recorded."""
    calls = [{"name": name, "arguments": {"word": f"for-{name}"}} for name in NAMES]
    exchanges = []
    with (
        serving(Script("the-reply", calls), exchanges.append) as url,
        requests.Session() as session,
    ):
        session.trust_env = False
        yield lambda path, **options: session.post(url + path, **options), exchanges


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("path", PROTOCOLS)
def test_the_mock_asks_for_each_call_and_then_replies(mock, path, stream):
    post, exchanges = mock
    history, result, tools = PROTOCOLS[path]
    assert "the-reply" in post(path, json={history: [], "stream": stream}).text
    for done, expected in enumerate(["for-first", "for-second", "the-reply"]):
        request = {history: [result] * done, "tools": tools, "stream": stream}
        assert expected in post(path, json=request).text
    assert [exchange.called for exchange in exchanges] == [None, "first", "second", None]


def test_the_mock_records_every_credential_of_a_chunked_request(mock):
    post, exchanges = mock
    headers = {"Authorization": "Bearer a", "x-api-key": "b", "x-goog-api-key": "c"}
    post("/v1/messages?key=d", data=iter([b'{"model"', b': "some"}']), headers=headers)
    (exchange,) = exchanges
    assert (exchange.credentials, exchange.body) == (["a", "b", "c", "d"], '{"model": "some"}')


@pytest.mark.parametrize("body", ["not JSON", "[]"])
def test_the_mock_refuses_what_is_no_request(mock, body):
    post, _ = mock
    assert post("/v1/messages", data=body).status_code == 400


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has 127.0.0.2 on its loopback")
@pytest.mark.parametrize(
    ("options", "served", "refused"),
    [({}, "127.0.0.1", "127.0.0.2"), ({"address": "127.0.0.2"}, "127.0.0.2", "127.0.0.1")],
)
def test_the_mock_runs_from_its_command_on_one_address(tmp_path, options, served, refused):
    log = tmp_path / "log"
    with socket.socket() as holder, requests.Session() as session:
        session.trust_env = False
        # This keeps the port from other tests, and lets the mock bind it too.
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("0.0.0.0", 0))
        port = holder.getsockname()[1]
        _, *arguments = mock_command(port, str(log), Script("the-reply"), **options)
        with subprocess.Popen([sys.executable, *arguments]) as server:
            try:
                wait_until(log.exists, "the mock provider")
                response = session.post(f"http://{served}:{port}/v1/messages", json={})
                with pytest.raises(ConnectionRefusedError):
                    socket.create_connection((refused, port)).close()
            finally:
                server.kill()
    assert "the-reply" in response.text
    assert json.loads(log.read_text())["protocol"] == "anthropic"


def test_an_edit_is_given_once():
    script = Script("the-reply", edit="write abc123", edit_marker="abc123")
    assert choose_answer(script, {"messages": []}) == "write abc123"
    assert choose_answer(script, {"messages": [{"content": "write abc123"}]}) == "the-reply"


def test_what_a_hook_prints_does_not_hide_a_success():
    assert read_outcome(0, f'{{"cause": "noise"}}\n{SUCCESS}goodbye\n', "a warning") is None


@pytest.mark.parametrize("stdout", ["", f"{OUTCOME_PREFIX}cut off", f"{OUTCOME_PREFIX}[]"])
def test_status_0_without_an_outcome_is_a_failure(stdout):
    found = read_outcome(0, stdout, "the hook's words")
    assert found.startswith("the turn gave no outcome (exit status 0)\n")
    assert found.endswith("\nthe hook's words")


def test_a_container_that_fails_after_the_turn_is_a_failure():
    assert read_outcome(137, SUCCESS, "") == "exit status 137 from the container, after the turn"


def test_a_failure_shows_the_end_of_the_output_as_plain_text():
    output = "".join(f"\x1b[31mline {number}\x1b[0m\a\r\n\n" for number in range(100))
    stdout = OUTCOME_PREFIX + json.dumps({"cause": "the cause", "output": output})
    lines = read_outcome(1, stdout, "").splitlines()
    assert lines == ["the cause", *(f"line {number}" for number in range(88, 100))]


def test_a_key_that_the_recipe_lacks_is_refused():
    with pytest.raises(InputError, match="gemini has no turn with OPENAI_API_KEY"):
        turn_command("gemini", RECIPES["gemini"], "OPENAI_API_KEY")


@pytest.mark.parametrize(("seconds_per_try", "tries"), [(1, 3), (70, 2), (120, 1)])
def test_no_try_starts_after_the_time_limit(tmp_path, monkeypatch, seconds_per_try, tries):
    monkeypatch.setattr(driver, "monotonic", count(step=seconds_per_try).__next__)
    monkeypatch.setenv("TEAM_MODEL", "ours")
    monkeypatch.setenv("TEAM_REGION", "north")
    log = tmp_path / "log"
    agent = ["sh", "-c", f"echo >>{log}; exit 1"]
    plan = Plan(agent, "KEY", "anthropic", {}, ["TEAM_*"], {}, [], "an edit", time_limit=120)
    seen, _ = driver.run_with_needed_variables(plan, tmp_path)
    assert (seen.status, len(log.read_text())) == (1, tries)


@pytest.mark.parametrize(
    ("headers", "is_removed"),
    [
        ("Authorization: Bearer dummy", True),
        ("X-Team: platform\nX-Api-Key: dummy", True),
        ("x-team: platform, x-goog-api-key: dummy", True),
        ("x-proxy-api-key: dummy", False),
        ("X-Team: authorization", False),
    ],
)
def test_extra_headers_stay_unless_one_would_replace_the_key(monkeypatch, headers, is_removed):
    monkeypatch.setenv("TEAM_CUSTOM_HEADERS", headers)
    plan = Plan([], "KEY", "anthropic", {}, ["TEAM_*"], {}, [], "an edit", time_limit=120)
    assert ("TEAM_CUSTOM_HEADERS" in removed_variables(plan)) == is_removed
