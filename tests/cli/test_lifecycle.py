"""Runs end, and agents stay usable, whatever the user's code, streams and disk do.

Anything that could deadlock, or that sends a signal, runs as a script in a process of its own.
"""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from textwrap import dedent

import pydantic
import pytest
from claude_agent_sdk import HookMatcher
from support.conversation import remembered
from support.waiting import until

from agent_notebook import ApprovalError
from agent_notebook.testing import structured, text, tool

HANG_SECONDS = 60
PRELUDE = f"""
import faulthandler, json, os, signal, sys, threading, time
faulthandler.dump_traceback_later({HANG_SECONDS}, exit=True)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
from agent_notebook import Agent, AgentError, StoppedError

def report(*values):
    print("\\n" + json.dumps(values), file=sys.__stdout__, flush=True)
"""
# A pool's default size follows the cores, and a large machine would hide callbacks that use up a shared one.
ONE_CORE = "os.cpu_count = os.process_cpu_count = lambda: 1"


def run_script(*parts, typed=""):
    """What the script gave to `report`. One that hangs fails, with the stack of each of its threads."""
    source = "\n".join(map(dedent, [PRELUDE, *parts]))
    script = subprocess.run(
        [sys.executable, "-c", source], input=typed, capture_output=True, text=True, timeout=HANG_SECONDS + 20
    )
    assert script.returncode == 0, script.stderr
    return json.loads(script.stdout.splitlines()[-1])


def by_prompt(request):
    """A prompt that starts with "run " is Python to run. A request with a schema gets n = 1."""
    if "StructuredOutput" in request.tools:
        return structured({"n": 1})
    if request.prompt.startswith("run ") and not request.results:
        return tool("python", code=request.prompt.removeprefix("run "))
    return f"answer-{request.prompt}"


@pytest.fixture(autouse=True)
def echo(model):
    model.respond = by_prompt


# After a run that was cut short


@pytest.mark.parametrize("how", ["stop", "interrupt"])
@pytest.mark.parametrize("kind", ["python", "function"])
def test_calls_work_after_one_was_cut_short(model, kind, how):
    calls = {
        "python": (tool("python", code="nap()"), tool("python", code="product()")),
        "function": (tool("mcp__functions__nap"), tool("mcp__functions__product")),
    }
    model.script(*calls[kind])
    outcome = run_script(
        f"how = {how!r}",
        """
        began = threading.Event()

        def nap() -> None:
            began.set()
            while True:
                time.sleep(0.05)

        def product() -> int:
            return 6 * 7

        def cut_short():
            began.wait()
            agent.runs[0].stop() if how == "stop" else os.kill(os.getpid(), signal.SIGINT)

        agent = Agent(functions=[nap, product], namespace=globals(), allowed_tools="python")
        threading.Thread(target=cut_short, daemon=True).start()
        try:
            agent.run("nap")
        except (StoppedError, KeyboardInterrupt):
            report(agent.runs[0].status, agent.run("multiply").tool_calls[0].result)
        """,
    )
    assert outcome == ["stopped", "42"]


@pytest.mark.parametrize("refused", [tool("python", code="1"), tool("Bash", command="true")], ids=["python", "Bash"])
def test_calls_work_after_nobody_could_approve(make_agent, model, refused):
    def product() -> int:
        return 6 * 7

    agent = make_agent(functions=[product], namespace={})
    model.script([refused, tool("mcp__functions__product")])
    with pytest.raises(ApprovalError):
        agent.run("first")
    model.script([tool("python", code="print(6 * 7)"), tool("mcp__functions__product")])
    run = agent.run("second", allowed_tools="python")
    assert [call.result for call in run.tool_calls] == ["42", "42"]


def test_a_reset_outlasts_a_run_that_was_stopped_before_it_began(agent, model, gate):
    model.script(text("slow answer").held(gate))
    before = agent.start("before")
    until(lambda: before.text)
    agent.reset()
    agent.start("queued").stop()
    gate.set()
    before.wait()
    agent.run("after")
    assert remembered(model, "before", "queued", "after") == ["after"]


# The user's callbacks

JUDGED = """
import pydantic

judge, verdicts = Agent(), []

def ask_the_judge():
    verdicts.append(judge.run("judge", display=False).answer)
    return True

class Judged(pydantic.BaseModel):
    n: int

    @pydantic.field_validator("n")
    @classmethod
    def check(cls, n):
        ask_the_judge()
        return n
"""


def answer_together(model, count):
    """Hold the first answer to each of `count` prompts until all have been asked, so that their callbacks overlap."""
    everyone = threading.Barrier(count)

    def respond(request):
        if request.prompt != "judge" and not request.results:
            with suppress(threading.BrokenBarrierError):
                everyone.wait(HANG_SECONDS / 2)
        return by_prompt(request)

    model.respond = respond


