"""One bad row never stops, slows or blocks the others, and a failure names its true cause."""

import asyncio
import json
import random
import threading
import time
import urllib.request
from collections import Counter
from concurrent.futures import Executor, Future
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from support.canned import CannedEngine, map_job, run_map
from support.engines import on_the_cli
from support.waiting import until

from agent_notebook import Agent, AgentError, CredentialsError, LimitError
from agent_notebook._claude.direct.prices import price_of
from agent_notebook._core.errors import Failure
from agent_notebook._output.render.map_view import map_facts
from agent_notebook._rows import direct, stall
from agent_notebook._rows.batch import watch
from agent_notebook.testing import HttpError, spend_limit, structured, text

LONG = "Weigh every word of the review. " * 400
SONNET = "claude-sonnet-4-6"
in_a_map_and_a_batch = pytest.mark.parametrize("batch", [False, True], ids=["map", "batch"])


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(watch, "_FIRST_PAUSE", 0.01)
    monkeypatch.setattr(direct, "_FIRST_PAUSE", 0.001)


def mapped(rows, prompt="{value}", **options):
    return Agent().map(list(rows), prompt, **{"display": False, "model": SONNET, "confirm_usd": None} | options)


def failing_on(bad, reply):
    return lambda request: reply if request.prompt in bad else "Fine."


@pytest.fixture
def gateway(model):
    """It passes requests on to the scripted model, unless `refuse(path, body)` gives a status, headers and a body."""
    state = SimpleNamespace(paths=[], refuse=lambda path, body: None)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            sent = self.rfile.read(int(self.headers["content-length"] or 0))
            state.paths.append(self.path)
            status, headers, body = state.refuse(self.path, sent) or self.passed_on(sent)
            self.send_response(status)
            for name, value in ({"content-type": "application/json"} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def passed_on(self, sent):
            request = urllib.request.Request(model.url + self.path, sent or None, {"x-api-key": "inner"})
            with urllib.request.urlopen(request) as reply:
                return 200, {"content-type": reply.headers["content-type"]}, reply.read()

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        state.env = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
        yield state
        server.shutdown()


@pytest.mark.parametrize("cause", ["service", "forbidden", "long_wait", "refusal"])
@pytest.mark.parametrize("seed", range(3))
def test_a_resumed_job_gets_past_the_rows_that_failed_before(cause, seed):
    bad, stop_at = {*random.Random(seed).sample(range(399), 32), 399}, 300

    def respond(prompt):
        if int(prompt) == stop_at:
            raise Failure("quota", "Out of funds.")
        if int(prompt) in bad:
            raise Failure(cause, "It broke.")
        return prompt

    with pytest.raises(LimitError, match="Out of funds"):
        run_map(CannedEngine(respond), range(400), cache="auto")
    stop_at = None
    result = run_map(CannedEngine(respond), range(400), cache="auto")
    assert set(result.index[result["answer"].isna()]) == bad


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (HttpError(403, "Blocked"), "refused this request (403 Blocked)"),
        (HttpError(429, retry_after=0.3), "(429)"),
        (HttpError(429, retry_after=90), "more than a minute"),
        (HttpError(500), "The request's id is req_"),
    ],
    ids=["403", "429", "long wait", "500"],
)
def test_a_row_that_is_always_refused_fails_alone(model, capsys, reply, words):
    model.respond = failing_on(["0"], reply)
    result = mapped(range(30), display=True, concurrency=1)
    assert (result["answer"].count(), words in result["agent_error"][0]) == (29, True)
    assert "rate limit about" not in capsys.readouterr().out


def test_the_others_go_on_while_a_row_waits():
    def respond(prompt):
        if engine.prompts == ["0"]:
            raise Failure("rate_limit", "Slow down.", retry_after=1)
        return prompt

    engine = CannedEngine(respond)
    assert run_map(engine, range(20), concurrency=1)["answer"].count() == 20
    assert engine.prompts == [*map(str, range(20)), "0"]


def test_an_account_that_is_refused_stops_after_a_few_rows(model):
    model.respond = lambda request: HttpError(403)
    with pytest.raises(CredentialsError, match="check your account"):
        mapped(range(500), concurrency=1)
    assert len(model.requests) == 8


def watched_until(activity, engine, rows):
    job, done = map_job(rows), threading.Event()
    job.start(engine, lambda frame: done.set())
    until(lambda: job.transcript.summary.activity.startswith(activity))
    facts = map_facts(job.transcript.summary, job._progress)
    job.stop()
    assert done.wait(10)
    return facts


