"""`%agent_export`: the result runs where this package cannot be imported, and gives the same variables."""

from pathlib import Path

import nbformat
from support.export import exported, gives_the_same, marks, python

from agent_notebook.testing import structured, text, tool

SETUP = """\
%load_ext agent_notebook
%config AgentMagics.allow = "python, Write, Agent"
from datetime import datetime
import pandas as pd
from pydantic import BaseModel
class Person(BaseModel):
    name: str
    born: datetime
    tags: list[str]
sales = pd.DataFrame({'price': [10.0, 20, None]}, index=pd.Index(['a', 'b', 'b'], name='shop'))
print('set up')"""


def test_a_session_and_its_replay_give_the_same_variables(start_kernel, model):
    rows = [{"day": "2026-01-02", "mood": "sad", "n": None, "tags": ["x'''"]}]
    model.script(
        [text("A wrong start."), python("import math\nsales.nothing")],
        python("import asyncio\nawait asyncio.sleep(0)\nhere = %pwd\nsales['price'] *= math.e\nprint('taxed')"),
        "Taxed: <img src=x> from $5 to $6.",
        python("tidy = sales.dropna()"),
        "Tidied.",
        python("gone = 1; del gone"),
        "Nothing is left.",
        structured(rows),
        structured({"name": "Ann", "born": "2000-01-02T03:04:05", "tags": []}),
        python("by_shop = sales.groupby('shop').count()"),
        structured({"variable": "by_shop"}),
        python("doubled = sales * 2"),
        structured({"variable": "doubled"}),
        "Line one.\nLine 'two'.",
    )
    model.respond = lambda request: structured({"size": "big"} if "How big" in request.prompt else rows)
    schema = '--schema "day: date, mood: happy|sad, n: int?, tags: list[str]"'
    cells = [
        SETUP,
        "%%time\n%%agent -o note\nAdd the tax.",
        "%agent -o tidy Tidy it?",
        "%agent -o gone Try it",
        f"%%agent -o days {schema}\nList the days.",
        "%agent -o ann --schema Person Who?",
        "ann.tags.append('mine')\ndays.loc[0, 'tags'].append('mine')\ndays['n'] = days.n.fillna(1) * 2",
        '%agent -o counts --schema "shop: a|b, price: float?" Count',
        "%agent -o twice --schema DataFrame Double",
        "twice['price'] += 1",
        "before = 1\n# ask\nrun = %agent --bg -o lines Two lines\nrun.wait()\nafter = len(lines)\n%agent_status",
        "%agent_prune",
        '%%agent --map sales -o sized --schema "size: big|small"\nHow big is {price}?',
        "sized['price'] += 1\n%config AgentMagics.backend = 'polars'",
        f"%%agent -o polar {schema}\nAgain.",
    ]
    texts, requests = [], []
    for _ in ("asked", "replayed"):
        kernel = start_kernel(load=False)
        for number, cell in enumerate(cells):
            kernel.ok(cell, f"c{number}")
        notebook, said = exported(kernel)
        texts.append([cell.source for cell in notebook.cells])
        requests.append(len(model.requests))
    assert (texts[0], requests[0]) == (texts[1], requests[1])
    gives_the_same(
        start_kernel,
        notebook,
        kernel,
        "counts twice doubled here sales note tidy gone days ann before lines after sized polar datetime",
    )
    whole = Path("plain.ipynb").read_text(encoding="utf-8")
    assert [gone for gone in ("nothing", "wrong start", "%agent", "AgentMagics", "widget-view") if gone in whole] == []
    assert "**Prompt**\n\n> Add the tax." in texts[1]
    assert "taxed" in next(cell for cell in notebook.cells if "asyncio" in cell.source).outputs[-1].text
    assert sum("counts = by_shop" in source or "twice = doubled" in source for source in texts[1]) == 2
    [mark] = marks(notebook)
    assert "commented out" in mark
    assert "Wrote plain.ipynb" in said and "10 prompts carried over. It has 1 mark" in said


