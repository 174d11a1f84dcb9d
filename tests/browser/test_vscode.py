"""What VS Code does differently, held by a stand-in for it."""

import json
import re

import pytest
from playwright.sync_api import expect
from support.axe import audit
from support.browser import Server, button
from support.vscode import VsCode
from support.waiting import until

from agent_notebook.testing import structured, text, tool

LOAD = "%load_ext agent_notebook\nimport pandas as pd\nrows = pd.DataFrame({'t': list('abcd'), 'y': ['yes', 'no'] * 2})"


@pytest.fixture
def open_vscode(page):
    server = Server()

    def open_vscode(theme="dark"):
        editor = VsCode(page, server, theme)
        editor.run(0, LOAD)
        return editor

    yield open_vscode
    page.close()
    server.close()


def test_the_stand_in_loses_what_vscode_loses(open_vscode, page):
    """The controls, in plain IPython. Without these faults the other tests would show nothing."""
    editor = open_vscode()
    for _ in range(2):
        editor.run(1, "import time\nh = display('old', display_id=True)\ntime.sleep(.6)\nh.update('new')")
    assert editor.saved(1) == "'old'"
    editor.run(2, "h = display('old', display_id=True)\nh.update('new', metadata={'a': 1})")
    assert editor.saved(2) == ""
    editor.run(3, "h = display('first', display_id=True)")
    editor.run(3, "display('second')\nh.update('first again')")
    assert editor.saved(3) == "'first again'"


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_a_run_reads_and_works_live_and_saved(open_vscode, page, model, gate, theme):
    table = structured(json.dumps({"rows": [{"n": 2}, {"n": 10}, {"n": 1}]}))
    model.script([text("It is $x^2$, and more").held(gate, at=16), tool("python", code="x = 1")], table)
    editor = open_vscode(theme)
    output = editor.submit(1, '%%agent --schema "n: int"\ngo')
    expect(output.locator(".anb-live math")).to_be_visible()
    gate.set()
    expect(button(output, "Allow")).to_be_enabled()
    assert audit(page, ".anb-live", more_than=5) == []
    button(output, "Allow").click()
    editor.finish(1)
    expect(output.locator(".anb-saved math")).to_be_visible()
    output.get_by_title("Sort by n").click()
    expect(output.locator(".anb-saved tbody tr")).to_have_text(["1", "2", "10"])
    assert audit(page, ".anb-saved", more_than=5) == []
    assert "Done" in editor.saved(1)


def test_re_runs_and_run_all_save_the_new_answer_once(open_vscode, page, model):
    model.respond = lambda request: "yes" if "Say" in request.prompt else f"Answer {len(model.requests)}."
    cells = [LOAD, "%agent --cache off one", "%agent --cache off --cells 2 two"]
    cells += ["%%agent --map rows -o out\nSay {t}", "%%agent_compare rows --truth y\n--- a\nSay {t}\n--- b\nSay: {t}"]
    editor = open_vscode()
    for again in ("first", "re-run", "restart"):
        if again == "restart":
            editor.restart()
            page.evaluate("vscode.drawingMs = 60_000")  # each run now ends while its widget is still being drawn
        for index, cell in enumerate(cells):
            editor.run(index, cell)
            if index in (1, 2):
                assert re.findall(r"Answer \d+", editor.saved(index)) == [f"Answer {len(model.requests)}"]
        assert ["Done" in editor.saved(index) for index in range(1, 5)] == [True] * 4
        assert [editor.printed(index) for index in range(1, 5)] == [""] * 4
        for index in range(1, 5):
            expect(editor.output(index).locator(".output_container").first).to_be_visible()
    editor.run(5, "import time\nbegan = time.monotonic()\n%agent --cells 2 three\nprint(time.monotonic() - began)")
    assert float(editor.printed(5)) < 9  # it did not wait for a document that the page lacks
    assert "4 rows" in editor.saved(4)


def test_a_completion_does_not_hide_the_last_error(open_vscode, model):
    editor = open_vscode()
    editor.run(1, "{}['missing']")
    editor.run(None, "pass")
    editor.run(2, "%agent Fix this error")
    assert "KeyError: 'missing'" in model.requests[-1].text


def test_a_conversation_its_keys_and_a_restart(open_vscode, page, model):
    model.script("First answer.")
    editor = open_vscode()
    editor.run(1, "from agent_notebook import Agent, AgentWidget\nAgentWidget(Agent())")
    output = editor.output(1)
    output.get_by_label("Prompt").click()
    for key in ("d", "F1", "Escape", "Control+p", "Enter"):
        page.keyboard.press(key)
    assert page.evaluate("vscode.keys") == ["F1", "Escape", "p"]
    until(lambda: "First answer." in editor.saved(1))
    expect(output.get_by_text("First answer.").locator("visible=true")).to_have_count(1)
    page.keyboard.type("a draft")
    editor.restart()
    page.keyboard.press("Enter")
    expect(output).to_contain_text("The kernel has stopped")
    expect(output.get_by_label("Prompt")).to_have_value("a draft")


def test_a_cleared_card_stops_its_run(open_vscode, page, model):
    model.script(tool("python", code="x = 1"), "The next answer.")
    editor = open_vscode()
    expect(button(editor.submit(1, "%agent --bg one"), "Allow")).to_be_visible()
    page.evaluate("vscode.clear(1)")
    editor.run(2, "%agent two")
    assert "The next answer." in editor.saved(2)


def test_without_anywidget_the_box_has_the_question_and_the_hint_the_cause(open_vscode, page, model):
    model.script(tool("python", code="a = 1\nb = 2"), "Fine.")
    editor = open_vscode()
    page.evaluate("vscode.hasAnywidget = false")
    output = editor.submit(1, "%agent go")
    shown = editor.type_in_box("1")
    assert all(part in shown for part in ("Run this Python", "a = 1", "b = 2", "Deny"))
    expect(output.locator(".anb-saved").get_by_text("jupyter.widgetScriptSources")).to_be_visible()
    expect(output.locator(".anb-saved").get_by_text("pip install anywidget")).to_be_hidden()


def test_widgets_work_after_the_window_is_reloaded_on_the_same_kernel(open_vscode, page):
    editor, review = open_vscode(), "%agent_review rows y"
    editor.run(1, review)
    expect(editor.output(1).locator(".anb-live")).to_contain_text("0 of 4")
    page.evaluate("vscode.manager.models.clear(); delete globalThis.agentNotebookAssets")
    editor.run(2, review)
    expect(editor.output(2).locator(".anb-live").get_by_role("button", name="Skip")).to_be_visible()


def test_a_larger_image_stays_clear_of_the_editors_around_its_output(open_vscode, page, model):
    model.script(structured({"colour": "red"}))
    editor = open_vscode()
    editor.run(1, "import PIL.Image\nphotos = pd.DataFrame({'photo': [PIL.Image.new('RGB', (64, 48), 'red')]})")
    editor.run(2, '%%agent --map photos --schema "colour: str"\nName the colour of {photo}')
    output = page.locator(".output_container", has=page.locator(".anb-saved"))
    output.get_by_role("button", name="Enlarge").click()
    larger, room = page.get_by_role("dialog").bounding_box(), output.bounding_box()
    assert room["y"] <= larger["y"] and larger["y"] + larger["height"] <= room["y"] + room["height"]
    page.keyboard.press("Escape")
    until(lambda: output.bounding_box()["height"] < larger["height"])
