"""Real keys and clicks: nothing typed in our output harms the notebook, and the view stays where the user wants it."""

import shutil
import threading
import uuid

import nbformat
from playwright.sync_api import expect
from support.browser import button
from support.waiting import until

from agent_notebook.testing import structured, text, tool

STRAY = "now for March dd x"  # as shortcuts, these would turn the cell into Markdown, add cells and delete it
CHAT = "from agent_notebook import *\nAgentWidget(Agent())"
MAP = "import pandas as pd, agent_notebook\nagent_notebook.Agent().map(pd.DataFrame({'n': [1]}), 'Row {n}')"
_NOTEBOOK = "window.jupyterapp.shell.currentWidget"


def cells(page):
    return page.evaluate(f"{_NOTEBOOK}.context.model.toJSON().cells.map(cell => [cell.cell_type, cell.source])")


def assert_saves_by_key(notebook):
    mark = uuid.uuid4().hex
    notebook.page.evaluate(f"{_NOTEBOOK}.context.model.setMetadata('mark', '{mark}')")
    notebook.page.keyboard.press("ControlOrMeta+s")
    until(lambda: mark in notebook.path.read_text(), 40)


def wheel(page, distance):
    page.mouse.move(600, 300)
    page.mouse.wheel(0, distance)


def scroll_top(page):
    return page.locator(".jp-WindowedPanel-outer").evaluate("panel => panel.scrollTop")


def test_typing_in_a_conversation(open_notebook, page, model):
    page.set_viewport_size({"width": 1100, "height": 700})
    first, second = threading.Event(), threading.Event()
    model.script([tool("python", code="one = 1"), tool("python", code="two = 2")], "Both answered.")
    paragraphs = [text("".join(f"{word} {n}.\n\n" for n in range(40))) for word in ("Early", "Middle", "Late")]
    model.script([paragraphs[0].paced(0.005), paragraphs[1].held(first), paragraphs[2].held(second)])
    notebook = open_notebook(CHAT, "pass")
    notebook.run_all()
    before, live = cells(page), notebook.output(1).locator(".anb-live")
    prompt, card = live.get_by_label("Prompt"), live.locator(".anb-question")
    prompt.click()
    page.keyboard.type("two")
    page.keyboard.press("Shift+Enter")
    page.keyboard.type("lines")
    expect(prompt).to_have_value("two\nlines")
    page.keyboard.press("ControlOrMeta+z")
    expect(prompt).not_to_have_value("two\nlines")
    page.keyboard.press("ControlOrMeta+Shift+z")
    assert_saves_by_key(notebook)
    page.keyboard.press("Enter")

    button(card.filter(has_text="one = 1"), "Allow").dblclick(delay=100)
    page.keyboard.type(STRAY)
    expect(prompt).to_have_value(STRAY)
    expect(card).to_contain_text(["two = 2"])
    expect(button(card, "Allow")).to_be_enabled()
    expect(prompt).to_be_focused()
    for key in ("Shift+Tab", "Tab", "Tab"):
        page.keyboard.press(key)
    expect(button(card, "Deny")).to_be_focused()
    for _ in range(3):
        page.keyboard.down("Enter")  # held, so it repeats in the prompt box, where it must not send the draft
    page.keyboard.up("Enter")
    expect(live).to_contain_text("Both answered.")
    expect(prompt).to_have_value(STRAY)
    assert model.requests[0].prompt == "two\nlines"
    expect(live.locator(".anb-denied")).to_contain_text("two = 2")

    prompt.fill("")
    notebook.select(2)
    live.get_by_text("Both answered.").click()
    page.keyboard.type(STRAY)
    expect(prompt).to_have_value(STRAY)
    page.keyboard.press("Enter")
    expect(live).to_contain_text("Early 39.")
    expect(prompt).to_be_in_viewport(ratio=1)
    expect(button(live, "Stop")).to_be_in_viewport()
    wheel(page, -5000)
    until(lambda: scroll_top(page) == 0)
    first.set()
    expect(live).to_contain_text("Middle 39.")
    expect(prompt).not_to_be_in_viewport()
    assert scroll_top(page) == 0
    prompt.evaluate("field => field.scrollIntoView({block: 'center'})")
    expect(prompt).to_be_in_viewport()
    second.set()
    expect(button(live, "Retry the last turn")).to_be_in_viewport()
    expect(prompt).to_be_in_viewport(ratio=1)
    assert cells(page) == before
    page.keyboard.press("Escape")
    expect(page.locator(".jp-Notebook .jp-Cell").nth(1)).to_be_focused()


