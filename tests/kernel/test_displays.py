"""What agent code displays reaches the run's own cell as it was, and the model is told of it."""

import json
from pathlib import Path

from agent_notebook.testing import tool

PLOTLY = "application/vnd.plotly.v1+json"
IMPORTS = "from IPython.display import HTML, SVG, Latex, Markdown, clear_output\n"


def run_code(kernel, model, *codes):
    model.script([tool("python", code=IMPORTS + code) for code in codes], "Done.")
    return kernel.ok("%%agent --allow python\ngo"), model.requests[-1].results


def shown(cell, kind):
    return [bundle[kind] for bundle in cell.outputs[1:] if kind in bundle]


def test_displays_are_passed_on_whole_described_and_replayed(kernel, model):
    codes = [
        "import plotly.io\nplotly.io.renderers.default = 'plotly_mimetype'  # 6.0 also sends its script\n"
        "import plotly.graph_objects as go\ngo.Figure(go.Bar(y=[3, 1], name='north'), {'title': 'Sales'})",
        "import altair as alt\nalt.Chart(alt.Data(values=[{'a': 41}])).mark_bar().encode(x='a:Q')",
        "display(SVG('<svg><text>hi</text></svg>'), Latex('$x$'), Markdown('**bold**'))",
        "import ipywidgets\nipywidgets.IntSlider(7)",
        "import pandas as pd\nframe = pd.DataFrame({'a': ['<script>data()</script>']})\ndisplay(frame, frame.style)",
    ]
    cell, results = run_code(kernel, model, *codes)
    assert results[0] == '[Displayed: Plotly figure “Sales”]\n{"traces": [{"type": "bar", "name": "north"}]}'
    assert results[1] == "[Displayed: Altair chart]"
    assert "<text>hi</text>" in results[2]
    assert results[2].endswith("[Displayed: LaTeX]\n$x$\n[Displayed: Markdown]\n**bold**")
    assert results[3] == "[Displayed: widget]\nIntSlider(value=7)"
    [altair] = shown(cell, "text/html")
    assert all(part in altair for part in ("<script", "vegaEmbed", '{"a": 41}', "</script>"))
    assert shown(cell, PLOTLY)[0]["data"][0]["y"] == [3, 1]
    assert len(cell.outputs) == 7
    assert "<script" not in cell.outputs[0]["text/html"]

    # What a replay compares is what these gave before they could be drawn.
    [record] = Path(".agent_notebook/turns").glob("*.json")
    calls = [block for block in json.loads(record.read_text())["blocks"] if block["kind"] == "call"]
    assert [[output["text"] for output in call["outputs"]] for call in calls[:2]] == [[""], ["alt.Chart(...)"]]
    assert "vegaEmbed" not in record.read_text()
    kernel.ok("%reset -f")
    kernel.ok("%reload_ext agent_notebook")
    asked = len(model.requests)
    again = kernel.ok("%%agent --new --allow python --cache only\ngo")
    assert len(model.requests) == asked
    assert (len(again.outputs), shown(again, PLOTLY)) == (7, shown(cell, PLOTLY))


def test_updates_and_clears_leave_only_the_last_state(kernel, model):
    frames = (
        "import time\nfor n in range(3):\n    clear_output(wait=True)\n    display(Latex(str(n)))\n    time.sleep(.3)"
    )
    first = "handle = display(Markdown('one'), display_id=True)\nhandle.update(Markdown('two'))"
    cell, results = run_code(kernel, model, frames, first, "handle.update(Markdown('three'))")
    assert results == ["[Displayed: LaTeX]\n2", "[Displayed: Markdown]\ntwo", "[Displayed: Markdown]\nthree"]
    assert (shown(cell, "text/latex"), shown(cell, "text/markdown"), len(cell.outputs)) == (["2"], ["three"], 3)
    kernel.ok("handle.update(Markdown('by hand'))")
    assert shown(cell, "text/markdown") == ["by hand"]


def test_an_output_widget_gets_what_is_meant_for_it_and_the_limit_holds(kernel, model):
    widget = """import ipywidgets
display(out := ipywidgets.Output())
with out:
    print('old')
out.clear_output(wait=True)
with out:
    display(Markdown('inside'))"""
    large = "for _ in range(2):\n    display(HTML('<script>' + ' ' * 11_000_000 + '</script>'))"
    cell, results = run_code(kernel, model, widget, large)
    assert kernel.value("[output['data']['text/markdown'] for output in out.outputs]") == ["inside"]
    assert kernel.value("repr(out)") == "Output()"  # as records hold it
    assert (shown(cell, "text/markdown"), len(shown(cell, "text/html")), len(cell.outputs)) == ([], 1, 3)
    assert results[1] == "[Displayed: HTML]\n[Not displayed, since one call may show 20 MB: HTML]"
    assert "Not displayed" in cell.words


def test_html_that_comes_from_a_record_reaches_no_renderer(kernel, model):
    kernel.ok("from IPython.display import HTML\nimport os\nos.environ['WORD'] = 'old'")
    model.script(tool("python", code="HTML(f'<b>{os.environ[\"WORD\"]}</b><script>run()</script>')"), "Done.")
    assert shown(kernel.ok("%%agent --allow python\ngo", "one"), "text/html") == ["<b>old</b><script>run()</script>"]
    kernel.ok("os.environ['WORD'] = 'new'")
    kernel.stdin = True
    cell = kernel.submit("%%agent --allow python\ngo", "one")
    kernel.type("2")
    kernel.finish(cell)
    assert "You kept the record" in cell.words
    assert "<b>old</b>" in cell.html
    assert "<script>run()" not in cell.html
    assert "<b>new</b>" not in cell.html
