import pytest
from playwright.sync_api import expect, sync_playwright
from support.browser import Notebook, Server, find_chromium, launch

expect.set_options(timeout=40_000)


@pytest.fixture
def page():
    if not find_chromium():
        pytest.skip("No Chromium was found. Install it, or name its program in CHROMIUM.")
    with sync_playwright() as playwright:
        page = launch(playwright).new_page(viewport={"width": 1100, "height": 1200})
        page.set_default_timeout(40_000)
        page.on("dialog", lambda dialog: dialog.accept())
        page.on("pageerror", lambda error: print("Error in the page:", error.stack))  # shown if the test fails
        yield page


@pytest.fixture
def open_notebook(page):
    """Starts a server, and opens a notebook whose first cell loads the extension."""
    servers = []

    def open_notebook(*cells, app="lab", **options):
        servers.append(Server(**options))
        return Notebook(page, servers[-1], ["%load_ext agent_notebook", *cells], app=app)

    yield open_notebook
    page.close()
    for server in servers:
        server.close()
