"""`WebSearch` and `WebFetch`."""

from __future__ import annotations

import re

from ..transcript import Json
from .tool import Grant, Scope, Tool

_PLAIN_SITE = re.compile(r"https?://([a-z0-9.-]+(?::\d+)?)(?:[/?#]|\Z)", re.IGNORECASE | re.ASCII)


class WebFetch(Tool):
    def grant(self, arguments: Json, scope: Scope) -> Grant:
        """An address can carry data out, so trust in one site is no trust in another."""
        url = str(arguments.get("url"))
        if site := _PLAIN_SITE.match(url):
            return Grant(f"{self.name} from {site[1].lower()}", f"pages from {site[1].lower()}")
        return Grant(f"{self.name} of {url}", "this page")


WEB_SEARCH = Tool("WebSearch", "Search the web?", label="Web search", may_change="nothing")
WEB_FETCH = WebFetch("WebFetch", "Fetch this page?", label="Fetch page", may_change="nothing")
