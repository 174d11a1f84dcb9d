"""A comparison in JupyterLab: stopped with a click, run again, saved and reopened."""

from playwright.sync_api import expect
from support.axe import audit
from support.browser import button
from support.contest import hold_after

SETUP = """import pandas as pd
reviews = pd.DataFrame({'text': [f'review {n}' for n in range(40)], 'label': ['happy', 'angry'] * 20})"""
CELL = """%%agent_compare reviews --schema "mood: happy|angry" --truth label --model haiku --model sonnet -o trial
--- short
Label: {text}
--- careful
Mind sarcasm. Label: {text}"""


def test_a_comparison_is_live_and_survives_saving(open_notebook, page, model, gate):
    hold_after(model, 12, gate, of=40)
    notebook = open_notebook(SETUP, CELL, dark=True)
    notebook.run_all()
    output = notebook.output(2)
    expect(output).to_contain_text("level on 12 rows so far")
    button(output, "Stop").click()
    expect(output).to_contain_text("28 rows that not every variant reached")
    gate.set()
    notebook.run_cell(2)
    expect(output).to_contain_text("160 of 160 answers done")
    expect(output).to_contain_text("Done")
    notebook.save()
    notebook.restart(clear=False)
    notebook.close_and_reopen()
    output = notebook.output(2)
    expect(output.get_by_role("group", name="Leaderboard").locator("tbody tr:not(.anb-baseline)")).to_have_count(4)
    output.get_by_role("searchbox").fill("review 35")
    expect(output.get_by_role("group", name="Rows").locator("tbody tr:visible")).to_have_count(1)
    assert audit(page, ".anb") == []
