"""An export reads the open notebook, and in JupyterLab the model's words stay text."""

import nbformat
from playwright.sync_api import expect

from agent_notebook.testing import tool

ANSWER = r"""## Prices

They went from $5 to $10, so $r = 2$.

Hence \(r^2 = 4\).

| item | price |
|---|---|
| tea | $5 |
| cake | $10 |

Use <b id=live>this</b> for $1 or $2, and ![a chart](missing.png).

```html
<img src=missing.png>
```"""


def test_the_open_notebook_is_exported_and_reads_well(open_notebook, page, model):
    model.script(tool("python", code="half = 1\n1 / 0"), tool("python", code="print(half * 2)"), ANSWER)
    notebook = open_notebook(
        "%%agent --allow python\nHow did <i>prices</i> go?\nBe brief.", "%agent -o later Not run", "%agent_export plain"
    )
    page.evaluate(
        "window.jupyterapp.shell.currentWidget.model.sharedModel.addCell({cell_type: 'markdown', source: 'Unsaved.'})"
    )
    for index in (0, 1, 3):
        notebook.run_cell(index)
    expect(notebook.output(3)).to_contain_text("Wrote plain.ipynb from the open notebook")
    sources = [cell.source for cell in nbformat.read("plain.ipynb", 4).cells]
    assert (sources[-1], "has not run" in sources[-2], "print(half * 2)" in sources) == ("Unsaved.", True, True)
    notebook.open("plain.ipynb")
    answer = page.locator(".jp-RenderedMarkdown", has_text="They went")
    expect(answer.locator("mjx-container")).to_have_count(2)
    for words in ("from $5 to $10", "<b id=live>this</b> for $1 or $2", "<img src=missing.png>"):
        expect(answer).to_contain_text(words)
    expect(answer.locator("td")).to_have_text(["tea", "$5", "cake", "$10"])
    expect(page.locator(".jp-RenderedMarkdown :is(img, b, i)")).to_have_count(0)
