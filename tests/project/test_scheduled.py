"""A pinned notebook under papermill, on a file that has changed since it was recorded."""

from pathlib import Path

import nbformat
import papermill
from support.weekly_report import respond

CELLS = [
    'path = "orders.csv"',
    "%load_ext agent_notebook",
    "import pandas as pd\norders = pd.read_csv(path)",
    "%agent What is revenue?",
    '%%agent -i orders -o by_region --schema "region: str, revenue: float"\nWhich region leads?',
    "by_region.to_csv('by_region.csv', index=False)",
    "%%agent -o headline\nWrite a headline.",
    '%%agent -o actions --schema "region: str, action: str"\nWhat should we do?',
    "print(headline, list(actions.region))",
    "print(len(orders))",
]


def run():
    notebook = papermill.execute_notebook("report.ipynb", "out.ipynb", progress_bar=False, kernel_name="python3")
    return [str(cell.outputs) for cell in notebook.cells]


def test_a_ten_cell_notebook_runs_unattended_on_new_data(model, monkeypatch):
    model.respond = lambda request: "Units times price." if request.prompt == "What is revenue?" else respond(request)
    cells = [nbformat.v4.new_code_cell(source) for source in CELLS]
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}}), "report.ipynb"
    )
    Path("orders.csv").write_text("region,units,price\nNorth,3,1111\nSouth,1,10\n")
    monkeypatch.setenv("AGENT_NOTEBOOK_ALLOW", "python")
    assert "North leads, with $3,333.00" in run()[4]
    asked, records = len(model.requests), {path: path.read_bytes() for path in Path().glob(".agent_notebook/turns/*")}

    Path("orders.csv").write_text("region,units,price\nWest,4,1111\nSouth,1,10\nSouth,2,10\n")
    monkeypatch.delenv("AGENT_NOTEBOOK_ALLOW")
    monkeypatch.setenv("AGENT_NOTEBOOK_CACHE", "pinned")
    outputs = run()
    assert "Replayed" in outputs[3] and "West leads, with $4,444.00" in outputs[4]
    assert "A good week for West. ['West']" in outputs[8]
    assert not any(old in "".join(outputs) for old in ("North", "3,333", "3333.00", "add up the revenue"))
    assert Path("by_region.csv").read_text().split() == ["region,revenue", "South,30.0", "West,4444.0"]
    assert [request.tools for request in model.requests[asked:]] == [[], [], ["StructuredOutput"]]
    assert {path: path.read_bytes() for path in Path().glob(".agent_notebook/turns/*")} == records
