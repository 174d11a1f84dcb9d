"""What agent code's threads and subprocesses put out goes to the call or the run's cell, and never to another."""

import json
from pathlib import Path

from agent_notebook._records.checksum import sealed
from agent_notebook.testing import text, tool

SETUP = """import multiprocessing, os, subprocess, threading
from concurrent.futures import ThreadPoolExecutor
from IPython.display import Markdown
pool, in_call, printed, late = ThreadPoolExecutor(1), threading.Event(), threading.Event(), threading.Event()"""
USERS_THREAD = "threading.Thread(target=lambda: (in_call.wait(), print('mine', flush=True), printed.set())).start()"
SPAWN = """in_call.set(); printed.wait()
os.system('echo system')
subprocess.run(['echo', 'run'])
!echo bang
def finish(worker):
    worker.start()
    worker.join()
finish(threading.Thread(target=lambda: (print('thread'), display(Markdown('drawn')))))
finish(multiprocessing.get_context('fork').Process(target=print, args=['forked']))
pool.submit(print, 'pool').result()
finish(threading.Thread(target=lambda: 1 / 0))"""
OUTLAST = """slow = subprocess.Popen('read line; echo slow process', shell=True, stdin=subprocess.PIPE)
def outlast():
    late.wait()
    print('slow thread')
    display(Markdown('slow display'))
    slow.communicate(b'\\n')
(thread := threading.Thread(target=outlast)).start()"""


def test_a_background_run_keeps_what_it_spawns_and_leaves_the_users_alone(kernel, model, gate):
    model.script([text("Wait.").held(gate), tool("python", code=SPAWN)], "Done.")
    kernel.ok(SETUP)
    cell = kernel.ok("%%agent --bg --allow python\ngo", "run")
    users = kernel.ok(USERS_THREAD, "user")
    gate.set()
    kernel.until(lambda: "Done." in cell.words)
    [result] = model.requests[-1].results
    expected = ["system", "run", "bang", "thread", "forked", "pool"]
    assert [line for line in result.splitlines() if line in [*expected, "mine"]] == expected
    assert "ZeroDivisionError" in result
    assert result.endswith("[Displayed: Markdown]\ndrawn")
    assert "system run bang thread" in cell.words
    assert cell.outputs[-1]["text/markdown"] == "drawn"
    assert (users.stdout, users.stderr, users.outputs) == ("mine\n", "", [])
    assert kernel.ok("pool.submit(print, 'my task').result()").stdout == "my task\n"


def test_what_outlasts_its_call_goes_to_the_runs_cell(kernel, model):
    model.script(tool("python", code="%%bash\necho first"), tool("python", code=OUTLAST), "Done.")
    kernel.ok(SETUP)
    cell = kernel.ok("%%agent --allow python\ngo", "run")
    assert kernel.ok("%%bash\necho my shell").stdout == "my shell\n"
    users = kernel.ok("late.set(); thread.join(); print('mine')", "user")
    kernel.until(lambda: "slow process" in cell.stdout)
    assert (cell.stdout, cell.outputs[-1]["text/markdown"]) == ("slow thread\nslow process\n", "slow display")
    assert (users.stdout, users.outputs) == ("mine\n", [])
    assert kernel.value("os.system.__module__, subprocess.Popen.__init__.__module__") == ["posix", "subprocess"]


def test_a_replay_compares_it_unless_the_record_was_made_without_it(kernel, model):
    def run_with(word):
        kernel.ok(f"import os; os.environ['WORD'] = {word!r}", "word")
        return kernel.run("%%agent --allow python\ngo", "run")

    model.script(tool("python", code="import os\nprint('a')\nos.system('echo $WORD')\nprint('b')"), "Done.")
    assert run_with("old").status == run_with("old").status == "ok"
    assert "another result" in run_with("new").error

    [path] = Path(".agent_notebook/turns").glob("*.json")
    record = json.loads(path.read_text())
    del record["compares_spawned"]
    [call] = [block for block in record["blocks"] if block["kind"] == "call"]
    call["outputs"] = [{"text": "a\nb\n"}]
    path.write_text(json.dumps(sealed(record)))
    asked = len(model.requests)
    assert (run_with("new").status, len(model.requests)) == ("ok", asked)
