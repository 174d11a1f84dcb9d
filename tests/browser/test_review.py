"""Labelling rows with real keys and clicks."""

import json
import os
from pathlib import Path

import nbformat
from playwright.sync_api import expect
from support.axe import audit
from support.browser import Server, button
from support.mirror import words
from support.vscode import VsCode
from support.waiting import until

FRAME = """import pandas as pd
said = ['The soup was cold, and we waited an hour for it. Nobody came to say sorry.', 'Lovely <b>staff</b>, $5 or $6.']
rows = pd.DataFrame({'id': range(400), 'text': [f'Visit {n}. {said[n % 3 > 0]}' for n in range(400)]})
rows['complaint'] = rows.id % 3 == 0"""
MANY_FIELDS = """import datetime, pathlib, PIL.Image
PIL.Image.linear_gradient('L').resize((420, 160)).save('scan.png')
pathlib.Path('bill.pdf').write_bytes(b'%PDF-1.4')
files = pd.DataFrame({'about': ['A scan of it', 'The bill'], 'file': map(pathlib.Path, ['scan.png', 'bill.pdf'])})
files = files.assign(kind='bill', tags=[['paid'], []], total=[1.5, 2], due=datetime.date(2024, 1, 31))
files = files.assign(who='Two\\r\\nlines')
months = 'jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec'
schema = f'kind: bill|letter, tags: list[paid|late], month: {months}, total: float?, due: date, who: str'"""


def labels(name="rows"):
    path = Path(f"{name}.labels.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def wait_until_ready(view):
    """The row has been on screen for long enough to take a key."""
    ready = "el => !el.review.pending && performance.now() > el.review.readyAt"
    view.page.wait_for_function(ready, arg=view.element_handle())


def press(view, *keys):
    for key in keys:
        wait_until_ready(view)
        view.page.keyboard.press(key)
    wait_until_ready(view)


def entered(output):
    view = output.locator(".anb-live").first
    view.locator(".anb-reading").click()
    wait_until_ready(view)
    return view


def look(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"review-{name}.png"))


def test_a_sample_is_labelled_by_key_and_outlasts_the_page_and_the_kernel(open_notebook, page):
    notebook = open_notebook(FRAME, "%agent_review rows complaint --sample 40 -o review", "pass")
    notebook.run_all()
    view = notebook.output(2).locator(".anb-live")
    expect(view.locator(".anb-card")).to_be_visible()
    page.locator(".jp-Notebook .jp-CodeCell").nth(2).focus()
    for _ in range(12):  # past the cell's toolbar
        if not view.locator(":focus").count():
            page.keyboard.press("Tab")
    expect(view.locator(".anb-reading")).to_be_focused(timeout=1000)
    head, outcome, card = (view.locator(it) for it in (".anb-review-head", ".anb-outcome", ".anb-card"))
    assert "model" not in card.inner_html() and 'aria-pressed="true"' not in card.inner_html()
    first = card.inner_text()

    press(view, "y" if "soup" in first else "n")
    expect(outcome).to_contain_text("The model agreed")
    press(view, "n" if "soup" in card.inner_text() else "y")
    expect(outcome).to_contain_text("The model differed")
    press(view, "d", "d", "a", "b", "1", "m", "ArrowRight", "c")
    page.keyboard.type("yes, unsure")
    press(view, "Enter", "s")
    expect(head).to_contain_text("2 of 40 labelled, 1 skipped")
    expect(page.locator(".jp-Notebook .jp-CodeCell")).to_have_count(4)
    assert [it.get("note") for it in labels()] == [None, None, "yes, unsure", None]

    # A held key, a burst of keys and a double click each label one row.
    for _ in range(4):
        page.keyboard.down("n")
        wait_until_ready(view)
    page.keyboard.up("n")
    assert len(labels()) == 5
    card.evaluate(
        "it => [...'nnnn'].forEach(key => it.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true})))"
    )
    wait_until_ready(view)
    assert len(labels()) == 6
    button(view, "no").dblclick(delay=200)
    wait_until_ready(view)
    assert len(labels()) == 7

    view.locator(".anb-done-list summary").click()
    view.locator(".anb-entries button").first.click()
    expect(card).to_have_text(first, use_inner_text=True)
    expect(card.locator("[aria-pressed=true]")).to_have_count(1)
    press(view, "ArrowLeft")
    expect(card.locator("[aria-pressed=true]")).to_have_count(0)

    notebook.set_source(3, "for at in review.todo[:20]: review.set(at, complaint=at % 3 == 0)\nreview")
    notebook.run_cell(3)
    expect(head).to_contain_text("25 of 40")
    expect(view.locator(".anb-estimate")).to_contain_text("25 labels")
    press(entered(notebook.output(3)), "n")
    expect(head).to_contain_text("26 of 40")
    expect(view.locator(".anb-estimate")).to_contain_text("26 labels")
    look(page, "sample")
    assert audit(page, ".anb-review", more_than=20) == []

    def saved():
        notebook.save()
        return nbformat.read(notebook.path, 4).cells[2].outputs

    until(lambda: "26 of 40" in str(saved()))
    [output] = saved()
    assert set(output.data) == {"text/html", "text/plain"} and "26 labels" in words(output.data["text/html"])
    assert "Visit" not in str(output) and "unsure" not in str(output)

    notebook.open(notebook.path)
    view = entered(notebook.output(2))
    press(view, "n")
    expect(head).to_contain_text("27 of 40")

    # A folder in the file's place refuses writes as a full disk does.
    path, up = Path("rows.labels.jsonl"), card.inner_text()
    path.rename("aside")
    path.mkdir()
    press(view, "n")
    expect(view.locator(".anb-refused")).to_contain_text("rows.labels.jsonl")
    assert card.inner_text() == up
    path.rmdir()
    Path("aside").rename(path)
    press(view, "n")
    expect(head).to_contain_text("28 of 40")

    until(lambda: "28 of 40" in str(saved()))
    notebook.kill_kernel()
    page.keyboard.press("n")
    expect(view.get_by_role("alert")).to_contain_text("The kernel has stopped")
    expect(outcome).to_be_hidden()
    look(page, "dead")
    notebook.open(notebook.path)
    expect(notebook.output(2).locator(".anb")).to_contain_text("28 of 40 labelled")
    expect(page.get_by_text("model not found")).to_have_count(0)
    look(page, "saved")


