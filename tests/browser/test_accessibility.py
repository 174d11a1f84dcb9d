"""axe-core, on every kind of output: live and saved, light and dark."""

import shutil

import pytest
from playwright.sync_api import expect
from support.axe import audit

from agent_notebook.testing import HttpError, structured, text, tool

ANSWER = (
    "## Sales\n\nSee [the source](https://example.com), `price` and $x^2$.\n\n> A quote\n\n- [x] checked\n\n"
    "```python\n# Doubles it\ndef twice(n):\n    return len('ab') * n + 0\n```\n\n"
    f"|{'|'.join(f'column_number_{n}' for n in range(12))}|\n|{'-|' * 12}\n|{'1|' * 12}\n"
)
SETUP = """import pandas as pd
from agent_notebook import Agent, AgentWidget
df = pd.DataFrame({'price': [1, None, 3]})
open('notes.txt', 'w').write('same\\nold\\n')"""
QUESTION = {
    "question": "Which regions?",
    "header": "Regions",
    "multiSelect": True,
    "options": [{"label": "North", "description": "Cold"}, {"label": "South", "description": "Warm"}],
}


def violations(page):
    """In both themes, with every fold open."""
    found = []
    page.evaluate("document.querySelectorAll('.anb details').forEach(fold => fold.open = true)")
    for theme in ("JupyterLab Dark", "JupyterLab Light"):
        page.evaluate("theme => window.jupyterapp.commands.execute('apputils:change-theme', {theme})", theme)
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        found += [f"{theme}: {fault}" for fault in audit(page, ".anb", more_than=100)]
    return found


@pytest.mark.timeout(400)
def test_axe_finds_nothing(open_notebook, page, model):
    page.set_viewport_size({"width": 1100, "height": 5000})  # contrast is only measured for what is in sight
    code = "df.dropna(inplace=True)\nmade = 1\nfor n in range(60): print(n)\npd.DataFrame([range(10**9, 10**9 + 18)])"
    calls = [tool("python", code=code), tool("python", code="1 / 0"), tool("Bash", command="echo no")]
    model.script([text(ANSWER), *calls], structured([{"name": f"row {n}", "n": n} for n in range(40)]))
    model.respond = lambda request: HttpError(413) if "bad" in request.prompt else "Fine."
    notebook = open_notebook(
        SETUP,
        '%%agent --allow python --schema "name: str, n: int"\ngo',
        "out = Agent().map(pd.DataFrame({'word': ['good', 'bad']}), 'Rate {word}')",
        "%agent --no-raise-error bad",
        "AgentWidget(Agent())",
    )
    notebook.run_all()
    deny = notebook.output(2).get_by_role("button", name="Deny")
    deny.click()
    expect(notebook.output(2)).to_contain_text("40 rows")
    prompt = notebook.output(5).get_by_label("Prompt")
    expect(notebook.output(3)).to_contain_text("1 failed")
    expect(notebook.output(4)).to_contain_text("Failed.")
    expect(prompt).to_be_visible()
    model.script(tool("Write", file_path="notes.txt", content="same\nnew\n"))
    model.script(tool("AskUserQuestion", questions=[QUESTION]), "Done with it.")
    prompt.fill("write")
    prompt.press("Enter")
    allow = notebook.output(5).get_by_role("button", name="Allow", exact=True)
    expect(allow).to_be_enabled()
    found = violations(page)
    allow.click()
    notebook.output(5).get_by_label("North").check()
    found += audit(page, ".anb-question")
    notebook.output(5).locator(".anb-question").get_by_role("button", name="Send").click()
    expect(notebook.output(5).get_by_role("button", name="Retry the last turn")).to_be_visible()
    notebook.save()
    notebook.open(shutil.copy(notebook.path, "copy.ipynb"))
    expect(notebook.output(5)).to_contain_text("Done with it.")
    found += violations(page)
    assert not found, "\n".join(found)
