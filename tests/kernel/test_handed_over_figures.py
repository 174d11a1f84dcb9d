"""A chart, an image or a Styler that is the answer is shown, once."""

from agent_notebook.testing import structured, tool

SETUP = """import altair as alt, matplotlib.figure, matplotlib.pyplot as plt, pandas as pd, PIL.Image, plotly.io
import plotly.graph_objects as go
from pandas.io.formats.style import Styler
plotly.io.renderers.default = 'plotly_mimetype'"""
KINDS = [
    ("go.Figure", "go.Figure(go.Bar(y=[3, 1]))", "vnd.plotly"),
    ("alt.Chart", "alt.Chart(alt.Data(values=[{'a': 41}])).mark_bar().encode(x='a:Q')", '{"a": 41}'),
    ("plt.Figure", "matplotlib.figure.Figure(); made.add_subplot().plot([1, 2]);", "data:image/png"),
    ("plt.Figure", "plt.figure(layout='constrained'); plt.plot([1, 2]); plt.title('t');", "data:image/png"),
    ("PIL.Image.Image", "PIL.Image.new('RGB', (9, 9))", "data:image/png"),
    ("Styler", "pd.DataFrame({'a': [1]}).style.highlight_max(color='gold')", "background-color:gold"),
]


def test_it_is_shown_once_whether_or_not_the_code_showed_it_and_on_replay(kernel, model):
    kernel.ok(SETUP)
    for number, (schema, code, sign) in enumerate(KINDS):
        for ending in ("", "\ndisplay(made)"):
            model.script(tool("python", code=f"made = {code}{ending}"), structured({"variable": "made"}))
            source = f"%%agent --new --allow python --schema {schema}\nchart {number} {len(ending)}"
            for is_replay in (False, True) if not ending else (False,):
                asked, cell = len(model.requests), kernel.ok(source, source)
                assert (len(model.requests) == asked) == is_replay
                drawn = cell.html + " ".join(kind for bundle in cell.outputs for kind in bundle)
                assert drawn.count(sign) == 1, (code, ending, is_replay)
                assert "computed in Python as made" in cell.words
