"""The agent on the notebook's live data."""

from pathlib import Path

from agent_notebook.testing import text, tool


def run_code(kernel, model, *codes):
    model.script([tool("python", code=code) for code in codes], "Done.")
    cell = kernel.ok("%%agent --allow python\ngo")
    return cell, model.requests[-1].results


def test_context_by_choice(kernel, model):
    kernel.ok("import pandas as pd\ndb_password = 'MARKER'\nsales = pd.DataFrame({'amount': [4321]})")
    cell = kernel.ok("%%agent\nwhat is there")
    assert "sales: pandas.DataFrame, 1 row (amount: int64)" in model.requests[0].text
    assert "Context sent · outlines of 2 variables" in cell.words
    assert "sales: pandas.DataFrame, 1 row (amount: int64)" in cell.words
    assert "4321" not in model.requests[0].text
    kernel.ok("%%agent --new --no-context -i sales\nlook")
    assert "4321" in model.requests[1].text
    assert "db_password" not in model.requests[1].text
    assert not any("MARKER" in request.text for request in model.requests)


def test_the_error_of_the_cell_just_before_goes_along(kernel, model):
    kernel.run('{}["price"]', "broken")
    for _ in range(2):
        kernel.ok("%agent why did that fail?", "ask")
        assert model.requests[-1].text.count("KeyError: 'price'") == 1
    assert r"{}[\"price\"]" in model.requests[-1].text
    assert "u001b" not in model.requests[-1].text
    kernel.ok("%agent --new and now?", "later")
    assert "KeyError" not in model.requests[-1].text
    kernel.run('{}["price"]', "broken")
    kernel.ok("%agent --new --no-context why?", "quiet")
    assert "KeyError" not in model.requests[-1].text


def test_code_runs_as_a_cell_would(kernel, model):
    kernel.ok("import asyncio, logging, threading\nlogging.basicConfig()\nx = 1\nlock = asyncio.Lock()\n40 + 2")
    before = kernel.value("len(In), get_ipython().execution_count")
    codes = [
        "x += 1\ny = threading.current_thread().name\nprint(y)\nx",
        "!echo shell\n%env SOME=thing",
        "async with lock:\n    await asyncio.sleep(0)\nawait asyncio.sleep(0, 'awaited')",
        "logging.warning('logged')\nx;",
        "display({'a': 1})\n{}['gone']",
        "def broken(:",
    ]
    cell, results = run_code(kernel, model, *codes)
    assert results[:4] == ["MainThread\n2", "shell\r\nenv: SOME=thing", "'awaited'", "WARNING:root:logged"]
    assert results[4].startswith("{'a': 1}\nLine 2: {}['gone']\nKeyError: 'gone'")
    assert "SyntaxError" in results[5]
    assert "created y rebound x done" in cell.words
    assert (cell.stdout, cell.stderr, len(cell.outputs)) == ("", "", 1)
    assert kernel.value("len(In), get_ipython().execution_count") == [n + 2 for n in before]
    assert kernel.value("_, _run.code") == [42, "\n\n".join(codes)]


def test_figures_and_frames_go_into_the_row_and_back_to_the_model(kernel, model):
    plot = "import matplotlib.pyplot as plt\nfigure, axes = plt.subplots()\naxes.plot([1, 2])\nfigure"
    cell, results = run_code(kernel, model, plot, "import pandas as pd\npd.DataFrame({'a': ['<b>x']})")
    assert cell.html.count('</details><img class="anb-figure"') == cell.html.count("<img") == 1
    assert model.requests[-1].text.count('"media_type": "image/png"') == 1
    assert "<td>&lt;b&gt;x</td>" in cell.html
    assert "<b>x" in results[1]
    assert kernel.ok("1").outputs == [{"text/plain": "1"}]


