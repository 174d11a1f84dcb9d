"""Displays for a front end that has no renderers for a widget, and that loses outputs whose metadata changes."""

from agent_notebook.testing import tool

LATEX = "from IPython.display import Latex, clear_output\n"
NOTE_METADATA = """session, metadata = get_ipython().kernel.session, {}
def send(stream, kind, content=None, *more, usual=session.send, **named):
    if kind in ('display_data', 'update_display_data'):
        metadata.setdefault(content['transient']['display_id'], []).append(content['metadata'])
    return usual(stream, kind, content, *more, **named)
session.send = send"""


def test_an_outputs_metadata_never_changes(kernel, model):
    code = """import time
display(Latex('a'), Latex('b'))
time.sleep(.5)
clear_output(wait=True)
display(Latex('c'))
handle = display(Latex('d'), display_id=True, metadata={'size': 1})"""
    model.script(tool("python", code=LATEX + code), tool("python", code="handle.update(Latex('e'))"), "Done.")
    kernel.ok(NOTE_METADATA)
    cell = kernel.ok("%%agent --allow python\ngo")
    assert [bundle["text/latex"] for bundle in cell.outputs if "text/latex" in bundle] == ["c", "e"]
    sent = kernel.value("list(metadata.values())")
    assert sum(len(each) > 1 for each in sent) >= 3  # replaced, emptied and updated
    assert all(metadata == each[0] for each in sent for metadata in each)


def test_a_conversation_that_cannot_draw_uses_its_cell(start_kernel, model):
    kernel = start_kernel(page=True)
    late = "import threading\nthreading.Thread(target=lambda: (go.wait(), print('late'))).start()\n"
    model.script(tool("python", code=LATEX + late + "Latex('x')"), "Drawn.")
    kernel.ok("import threading\nfrom agent_notebook import Agent, AgentWidget\ngo = threading.Event()")
    chat = kernel.ok("AgentWidget(Agent(allowed_tools='python'))", "chat")
    kernel.click(chat, action="ask", text="draw")
    kernel.see(chat, "Drawn.")
    for _ in range(2):
        kernel.click(chat, action="cannot-draw")
    assert kernel.ok("go.set()", "user").stdout == ""
    kernel.until(lambda: chat.stdout == "late\n")
    assert [bundle["text/latex"] for bundle in chat.outputs if "text/latex" in bundle] == ["x"]