def test_a_request_with_no_reply_is_called_stalled(monkeypatch):
    monkeypatch.setattr(stall, "_LEAST_SECONDS", 0.2)
    engine = CannedEngine(lambda prompt: asyncio.Event().wait() if prompt == "3" else prompt)
    facts = watched_until("Stalled: no answer for row 3 in", engine, range(9))
    assert not [fact for fact in facts if "left" in fact]


def test_an_overload_is_not_called_a_rate_limit():
    def respond(prompt):
        raise Failure("overloaded", "Overloaded.", retry_after=0.3)

    assert "rate limit" not in str(watched_until("The service is overloaded", CannedEngine(respond), range(9)))


def test_a_first_row_that_hangs_does_not_hold_the_prompt_cache(model, monkeypatch, gate):
    monkeypatch.setattr(direct, "_WRITER_SECONDS", 0.2)

    def respond(request):
        if request is model.requests[0]:
            return "Late." if gate.wait(10) else "Blocked."
        gate.set()
        return "Fine."

    model.respond = respond
    assert Counter(mapped("abc", LONG + "{value}")["answer"]) == {"Late.": 1, "Fine.": 2}


class LikeDask(Executor):
    """Its futures never say that they are running, so `cancel()` succeeds while the work goes on."""

    def submit(self, function, *arguments):
        def work():
            result = function(*arguments)
            if future.set_running_or_notify_cancel():
                future.set_result(result)

        future = Future()
        threading.Thread(target=work, daemon=True).start()
        return future


@pytest.mark.parametrize("why", ["budget", "spend limit"])
def test_a_stop_keeps_the_rows_that_an_executor_is_running(model, why):
    def respond(request):
        if why == "spend limit" and request.prompt == "3":
            return spend_limit()
        time.sleep(0.1 * (int(request.prompt) % 4))
        return "Fine."

    model.respond = respond
    with pytest.raises(LimitError) as caught:
        mapped(range(40), executor=LikeDask(), concurrency=4, max_budget_usd=0.01 if why == "budget" else None)
    assert caught.value.frame["answer"].count() == len(model.requests) - (why == "spend limit") > 1


def test_a_batch_is_collected_through_its_gateway(model, gateway):
    steps = []
    model.batches.intercept, model.respond = steps.append, lambda request: "One\u2028line"
    assert mapped("ab", batch=True, env=gateway.env)["answer"].tolist() == ["One\u2028line"] * 2
    assert sum(path.endswith("/results") for path in gateway.paths) == steps.count("results") == 1


@pytest.mark.parametrize(
    ("status", "error", "words"),
    [
        (400, {"message": "Your organization must have data retention enabled."}, "needs data retention.*--model"),
        (404, {"message": "File Not Found", "type": "not_found_error"}, "has no /v1/messages"),
        (404, "<h1>Nothing here</h1>", "has no /v1/messages"),
        (404, {"message": "model: nope", "type": "not_found_error"}, "does not offer the model"),
        (429, {"message": "No.", "details": {"error_code": "enforced_spend_limit_reached"}}, "spend limit"),
        (403, {"message": "No.", "details": {"error_code": "organization_on_hold"}}, "refused your account"),
    ],
)
def test_what_every_row_would_meet_stops_the_job_at_once(gateway, status, error, words):
    gateway.refuse = lambda path, body: (status, {}, {"error": error})
    with pytest.raises(AgentError, match=words):
        mapped(range(50), env=gateway.env, concurrency=1)
    assert len(gateway.paths) == 1


@pytest.mark.parametrize(
    ("status", "headers", "error", "requests"),
    [
        (500, {"x-should-retry": "false"}, {}, 1),
        (400, {"x-should-retry": "true"}, {}, 4),
        (429, {"retry-after": "0.01"}, {"message": "usage limit", "error_code": "ramp_limit_exceeded"}, 5),
    ],
)
def test_codes_and_headers_count_for_more_than_words(gateway, status, headers, error, requests):
    gateway.refuse = lambda path, body: (status, headers, {"error": error})
    with pytest.raises(AgentError, match=str(status)):
        mapped("a", env=gateway.env)
    assert len(gateway.paths) == requests


@in_a_map_and_a_batch
def test_a_reply_that_is_not_whole_fails_its_row_and_an_empty_one_is_asked_again(model, batch):
    replies = {
        "filtered": [text("Half").ending("content_filter")],
        "refused": [text("No").ending("refusal", category="bio")],
        "empty once": [[], "Fine."],
        "empty": [[], []],
    }
    model.respond = lambda request: replies[request.prompt].pop(0)
    result = mapped(replies, batch=batch)
    assert result["answer"].fillna("").tolist() == ["", "", "Fine.", ""]
    for row, words in {0: "unknown reason (content_filter)", 1: "category: bio", 3: "was empty"}.items():
        assert words in result["agent_error"][row]