def test_huge_results_are_cut_and_labelled(kernel, model):
    noise = (
        "import io, os, PIL.Image, IPython.display\nfile = io.BytesIO()\n"
        "PIL.Image.frombytes('RGB', (850, 850), os.urandom(850 * 850 * 3)).save(file, 'png')\n"
        "assert file.tell() > 2e6\nIPython.display.Image(file.getvalue())"
    )
    cell, results = run_code(kernel, model, noise, "print('x' * 5_000_000, end='END')")
    assert '"type": "image"' in model.requests[-1].text
    assert len(results[1]) < 31_000
    assert "4,972,503 characters cut" in results[1]
    assert "END" in results[1]
    assert "characters cut" in cell.words
    assert "The script has run out." in kernel.ok("%agent next").words


def test_code_cannot_end_or_hang_the_kernel(start_kernel, model):
    kernel = start_kernel(stdin=True)
    codes = ["raise SystemExit(3)", "exit()", "input('?')", "import sys, asyncio\nawait asyncio.sleep(0)\nsys.exit()"]
    cell, results = run_code(kernel, model, *codes, "raise KeyboardInterrupt", "_agent.run('again')")
    for result, expected in zip(
        results, ["SystemExit: 3", "SystemExit", "cannot read input", "SystemExit"], strict=False
    ):
        assert expected in result
    assert kernel.value("[call.status for call in _run.tool_calls]") == ["failed"] * 6
    assert (cell.payload, kernel.prompts) == ([], [])


def test_interrupt_ends_an_endless_loop_even_one_that_catches_it(kernel, model):
    loop = "import time\nprint('looping')\nwhile True:\n    try:\n        time.sleep(9)\n    except:\n        pass"
    model.script(tool("python", code=loop))
    cell = kernel.submit("%%agent --allow python\ngo")
    kernel.see(cell, "pass looping")
    kernel.manager.interrupt_kernel()
    assert kernel.finish(cell).error.startswith("KeyboardInterrupt")
    assert kernel.value("_run.status, _run.tool_calls[0].status") == ["stopped", "stopped"]
    assert "The script has run out." in kernel.ok("%agent next").words


def test_awaiting_code_keeps_the_queued_cells(kernel, model):
    model.script(tool("python", code="import asyncio\nawait asyncio.sleep(0.2)\norder = [1]"))
    cells = [kernel.submit(code) for code in ("%%agent --allow python\ngo", "order.append(2)", "print(order)")]
    assert kernel.finish(cells[-1]).stdout == "[1, 2]\n"


def test_the_agent_proposes_a_cell_and_does_not_run_it(kernel, model):
    model.script(tool("propose_cell", code="proposed = 1"))
    cell = kernel.ok("%%agent\ngo")
    assert cell.payload == [{"source": "set_next_input", "text": "proposed = 1", "replace": False}]
    assert kernel.value("'proposed' in globals(), _run.code") == [False, ""]


def test_a_background_run_works_between_cells_and_binds_at_the_end(kernel, model, gate):
    model.script([text("Working.").held(gate), tool("python", code="order.append('agent'); print('mine')")], "Bound.")
    kernel.ok("import asyncio\norder = []")
    cell = kernel.ok("%%agent --bg -o later --allow python\ngo")
    assert kernel.value("later, _run.status") == [None, "running"]
    awaiting = kernel.submit(
        "print('in', flush=True)\nwhile not _run.tool_calls: await asyncio.sleep(0.01)\n"
        "await asyncio.sleep(0.5)\norder.append('cell')"
    )
    kernel.until(lambda: awaiting.stdout)
    gate.set()
    kernel.until(lambda: "Bound. Done" in cell.words)
    assert awaiting.stdout == "in\n"
    assert kernel.value("(_run.wait(), later, order)[1:]") == ["Bound.", ["cell", "agent"]]


def test_awaiting_a_run_lets_its_code_run(kernel, model):
    model.script(tool("python", code="import asyncio\nawait asyncio.sleep(0, 6 * 7)"))
    kernel.ok("run = await _agent.start('go', allowed_tools=['python'])")
    assert kernel.value("run.tool_calls[0].result") == "42"


