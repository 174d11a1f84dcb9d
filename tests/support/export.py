"""Making an export, and running it where this package cannot be imported."""

import json

import nbformat

from agent_notebook.testing import tool

WITHOUT_US = "__import__('sys').modules['agent_notebook'] = None"
STATE = """\
print(__import__('json').dumps({{
    name: [repr(value.to_dict()) + repr(value.dtypes) if hasattr(value, 'dtypes') else repr(value), str(type(value))]
    for name in {names!r}.split() for value in [globals()[name]]
}}))"""


def python(code):
    return tool("python", code=code)


def exported(kernel):
    said = kernel.ok("%agent_export plain --overwrite", "export").words
    notebook = nbformat.read("plain.ipynb", 4)
    nbformat.validate(notebook)
    return notebook, said


def marks(notebook):
    return [cell.source for cell in notebook.cells if "not-carried-over" in cell.metadata.get("tags", ())]


def gives_the_same(start_kernel, notebook, kernel, names):
    clean = start_kernel(load=False)
    clean.ok(WITHOUT_US)
    assert clean.run("import agent_notebook").status == "error"
    for cell in notebook.cells:
        if cell.cell_type == "code" and "raises-exception" not in cell.metadata.get("tags", ()):
            clean.ok(cell.source)
    state = STATE.format(names=names)
    assert json.loads(clean.ok(state).stdout) == json.loads(kernel.ok(state, "state").stdout)
