"""What holds for a row job on every transport."""

import _thread
import errno
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from support.transports import kill_all, mapped, mapping_elsewhere, on_every_transport
from support.waiting import until

from agent_notebook import AgentError, ReplayError
from agent_notebook._core.transcript import Transcript
from agent_notebook._records.row_log import RowLog
from agent_notebook.testing import HttpError, structured

BAD_ROW = HttpError(400, "This row is no good")


@pytest.fixture(autouse=True)
def shouting(model):
    model.respond = lambda request: BAD_ROW if request.prompt.startswith("bad") else request.prompt.upper()


def asked(model):
    return Counter(request.prompt for request in model.requests)


def batch_files():
    return list(Path(".agent_notebook/batches").glob("*.json"))


def fill_the_disk(patch):
    def append(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    patch.setattr(RowLog, "append", append)


@on_every_transport
def test_equal_rows_are_asked_once_and_a_rerun_asks_only_for_the_failed_and_the_new(model, transport):
    frame = mapped(transport, ["a", "bad", "b", "a"])
    assert frame.answer.fillna("-").tolist() == ["A", "-", "B", "A"]
    assert frame.agent_error.notna().tolist() == [False, True, False, False]
    model.requests.clear()
    model.respond = lambda request: "mended"
    assert mapped(transport, ["c", "b", "bad", "a"]).answer.tolist() == ["mended", "B", "mended", "A"]
    assert asked(model) == {"c": 1, "bad": 1}
    assert mapped("direct", "ab", cache="only").answer.tolist() == ["A", "B"]
    with pytest.raises(ReplayError, match="no record for 2 rows"):
        mapped(transport, "azz", cache="only")


@on_every_transport
def test_a_job_in_which_no_row_succeeds_raises_with_its_frame(transport):
    with pytest.raises(AgentError, match=r"No row succeeded.*no good") as raised:
        mapped(transport, ["bad 1", "bad 2"])
    assert raised.value.frame.agent_error.str.contains("no good").tolist() == [True, True]


def test_a_comparison_in_which_no_row_succeeds_raises(agent):
    with pytest.raises(AgentError, match=r"No row succeeded.*no good") as raised:
        agent.compare(["x"], ["bad {value}", "bad, {value}"], display=False)
    assert len(raised.value.frame) == 2


@on_every_transport
def test_a_password_that_is_a_word_of_the_schema_is_no_secret(model, transport, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "postgres")
    monkeypatch.setenv("OTHER_PASSWORD", "password")
    model.respond = lambda request: [structured({"db": "postgres", "password_reset": request.prompt})]
    rows, schema = ["no", "log in with postgres"], "db: postgres|mysql, password_reset: str"
    for _ in range(2):
        with pytest.warns(UserWarning, match="not recorded.*credential"):
            assert mapped(transport, rows, schema=schema).password_reset.tolist() == rows
    assert asked(model) == {rows[0]: 1, rows[1]: 2}
    assert not any("log in" in path.read_text() for path in Path(".agent_notebook/rows").iterdir())


@on_every_transport
def test_rows_that_cannot_be_written_are_returned_with_a_python_warning(transport, monkeypatch):
    fill_the_disk(monkeypatch)
    with pytest.warns(UserWarning, match=r"no longer being recorded \(No space") as warned:
        assert mapped(transport, "ab").answer.tolist() == ["A", "B"]
    assert len(warned) == 1


def test_a_folder_that_cannot_be_made_gives_a_python_warning():
    Path("file").touch()
    with pytest.warns(UserWarning, match="no longer being recorded"):
        assert mapped("direct", "ab", cache_dir="file/records").answer.tolist() == ["A", "B"]


def test_a_stopped_refresh_gives_a_python_warning(model):
    mapped("direct", "ab")
    model.script("new", HttpError(401, "invalid x-api-key"))
    with pytest.raises(AgentError):
        mapped("direct", "ab", cache="refresh")
    with pytest.warns(UserWarning, match="answers are mixed"):
        assert mapped("direct", "ab").answer.tolist() == ["new", "B"]


@pytest.mark.parametrize("cache", ["auto", "refresh"])
def test_a_batch_is_kept_until_its_rows_are_recorded(model, monkeypatch, cache):
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="No space"):
        fill_the_disk(patch)
        mapped("batch", "abc", cache=cache)
    assert len(batch_files()) == 1
    assert mapped("batch", "abc").answer.tolist() == ["A", "B", "C"]
    assert (len(model.requests), batch_files()) == (3, [])