@on_the_cli
def test_the_cli_gives_the_same_true_causes_and_takes_json_in_prose(model):
    replies = {"a": text("Half").ending("content_filter"), "b": text("No").ending("refusal", category="bio")}
    replies["c"] = text('It is {"n": 1}.')
    model.respond = lambda request: next(reply for name, reply in replies.items() if f"row-{name}" in request.text)
    errors = mapped("abc", "row-{value}", concurrency=1)["agent_error"]
    assert ("(content_filter)" in errors[0], "category: bio" in errors[1]) == (True, True)
    assert mapped("c", "row-{value}", schema="n: int")["n"].tolist() == [1]
    model.respond = lambda request: HttpError(400, "Your organization must have data retention enabled.")
    with pytest.raises(AgentError, match=r"^This model needs data retention"):
        mapped("xyz", concurrency=1)


# What the service offers


@pytest.mark.parametrize(
    ("schema", "is_strict"),
    [
        ("n: int", True),
        ("n: int, mood: a|b?, day: date?, tags: list[str]?", True),
        ({"type": "object", "properties": {"n": {"type": "integer"}}}, False),
        (
            {"properties": {"n": {"type": "integer", "minimum": 0}}, "required": [], "additionalProperties": False},
            False,
        ),
        ("n: int, " + ", ".join(f"f{n}: str?" for n in range(17)), False),
    ],
)
def test_a_tool_is_strict_where_its_schema_allows(model, schema, is_strict):
    def respond(request):
        return structured(dict.fromkeys(request.body["tools"][0]["input_schema"]["properties"]) | {"n": 1})

    model.respond = respond
    assert mapped("a", schema=schema)["n"].tolist() == [1]
    assert [request.body["tools"][0].get("strict", False) for request in model.requests] == [is_strict]


@pytest.mark.parametrize(("batch", "words"), [(False, "Bad body"), (True, "Unknown field: strict")])
def test_a_gateway_that_refuses_strict_is_asked_without_it(model, gateway, batch, words):
    refused = []

    def refuse(path, body):
        if b'"strict"' in body:
            refused.append(path)
            return 400, {}, {"error": {"message": words}}
        return None

    gateway.refuse, model.respond = refuse, lambda request: structured({"n": 1})
    assert mapped("abc", schema="n: int", env=gateway.env, concurrency=1, batch=batch)["n"].tolist() == [1] * 3
    assert (len(refused), len(model.requests)) == (1, 3)


@in_a_map_and_a_batch
@pytest.mark.parametrize("reply", [HttpError(400, "tools.0.strict: no"), text("").ending("schema_enforcement_failed")])
def test_a_row_that_fails_for_strict_is_asked_without_it(model, batch, reply):
    model.respond = lambda request: reply if "strict" in request.body["tools"][0] else structured({"n": 1})
    assert mapped("ab", schema="n: int", batch=batch)["n"].tolist() == [1, 1]


@in_a_map_and_a_batch
def test_json_in_prose_is_an_answer_if_it_is_the_only_one_and_valid(model, batch):
    replies = {
        '{"n": 1}': 1,
        'As [1] says:\n```json\n{"n": 2}\n```': 2,
        '{"name": "StructuredOutput", "arguments": {"n": 3}}': 3,
        'Either {"n": 4} or {"n": 5}': 0,
        '{"n": "many"}': 0,
        '{"wrapped": {"n": 6}': 0,
    }
    model.respond = lambda request: list(replies)[int(request.prompt[0]) if request.prompt[0].isdigit() else 4]
    assert mapped(range(len(replies)), schema="n: int", batch=batch)["n"].fillna(0).tolist() == list(replies.values())


def test_a_batch_caches_for_an_hour_and_pays_double_to_write(model):
    model.count_tokens, model.respond = True, lambda request: "Yes"
    (agent := Agent()).map(["a", "b"], LONG + "{value}", batch=True, model=SONNET, display=False)
    first, second = (request.usage for request in model.requests)
    prefix = first["cache_creation"]["ephemeral_1h_input_tokens"]
    assert second["cache_read_input_tokens"] == prefix
    others = price_of(SONNET, {"input_tokens": first["input_tokens"] + second["input_tokens"], "output_tokens": 2})
    assert agent.cost_usd == pytest.approx((prefix * (6 + 0.3) / 1e6 + others.cost_usd) / 2)