def test_each_type_has_a_control_and_a_busy_kernel_loses_nothing(open_notebook, page):
    # A call that holds the interpreter's lock stops every thread of the kernel.
    busy = "import ctypes\nopen('busy', 'w').close()\nctypes.PyDLL(None).sleep(3)"
    notebook = open_notebook(f"{FRAME}\n{MANY_FIELDS}", "%agent_review files --schema schema", "pass", dark=True)
    notebook.run_all()
    view = entered(notebook.output(2))
    expect(view.locator("img")).to_be_visible()
    press(view, "2", "2", "Enter")
    page.keyboard.type("Ma")
    look(page, "fields")
    assert audit(page, ".anb-review", more_than=20) == []
    press(view, "Enter", "Enter")
    expect(view.locator(".anb-outcome")).to_contain_text("Saved row 0")
    assert labels("files")[0]["values"] == {
        **{"kind": "letter", "tags": ["paid", "late"], "month": "mar"},
        **{"total": 1.5, "due": "2024-01-31", "who": "Two\r\nlines"},
    }

    expect(view.locator(".anb-document")).to_contain_text("bill.pdf")
    view.get_by_role("textbox", name="total").fill("lots")
    button(view, "dec").click()
    press(view, "Enter")
    expect(view.locator(".anb-refused")).to_contain_text("total cannot be 'lots'")
    look(page, "refused")
    notebook.set_source(3, busy)
    notebook.run_cell(3)
    until(Path("busy").exists)
    button(view, "none").click()
    view.locator("[data-do=label]").click()
    expect(view.get_by_role("alert")).to_contain_text("Waiting for the kernel")
    expect(view).to_contain_text("Nothing left to review")
    assert [it["values"]["total"] for it in labels("files")] == [1.5, None]
    look(page, "finished")


def test_in_vscode_enter_accepts_and_the_summary_is_saved(page):
    server = Server()
    try:
        editor = VsCode(page, server, "dark")
        editor.run(0, f"%load_ext agent_notebook\n{FRAME}")
        editor.run(1, "%agent_review rows complaint")
        page.evaluate("window.leaked = []; addEventListener('keydown', ({key}) => leaked.push(key))")
        view = entered(editor.output(1))
        press(view, "Enter", "y", "d", "ArrowRight", "s")
        assert [it.get("values") for it in labels()] == [{"complaint": True}, {"complaint": True}, None]
        assert page.evaluate("leaked") == []
        until(lambda: "2 of 400 labelled, 1 skipped" in editor.saved(1))
        assert "Visit" not in editor.saved(1)
        expect(editor.output(1).locator(".anb-saved")).to_be_hidden()
        look(page, "vscode")
        assert audit(page, ".anb-review", more_than=10) == []
        editor.restart()
        expect(view.get_by_role("alert")).to_contain_text("The kernel has stopped")
    finally:
        page.close()
        server.close()


def test_a_review_that_is_drawn_off_screen_leaves_the_page_working(open_notebook, page):
    """JupyterLab keeps such a cell out of the document."""
    padding = ["pass" + "\n" * 40] * 8
    notebook = open_notebook(FRAME, *padding, "%agent_review rows complaint --sample 5", windowing="full")
    view = page.locator(".anb-live")
    notebook.run_all()
    expect(view.locator(".anb-card")).to_be_visible()
    notebook.save()
    notebook.select(0)
    page.reload()
    notebook.wait_for_kernel()
    page.wait_for_function("Object.keys(window.agentNotebookAssets ?? {}).length")
    page.evaluate("window.jupyterapp.shell.currentWidget.content.scrollToItem(9)")
    press(entered(page), "y")
    assert len(labels()) == 1