@pytest.mark.parametrize("concurrency", [1, 8, 12])
def test_a_maps_validator_may_call_another_agent(model, concurrency):
    answer_together(model, concurrency)
    outcome = run_script(
        ONE_CORE,
        JUDGED,
        f"frame = Agent().map(range({concurrency}), '{{value}}', schema=Judged, concurrency={concurrency})",
        "report(frame['n'].dropna().tolist(), list(set(verdicts)))",
    )
    assert outcome == [[1] * concurrency, ["answer-judge"]]


@pytest.mark.parametrize(
    "start",
    [
        "Agent().start('go', schema=Judged)",
        "Agent(namespace={}, approve=lambda call: ask_the_judge()).start('run 6 * 7')",
    ],
    ids=["validator", "approve"],
)
def test_the_callbacks_of_many_turns_at_once_may_call_another_agent(model, start):
    answer_together(model, 6)
    outcome = run_script(
        ONE_CORE,
        JUDGED,
        f"runs = [{start} for _ in range(6)]",
        "report([run.wait().status for run in runs], list(set(verdicts)))",
    )
    assert outcome == [["done"] * 6, ["answer-judge"]]


@pytest.mark.parametrize(
    "approve",
    [
        "def approve(call): return judge.run('judge').answer == 'answer-judge'",
        "async def approve(call): return judge.run('judge').answer == 'answer-judge'",
        "async def approve(call): return (await judge.start('judge')).answer == 'answer-judge'",
    ],
    ids=["sync", "async that blocks", "async that awaits"],
)
def test_approve_may_call_another_agent(approve):
    outcome = run_script(
        "judge = Agent()",
        approve,
        "report(Agent(namespace={}, approve=approve).run('run 6 * 7').tool_calls[0].result)",
    )
    assert outcome == ["42"]


@pytest.mark.parametrize("blocker", ["approve", "async approve", "validator", "map validator", "hook"])
def test_a_callback_that_blocks_does_not_hold_up_another_agent(make_agent, gate, blocker):
    entered, gave_up = threading.Event(), threading.Event()

    def block(*_):
        entered.set()
        if not gate.wait(30):
            gave_up.set()
        return True

    async def approve(call):
        return block()

    async def hook(event, call_id, context):
        block()
        return {}

    class Slow(pydantic.BaseModel):
        n: int

        @pydantic.field_validator("n")
        @classmethod
        def check(cls, n):
            block()
            return n

    agent, other = make_agent(namespace={}), make_agent()
    hooks = {"PreToolUse": [HookMatcher(hooks=[hook])]}
    work = {
        "approve": lambda: agent.run("run 1", approve=block),
        "async approve": lambda: agent.run("run 1", approve=approve),
        "validator": lambda: agent.run("go", schema=Slow),
        "map validator": lambda: agent.map([1], "{value}", schema=Slow),
        "hook": lambda: agent.run("run 1", allowed_tools="python", hooks=hooks),
    }
    with ThreadPoolExecutor(1) as pool:
        blocked = pool.submit(work[blocker])
        assert entered.wait(60)
        assert other.run("beside").answer == "answer-beside"
        gate.set()
        blocked.result()
    assert not gave_up.is_set()


@pytest.mark.parametrize(
    "turn",
    [
        "agent.run('go', schema=Judged)",
        "agent.run('run 1', approve=lambda call: ask_the_judge())",
        "agent.run('run 1', approve=approve)",
    ],
    ids=["validator", "approve", "async approve"],
)
def test_a_callback_that_runs_its_own_agent_gets_an_error(model, turn):
    outcome = run_script(
        JUDGED,
        """
        agent, errors = Agent(namespace={}), []

        def ask_the_judge():
            try:
                agent.run("inner")
            except (ValueError, AgentError) as error:
                errors.append(error)
            return True

        async def approve(call):
            return ask_the_judge()
        """,
        f"report({turn}.status, bool(errors), agent.run('next').answer)",
    )
    assert outcome == ["done", True, "answer-next"]
    assert "inner" not in [request.prompt for request in model.requests]


# Long frames


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_million_rows_with_three_values_take_little_cpu(model, library):
    seconds, right = run_script(
        f"from {library} import DataFrame",
        """
        words = ["a", "b", "c", "a"] * 250_000
        agent, frame = Agent(), DataFrame({"word": words})
        agent.map(frame[:1], "{word}")  # the imports are not what is measured
        before = time.process_time()
        result = agent.map(frame, "{word}")
        report(time.process_time() - before, result["answer"].to_list() == [f"answer-{word}" for word in words])
        """,
    )
    assert (right, len(model.requests)) == (True, 3)  # "a" was recorded by the first map
    assert seconds < 8


