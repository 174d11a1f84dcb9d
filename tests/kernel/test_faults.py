"""Faults, through the real CLI and a real kernel. Each ends in the right answer or a short, true error."""

import socket
import sys
from pathlib import Path

import psutil
import pytest
from support.waiting import descendants, is_alive, until

from agent_notebook.testing import HttpError, structured, text, thinking, tool

LOOK = tool("Glob", pattern="*.nothing")
WHOLE = text("The whole answer.")


def assert_next_cell_works(kernel, model):
    model.respond = lambda request: "Still here."
    assert "Still here. Done" in kernel.ok("%%agent --cache off\nnext").words


BROKEN_STREAMS = {
    "cut in text": ([WHOLE.broken(), WHOLE], "The whole answer.", []),
    "early end in text": ([WHOLE.broken("eof"), WHOLE], "The whole answer.", []),
    "error in the first block": ([WHOLE.broken("error"), WHOLE], "The whole answer.", []),
    "cut in a tool's input": ([LOOK.broken(), LOOK, WHOLE], "The whole answer.", ["incomplete", "done"]),
    "cut after finished text": (
        [[text("First. "), text("Lost words").broken()], WHOLE],
        "First. The whole answer.",
        [],
    ),
    "error after finished text": ([[text("First. "), WHOLE.broken("error")], WHOLE], "First. The whole answer.", []),
    "cut after thinking": ([[thinking("Let me see."), WHOLE.broken()], WHOLE], "The whole answer.", []),
    "cut after a finished call": ([[LOOK, text("Lost words").broken()], WHOLE], "The whole answer.", ["done"]),
    "every stream cut": ([WHOLE.broken()] * 8, "The whole answer.", []),
    "token limit in a tool's input": ([LOOK.broken("max_tokens"), WHOLE], "The whole answer.", ["incomplete"]),
    "token limit in text": ([WHOLE.broken("max_tokens", at=6), "ole answer."], "The whole answer.", []),
    "one rate limit": ([HttpError(429), WHOLE], "The whole answer.", []),
}


def test_a_broken_stream_never_shows_text_twice(kernel, model):
    for name, (replies, expected, statuses) in BROKEN_STREAMS.items():
        model.respond = lambda request, left=list(replies): left.pop(0)
        cell = kernel.ok("%%agent --new --cache off\ngo")
        said, seen = kernel.value("_run.text, [call.status for call in _run.tool_calls]")
        assert (said.split(), seen) == (expected.split(), statuses), name
        assert cell.words.count("The who") == 1, name
        kernel.until(lambda cell=cell: kernel.live_html(cell) in cell.html)
    assert "Rate limited, so the request is sent again." in cell.words


SCHEMA = "--schema n:int"
ENDINGS = {
    "429": ("", HttpError(429), "is rate limiting you (429). Wait"),
    "500": ("", HttpError(500, "Boom"), "Boom"),
    "529": ("", HttpError(529), "is overloaded (529)"),
    "401": ("", HttpError(401), "rejected ANTHROPIC_API_KEY. Correct it"),
    "403": ("", HttpError(403, "No access"), "Check its access and billing"),
    "404": ("--model claude-nope", HttpError(404), "does not offer the model 'claude-nope' (404). Choose another"),
    "400": ("", HttpError(400, "Strange request"), "Strange request"),
    "token limit": ("", WHOLE.broken("max_tokens"), "passed the model's output limit"),
    "refusal": ("", WHOLE.broken("refusal"), "refused this prompt"),
    "turn limit": ("--max-turns 2", [text("Partial."), LOOK], "LimitError: The turn limit of 2 was reached"),
    "budget": ("--max-budget-usd 0.002", [text("Partial."), LOOK], "LimitError: The budget of $0.002 is spent"),
    "invalid output": (SCHEMA, structured([{"n": "x"}]), "did not fit the schema"),
    "no output": (SCHEMA, text("Partial."), "gave no structured answer"),
}


