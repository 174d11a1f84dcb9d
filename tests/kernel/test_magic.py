"""The magic in a real kernel."""

import time

import pytest
from support.kernel import WIDGET
from support.waiting import descendants, is_alive, until

from agent_notebook.testing import HttpError, structured, text, tool


def test_a_cell_streams_lists_calls_fills_a_table_and_binds_it(kernel, model, gate):
    rows = structured([{"n": 1, "ok": None}, {"n": None, "ok": True}]).held(gate, at=33)
    model.script([text("Let me **look**."), tool("Glob", pattern="*.csv")], rows)
    cell = kernel.submit('%%agent -o t --schema "n: int?, ok: bool?"\nMake a table')
    after = kernel.submit("print(t.dtypes.astype(str).tolist(), len(t))")
    kernel.see(cell, "1 row × 2 columns provisional")
    kernel.see(cell, "Let me look. 1 tool call ✓ Listing *.csv done")
    gate.set()
    assert kernel.finish(after).stdout == "['Int64', 'boolean'] 2\n"
    [saved] = cell.outputs
    assert WIDGET not in saved
    assert "2 rows × 2 columns · written by the model Done · scripted model, not Claude · turn 1" in cell.words
    assert "Let me **look**.\n[Listing] *.csv (done)\nn     ok\n1     null" in saved["text/plain"]
    kernel.until(lambda: kernel.live_html(cell) in cell.html)
    assert [batch["n"] for batch in kernel.widget_messages] == list(range(1, len(kernel.widget_messages) + 1))


def test_prompts_reach_the_model_unchanged(kernel, model):
    body = 'explain {"a": 1}, {n: n*2 for n in xs}, $HOME and >>> 1+1\n>>> 2\n... 3\n  In [1]: x?'
    for source, prompt in [
        (f"\n%%agent\n{body}\n", body),
        ("%agent what's in df?", "what's in df?"),
        ("x = 1\nif x:\n    r = %agent --new is {x} $x big?\n", "is {x} $x big?"),
        ("%%agent all on one line", "all on one line"),
        ("%%agent --new\r\nwindows\r\n", "windows"),
    ]:
        cell = kernel.ok(source)
        assert (model.requests[-1].prompt, len(cell.outputs), cell.payload) == (prompt, 1, [])
    assert "--max-budget-usd X" in kernel.ok("%agent?").payload[0]["data"]["text/plain"]


def test_what_out_binds(kernel, model):
    model.script([text("Looking."), tool("Glob", pattern="*")], "The answer.", structured({"n": 1}))
    model.script(structured([{"n": 2}]))
    kernel.ok("import dataclasses\n@dataclasses.dataclass\nclass Count:\n    n: int")
    kernel.ok("%%agent -o said\ngo")
    kernel.ok("%%agent -o one --schema Count\ngo")
    kernel.ok("%config AgentMagics.backend = 'Polars'")
    kernel.ok("%%agent -o many --schema list[Count]\ngo")
    assert kernel.value("said, one == Count(1), many.to_dicts()") == ["The answer.", True, [{"n": 2}]]
    assert kernel.value("_agent.runs[-1] is _run") is True


def test_usage_errors_come_before_anything_is_spent(kernel, model):
    for line, message in [
        ("--shema x", "no flag --shema"),
        ('--schema "n: integr"', "unknown type 'integr'"),
        ("--schema Gone", "no variable 'Gone'"),
        ("--tools Raed", "--tools names the unknown tool 'Raed'"),
        ("--allow Bsh", "--allow names the unknown tool 'Bsh'"),
        ("--using _agent -i gone", "no variable 'gone'"),
        ("stray words", "'stray words' is not a flag"),
    ]:
        cell = kernel.run(f"%%agent {line}\ngo")
        assert (cell.status, cell.outputs) == ("error", [])
        assert cell.stderr.startswith("UsageError") and message in cell.stderr
    assert "prompt is empty" in kernel.run("%%agent").stderr
    assert model.requests == []


def test_a_failure_halts_run_all_and_leaves_the_variable_alone(kernel, model):
    kernel.ok("t = 'old'")
    model.respond = lambda request: "Only prose."
    cell, after = kernel.submit('%%agent -o t --schema "n: int"\ngo'), kernel.submit("t = 'ran'")
    assert kernel.finish(after).status == "aborted"
    assert cell.traceback == [
        "AgentError: The model gave no structured answer. Read its reply, then reword the prompt."
    ]
    assert "Failed. The model gave no structured answer" in cell.words
    assert kernel.value("t, _run.status, _run.text[:11]") == ["old", "failed", "Only prose."]
    model.respond = lambda request: HttpError(404)
    assert "does not offer the model 'nope'" in kernel.ok("%%agent -o t --no-raise-error --model nope\ngo").words
    assert kernel.value("t") is None


