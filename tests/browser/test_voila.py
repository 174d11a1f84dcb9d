"""The app in the docs, as Voilà serves it."""

import re
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import nbformat
import psutil
import pytest
from playwright.sync_api import expect
from support.browser import button
from support.waiting import until

from agent_notebook.testing import structured, text

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "conversation.md"


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@pytest.fixture
def app(page):
    [source] = re.findall(r"(?s)## An app.*?```python\n(.*?)```", PAGE.read_text(encoding="utf-8"))
    spec = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)], metadata=spec), "app.ipynb")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "voila", "app.ipynb", "--no-browser", "--Voila.ip=127.0.0.1", f"--port={port}"]
    server = psutil.Popen(command, stdin=subprocess.DEVNULL)
    try:
        until(lambda: listens(port), 90)
        page.goto(f"http://127.0.0.1:{port}", timeout=90_000)
        yield page
    finally:
        page.close()
        family = [server, *server.children()]
        server.terminate()
        for process in psutil.wait_procs(family, timeout=10)[1]:
            process.kill()


def test_the_app_rates_a_review_and_drafts_a_reply(app, model, gate):
    def rate(review):
        app.get_by_placeholder("Paste a review").fill(review)
        app.get_by_placeholder("Paste a review").press("Enter")
        button(app, "Rate").click()

    model.script(structured({"topic": "Delivery", "stars": 1}), "We are **sorry** that the kettle came late.")
    rate("The kettle took a month.")
    expect(app.get_by_text("Delivery: 1 of 5")).to_be_visible()
    expect(app.locator("strong", has_text="sorry")).to_be_visible()
    assert "The kettle took a month." in model.requests[0].text

    model.script(text("Thinking it over at some length.").held(gate))
    rate("Fine.")
    expect(app.get_by_text("Thinking it over")).to_be_visible()
    expect(button(app, "Rate")).to_be_disabled()
    button(app, "Stop").last.click()
    expect(app.get_by_text("Not rated")).to_be_visible()
    expect(button(app, "Rate")).to_be_enabled()

    model.script("Here is a shorter one.")
    app.locator("textarea").fill("Make the reply shorter.")
    app.locator("textarea").press("Enter")
    expect(app.get_by_text("Here is a shorter one.")).to_be_visible()
    app.wait_for_timeout(500)
