"""axe-core, held to having seen what it passes."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def audit(page, selector, *, more_than=0):
    """What axe finds wrong, in a pass that measured the contrast of more than this many texts."""
    # JupyterLab's body has no height and hides its overflow, so axe would take everything for invisible.
    page.add_style_tag(content="body { overflow: visible !important }")
    for _ in range(5):  # the whole page is hidden while a theme settles
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        expect(page.locator(selector).locator("visible=true")).not_to_have_count(0)
        result = Axe().run(page, selector, {}).response
        rules = result["passes"] + result["violations"]
        if sum(len(rule["nodes"]) for rule in rules if rule["id"] == "color-contrast") > more_than:
            return [
                f"{rule['id']}: {node['html']}: {node['failureSummary']}"
                for rule in result["violations"]
                for node in rule["nodes"]
            ]
    pytest.fail("axe measured the contrast of too few texts")
