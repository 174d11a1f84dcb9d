"""What agent code displays, drawn by the page's own renderers."""

import nbformat
from playwright.sync_api import expect

from agent_notebook.testing import structured, text, tool

SHOW = """
import altair as alt, ipywidgets, plotly.graph_objects as go
from IPython.display import HTML, SVG, Latex, Markdown
from tqdm.auto import tqdm

go.Figure(go.Bar(y=[3, 1, 2]), {"title": "Sales", "height": 260}).show()
chart = alt.Chart(alt.Data(values=[{"a": 1}, {"a": 4}])).mark_point().encode(x="a:Q")
display({"application/vnd.vegalite.v5+json": chart.to_dict()}, raw=True)  # the newest that JupyterLab draws offline
display(SVG('<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle r="38" fill="teal"/></svg>'))
display(Latex("$e^{i x}$"), HTML("<i>scripted</i><script>window.runs = (window.runs ?? 0) + 1</script>"))
handle = display(Markdown("**early**"), display_id=True)
for _ in tqdm(range(3)):
    pass
ipywidgets.interact(lambda n: print("square", n * n), n=3);
"""
UPDATE = "handle.update(Markdown('**late**'))"


def assert_drawn_once(output):
    expect(output.locator(".js-plotly-plot .bars .point")).to_have_count(3)
    for drawn in (
        ".js-plotly-plot",
        ".vega-embed canvas",
        ".jp-RenderedSVG img",
        "mjx-container",
        "i:text('scripted')",
    ):
        expect(output.locator(drawn)).to_be_visible()
    expect(output.locator(".jp-RenderedMarkdown strong")).to_have_text(["late"])


def assert_widgets_work(output, page):
    expect(output.locator(".widget-hprogress .progress-bar-success")).to_be_visible()
    expect(output.locator(".widget-output")).to_have_text("square 9")
    output.locator(".noUi-handle").press("ArrowRight")
    expect(output.locator(".widget-output")).to_have_text("square 16")
    assert page.evaluate("window.runs") == 1


def reopen_without_kernel(notebook):
    notebook.save()
    nbformat.validate(nbformat.read(notebook.path, 4))
    notebook.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    notebook.open(notebook.path)
    # Plotly saves a picture of a chart, and draws the chart again once the mouse is on it.
    notebook.page.locator(".jp-RenderedPlotly").hover()


def test_a_background_run_displays_in_its_own_cell(open_notebook, page, model, gate):
    model.script([text("Drawing.").held(gate), tool("python", code=SHOW)], tool("python", code=UPDATE), "All drawn.")
    notebook = open_notebook("%%agent --bg --allow python\ngo", "6 * 7")
    notebook.run_all()
    expect(notebook.output(2)).to_contain_text("42")
    gate.set()
    output = notebook.output(1).first  # an Output widget holds another
    expect(output).to_contain_text("All drawn.")
    assert_drawn_once(output)
    assert_widgets_work(output, page)
    expect(notebook.output(2).locator(".jp-OutputArea-child")).to_have_count(1)
    reopen_without_kernel(notebook)
    assert_drawn_once(output)


def test_tables_and_a_handed_over_chart_are_in_view_and_the_row_says_where(open_notebook, page, model):
    code = """frame = pd.DataFrame({'n': [1, 5, 9], 'bar': [3, 1, 2], 'note': ['low', None, '<NA>']})
display(frame, frame.style.background_gradient(subset='n').bar('bar').highlight_null('gold'))
from tqdm import tqdm
for _ in tqdm(range(50), mininterval=0):
    chart = go.Figure(go.Bar(y=[3, 1, 2]), {'title': 'Sales', 'height': 260})"""
    model.script(tool("python", code=code), structured({"variable": "chart"}))
    setup = "import pandas as pd, plotly.graph_objects as go"
    notebook = open_notebook(setup, "%%agent --allow python --schema go.Figure\ngo", dark=True)
    notebook.run_all()
    output = notebook.output(2)

    def assert_in_view():
        expect(output.locator(".js-plotly-plot .bars .point")).to_have_count(3)
        expect(output.locator("figcaption")).to_have_text("↓ Plotly figure “Sales” is shown below, after the answer")
        for table in (0, 1):
            expect(output.locator("table").nth(table)).to_be_visible()
        cell = output.locator("td[style*=gold]")
        expect(cell).to_have_css("background-color", "rgb(255, 215, 0)")
        expect(cell).to_have_css("color", "rgb(17, 17, 17)")

    assert_in_view()
    reopen_without_kernel(notebook)
    assert_in_view()


def test_a_conversation_draws_in_the_row_and_saves_it(open_notebook, page, model):
    model.script(tool("python", code=SHOW), tool("python", code=UPDATE), "All drawn.")
    chat = "from agent_notebook import Agent, AgentWidget\nAgentWidget(Agent(allowed_tools='python'))"
    notebook = open_notebook(chat, "6 * 7", dark=True)
    notebook.run_all()
    expect(notebook.output(2)).to_contain_text("42")
    output = notebook.output(1).first  # an Output widget holds another
    output.get_by_label("Prompt").fill("go")
    output.get_by_label("Prompt").press("Enter")
    expect(output.locator(".anb-live")).to_contain_text("All drawn.")
    assert_drawn_once(output.locator(".anb-live .anb-call"))
    assert_widgets_work(output, page)
    expect(notebook.output(2).locator(".jp-OutputArea-child")).to_have_count(1)
    reopen_without_kernel(notebook)
    assert_drawn_once(output)
    assert "widget-view" not in notebook.path.read_text()


def test_what_a_blocking_cell_displays_after_a_reload_is_drawn_and_saved(open_notebook, page, model, gate):
    before = tool(
        "python", code="from IPython.display import Markdown\nold = display(Markdown('wait'), display_id=True)"
    )
    after = [text("Drawing.").held(gate, at=4), tool("python", code=SHOW + "old.update(Markdown('over'))")]
    model.script(before, after, tool("python", code=UPDATE), "All drawn.")
    notebook = open_notebook("%%agent --allow python\ngo")
    notebook.run_all()
    output = notebook.output(1).first
    expect(output.locator(".jp-RenderedMarkdown")).to_have_text("wait")
    notebook.save()
    page.reload()
    expect(output.locator(".anb-live")).to_contain_text("Draw")
    gate.set()
    expect(output).to_contain_text("All drawn.")
    assert_drawn_once(output)
    expect(output.locator(".jp-RenderedMarkdown")).to_have_text(["late", "over"])
    reopen_without_kernel(notebook)
    assert_drawn_once(output)
    expect(output.locator(".jp-RenderedMarkdown")).to_have_text(["over", "late"])
