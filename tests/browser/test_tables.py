"""Exploring a table with real keys and clicks: while it streams, afterwards, and in a reopened notebook."""

import csv
import io

import nbformat
from playwright.sync_api import expect
from support.axe import audit

from agent_notebook import Table
from agent_notebook.testing import structured, text

LONG = 'A long note, with "quotes".\n' + "It goes on. " * 40 + "The end."
NOTES = {0: LONG, 1: "=SUM(A1:A9)", 2: "-2+3", 3: "bell\a\r\n"}
ROWS = [{"name": f"item {n}", "change": None if n == 5 else n - 20, "note": NOTES.get(n, "fine")} for n in range(300)]


def column(where, number):
    return where.locator(f".anb-grid tbody td:nth-child({number})")


def copied(page, where, message):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    where.get_by_role("button", name="Copy CSV").press("Enter")
    expect(where.locator(".anb-grid").get_by_role("status")).to_have_text(message)
    return list(csv.reader(io.StringIO(page.evaluate("navigator.clipboard.readText()"), newline="")))


def test_a_table_is_explored_live_and_reopened_and_is_readable_without_trust(open_notebook, page, model, gate):
    model.script(structured(ROWS).held(gate, at=9500))
    notebook = open_notebook('%%agent -o t --schema "name: str, change: int?, note: str"\ngo', "len(t) * 111")
    notebook.run_all()
    output = notebook.output(1)
    scroller, search = output.get_by_role("group", name="Rows"), output.get_by_role("searchbox")
    expect(output).to_contain_text("item 150")
    expect(output).to_contain_text("provisional")
    output.get_by_role("button", name="change int?").click()
    search.click()
    page.keyboard.type("ITEM  fine")
    scroller.evaluate("element => { element.scrollTop = 500 }")
    gate.set()
    expect(notebook.output(2)).to_contain_text("33300")
    expect(output).not_to_contain_text("provisional")
    expect(column(output, 2)).to_have_text([str(n - 20) for n in range(4, 300) if n != 5] + ["null"])
    expect(search).to_be_focused()
    assert scroller.evaluate("element => element.scrollTop") == 500
    assert len(copied(page, output, "Copied 296 of 300 rows")) == 297
    assert audit(page, ".anb-grid") == []

    notebook.save()
    notebook.open(notebook.path)
    output.get_by_role("button", name="change int?").dblclick()
    expect(column(output, 2).first).to_have_text("279")
    expect(column(output, 2).last).to_have_text("null")
    page.keyboard.type("ddxam")
    page.keyboard.press("Enter")
    assert copied(page, output, "Copied 300 rows")[:7] == [
        ["name", "change", "note"],
        ["item 0", "-20", LONG],
        ["item 1", "-19", "'=SUM(A1:A9)"],
        ["item 2", "-18", "'-2+3"],
        ["item 3", "-17", "bell\a\r\n"],
        ["item 4", "-16", "fine"],
        ["item 5", "", "fine"],
    ]
    expect(page.locator(".jp-Notebook .jp-CodeCell")).to_have_count(3)
    with page.expect_request(lambda request: request.method == "PUT" and notebook.path.name in request.url):
        search.press("Control+s")
    scroller.press("End")
    expect(output.get_by_text("item 299", exact=True)).to_be_in_viewport()
    expect(output.get_by_role("columnheader").first).to_be_in_viewport()
    assert audit(page, ".anb-grid") == []

    saved = nbformat.read(notebook.path, 4)
    saved.cells[1].source += " "  # changed, so that the copy is not trusted
    saved.cells[1].metadata.pop("trusted", None)
    nbformat.write(saved, "copy.ipynb")
    notebook.open("copy.ipynb")
    expect(column(output, 1)).to_have_text([row["name"] for row in ROWS])
    expect(output.locator("button, input, style")).to_have_count(0)
    output.locator("td summary").click()
    expect(output.locator(".anb").get_by_text("The end.")).to_be_visible()


def test_an_export_sorts_by_type_and_says_what_a_copy_lacks(page):
    markup = Table([{"n": n, "x": [1.5, -10, 1e-7, None, -2][n % 5]} for n in range(1200)])._repr_html_()
    page.route("http://localhost/", lambda route: route.fulfill(body=markup, content_type="text/html; charset=utf-8"))
    page.goto("http://localhost/")
    page.get_by_role("button", name="x any").press("Space")
    rows = copied(page, page, "Copied 1,000 of 1,200 rows")
    assert [x for _, x in rows[1::200]] == ["-10", "-2", "1e-07", "1.5", ""]
    page.get_by_role("searchbox").fill("nothing")
    expect(page.get_by_role("status")).to_have_text("Matches: 0 of 1,000 rows")
    page.evaluate("delete Navigator.prototype.clipboard")  # as over plain HTTP
    page.get_by_role("searchbox").fill("999")
    page.get_by_role("button", name="Copy CSV").click()
    expect(page.get_by_role("status")).to_have_text("Copied 1 of 1,200 rows")
    page.get_by_role("searchbox").fill("")
    page.keyboard.press("Control+v")
    expect(page.get_by_role("searchbox")).to_have_value("n,x 999,-2")


def test_a_maps_table_keeps_its_sort_when_a_row_fails_and_copies_no_cut_input(open_notebook, page, model, gate):
    def respond(request):
        if "Label" not in request.prompt:
            return "No."
        return text("Prose.").held(gate) if "bad" in request.prompt else structured({"size": len(request.prompt)})

    model.respond = respond
    frame = "import pandas as pd\ndf = pd.DataFrame({'text': ['bad', 'long ' * 2000, 'ok']}, index=[979, 3, 12])"
    notebook = open_notebook(frame, '%%agent --map df --schema "size: int"\nLabel {text}')
    notebook.run_all()
    output = notebook.output(2)
    expect(column(output, 1)).to_have_text(["3", "12"])
    output.get_by_role("button", name="size int").click()
    gate.set()
    expect(column(output, 1)).to_have_text(["12", "3", "979"])
    expect(output.get_by_role("button", name="size int")).to_be_focused()
    expect(output).to_contain_text("Row 979")
    rows = copied(page, output, "Copied 3 rows · without text (shortened here)")
    assert rows[0] == ["row", "size", "agent_error"]
    assert "no structured answer" in rows[3][2]
