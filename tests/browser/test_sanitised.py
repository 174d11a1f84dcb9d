"""Saved output is light, and reads well in JupyterLab's HTML export, whether that is sanitised or not."""

import json
import re
from pathlib import Path

import nbconvert
import nbformat
from playwright.sync_api import expect

from agent_notebook._output.render.stylesheet import stylesheet
from agent_notebook.testing import structured, text, tool

ANSWER = "## Result\n\n**North** leads, at $5 and $6 <each>. See https://example.org\n\n- one\n\n|a|b|\n|-|-|\n|1|2|"
FIGURE = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()"
LOOKS = """() => [...document.querySelectorAll('.anb-saved *')].map((element) =>
    [null, '::before'].map((part) => getComputedStyle(element, part)).map((style) =>
        [...style].filter((name) => !name.startsWith('--'))
            .map((name) => style.getPropertyValue(name)).join()).join())"""


def export(page, cells, *, sanitised):
    outputs = [[nbformat.v4.new_output("display_data", bundle) for bundle in cell.outputs] for cell in cells]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("", outputs=each) for each in outputs])
    path = Path("exported.html").absolute()
    path.write_text(nbconvert.HTMLExporter(sanitize_html=sanitised).from_notebook_node(notebook)[0], encoding="utf-8")
    page.route("https://**", lambda route: route.abort())
    page.goto(path.as_uri())
    return page.locator("main").inner_text()


def test_an_export_shows_each_word_once_and_no_markup(page, kernel, model):
    rows = structured(json.dumps({"rows": [{"region": f"r{n}", "note": "long " * 40 + "end"} for n in range(30)]}))
    model.script("The median is the middle value.", tool("python", code=FIGURE), [text(ANSWER), rows])
    cells = [
        kernel.ok("%agent What is a median?"),
        kernel.ok('%agent --allow python --schema "region: str, note: str" go'),
    ]
    assert len(json.dumps(cells[0].outputs)) < 3000

    shown = export(page, cells, sanitised=True)
    assert re.findall(r"<[^>]*>|[{}]|base64", shown) == ["<Figure size 640x480 with 1 Axes>", "<each>"]
    assert [shown.count(part) for part in ("the middle value", "leads, at $5 and $6", "30 rows × 2")] == [1, 1, 1]
    expect(page.get_by_role("strong").filter(has_text="North")).to_be_visible()
    expect(page.get_by_role("link", name="example.org")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="region")).to_have_count(1)
    expect(page.get_by_role("row").filter(has_text="r19")).to_contain_text("long end")

    shown = export(page, cells, sanitised=False)
    assert [shown.count(part) for part in ("the middle value", "leads, at $5 and $6", "30 rows × 2")] == [1, 1, 1]
    expect(page.get_by_label("Filter rows")).to_be_visible()

    # Each output holds only some of the rules, and looks just as it would with all of them.
    before = page.evaluate(LOOKS)
    page.evaluate(
        "css => document.querySelectorAll('.anb-saved > style').forEach((it) => it.textContent = `.anb-saved{${css}}`)",
        stylesheet(),
    )
    assert page.evaluate(LOOKS) == before