@pytest.mark.parametrize("names", [list(ENDINGS)[:3], list(ENDINGS)[3:]], ids=["retried", "others"])
def test_every_ending_is_a_short_true_error(kernel, model, names):
    for name in names:
        flags, reply, message = ENDINGS[name]
        model.respond = lambda request, reply=reply: reply
        cell = kernel.run(f"%%agent --new --cache off -o result {flags}\nfailing prompt")
        assert message in cell.error, name
        assert len(cell.traceback) == 1 and len(cell.error) < 500, name
        assert kernel.value("_run.status, 'result' in globals()") == ["failed", False], name
        assert ("Partial." in cell.words) == ("Partial." in str(reply)), name
        assert "Done" not in cell.words and " running" not in cell.words, name
        assert_next_cell_works(kernel, model)
        if isinstance(reply, HttpError) or name == "refusal":
            assert "failing prompt" not in model.requests[-1].text, name


def test_a_budget_holds_for_each_cell(kernel):
    for _ in range(3):
        assert "Done" in kernel.ok("%%agent --max-budget-usd 0.002\ngo").words


def test_a_change_of_environment_or_folder_between_cells(kernel, model):
    model.script("Remember me.")
    kernel.ok("%agent first")
    kernel.ok("import os\nkey = os.environ.pop('ANTHROPIC_API_KEY')")
    assert kernel.run("%agent go").error.startswith("CredentialsError: No valid credentials were found. Set ANTHROPIC")
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        kernel.ok(f"os.environ.update(ANTHROPIC_API_KEY=key, ANTHROPIC_BASE_URL={url!r})")
        assert f"Cannot reach {url}" in kernel.run("%agent go").error
    kernel.ok(f"os.environ['ANTHROPIC_BASE_URL'] = {model.url!r}\nos.mkdir('sub')\nos.chdir('sub')")
    Path("sub/here.txt").touch()
    model.script(tool("Glob", pattern="*.txt"))
    kernel.ok("%agent last")
    assert model.requests[-1].results == ["here.txt"]
    assert "Remember me." in model.requests[-1].text


def test_a_stalled_stream_says_so_and_can_go_on(kernel, model, gate):
    model.script(WHOLE.held(gate))
    cell = kernel.submit("%%agent\ngo")
    kernel.see(cell, "The whol")
    kernel.until(lambda: "Stalled: nothing from the model" in kernel.live_html(cell), 30)
    gate.set()
    assert "The whole answer. Done" in kernel.finish(cell).words


def test_an_interrupt_in_each_state(start_kernel, model, gate):
    kernel = start_kernel(page=True)
    states = [
        ("", WHOLE.held(gate, at=0), "Starting"),
        ("", WHOLE.held(gate, at=0), "Writing"),
        ("", thinking("Let me see.").held(gate), "Thinking"),
        ("", LOOK.held(gate), "writing"),
        (SCHEMA, structured([{"n": 1}] * 9).held(gate), "provisional"),
        ("", HttpError(429), "Retry 1"),
        ("", tool("Bash", command="ls"), "Run this shell command?"),
        ("--allow Bash", tool("Bash", command="sleep 100"), "Running Bash"),
        ("--allow python", tool("python", code="import asyncio\nprint(1 + 1)\nawait asyncio.sleep(100)"), "(100) 2"),
    ]
    for flags, reply, sign in states:
        model.respond = lambda request, reply=reply: reply
        cell = kernel.submit(f"%%agent {flags}\ngo")
        kernel.until(lambda cell=cell: cell.widget) if sign == "Starting" else kernel.see(cell, sign)
        kernel.manager.interrupt_kernel()
        assert kernel.finish(cell).error.startswith("KeyboardInterrupt"), sign
        assert "Stopped" in cell.words and "provisional" not in cell.words, sign
        assert_next_cell_works(kernel, model)
    until(lambda: not descendants(kernel.pid, "sleep") and len(descendants(kernel.pid, "claude")) == 1)


INTERRUPT_AFTER_DISPLAY = """
import signal, sys, agent_notebook
agent, rows = agent_notebook.Agent(), [1, 2]

def interrupt_after_display(calls):
    publisher = get_ipython().display_pub

    def count(frame, event, _):
        nonlocal calls
        if event == "call" and (calls := calls - 1) < 0:
            sys.setprofile(None)
            signal.raise_signal(signal.SIGINT)

    def publish(*args, **options):
        del publisher.publish
        publisher.publish(*args, **options)
        sys.setprofile(count)

    publisher.publish = publish
"""


