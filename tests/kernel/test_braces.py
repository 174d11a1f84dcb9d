"""Placeholders as they are typed in a cell, and what an export makes of them."""

from support.export import exported, gives_the_same

SHEET = """\
import pandas as pd
sheet = pd.DataFrame({pd.Timestamp('2024-01-01'): [10452, None], 'ssn': ['a', 'b']})
guide = 'Be kind.'"""


def test_from_a_refusal_to_an_export(start_kernel, model):
    kernel = start_kernel()
    model.respond = lambda request: "Fine."
    kernel.ok(SHEET, "sheet")
    for cell in ("%%agent --map sheet\nFollow {guide}.", "%agent --map sheet Follow {guide}."):
        assert "add -i guide" in kernel.run(cell, "mistake").stderr
    assert model.requests == []
    kernel.ok("%%agent --map sheet -o dated\nSold {2024-01-01} of \\{ssn}", "mistake")
    assert sorted(request.prompt for request in model.requests) == ["Sold 10452 of {ssn}", "Sold null of {ssn}"]
    said = kernel.ok("%%agent --map sheet -o whole\nLabel this.", "whole").words
    assert "each row is sent with 2 columns: 2024-01-01, ssn." in said
    notebook, _ = exported(kernel)
    gives_the_same(start_kernel, notebook, kernel, "dated whole")
    [rows] = [cell.source for cell in notebook.cells if "dated = sheet" in cell.source]
    assert "not the rows that were answered" in kernel.run(f"sheet = sheet[::-1]\n{rows}").error