@pytest.mark.parametrize("passes", [0, 1], ids=["in the first pass", "after the first pass"])
def test_an_interrupt_during_the_scan_of_a_long_frame_lands_promptly(model, gate, passes):
    def respond(request):
        Path("asked").touch()
        return text("slow answer").held(gate)

    model.respond = respond
    seconds, rows, answers = run_script(
        f"passes = {passes}",
        """
        import pandas as pd

        once, sent, landed = threading.Lock(), [], threading.Event()

        def interrupt():
            if once.acquire(blocking=False):
                sent.append(time.monotonic())
                os.kill(os.getpid(), signal.SIGINT)

        def interrupt_once_asked():  # for a map that reads its rows only once
            while not os.path.exists("asked"):
                time.sleep(0.01)
            interrupt()

        class Marker:
            reads = 0

            def __str__(self):
                Marker.reads += 1
                if sent:
                    landed.wait(0.03)  # so that a scan that goes on takes 30 s on any machine
                elif Marker.reads > 1000 * passes + 5:
                    interrupt()
                return "c"

        words = ["a", "b"] * 500_000
        words[2::1000] = [Marker() for _ in range(1000)]
        threading.Thread(target=interrupt_once_asked, daemon=True).start()
        try:
            Agent().map(pd.DataFrame({"word": words}), "{word}")
        except KeyboardInterrupt as error:
            landed.set()
            report(time.monotonic() - sent[0], len(error.frame), int(error.frame["answer"].count()))
        """,
    )
    assert (rows, answers) == (1_000_000, 0)
    assert seconds < 10


# Whatever stdout is

STREAMS = """
unblocked = threading.Event()

class Slotted:
    __slots__ = ()

    def write(self, text):
        return len(text)

    def flush(self):
        pass

class Minimal(Slotted):
    pass

class Raising(Minimal):
    encoding = "utf-8"

    def write(self, text):
        raise RuntimeError("The stream is broken.")

class Blocking(Minimal):
    encoding = "utf-8"

    def write(self, text):
        unblocked.wait()
        return len(text)
"""


@pytest.mark.parametrize("stream", ["Minimal()", "Slotted()", "Raising()", "Blocking()", "None"])
@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ("agent.start('go').wait().answer", "answer-go"),
        ("agent.run('run print(1); 6 * 7').tool_calls[0].result.split()[-1]", "42"),
    ],
    ids=["text", "python"],
)
def test_no_stdout_hangs_or_fails_a_run(stream, work, expected):
    outcome = run_script(
        STREAMS,
        "agent = Agent(namespace={}, allowed_tools='python')",
        f"sys.stdout = stream = {stream}",
        f"report({work}, sys.stdout is stream)",
        "unblocked.set()",
    )
    assert outcome == [expected, True]


def test_a_map_ends_on_a_stdout_with_only_write_and_flush():
    outcome = run_script(STREAMS, "sys.stdout = Minimal()", "report(*Agent().map(['a'], '{value}')['answer'])")
    assert outcome == ["answer-a"]


# The time limit for code


@pytest.mark.parametrize("seconds", ["10m", "-1", "nan"])
def test_a_bad_time_limit_is_refused_before_any_request(make_agent, model, monkeypatch, seconds):
    monkeypatch.setenv("AGENT_NOTEBOOK_CODE_SECONDS", seconds)
    namespace = {}
    with pytest.raises(ValueError, match="AGENT_NOTEBOOK_CODE_SECONDS"):
        make_agent(namespace=namespace, allowed_tools="python").run("run made = 1")
    assert (model.requests, "made" in namespace) == ([], False)


def test_a_time_limit_may_have_spaces_around_it(make_agent, monkeypatch):
    monkeypatch.setenv("AGENT_NOTEBOOK_CODE_SECONDS", " 5 ")
    [call] = make_agent(namespace={}, allowed_tools="python").run("run 6 * 7").tool_calls
    assert (call.status, call.result) == ("done", "42")


# A started run in a script, whose code is on another thread

STARTED = """
began, held = threading.Event(), threading.Lock()
held.acquire()
ended = False

def wait() -> None:
    global ended
    try:
        began.set()
        held.acquire()  # nothing can interrupt this on a thread
    finally:
        ended = True

def spin() -> None:
    global ended
    try:
        began.set()
        while True:
            pass
    finally:
        ended = True

agent = Agent(functions=[wait, spin], namespace=globals(), allowed_tools="python")
run = agent.start("go")
began.wait()
"""


@pytest.mark.parametrize("read", ["input()", "sys.stdin.readline().strip()"])
def test_a_script_reads_input_while_agent_code_runs(model, read):
    model.script(tool("python", code="wait()\ninput()"))
    line, result, next_line = run_script(
        STARTED,
        f"line = {read}",
        "held.release()",
        f"report(line, run.wait().tool_calls[0].result, {read})",
        typed="one\ntwo\n",
    )
    assert (line, next_line) == ("one", "two")
    assert "cannot read input" in result


