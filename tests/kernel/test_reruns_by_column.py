"""Running an agent cell again after the user's own cells."""

from agent_notebook.testing import tool

LOAD = "import pandas as pd\ndf = pd.DataFrame({'price': [100.0, 100], 'units': [2, 3]})\ncutoff = 10"


def test_a_change_is_made_once_and_the_users_work_stays(start_kernel, model):
    codes = {"VAT": "df['price'] *= 1.2", "cents": "df['price'] *= 100", "cutoff": "cutoff = 50", "nothing": "pass"}
    model.respond = lambda request: "Done." if request.results else tool("python", code=codes[request.prompt])
    kernel = start_kernel(env={"AGENT_NOTEBOOK_ALLOW": "python"})
    for prompt, mine, expected in [
        ("VAT", "df['revenue'] = df.units * df.price", {"price": [120, 120], "units": [2, 3], "revenue": [240, 360]}),
        ("cents", "df.loc[1, 'units'] = 1", {"price": [10_000, 10_000], "units": [2, 1]}),
    ]:
        assert "estored" not in kernel.ok(LOAD, "load").words + kernel.ok(f"%agent {prompt}", "agent").words
        kernel.ok(mine, "mine")
        assert "Restored df." in kernel.ok(f"%agent {prompt}", "agent").words
        assert kernel.value("df.to_dict('list')") == expected
    kernel.ok(LOAD.replace("100.0", "7.0"), "load")
    assert "estored" not in kernel.ok("%agent cutoff", "agent").words
    kernel.ok(LOAD.replace("cutoff = 10", "cutoff = 50"), "load")
    assert "estored" not in kernel.ok("%agent nothing", "agent").words
    assert kernel.value("cutoff") == 50


def test_frames_that_were_handed_over_are_freed(start_kernel, model):
    code = "big = pd.DataFrame({'a': range(2_000_000)}); alive.append(weakref.ref(big))"
    kernel = start_kernel(env={"AGENT_NOTEBOOK_ALLOW": "python"})
    kernel.ok("import gc, weakref, pandas as pd\nalive = []")
    for number in range(3):
        model.script(tool("python", code=code), tool("StructuredOutput", variable="big"))
        kernel.ok(f"%agent --schema pd.DataFrame -o out make {number}", f"cell-{number}")
    kernel.ok("held = list(alive)\ndel big, out")
    kernel.ok("%agent_undo 3")
    kernel.ok("_agent.close()\ngc.collect()")
    assert kernel.value("[frame() is None for frame in held]") == [True] * 3
