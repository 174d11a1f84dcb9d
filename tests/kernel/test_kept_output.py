from pathlib import Path

from agent_notebook.testing import tool


def test_html_that_is_not_shown_is_neither_recorded_nor_kept(kernel, model):
    code = """from IPython.display import HTML
display({'text/plain': 'a page', 'text/html': '<p>' + 'x' * 5_000_000}, raw=True)
HTML('<b>Title</b><script>' + 'x' * 150_000 + '</script>')"""
    model.script(tool("python", code=code))
    cell = kernel.ok("%%agent --allow python\ngo")
    assert "a page" in cell.words
    assert "<b>Title</b>" in cell.html
    [record] = Path(".agent_notebook/turns").glob("*.json")
    assert record.stat().st_size < 20_000
