"""An improvement in JupyterLab: its button, and its output after a reload and with no kernel."""

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright
from support.browser import Notebook, Server, button, find_chromium, launch
from support.world import PROMPT, teacher, tickets, world

expect.set_options(timeout=40_000)
SETUP = "%load_ext agent_notebook\nimport pandas as pd\ntickets = pd.read_csv('tickets.csv')"
CELL = f'%%agent_improve tickets --schema "urgent: bool" --truth gold --model haiku\n{PROMPT}'


@pytest.fixture
def notebook():
    if not (program := find_chromium("chromium-headless-shell")):
        pytest.skip("No Chromium was found. Install it, or name its program in CHROMIUM.")
    tickets(50).to_csv("tickets.csv", index=False)
    server = Server()
    try:
        with sync_playwright() as playwright:
            page = launch(playwright, program).new_page(permissions=["clipboard-read", "clipboard-write"])
            page.on("dialog", lambda dialog: dialog.accept())
            yield Notebook(page, server, [SETUP, CELL])
    finally:
        server.close()


def test_the_button_inserts_a_cell_that_replays_and_saved_output_copies_it(notebook, model, gate):
    model.respond = world(lambda it: ("round 2" in it.prompt and gate.wait(), teacher(it))[1])
    notebook.run_all()
    output = notebook.output(1).locator(".anb")
    expect(output).to_contain_text("Round 2 of at most 8")
    notebook.save()
    notebook.page.reload()
    expect(button(output, "Stop")).to_be_visible()
    gate.set()
    expect(output).to_contain_text("The new prompt is better by 60 points")
    button(output, "Insert --map cell").click()
    expect(button(output, "Inserted")).to_be_visible()
    expect(button(output, "Copy --map cell")).to_have_count(0)
    notebook.run_cell(2)
    expect(notebook.output(2)).to_contain_text("50 replayed")
    notebook.save()
    notebook.restart(clear=False)
    notebook.close_and_reopen()
    expect(output.get_by_role("group", name="Rounds").locator("tr")).to_have_count(4)
    button(output, "Copy --map cell").click()
    expect(button(output, "Copied")).to_be_visible()
    assert notebook.page.evaluate("navigator.clipboard.readText()") == nbformat.read(notebook.path, 4).cells[2].source
