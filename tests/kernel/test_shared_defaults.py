"""`_agent` and the magics share their defaults, and a map's cell loses and repeats nothing."""

from agent_notebook.testing import HttpError


def test_the_agent_follows_config(kernel, model):
    model.respond = lambda request: "Fine."
    kernel.ok("%config AgentMagics.model = 'claude-haiku-4-5'\n%config AgentMagics.system = 'Be terse.'")
    kernel.ok("%config AgentMagics.tools = 'Read'\n%config AgentMagics.backend = 'polars'")
    kernel.ok("from agent_notebook import AgentWidget\n_agent.run('one')\n_agent.start('two').wait()")
    kernel.ok("AgentWidget(_agent).ask('three').wait()")
    kernel.ok("frame = _agent.map(['a'], '{value}')\ntrial = _agent.compare(['b'], '{value}')")
    assert [request.body["model"] for request in model.requests] == ["claude-haiku-4-5"] * 5
    assert all("Be terse." in str(request.body["system"]) for request in model.requests)
    assert [len(request.body.get("tools", ())) for request in model.requests] == [1, 1, 1, 0, 0]
    assert kernel.value("type(frame).__module__").startswith("polars")

    kernel.ok("rows = ['a', 'b']\n%agent --map rows -o same {value}")
    assert len(model.requests) == 5  # the magic replays what Python recorded
    kernel.ok("%config AgentMagics.confirm_usd = 1e-6")
    assert "LimitError" in kernel.run("_agent.map(range(50), **trial.best)").error
    kernel.ok("%config AgentMagics.confirm_usd = None\n%config AgentMagics.max_budget_usd = 0.002")
    assert "LimitError" in kernel.run("_agent.map(range(500), **trial.best)").error
    assert len(model.requests) < 50


def test_out_is_left_alone_when_no_row_was_done_and_rows_show_once(start_kernel, model):
    kernel = start_kernel(page=True)
    model.respond = lambda request: HttpError(404) if "sonet" in request.body["model"] else "Fine."
    kernel.ok("rows = ['a', 'b']")
    kernel.ok("%%agent --map rows -o out\n{value}")
    kernel.ok("%%agent_compare rows -o trial\n{value}")
    kernel.ok("good = out, trial")
    assert kernel.run("%%agent --map rows -o out --model sonet\n{value}").status == "error"
    assert kernel.run("%%agent_compare rows -o trial --model sonet\n{value}").status == "error"
    kernel.ok("%%agent --map rows -o out --model sonet --bg\n{value}")
    kernel.until(lambda: kernel.value("out is not None"))
    assert kernel.value("out is good[0], trial is good[1]") == [True, True]

    for source in ("%%agent --map rows\n{value}\n\n\n", "%agent --map rows {value}"):
        assert len(kernel.ok(source).outputs) == 1
        assert kernel.value("_.answer.tolist()") == ["Fine."] * 2
    kernel.ok("frame = %agent --map rows {value}")
    assert kernel.value("len(frame)") == 2
    assert sum("sonet" not in request.body["model"] for request in model.requests) == 2