@pytest.mark.parametrize(
    "call", [tool("python", code="spin()"), tool("mcp__functions__spin")], ids=["python", "function"]
)
def test_stop_interrupts_a_loop_on_another_thread(model, call):
    model.script(call)
    outcome = run_script(STARTED, "run.stop()", "report(run.status, ended)")
    assert outcome == ["stopped", True]


def test_a_run_is_not_stopped_until_its_code_has_ended(model):
    model.script(tool("python", code="wait()"))
    while_blocked, *afterwards = run_script(
        STARTED,
        """
        stopping = threading.Thread(target=run.stop)
        stopping.start()
        stopping.join(4)  # no event marks what must not happen, so this is time for a false status to show
        while_blocked = run.status
        held.release()
        try:
            run.wait()
        except StoppedError:
            report(while_blocked, run.status, ended)
        """,
    )
    assert while_blocked != "stopped"
    assert afterwards == ["stopped", True]


# A CLI that cannot write its log


@pytest.fixture
def unwritable_log():
    # A file in the folder's place, because permissions do not hold for root.
    Path(os.environ["CLAUDE_CONFIG_DIR"], "projects").touch()


def test_turns_are_remembered_although_the_cli_cannot_write_its_log(agent, model, unwritable_log):
    said = ["first", "answer-first", "second", "answer-second"]
    agent.run("first")
    agent.run("second")
    assert remembered(model, *said) == said[:3]
    agent.run("third", schema={"type": "object"})
    assert remembered(model, *said) == said
    agent.run("fourth")
    assert remembered(model, *said, "third") == [*said, "third"]


def test_tool_results_outlast_a_process_that_could_not_write_its_log(make_agent, model, unwritable_log):
    agent = make_agent(namespace={}, allowed_tools="python")
    agent.run("run print('made' + '-here')")
    agent.close()
    agent.run("next")
    assert "made-here" in model.requests[-1].text


# Records and git


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout


def open_to_git():
    return git("ls-files", "--others", "--exclude-standard").splitlines()


def records_in(folder):
    return sorted(path.as_posix() for path in Path(folder).rglob("*.json*") if path.parent.name in ("turns", "rows"))


def record(agent, kind):
    return agent.run("go") if kind == "turn" else agent.map(["row"], "{value}")


@pytest.fixture
def repository():
    git("init")


@pytest.mark.parametrize("room", [0, 20])
def test_a_full_disk_leaves_no_broken_gitignore(repository, room):
    left = run_script(
        f"room = {room}",
        """
        import pathlib, resource

        agent = Agent(cache="auto")
        agent.run("warm up", cache="off")  # the CLI starts here, and so keeps its own limit
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        agent.run("on a full disk")
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        left = [path.read_text() for path in pathlib.Path(".agent_notebook").rglob(".gitignore")]
        agent.run("with room again")
        report(*left)
        """,
    )
    assert [content for content in left if "*" not in content.splitlines()] == []
    assert (len(records_in(".agent_notebook")), open_to_git()) == (1, [])


@pytest.mark.parametrize("kind", ["turn", "map"])
def test_an_empty_gitignore_from_an_earlier_release_is_mended(make_agent, repository, kind):
    Path(".agent_notebook/turns").mkdir(parents=True)
    Path(".agent_notebook/turns/earlier.scripted.0.json").write_text("{}")
    Path(".agent_notebook/.gitignore").touch()
    record(make_agent(cache="auto"), kind)
    assert (len(records_in(".agent_notebook")), open_to_git()) == (2, [])


@pytest.mark.parametrize("kind", ["turn", "map"])
def test_a_deleted_gitignore_stays_deleted(make_agent, repository, kind):
    make_agent(cache="auto").run("first")
    Path(".agent_notebook/.gitignore").unlink()
    record(make_agent(cache="auto"), kind)
    assert len(records_in(".agent_notebook")) == 2
    assert set(records_in(".agent_notebook")) <= set(open_to_git())
    assert list(Path(".agent_notebook").rglob(".gitignore")) == []


@pytest.mark.parametrize("own", ["notes.csv", ".gitignore"])
def test_in_a_folder_of_the_users_only_the_records_are_ignored(make_agent, repository, own):
    Path("data").mkdir()
    Path("data", own).write_text("mine\n")
    for kind in ("turn", "map"):
        record(make_agent(cache="auto", cache_dir="data"), kind)
    Path("data/later.csv").touch()
    assert len(records_in("data")) == 2
    assert {f"data/{own}", "data/later.csv"} <= set(open_to_git())
    assert [path for path in open_to_git() if path.count("/") > 1] == []
    assert Path("data", own).read_text().startswith("mine\n")