def test_cards_by_keyboard_in_notebook_7(open_notebook, page, model, gate):
    model.script([tool("python", code=f"{name} = 1") for name in ("one", "two", "three")])
    model.script(structured([{"n": n} for n in range(30)]))
    model.script([text("Soon.").held(gate), *[text(f"Line {n}.\n\n" * 20) for n in range(4)], tool("python", code="4")])
    notebook = open_notebook('%%agent --schema "n: int"\ngo', "%%agent\nagain", "", app="notebook")
    notebook.run_cell(0)
    before, output = cells(page), notebook.output(1)
    card = output.locator(".anb-question")
    page.locator(".jp-Cell .cm-content").nth(1).click()
    page.keyboard.press("Shift+Enter")
    expect(card.first).to_be_focused()
    expect(button(card.first, "Allow")).to_be_enabled()
    page.keyboard.type(STRAY)
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(button(card.filter(has_text="one = 1"), "Allow")).to_be_focused()
    # At the moment that the next card leads, a click on it does nothing.
    output.evaluate("""output => new MutationObserver((_, watcher) => {
        const card = output.querySelector('.anb-question');
        if (!card?.textContent.includes('two = 1')) return;
        watcher.disconnect();
        queueMicrotask(() => {
            window.guarded = card.querySelector('button').ariaDisabled;
            card.querySelector('button').click();
        });
    }).observe(output, {childList: true, subtree: true})""")
    page.keyboard.down("Enter")
    expect(card.filter(has_text="two = 1")).to_be_focused()
    expect(button(card.first, "Allow")).to_be_enabled()
    assert page.evaluate("window.guarded") == "true"
    page.keyboard.press("Tab")
    page.keyboard.down("Enter")  # still held
    page.keyboard.up("Enter")
    button(card.filter(has_text="two = 1"), "Deny").click()
    button(card.filter(has_text="three = 1"), "Allow").click()
    expect(output.locator(".anb-state")).to_have_text("Done")
    expect(output.locator(".anb-denied")).to_contain_text("two = 1")
    page.keyboard.type(STRAY)
    assert cells(page) == before

    page.set_viewport_size({"width": 1100, "height": 800})
    notebook.run_cell(2)
    expect(button(notebook.output(2), "Stop")).to_be_visible()
    editor = page.locator(".jp-Cell .cm-content").nth(0)
    editor.click()
    page.keyboard.type(" # mine")
    top = scroll_top(page)
    gate.set()
    expect(button(notebook.output(2), "Allow")).to_be_enabled()
    expect(editor).to_be_focused()
    assert scroll_top(page) == top
    button(notebook.output(2), "Stop").click()
    expect(notebook.output(2)).to_contain_text("StoppedError")
    before = cells(page)
    page.keyboard.type(STRAY)
    assert cells(page) == before

    assert_saves_by_key(notebook)
    notebook.path = shutil.copy(notebook.path, notebook.path.with_name("copy.ipynb"))
    notebook.open(notebook.path)
    page.wait_for_load_state("networkidle")  # while it starts, the notebook may take the focus
    for selector in ("summary >> nth=-1", ".anb-copy", "th button >> nth=-1", "input"):
        control = output.locator(selector)
        control.click()
        page.keyboard.type(STRAY)
        page.keyboard.press("Shift+Enter")
        expect(control).to_be_focused()
    assert_saves_by_key(notebook)
    assert [[cell.cell_type, cell.source] for cell in nbformat.read(notebook.path, 4).cells] == before
    page.keyboard.press("Tab")
    page.keyboard.press("Escape")
    expect(page.locator(".jp-Notebook .jp-Cell").nth(1)).to_be_focused()


SELECT = """(block, [first, last]) => {
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT), texts = [];
    while (walker.nextNode()) texts.push(walker.currentNode);
    const [start, end] = [first, last].map(word => texts.find(text => text.data.includes(word)));
    getSelection().setBaseAndExtent(start, start.data.indexOf(first), end, end.data.indexOf(last) + last.length);
}"""


def test_the_view_follows_calls_and_keeps_the_readers_place(open_notebook, page, model, gate):
    page.set_viewport_size({"width": 1100, "height": 500})
    calls, rest = threading.Event(), threading.Event()
    lines = [f"value_{n}_ = compute({n}, 'text')\n" for n in range(160)]
    code = "```python\n" + "".join(lines) + "```\n\nThat is all."
    model.script([tool("Glob", pattern=f"*.none{n}") for n in range(19)])
    model.script(tool("python", code="for n in range(200): print(n)"))
    model.script([text("Here.\n\n").held(calls), text(code).paced(0.003).held(rest, at=code.index("value_120_"))])
    notebook = open_notebook("%%agent --allow python\ngo", MAP)
    notebook.run_cell(0)
    page.locator(".jp-Cell .cm-content").nth(1).click()
    page.keyboard.press("Shift+Enter")
    output = notebook.output(1)
    row = output.locator(".anb-call.anb-done", has_text="range(200)")
    expect(row).to_be_in_viewport(ratio=0.9)
    expect(button(output, "Stop")).to_be_in_viewport(ratio=1)
    assert row.locator(".anb-icon").evaluate("icon => icon.getAnimations().length") == 0
    row.locator("summary").click()
    result = row.locator(".anb-result")
    result.evaluate("result => result.scrollTop = 500")
    calls.set()
    expect(output.locator(".anb-long")).to_contain_text("value_118_")
    output.locator(".anb-long").evaluate(SELECT, ["value_10_", "value_117_"])
    rest.set()
    expect(output.get_by_role("status")).to_have_text("Done")
    expect(output.locator(".anb-long")).to_have_count(0)
    assert page.evaluate("getSelection().toString()") == "".join(lines[10:117]) + "value_117_"
    assert result.evaluate("result => result.scrollTop") == 500

    model.script(text("A row.").held(gate))
    notebook.run_cell(2)
    before = cells(page)
    button(notebook.output(2), "Stop").click()
    expect(notebook.output(2).locator(".anb-state")).to_have_text("Stopped")
    page.keyboard.type(STRAY)
    assert cells(page) == before