@pytest.mark.parametrize(
    ("code", "moments"),
    [
        ("%agent go", range(24)),
        ("agent.run('go')", range(0, 24, 3)),
        ("agent.map(rows, '{value}')", range(0, 24, 3)),
        ("agent.start('go')", [0]),
        ("%agent --bg go", [0]),
    ],
)
def test_an_interrupt_just_as_the_widget_appears(kernel, model, gate, code, moments):
    model.respond = lambda request: WHOLE.held(gate, at=0)
    kernel.ok(INTERRUPT_AFTER_DISPLAY)
    for calls in moments:
        cell = kernel.run(f"interrupt_after_display({calls})\n{code}")
        assert "Stopped" in cell.words, calls
        assert cell.traceback == ["KeyboardInterrupt: the run was stopped."], calls
    assert_next_cell_works(kernel, model)


def test_the_cli_killed_when_idle_and_when_busy(kernel, model):
    model.script("Remember me.", [text("Partial."), tool("Bash", command="sleep 100; echo")])
    kernel.ok("%agent first")
    processes = descendants(kernel.pid)
    descendants(kernel.pid, "claude")[0].kill()
    until(lambda: not any(map(is_alive, processes)))
    cell = kernel.submit("%agent --allow Bash second")
    [command] = until(lambda: descendants(kernel.pid, "sleep"))
    assert "Remember me." in model.requests[-1].text
    descendants(kernel.pid, "claude")[0].kill()
    assert "The agent's process ended" in kernel.finish(cell).error
    assert "Partial." in cell.words and "cost unknown" in cell.words
    until(lambda: not is_alive(command))
    assert_next_cell_works(kernel, model)
    assert "Remember me." in model.requests[-1].text


def test_reloading_the_extension(start_kernel, model):
    kernel = start_kernel(page=True)
    model.script("Remember me.", tool("python", code="1"))
    kernel.ok("%agent first")
    kernel.ok("%reload_ext agent_notebook\n%reload_ext agent_notebook")
    cell = kernel.submit("%agent and now?")
    kernel.answer(cell, "allow")
    assert kernel.finish(cell).status == "ok"
    assert "Remember me." in model.requests[-1].text
    assert len(descendants(kernel.pid, "claude")) == 1
    kernel.ok("%unload_ext agent_notebook")
    assert "not found" in kernel.run("%%agent\ngo").stderr
    assert descendants(kernel.pid) == []


def test_a_user_who_applied_nest_asyncio(kernel, model):
    kernel.ok("import nest_asyncio\nnest_asyncio.apply()")
    model.script(tool("python", code="import asyncio\nawait asyncio.sleep(0.1, 'awaited')"))
    cell, after = kernel.submit("%%agent --allow python --no-raise-error\ngo"), kernel.submit("print('queued')")
    assert kernel.finish(after).stdout == "queued\n"
    if sys.version_info >= (3, 14):
        assert "nest_asyncio breaks asyncio" in cell.words
    else:
        assert model.requests[-1].results == ["'awaited'"]


def test_twenty_thousand_deltas_stay_far_under_the_servers_rate_limit(kernel, model):
    answer = "".join(f"word{n:05} " for n in range(2000))
    model.script(text(answer).paced(chunk=1))
    cell = kernel.ok("%%agent\ngo")
    assert answer.strip() in cell.words
    assert len(kernel.widget_messages) < 10 + 30 * kernel.value("_run._transcript.summary.duration")
    kernel.see(cell, answer.strip())


def test_many_cells_leave_no_threads_processes_or_files_behind(kernel, model):
    model.respond = lambda request: structured([]) if "StructuredOutput" in request.tools else "Fine."

    def usage(cells):
        for number in range(cells):
            kernel.ok(f"%agent {'--schema n:int' * (number % 10 == 0)} prompt {number}", f"cell{number % 15}")
        until(lambda: len(descendants(kernel.pid)) == 2)  # the CLI and its supervisor
        return psutil.Process(kernel.pid).num_threads(), psutil.Process(kernel.pid).num_fds()

    threads, files = usage(12)
    later_threads, later_files = usage(42)
    assert later_threads <= threads + 1  # a bounded pool may still be filling
    assert later_files <= files + 2