def test_interrupt_keeps_the_partial_answer_and_the_conversation(kernel, model, gate):
    model.script(text("A" * 40).held(gate), "BBB")
    cell, after = kernel.submit("%%agent -o t\nlong"), kernel.submit("print('ran')")
    kernel.see(cell, "A" * 20)
    processes, asked = descendants(kernel.pid, "claude"), time.monotonic()
    kernel.manager.interrupt_kernel()
    kernel.finish(cell)
    assert time.monotonic() - asked < 5  # the benchmark has the exact figure
    assert kernel.finish(after).status == "aborted"
    assert cell.traceback == ["KeyboardInterrupt: the run was stopped."]
    assert "A" * 20 + " Stopped" in cell.words
    kernel.ok("%%agent -o t\nnext")
    assert kernel.value("t") == "BBB"
    assert descendants(kernel.pid, "claude") == processes


def test_a_run_as_the_last_expression_shows_once(start_kernel, model):
    kernel = start_kernel(load=False, fresh=True)
    model.script("Hello.")
    cell = kernel.ok("from agent_notebook import *\nagent = Agent()\nagent.run('go')")
    assert cell.words.count("Hello.") == 1
    assert kernel.ok("agent.runs[0]").words == cell.words
    assert kernel.ok("run = agent.run('go', display=False)").outputs == []
    assert "The script has run out." in kernel.ok("AgentWidget(run)").words
    boxed = kernel.ok("import ipywidgets\nipywidgets.Tab([AgentWidget(run)])")
    assert WIDGET in boxed.outputs[0]


def test_config_sets_defaults_and_flags_hold_for_one_cell(kernel, model):
    kernel.ok("%config AgentMagics.model = 'claude-sonnet-4-6'\n%config AgentMagics.tools = 'read, GLOB'")
    kernel.ok("%%agent --model claude-opus-4-6 --effort low --system 'Be curt.' --tools none\ngo")
    kernel.ok("%%agent\ngo")
    flagged, plain = model.requests
    assert (flagged.body["model"], flagged.tools) == ("claude-opus-4-6", [])
    assert flagged.body["output_config"]["effort"] == "low"
    assert (plain.body["model"], plain.tools) == ("claude-sonnet-4-6", ["Glob", "Read"])
    assert ("Be curt." in flagged.text, "Be curt." in plain.text) == (True, False)


def test_status_names_the_setup_and_its_problems_but_no_secret(kernel, model):
    kernel.ok("%agent go")
    status = kernel.ok("%agent_status").stdout
    for fact in ("scripted model", "ANTHROPIC_API_KEY", "1 in this conversation", "est. $0.00", "claude-agent-sdk"):
        assert fact in status
    assert "dummy-key" not in status
    assert "Problem" not in status
    assert "No credentials" in kernel.ok("import os\ndel os.environ['ANTHROPIC_API_KEY']\n%agent_status").stdout


def test_tab_completes_flags_and_names(kernel):
    kernel.ok("sales = salt = 1")
    assert kernel.complete("%%agent --m") == ["--map", "--max-budget-usd", "--max-turns", "--model"]
    assert kernel.complete("%%agent --new -i sal") == ["sales", "salt"]
    assert kernel.complete("%agent --allow Read,We") == ["WebFetch", "WebSearch"]
    assert kernel.complete("%%agent --cache r") == ["refresh"]
    assert "print" in kernel.complete("pri")


@pytest.mark.parametrize("ending", ["kill", "restart"])
def test_no_process_outlives_the_kernel(start_kernel, model, ending):
    kernel = start_kernel(fresh=True)
    model.script(tool("Bash", command="sleep 100; echo done"))
    kernel.submit("%%agent --allow Bash\ngo")
    until(lambda: descendants(kernel.pid, "sleep"))
    processes = descendants(kernel.pid)
    kernel.manager.provisioner.process.kill() if ending == "kill" else kernel.manager.restart_kernel()
    until(lambda: not any(map(is_alive, processes)), 10)
    assert len(model.requests) == 1
