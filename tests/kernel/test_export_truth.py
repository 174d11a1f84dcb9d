"""An export holds only the data that it needs, and marks whatever would not come out the same."""

import json
import stat
from pathlib import Path

import nbformat
from support.export import exported, gives_the_same, marks, python

from agent_notebook.testing import structured, text

ALLOW = {"AGENT_NOTEBOOK_ALLOW": "python"}
INPUTS = """\
import pandas as pd, polars as pl, pyarrow as pa
columns = {'text': ['a', 'b', 'c', 'd'], 'ssn': [f'secret-{n}' for n in range(4)]}
people = pd.DataFrame(columns, index=pd.Index(['secret-' + 'i'] * 4))
class Picture:
    def __repr__(self): return 'Picture'
pictures = people.assign(image=[Picture()] * 4)
polar, arrow, series = pl.DataFrame(columns), pa.table(columns), people.text
records, words = people.to_dict('records'), ['a', None, 1]"""


def test_a_map_is_written_as_its_new_columns_alone(start_kernel, model):
    kernel = start_kernel()
    kernel.ok(INPUTS, "inputs")
    model.respond = lambda request: structured(["x", "y"]) if "List" in request.prompt else f"About {request.prompt}"
    maps = ["people", "pictures --limit 3", "people --sample 2", "polar --sample 2", "arrow --limit 2", "series"]
    for at, flags in enumerate([*maps, "records"]):
        kernel.ok(f"%%agent -o m{at} --map {flags}\nSay {{text}}", f"m{at}")
    kernel.ok("%%agent -o m7 --map words\nSay {value}", "m7")
    kernel.ok("%%agent -o people --map people --explode\nList {text}", "m8")
    kernel.ok("people['answer'] += '!'", "change")
    notebook, said = exported(kernel)
    assert "Nothing had to be marked" in said
    assert [cell for cell in notebook.cells[1:] if "secret-" in json.dumps(cell)] == []
    gives_the_same(start_kernel, notebook, kernel, "m0 m1 m2 m3 m4 m5 m6 m7 people")
    [listed] = [cell.source for cell in notebook.cells if "len(words)" in cell.source]
    assert "not the rows that were answered" in kernel.run(f"words = words[::-1]\n{listed}").error


def test_a_map_that_ended_early_is_marked(start_kernel, model, gate):
    kernel = start_kernel()
    model.respond = lambda request: text("Late.").held(gate)
    kernel.ok("words = ['a', 'b']", "words")
    kernel.ok("%agent --bg -o said --map words Say {value}", "map")
    kernel.ok("_agent.close()", "stop")
    assert "This map was stopped. It has no answer for 2 rows" in marks(exported(kernel)[0])[0]


def test_what_a_failed_call_had_done_is_kept(start_kernel, model):
    kernel = start_kernel(env=ALLOW)
    kernel.ok("import pandas as pd\ndf = pd.DataFrame({'a': [1]})\nseen = []", "data")
    model.script(
        python("\ndf['b'] = 2\ndf['c'] = (\n    3)\n1 / 0\ndf['never'] = 4"),
        python("total = int(df.b.sum() + df.c.sum())"),
        python("for n in (1, 0):\n    seen.append(1 / n)"),
        "Five.",
    )
    kernel.ok("%agent Add", "add")
    notebook, _ = exported(kernel)
    gives_the_same(start_kernel, notebook, kernel, "df total")
    [mark] = marks(notebook)
    assert "may have changed `seen`" in mark


def test_old_figures_do_not_stand_unmarked_beside_code(start_kernel, model):
    kernel = start_kernel(page=True, env=ALLOW)
    model.script(python("sum(values)"), "It is 1111.")
    kernel.ok("values = [1111]", "data")
    kernel.ok("%agent add", "add")
    kernel.ok("values = [3333]", "data")
    kernel.answer(cell := kernel.submit("%agent add", "add"), "keep")
    kernel.finish(cell)
    model.script(python("values.append(5)"), "Added.")
    kernel.ok("%agent append", "append")
    kernel.ok("print(sum(values))", "shown")
    kernel.ok("%agent_undo", "undo")
    cells = exported(kernel)[0].cells
    assert "may be out of date" in cells[2].source
    assert [(cell.source, cell.outputs) for cell in cells if "sum(" in cell.source] == [
        ("sum(values)", []),
        ("print(sum(values))", []),
    ]


def test_outputs_and_mode_are_kept_and_only_an_unedited_export_is_replaced(start_kernel, model):
    kernel = start_kernel(env=ALLOW)
    chart = {"application/vnd.plotly.v1+json": {"data": [{"y": [1, 2]}]}}
    model.script(python(f"display({chart}, raw=True)"), structured([{"city": "Ur"}]))
    kernel.ok('%agent -o cities --schema "city: str" Draw and list', "draw")
    kernel.ok("%agent_export plain", "export")
    (path := Path("plain.ipynb")).chmod(0o600)
    assert "Wrote" in kernel.ok("%agent_export plain", "export").words
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    notebook = nbformat.read(path, 4)
    drawn, table = (output.data for cell in notebook.cells for output in cell.get("outputs", ()))
    assert chart.items() <= drawn.items() and "<td>Ur</td>" in table["text/html"]
    notebook.cells[0].source += " Mine."
    nbformat.write(notebook, path)
    assert "add --overwrite" in kernel.run("%agent_export plain", "export").stderr


def test_a_change_that_stayed_or_was_made_twice_is_marked(start_kernel, model):
    kernel = start_kernel(page=True, env=ALLOW)
    model.script(*[python("prices[0] *= 2"), "Doubled."] * 3)
    kernel.ok("prices = [1]", "data")
    kernel.ok("%agent --cache off Double", "double")
    kernel.ok("prices.append(0)", "mine")
    kernel.answer(cell := kernel.submit("%agent --cache off Double", "double"), "run")
    kernel.finish(cell)
    assert kernel.value("prices") == [4, 0]
    assert ["made twice" in mark for mark in marks(exported(kernel)[0])] == [True]
    kernel.ok("prices.append(0)", "more")
    kernel.ok("%agent_undo", "undo")
    assert "changed `prices`, which could not be restored" in marks(exported(kernel)[0])[0]


def test_a_pinned_turn_has_only_todays_figures(start_kernel, model):
    kernel = start_kernel(env=ALLOW)
    model.script(python("total = sum(values)\ntotal"), "It is 1111.", "It is 3333.")
    kernel.ok("values = [1111]", "data")
    kernel.ok("%agent -o said add", "add")
    kernel.ok("values = [3333]", "data")
    kernel.ok("%agent -o said --cache pinned add", "add")
    notebook, _ = exported(kernel)
    whole = json.dumps(notebook.cells)
    assert ("1111" in whole, "It is 3333." in whole, marks(notebook)) == (False, True, [])
    gives_the_same(start_kernel, notebook, kernel, "total said")
