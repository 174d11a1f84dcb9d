import asyncio
import queue
import subprocess
import sys
import threading

import pytest

from agent_notebook import AgentWidget
from agent_notebook.testing import structured, text


def test_callbacks_come_once_in_order_and_outlive_one_that_fails(agent, model, gate, caplog, capsys):
    model.script(text("The first.").held(gate), "The second.")
    run, calls = agent.start("one", display=False), queue.Queue()
    run.add_done_callback(lambda ended: calls.put((ended, ended.status)))
    run.add_done_callback(lambda _: 1 / 0)
    run.add_done_callback(lambda _: sys.exit("Bye"))
    run.add_done_callback(lambda _: calls.put(agent.run("two", display=False).answer))
    assert calls.empty()
    gate.set()
    assert [calls.get(timeout=60), calls.get(timeout=60)] == [(run, "done"), "The second."]
    assert run.wait().answer == "The first."
    assert "ZeroDivisionError" in caplog.text
    run._ipython_display_()
    assert "A done callback failed. ZeroDivisionError" in capsys.readouterr().out

    run.add_done_callback(lambda _: calls.put(threading.current_thread()))
    assert calls.get_nowait() is threading.current_thread()
    assert calls.empty()


def test_callbacks_hear_of_a_failure_and_of_a_stop(agent, model, gate):
    model.script(text("Never finished.").held(gate))
    stopped, ended = agent.start("one", display=False), queue.Queue()
    stopped.add_done_callback(lambda run: ended.put(run.status))
    stopped.stop()
    assert ended.get(timeout=60) == "stopped"
    gate.set()
    agent.start("two", display=False, cache="only").add_done_callback(lambda run: ended.put(run.status))
    assert ended.get(timeout=60) == "failed"
    with pytest.raises(ValueError, match="Give a function"):
        stopped.add_done_callback(None)
    with pytest.raises(ValueError, match="cannot be async"):
        stopped.add_done_callback(asyncio.sleep)


def test_a_script_does_not_exit_before_its_callback():
    script = """
import threading
from agent_notebook import Agent
def after_main(run):
    if threading.current_thread() is not threading.main_thread():
        threading.main_thread().join()
    print("called", run.status)
run = Agent().start("go", display=False)
run.add_done_callback(after_main)
run.wait()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "called done\n"


def test_the_widget_takes_the_arguments_of_run(agent, model):
    model.script(structured([{"n": 3}]))
    chat = AgentWidget(agent)
    run = chat.ask("Count.", inputs={"word": "kettle"}, schema="n: int", append_system="Be exact.", model="a-model")
    assert run.wait().structured_output == [{"n": 3}]
    assert [word for word in ("kettle", "Be exact.", "a-model") if word not in model.requests[0].text] == []
    with pytest.raises(ValueError, match="no option 'modle'"):
        chat.ask("Count.", modle="x")
    assert chat.ask("Plain.").wait().structured_output is None
