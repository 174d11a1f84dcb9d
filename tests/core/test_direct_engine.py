"""Rows sent straight to the Messages API by the real client. tests/cli/test_engines.py compares the two engines."""

import json
import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.engines import footer, using

from agent_notebook import AgentError, CredentialsError
from agent_notebook.testing import HttpError, structured, text
from agent_notebook.testing._replies import FIXED_USAGE, whole_message

NO_RETRY = {"CLAUDE_CODE_MAX_RETRIES": "0"}
LONG = "Weigh every word of the review. " * 400
SONNET = "claude-sonnet-4-6"
READ_SAVES, WRITE_COSTS = (3 - 0.3) / 1e6, (3.75 - 3) / 1e6  # for a token, at that model's published prices


def failed(agent, *arguments, **options):
    """The frame of a map in which no row succeeds."""
    with pytest.raises(AgentError, match="No row succeeded") as caught:
        agent.map(*arguments, **options)
    return caught.value.frame


@pytest.fixture
def gateway():
    """Another endpoint, which answers every request with `reply`: a status, headers and a body."""
    state = SimpleNamespace(reply=(200, {}, whole_message(SONNET, [text("Whole.")], FIXED_USAGE)), headers=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            state.headers.append(self.headers)
            status, headers, body = state.reply
            self.send_response(status)
            for name, value in ({"content-type": "application/json"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.env = NO_RETRY | {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
        yield state
        server.shutdown()


# What rows share


@pytest.mark.parametrize(
    ("prompt", "options"),
    [
        (LONG + "\nReview: {value}\nBe fair.", {}),
        (LONG, {}),
        ("{value} is the review.", {"system_prompt": LONG}),
        ("{value} is the review.", {"schema": {"properties": {"n": {"type": "integer", "description": LONG}}}}),
        ("Review: {value}", {"inputs": ["rules:all"]}),
    ],
    ids=["instructions", "no placeholder", "system prompt", "schema", "inputs"],
)
def test_what_rows_share_is_written_once_and_the_saving_is_shown(make_agent, model, capsys, prompt, options):
    model.count_tokens = True
    model.respond = lambda request: structured({"n": 1}) if request.tools else "Fine."
    rows = [f"row-{n}" for n in range(8)]
    make_agent(namespace={"rules": LONG}).map(rows, prompt, concurrency=8, model=SONNET, **options)
    whole = prompt if "{value}" in prompt else prompt.rstrip() + '\n\nThe row, as JSON:\n{"value": "{value}"}'
    assert sorted(request.prompt for request in model.requests) == [whole.replace("{value}", row) for row in rows]
    written, read = (
        [request.usage[f"cache_{kind}_input_tokens"] for request in model.requests] for kind in ("creation", "read")
    )
    prefix = written[0]
    assert prefix > len(LONG) / 4
    assert (written, read) == ([prefix] + [0] * 7, [0] + [prefix] * 7)
    assert footer(capsys)[-1] == f"prompt cache saved ${prefix * (7 * READ_SAVES - WRITE_COSTS):.4f}"


@pytest.mark.parametrize("prompt", ["Label: {value}", "{value} " + LONG.strip()], ids=["short", "after the value"])
def test_a_prompt_with_no_prefix_to_cache_goes_as_it_is(agent, model, capsys, prompt):
    agent.map(["a"], prompt)
    assert model.requests[0].body["messages"] == [{"role": "user", "content": prompt.replace("{value}", "a")}]
    assert ("cache_control" in model.requests[0].text, "saved" in str(footer(capsys))) == (False, False)


def test_a_blank_value_after_the_prefix_and_a_failed_first_row_harm_no_other(agent, model):
    model.script(HttpError(400, "Bad row"))
    result = agent.map(["a", "", " \n", "b"], LONG + "{value}")
    assert result["agent_error"].count() == 1
    assert sorted(request.prompt for request in model.requests) == [LONG + row for row in ("", " \n", "a", "b")]


def test_one_other_row_writes_the_prefix_when_the_first_is_turned_away(agent, model):
    model.script(HttpError(429, retry_after=0.2))
    assert agent.map(list("abcd"), LONG + "{value}")["answer"].count() == 4
    _, writer, *others = model.requests
    assert writer.usage["cache_creation_input_tokens"] > 0
    assert [request.usage["cache_creation_input_tokens"] for request in others] == [0, 0, 0]


# Answers


@pytest.mark.parametrize(
    ("options", "forced"),
    [
        ({"model": "claude-haiku-4-5"}, [False, False]),
        ({"model": "claude-haiku-4-5", "thinking": {"type": "disabled"}}, [True, True]),
        ({"model": "my-llama", "confirm_usd": None}, [False, True]),
    ],
)
def test_prose_in_place_of_a_structure_is_asked_about_once_more(agent, model, options, forced):
    model.script("It is one.", structured({"n": 1}))
    assert agent.map(["a"], "{value}", schema="n: int", **options)["n"].tolist() == [1]
    assert ["tool_choice" in request.body for request in model.requests] == forced


@pytest.mark.parametrize(
    "reply",
    [
        structured('{"n": 12}').broken("max_tokens", 7),
        structured('{"n": 12}').ending("refusal"),
        structured('{"n": 12}').broken("eof", 9),
        structured('{"n": NaN}'),
        structured('{"n": 1'),
    ],
    ids=["output limit", "refusal", "no ending", "not a number", "not JSON"],
)
def test_a_doubtful_structure_is_no_answer_and_no_record(make_agent, model, reply):
    model.respond = lambda request: reply
    result = failed(make_agent(cache="auto", env=NO_RETRY), ["a"], "{value}", schema="n: float")
    assert (result["n"].count(), result["agent_error"].count()) == (0, 1)
    model.respond = lambda request: structured({"n": 3})
    assert make_agent(cache="auto").map(["a"], "{value}", schema="n: float")["n"].tolist() == [3]


def test_a_reply_that_broke_off_is_paid_for_and_leaves_no_words(make_agent, model):
    model.script("Whole.", text("Wrong words").broken("eof"), "Right.")
    once, twice = make_agent(cache="off"), make_agent(cache="off")
    assert [agent.map(["a"], "{value}")["answer"][0] for agent in (once, twice)] == ["Whole.", "Right."]
    assert twice.cost_usd == pytest.approx(2 * once.cost_usd)


@pytest.mark.parametrize(("status", "in_worker"), [(429, False), (529, False), (503, False), (429, True)])
def test_nothing_is_sent_until_retry_after_is_over(agent, model, status, in_worker):
    times = []

    def respond(request):
        times.append(time.monotonic())
        return HttpError(status, retry_after=1.2) if len(times) == 1 else "Fine."

    model.respond = respond
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        result = agent.map(["a"], "{value}", executor=executor if in_worker else None)
    assert (result["answer"].tolist(), len(times)) == (["Fine."], 2)
    assert times[1] - times[0] >= 1.2


@pytest.mark.parametrize("status", [429, 529])
def test_a_row_that_is_always_turned_away_fails_with_the_reason(agent, model, status):
    model.respond = lambda request: HttpError(status, retry_after=0.01)
    assert f"({status}). Wait a little" in failed(agent, ["a"], "{value}")["agent_error"][0]
    assert len(model.requests) == 5


def test_workers_report_the_engine_the_cost_and_the_saving(make_agent, model, capsys):
    model.count_tokens, facts = True, []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        for mark, where in (("1", None), ("2", executor)):
            make_agent().map(list("abc"), mark + LONG + "{value}", executor=where)
            facts.append([fact for fact in footer(capsys) if "$" in fact or "API" in fact])
    assert facts[0] == facts[1]
    assert [fact.split(" $")[0] for fact in facts[0]] == ["direct API", "est.", "prompt cache saved"]


# Costs that are not known


@pytest.mark.parametrize("reply", ["Fine.", text("No").ending("refusal")], ids=["answered", "refused"])
def test_an_unknown_price_is_not_shown_as_free(agent, model, capsys, reply):
    model.respond = lambda request: reply
    ask = agent.map if reply == "Fine." else partial(failed, agent)
    with pytest.warns(UserWarning, match="may not pause to confirm") as caught:
        ask(["a", "b"], "{value}", model="my-llama", display=False)
    assert len(caught) == 1
    ask(["c", "d"], "{value}", model="my-llama")
    assert footer(capsys)[-1] == "cost unknown"


def test_a_budget_that_cannot_be_counted_says_so(agent, model, capsys):
    model.respond = using({})
    agent.map(["a", "b"], "{value}", max_budget_usd=1)
    shown = capsys.readouterr().out
    assert (shown.count("the budget does not count them"), "cost unknown" in shown) == (1, True)


# Gateways, and the key


@pytest.mark.parametrize(
    ("key", "token", "sent"),
    [(" mine\n", "", ["mine", None]), ("", "mine", [None, "Bearer mine"]), ("one", "two", ["one", "Bearer two"])],
)
def test_an_agents_own_credentials_go_in_the_clis_headers(agent, model, gateway, key, token, sent):
    result = agent.map(["a"], "{value}", env=gateway.env | {"ANTHROPIC_API_KEY": key, "ANTHROPIC_AUTH_TOKEN": token})
    assert (result["answer"].tolist(), model.requests) == (["Whole."], [])
    (headers,) = gateway.headers
    assert [headers["x-api-key"], headers["authorization"]] == sent
    assert "dummy-key" not in str(headers)


def test_the_key_does_not_follow_a_redirect(agent, model, gateway):
    gateway.reply = 307, {"location": f"{model.url}/v1/messages"}, b""
    with pytest.raises(AgentError, match=r"redirects \(307\).*Set ANTHROPIC_BASE_URL"):
        agent.map(range(50), "{value}", env=gateway.env, concurrency=1)
    assert (len(gateway.headers), model.requests) == (1, [])


def test_a_key_that_an_error_quotes_is_shown_and_kept_nowhere(make_agent, gateway, capsys):
    agent, said = make_agent(cache="auto", env=gateway.env), {"error": {"message": "Not for scripted-dummy-key"}}
    gateway.reply = 400, {}, said
    assert "Not for ANTHROPIC_API_KEY" in failed(agent, ["a"], "{value}")["agent_error"][0]
    gateway.reply = 403, {}, said
    with pytest.raises(CredentialsError, match="Not for ANTHROPIC_API_KEY"):
        agent.map(["a"], "{value}")
    kept = "".join(path.read_text() for path in Path().rglob("*.json*"))
    assert "dummy-key" not in kept + "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ((200, {"content-type": "text/html"}, b"<p>Sign in</p>"), "it ended early"),
        ((200, {}, b"[1]"), "not a reply of the Messages API"),
        ((200, {}, {"stop_reason": "end_turn", "content": "Words"}), "not a reply of the Messages API"),
        ((200, {}, {"stop_reason": "end_turn", "content": [{"type": "text"}]}), "not a reply of the Messages API"),
        ((200, {}, {"stop_reason": "end_turn", "usage": {"input_tokens": "9"}}), "not a reply of the Messages API"),
        ((502, {"content-type": "text/html"}, b"<h1>Bad gateway</h1>"), "502 <h1>Bad gateway</h1>"),
    ],
)
def test_what_is_no_reply_fails_its_row(agent, gateway, reply, words):
    gateway.reply = reply
    assert words in failed(agent, ["a"], "{value}", env=gateway.env, confirm_usd=None)["agent_error"][0]


def test_an_endpoint_that_is_gone_stops_the_job(agent):
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as closed:
        url = f"http://127.0.0.1:{closed.server_port}"
    with pytest.raises(AgentError, match=f"Cannot reach {url}") as caught:
        agent.map(range(50), "{value}", env=NO_RETRY | {"ANTHROPIC_BASE_URL": url})
    assert set(caught.value.frame["agent_error"]) == {"not run"}
