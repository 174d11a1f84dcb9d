"""A map over images in JupyterLab: its request, its thumbnails and its ending; live, reopened and not trusted."""

import os

import nbformat
import PIL.Image
import PIL.ImageDraw
import pytest
from playwright.sync_api import expect
from support.axe import audit
from support.browser import button

from agent_notebook.testing import structured

SETUP = "import pandas as pd, pathlib\ndf = pd.DataFrame({'photo': sorted(pathlib.Path('photos').iterdir())})"
MAP = '%%agent --map df -o out --concurrency 1 --schema "shape: str"\nName the shape in {photo}'


def make_photos():
    os.mkdir("photos")
    for number, (colour, size) in enumerate([("teal", (1600, 1200)), ("orange", (900, 1600)), ("purple", (800, 800))]):
        image = PIL.Image.new("RGB", size, colour)
        PIL.ImageDraw.Draw(image).ellipse((200, 200, 700, 700), "white")
        image.save(f"photos/IMG_000{number}.jpg")
    with open("photos/IMG_0002.jpg", "r+b") as cut_off:
        cut_off.truncate(2000)
    with open("photos/notes.txt", "w") as notes:
        notes.write("A square.")


def check_larger_view(page, output):
    larger, first = page.get_by_role("dialog", name="Larger image"), button(output, "Enlarge IMG_0000.jpg")
    first.click()
    assert larger.get_by_role("img").bounding_box()["width"] > 5 * first.bounding_box()["width"]
    page.keyboard.press("ArrowRight")
    expect(larger).to_contain_text("Row 1 · IMG_0001.jpg · circle")
    page.keyboard.press("Escape")
    expect(larger).to_have_count(0)
    expect(button(output, "Enlarge IMG_0001.jpg")).to_be_focused()
    page.keyboard.press("Enter")
    expect(larger).to_contain_text("IMG_0001.jpg")
    assert not audit(page, ".anb-larger")
    page.keyboard.press("Enter")
    expect(larger).to_have_count(0)


@pytest.mark.timeout(200)
def test_a_map_over_images_can_be_checked(open_notebook, page, model, gate):
    make_photos()
    model.respond = lambda request: ("square" not in request.text or gate.wait(60)) and structured({"shape": "circle"})
    notebook = open_notebook(f"{SETUP}\n%config AgentMagics.confirm_usd = 0.0001", MAP)
    notebook.run_all()
    output = notebook.output(2)
    expect(button(output, "Go on")).to_be_visible()
    output.get_by_text("what the model gets for row 0").click()
    expect(output.locator(".anb-request")).to_contain_text("Name the shape in")
    button(output, "Next row").click()
    expect(output.locator(".anb-request")).to_contain_text("for row 1")
    page.keyboard.press("Enter")
    expect(output.locator(".anb-request")).to_contain_text("A square.")  # row 2 cannot be sent
    page.keyboard.press("Enter")
    expect(output.get_by_role("img", name="The image that is sent")).to_be_visible()
    expect(output.get_by_text("--model", exact=True)).to_have_css("white-space", "nowrap")
    assert not model.requests
    button(output, "Go on").click()
    check_larger_view(page, output)
    gate.set()
    expect(output).to_contain_text("Done, but 1 row failed")
    for theme in ("JupyterLab Light", "JupyterLab Dark"):
        page.evaluate("theme => window.jupyterapp.commands.execute('apputils:change-theme', {theme})", theme)
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", theme)
        assert not audit(page, ".anb", more_than=20)
    notebook.restart(clear=False)
    notebook.save()
    notebook.close_and_reopen()
    expect(output.locator(".anb-saved")).to_be_visible()
    check_larger_view(page, output)

    copy = nbformat.read(notebook.path, 4)
    copy.cells[0].source += "\n# From somebody else."
    nbformat.write(copy, "shared.ipynb")
    notebook.open("shared.ipynb")
    thumbnail = output.get_by_role("img", name="IMG_0000.jpg")
    expect(thumbnail).to_be_visible()
    expect(output.locator("button")).to_have_count(0)
    assert thumbnail.bounding_box()["height"] == 48
    expect(output.locator("tr").nth(3)).to_have_css("background-color", "rgba(229, 72, 77, 0.12)")
