from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support.browser import Notebook, Server, find_chromium, launch

expect.set_options(timeout=40_000)
_running = ExitStack()


@cache
def shared_browser():
    # The headless shell is Chromium without the browser's own interface, and opens a notebook for a third less CPU.
    if not (program := find_chromium("chromium-headless-shell")):
        pytest.skip("No Chromium was found. Install it, or name its program in CHROMIUM.")
    return launch(_running.enter_context(sync_playwright()), program)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(nextitem):
    """Playwright keeps an event loop running on this thread, which tests in other folders must not find."""
    try:
        return (yield)
    finally:
        if not nextitem or nextitem.path.parent != Path(__file__).parent:
            shared_browser.cache_clear()
            _running.close()


@pytest.fixture
def page():
    """In a context of its own, so with no cookies, storage or permissions from another test."""
    with shared_browser().new_context(viewport={"width": 1100, "height": 1200}) as context:
        page = context.new_page()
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
