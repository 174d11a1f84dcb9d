from playwright.sync_api import expect

from agent_notebook.testing import HttpError


def test_a_failure_is_told_once_whether_or_not_it_is_raised(open_notebook, model):
    model.respond = lambda request: HttpError(413)
    notebook = open_notebook("%agent --no-raise-error one", "%agent two")
    notebook.run_all()
    expect(notebook.output(2)).to_contain_text("AgentError")
    for cell in (1, 2):
        expect(notebook.output(cell).get_by_text("The request is too large").filter(visible=True)).to_have_count(1)
