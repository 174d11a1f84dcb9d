"""From a request to its outcome, with no CLI process."""

import asyncio
import dataclasses
import threading

import pydantic
import pytest
from support.canned import CannedEngine

from agent_notebook._core.errors import Failure
from agent_notebook._core.transcript import Notice, Transcript
from agent_notebook._hosts.current import current_host
from agent_notebook._requests.execute import execute
from agent_notebook._requests.lifecycle import Lifecycle
from agent_notebook._requests.request import Outcome, Request
from agent_notebook._requests.settings import read_settings
from agent_notebook._values.tables.schema import parse_schema


class Shelf:
    def __init__(self, held=None):
        self.held, self.saved = held, []

    async def replay(self):
        return self.held

    def save(self, reply):
        self.saved.append(reply)


def request_for(schema=None):
    return Request("go", read_settings({}, current_host()), schema and parse_schema(schema))


def started(engine, recorder, schema=None, watcher=lambda change: None):
    lifecycle = Lifecycle(Transcript("go"), current_host())
    lifecycle.transcript.watch(watcher)
    lifecycle.launch(lambda: execute(request_for(schema), lifecycle, engine, recorder), display=False)
    return lifecycle


def ended(*arguments, **options):
    lifecycle = started(*arguments, **options)
    lifecycle.wait()
    return lifecycle


def test_a_valid_reply_is_typed_shown_and_recorded_as_it_came():
    run = ended(CannedEngine(lambda _: {"rows": [{"day": "2024-01-02"}]}), shelf := Shelf(), "day: date")
    assert run.result.value[0]["day"].isoformat() == "2024-01-02"
    assert (run.transcript.summary.status, run.transcript.data.valid) == ("done", True)
    assert [reply.structured for reply in shelf.saved] == [{"rows": [{"day": "2024-01-02"}]}]


def test_an_invalid_reply_is_neither_kept_nor_recorded():
    run = ended(CannedEngine(lambda _: {"rows": [{"day": "2024-02-30"}]}), shelf := Shelf(), "day: date")
    assert (run.result, run.transcript.data, shelf.saved) == (None, None, [])
    assert "not a valid date" in str(run.error)


def test_a_record_spares_the_engine():
    run = ended(engine := CannedEngine(str.upper), shelf := Shelf(Outcome("old", "old")))
    assert (run.result.value, engine.prompts, shelf.saved) == ("old", [], [])


@pytest.mark.parametrize(
    ("raised", "error"), [(Failure("limit", "Spent."), "LimitError('Spent.')"), (KeyError("k"), "(KeyError: 'k')")]
)
def test_whatever_the_engine_raises_ends_the_run(raised, error):
    def fail(_prompt):
        raise raised

    run = ended(CannedEngine(fail), shelf := Shelf())
    assert (run.transcript.summary.status, shelf.saved) == ("failed", [])
    assert error in str(run.error) + repr(run.error)


def test_a_stop_reaches_the_engine_and_nothing_is_recorded():
    asked = threading.Event()

    async def never(_prompt):
        asked.set()
        await asyncio.Future()

    run = started(engine := CannedEngine(never), shelf := Shelf())
    assert asked.wait(30)
    run.stop()
    run.wait()
    assert (run.transcript.summary.status, engine.in_flight, shelf.saved) == ("stopped", 0, [])


def test_an_answer_that_is_stopped_in_its_validator_is_not_recorded():
    entered, stopped, threads = threading.Event(), threading.Event(), []

    class Slow(pydantic.BaseModel):
        @pydantic.model_validator(mode="after")
        def hold(self):
            threads.append(threading.current_thread())
            entered.set()
            assert stopped.wait(30)
            return self

    run = started(CannedEngine(lambda _: {}), shelf := Shelf(), Slow)
    assert entered.wait(30)
    run.stop_and_wait()
    stopped.set()
    threads[0].join(30)
    assert (run.transcript.summary.status, threads[0].is_alive(), shelf.saved) == ("stopped", False, [])


@pytest.mark.parametrize("raised", [SystemExit, KeyboardInterrupt, StopIteration])
def test_no_validator_can_end_the_loop(raised):
    class Drastic(pydantic.BaseModel):
        @pydantic.model_validator(mode="after")
        def leave(self):
            raise raised

    assert raised.__name__ in str(ended(CannedEngine(lambda _: {}), None, Drastic).error)
    assert ended(CannedEngine(str.upper), None).result.value == "GO"


def test_a_broken_watcher_fails_nothing():
    assert ended(CannedEngine(str.upper), None, watcher=lambda change: 1 / 0).transcript.summary.status == "done"


@pytest.mark.parametrize("make", [request_for, lambda: Notice("a"), lambda: Transcript().summary])
def test_requests_and_the_parts_of_a_transcript_are_frozen(make):
    made = make()
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(made, dataclasses.fields(made)[0].name, None)