def test_what_is_left_out_is_marked(start_kernel, model):
    kernel = start_kernel(load=False)
    kernel.ok(SETUP, "setup")
    model.script(
        python("import math\nrate = 1.2\ndef factor():\n    return math.floor(rate * 2)\nsales['price'] *= 100"),
        "First try.",
    )
    kernel.ok("%agent Add the VAT", "vat")
    model.script(python("sales['price'] *= factor()"), "Second try.")
    kernel.ok("%agent Add VAT", "vat")
    model.script(python("sales['price'] += 1"), "One more.")
    kernel.ok("%agent --continue Add one", "vat")
    model.script(python("sales['price'] = 0"), "Zeroed.")
    kernel.ok("%agent Spoil it", "spoil")
    kernel.ok("%agent_undo", "undo")
    model.script(
        python("half = 1\n1 / 0"),
        tool("Write", file_path=str(Path("notes.txt").resolve()), content="x"),
        tool("Agent", description="count", prompt="Count", subagent_type="general-purpose"),
        python("counted = len(sales) + half"),
        "Three.",
        "Done.",
    )
    kernel.ok("%agent --tools python,Write,Agent Count", "count")
    kernel.ok("%agent --no-raise-error --cache only -o failed Fail", "fail")
    model.script(python("aside = 1"), "From Python.")
    own = "import os\nfrom agent_notebook import Agent\nhelper = Agent(allowed_tools='python')\n"
    own += "said = helper.run('Hi').answer\nsize = len(said)"
    kernel.ok(own, "own")
    kernel.ok("for _ in range(1):\n    print(_run.status)\n%time helper.close()", "loop")
    assert kernel.run("%%agent -o never --model\nNever ran", "never").status == "error"
    assert kernel.run("1 / 0", "raises").status == "error"
    kernel.ok("%reload_ext agent_notebook", "reload")
    notebook, said = exported(kernel)
    gives_the_same(start_kernel, notebook, kernel, "sales counted failed said size")
    whole = Path("plain.ipynb").read_text(encoding="utf-8")
    assert [gone for gone in ("First try", "*= 100", "Spoil", "Zeroed", "agent_undo") if gone in whole] == []
    expected = [
        "1 turn from Python code",
        "uses `rate`",
        "Only its definition",
        "as it was undone",
        "`Write: notes.txt`",
        "This turn failed",
        "as at the time of the export: `said`",
        "commented out",
        "has not run in this kernel",
    ]
    assert [words in mark for words, mark in zip(expected, marks(notebook), strict=True)] == [True] * len(expected)
    assert "9 marks" in said and "Cell 1: Left out: 1 turn" in said


def test_nothing_is_overwritten_unasked(start_kernel, model):
    kernel = start_kernel(env={"JPY_SESSION_NAME": "folder/open.ipynb"})
    model.script("An answer.")
    kernel.ok("%agent -o answer Without a cell id")
    agent_cell = nbformat.writes(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("%%agent\nHi")]))
    files = {"old.ipynb": "mine", "open.ipynb": "{}", "renamed.ipynb": agent_cell}
    for name, content in files.items():
        Path(name).write_text(content)
    assert "add --overwrite" in kernel.run("%agent_export old").stderr
    for name in ("open", "./renamed.ipynb"):
        assert "would be lost" in kernel.run(f"%agent_export {name} --overwrite").stderr
    kernel.stdin = True
    cell = kernel.submit("%agent_export old")
    kernel.type("")
    assert "Nothing was written" in kernel.finish(cell).words
    assert {path.name: path.read_text() for path in Path().iterdir() if path.is_file()} == files
    cell = kernel.submit("%agent_export old")
    kernel.type(" Yes")
    assert "Nothing had to be marked" in kernel.finish(cell).words
    assert nbformat.read("old.ipynb", 4).cells[-1].source == "answer = 'An answer.'"