def test_awaiting_code_while_the_loop_has_other_callbacks_due(kernel, model):
    model.script(tool("python", code="await asyncio.sleep(0, 6 * 7)"))
    kernel.ok(
        "import asyncio\nloop = asyncio.get_running_loop()\n"
        "woken = loop.create_future()\nloop.call_soon(woken.set_result, 1)\n"
        "loop.call_soon(lambda: [loop.call_soon(int) for _ in range(9)])\n"
        "await woken\nrun = _agent.run('go', allowed_tools=['python'])"
    )
    assert kernel.value("run.tool_calls[0].result") == "42"


def test_a_cell_never_runs_inside_background_code_that_awaits(kernel, model):
    code = "import asyncio, os\nprint(6 * 7)\nwhile not os.path.exists('go'): await asyncio.sleep(0.01)"
    code += "\nawait asyncio.sleep(0.5)"
    model.script(tool("python", code=code), "Over.")
    cell = kernel.ok("%%agent --bg --allow python\ngo")
    kernel.see(cell, "(0.5) 42")
    own = kernel.submit("print('private')\n_run.wait();")
    Path("go").touch()
    assert (kernel.finish(own).status, own.stdout) == ("ok", "private\n")
    assert model.requests[-1].results == ["42"]


def test_the_users_open_figures_are_left_alone(kernel, model):
    model.script([tool("python", code="1"), tool("python", code="plt.plot([3]);")])
    kernel.ok("%matplotlib inline\n%config InlineBackend.figure_formats = ['svg']\nimport matplotlib.pyplot as plt")
    cell = kernel.ok("plt.plot([1, 5])\nplt.title('Mine')\nrun = _agent.run('go', allowed_tools='python')")
    assert model.requests[-1].results[0] == "1"
    assert model.requests[-1].text.count('"media_type": "image/png"') == 1
    assert "Mine" in cell.outputs[-1]["image/svg+xml"]


def test_errors_and_output_that_ipython_shows_itself_reach_the_row(kernel, model):
    Path("bad.py").write_text("print('hi')\n1 / 0")
    kernel.ok("import pandas as pd\ndef load(d):\n    return d['gone']")
    failing = ["%run bad.py", "%%capture\n1 / 0", "type('Odd', (), {'__repr__': lambda _: 1 / 0})()"]
    others = ["%%bash\necho from bash", "len?", "pd.DataFrame({'a': [41]}).style", "load({})"]
    cell, results = run_code(kernel, model, *failing, *others, "import sys; print('a'); sys.stderr.write('');")
    assert all("ZeroDivisionError" in result for result in results[:3])
    assert kernel.value("[call.status for call in _run.tool_calls[:4]]") == ["failed"] * 3 + ["done"]
    assert (results[3], results[5]) == ("from bash", "a\n0 41")
    assert "number of items" in results[4]
    assert "In load: return d['gone']" in results[6]
    assert results[7] == "a"
    assert (cell.error, cell.stdout, cell.payload) == ("", "", [])


def test_no_more_code_runs_after_an_interrupt_that_ipython_swallows(kernel, model):
    model.script(tool("python", code="!echo $((6 * 7)); sleep 100\nafter = 1"))
    cell = kernel.submit("%%agent --allow python\ngo")
    kernel.see(cell, "after = 1 42")
    kernel.manager.interrupt_kernel()
    kernel.finish(cell)
    assert kernel.value("'after' in globals()") is False


def test_the_last_error_survives_an_inspector_and_a_mistyped_flag(kernel, model):
    kernel.run("1 / 0", "broken")
    kernel.client.execute("len(globals())", silent=True)
    kernel.run("%agent --nwe why", "ask")
    kernel.ok("%agent --new why", "ask")
    assert "ZeroDivisionError" in model.requests[-1].text


def test_out_does_not_take_a_variable_away_from_the_agent(kernel, model):
    kernel.ok("t = 5")
    assert "Use another name" in kernel.run("%agent -i t -o t --bg go").stderr
    model.script(tool("python", code="t"), "Five.")
    kernel.ok("%agent -o t --no-raise-error --allow python go")
    assert (model.requests[-1].results, kernel.value("t")) == (["5"], "Five.")
