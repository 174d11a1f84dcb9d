"""A re-run asks before it repeats a change that was loaded back, or overwrites the user's work."""

import re

from agent_notebook.testing import tool

LOAD = "import pandas as pd\ndf = pd.DataFrame({'price': [10.1, 20.7, 30.3]})"
CODES = {"double": "df['price'] *= 2", "drop": "df = df[df.price > 15]", "out": "out = df * 2"}


def start(start_kernel, model):
    model.respond = lambda request: "Done." if request.results else tool("python", code=CODES[request.prompt])
    return start_kernel(env={"AGENT_NOTEBOOK_ALLOW": "python"})


def test_a_checkpoint_holds_the_change_and_a_source_does_not(start_kernel, model):
    kernel = start(start_kernel, model)

    def load_back():
        kernel.ok("df.to_csv('ck.csv', index=False)", "save")
        kernel.ok("df = pd.read_csv('ck.csv')", "back")

    for prompt, left in [("double", [20.2, 41.4, 60.6]), ("drop", [20.7, 30.3])]:
        kernel.ok(LOAD, "load")
        kernel.ok(f"%agent {prompt}", "agent")
        load_back()
        for _ in range(2):
            assert "may still be in df" in kernel.run(f"%agent {prompt}", "agent").error
        assert kernel.value("df.price.tolist()") == left
        for source in (LOAD, LOAD.replace("10.1", "11.5"), LOAD):
            kernel.ok(source, "load")
            words = kernel.ok(f"%agent {prompt}", "agent").words
            assert "estored" not in re.sub("<notebook_context>.*?</notebook_context>", "", words)
        load_back()
        assert "values that the agent left: df." in kernel.ok("%agent_undo").words


def test_a_created_variable_that_the_user_changed_is_not_overwritten(start_kernel, model):
    kernel = start(start_kernel, model)
    for _ in range(3):
        for code, cell in [(LOAD, "load"), ("%agent out", "agent"), ("out['mine'] = 1", "mine")]:
            assert "estored" not in kernel.ok(code, cell).words
    for _ in range(2):
        assert "first run `my_out = out`" in kernel.run("%agent out", "agent").error
        assert kernel.value("list(out)") == ["price", "mine"]
    kernel.ok("my_out = out")
    kernel.ok("%agent out", "agent")
    assert kernel.value("list(out), list(my_out)") == [["price"], ["price", "mine"]]