@pytest.mark.parametrize("transport", ["direct", "batch"])
def test_of_two_processes_one_asks_and_the_other_waits_and_replays(model, transport, gate, monkeypatch, capsys):
    model.respond = lambda request: gate.wait() and request.prompt.upper() if request.prompt != "other" else "free"
    when_refused, actions = [gate.set, _thread.interrupt_main], []
    set_activity = Transcript.set_activity

    def watched(transcript, activity):
        set_activity(transcript, activity)
        if activity == "Waiting for another job" and actions:
            actions.pop()()

    monkeypatch.setattr(Transcript, "set_activity", watched)
    with mapping_elsewhere(transport, "abc") as first:
        try:
            until(lambda: model.requests)
            assert mapped("direct", ["other"]).answer.tolist() == ["free"]
            actions.append(when_refused.pop())
            with pytest.raises(KeyboardInterrupt):
                mapped(transport, "abc")
            actions.append(when_refused.pop())
            assert mapped(transport, "cbd", display=True).answer.tolist() == ["C", "B", "D"]
        finally:
            gate.set()
    assert not list(Path(".agent_notebook/locks").iterdir())
    assert "asking for the same rows" in capsys.readouterr().out
    assert (first.returncode, asked(model)) == (0, dict.fromkeys(["a", "b", "c", "d", "other"], 1))


@pytest.mark.parametrize("transport", ["direct", "executor", "batch"])
def test_rows_that_always_get_a_500_do_not_block_a_resumed_job(model, transport):
    rows, broken = [f"row {n}" for n in range(100)], {f"row {n}" for n in range(5, 100, 12)}
    stops_the_job = {"row 95"}

    def respond(request):
        if request.prompt in stops_the_job:
            return HttpError(401, "invalid x-api-key")
        return HttpError(500, "Internal") if request.prompt in broken else "fine"

    model.respond = respond
    with suppress(AgentError):
        mapped(transport, rows)
    stops_the_job.clear()
    frame = mapped(transport, [*rows, *(f"new {n}" for n in range(10))])
    assert set(frame.value[frame.answer.isna()]) == broken


@on_every_transport
def test_no_answer_that_arrived_is_paid_for_again(model, transport):
    """With one row in flight, every answer has arrived by the next request, which is where a run is disturbed."""
    dice, rows, paid = random.Random(transport), [f"row {n}" for n in range(24)], Counter()
    disturbances = ["stop", "stop", "kill", "failures", "failures"]
    dice.shuffle(disturbances)
    state = {}

    def disturb():
        state.pop("act")()
        state["ended"].wait()

    def respond(request):
        state["countdown"] -= 1
        if transport != "batch" and "act" in state and state["countdown"] < 0:
            disturb()
            return BAD_ROW
        if dice.random() < state["failing"]:
            return BAD_ROW
        paid[request.prompt] += 1
        return request.prompt.upper()

    def intercept(step):
        if "act" in state and step == state["step"]:
            disturb()

    model.respond, model.batches.intercept = respond, intercept
    for turn, disturbance in enumerate(disturbances, 1):
        some = dice.sample(rows[: turn * 4], turn * 4)  # four are new, so there is always a request to disturb
        state.update(countdown=dice.randrange(4), step=dice.choice(["retrieve", "results"]), failing=0.3)
        state["ended"] = ended = threading.Event()
        try:
            if disturbance == "kill":
                with ThreadPoolExecutor(1) as starter:
                    state["act"] = lambda: kill_all(child.result())  # noqa: B023
                    child = starter.submit(mapping_elsewhere, transport, some)
                assert child.result().wait() not in (0, 1)
            elif disturbance == "stop":
                state["act"] = _thread.interrupt_main
                with pytest.raises(KeyboardInterrupt):
                    mapped(transport, some)
            else:
                with suppress(AgentError):
                    mapped(transport, some)
        finally:
            ended.set()
    state["failing"] = 0
    mapped(transport, rows)  # a batch that was left may hold failures, which the next run asks for
    assert mapped(transport, rows).answer.tolist() == [row.upper() for row in rows]
    assert (paid, batch_files()) == (dict.fromkeys(rows, 1), [])
