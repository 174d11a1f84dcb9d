"""A chart, an image or a Styler that is the answer is shown, once."""

from pathlib import Path

from agent_notebook.testing import structured, tool

SETUP = """import altair as alt, matplotlib.figure, matplotlib.pyplot as plt, pandas as pd, PIL.Image, plotly.io
import plotly.graph_objects as go
from pandas.io.formats.style import Styler
plotly.io.renderers.default = 'plotly_mimetype'"""
HOLD_THE_END = """
import os, pathlib
from agent_notebook._core.transcript import Transcript
os.mkfifo('gate')
Transcript.finish = lambda *args, finish=Transcript.finish: pathlib.Path('gate').read_text() and finish(*args)"""
KINDS = [
    ("go.Figure", "go.Figure(go.Bar(y=[3, 1]))", "vnd.plotly"),
    ("alt.Chart", "alt.Chart(alt.Data(values=[{'a': 41}])).mark_bar().encode(x='a:Q')", '{"a": 41}'),
    ("plt.Figure", "matplotlib.figure.Figure(); made.add_subplot().plot([1, 2]);", "data:image/png"),
    ("plt.Figure", "plt.figure(layout='constrained'); plt.plot([1, 2]); plt.title('t');", "data:image/png"),
    ("PIL.Image.Image", "PIL.Image.new('RGB', (9, 9))", "data:image/png"),
    ("Styler", "pd.DataFrame({'a': [1]}).style.highlight_max(color='gold')", "background-color:gold"),
]


def assert_shown_once(kernel, number, ending):
    schema, code, sign = KINDS[number]
    cell = kernel.ok(f"%%agent --new --allow python --schema {schema}\nchart {number} {len(ending)}")
    drawn = cell.html + " ".join(kind for bundle in cell.outputs for kind in bundle)
    assert drawn.count(sign) == 1, (code, ending)
    assert "computed in Python as made" in cell.words
    kernel.ok("del made")


def test_it_is_shown_once_whether_or_not_the_code_showed_it_and_on_replay(kernel, model):
    kernel.ok(SETUP)
    for ending in ("", "\ndisplay(made)"):
        for number, (_, code, _) in enumerate(KINDS):
            model.script(tool("python", code=f"made = {code}{ending}"), structured({"variable": "made"}))
            assert_shown_once(kernel, number, ending)
    asked = len(model.requests)
    kernel.ok("%reload_ext agent_notebook")
    for number in range(len(KINDS)):
        assert_shown_once(kernel, number, "")
    assert len(model.requests) == asked


def test_the_cell_has_it_before_the_run_ends_so_that_no_page_draws_a_second(start_kernel, model):
    kernel = start_kernel(page=True)
    kernel.ok(SETUP + HOLD_THE_END)
    model.script(tool("python", code="made = go.Figure(go.Bar(y=[3, 1]))"), structured({"variable": "made"}))
    cell = kernel.submit("%%agent --allow python --schema go.Figure\nchart")

    def charts():
        return sum("vnd.plotly" in kind for bundle in cell.outputs for kind in bundle)

    kernel.until(charts)
    Path("gate").write_text("open")
    assert (kernel.finish(cell).status, charts()) == ("ok", 1)
