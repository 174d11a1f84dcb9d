"""What the CLI sends, and with which credentials, as seen by a server on loopback."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.status import LOGIN, status, write
from support.waiting import until

from agent_notebook.testing import _server

QUIET = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"
PROMPT = "Please summarise the quarterly sales figures"


@pytest.fixture
def elsewhere(monkeypatch):
    """The hosts that the CLI asks its proxy for. The proxy connects to none."""
    hosts = []

    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            hosts.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        for name in ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.server_port}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.setenv(name, "127.0.0.1")
        yield hosts
        proxy.shutdown()


def test_by_default_only_the_prompt_is_sent(model, agent, elsewhere, monkeypatch):
    monkeypatch.delenv(QUIET)
    agent.run(PROMPT)
    agent.close()
    assert (len(model.requests), elsewhere) == (1, [])
    assert status()["Telemetry"] == "off"


def test_the_user_can_turn_the_rest_on(model, make_agent, elsewhere):
    make_agent(env={QUIET: "0"}).run(PROMPT)
    until(lambda: elsewhere and len(model.requests) > 1)
    assert "api.anthropic.com:443" in elsewhere
    assert status(env={QUIET: " False "})["Telemetry"].startswith("allowed")


@pytest.mark.parametrize(
    ("variables", "sources", "named", "sent"),
    [
        ({}, [], "a Claude Code login", {"login"}),
        ({}, ["user"], "apiKeyHelper in {settings}", {"helper"}),
        ({"CLAUDE_CODE_OAUTH_TOKEN": "oauth"}, [], "CLAUDE_CODE_OAUTH_TOKEN", {"oauth"}),
        ({"ANTHROPIC_API_KEY": "key"}, ["user"], "ANTHROPIC_API_KEY and apiKeyHelper in {settings}", {"key", "helper"}),
        ({"ANTHROPIC_API_KEY": "key"}, ["project"], "ANTHROPIC_API_KEY in {project}", {"project"}),
    ],
)
def test_the_status_names_what_the_cli_sends(make_agent, elsewhere, monkeypatch, variables, sources, named, sent):
    config = Path(os.environ["CLAUDE_CONFIG_DIR"])
    settings = write(config / "settings.json", {"apiKeyHelper": "echo helper"})
    project = write(Path.cwd() / ".claude/settings.json", {"env": {"ANTHROPIC_API_KEY": "project"}})
    write(config / ".credentials.json", LOGIN)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    seen, answer = set(), _server._Handler.do_POST

    def note_headers(handler):
        seen.update(
            handler.headers[name].split()[-1] for name in ("x-api-key", "authorization") if handler.headers[name]
        )
        answer(handler)

    monkeypatch.setattr(_server._Handler, "do_POST", note_headers)
    make_agent(env=variables, setting_sources=sources).run(PROMPT)
    assert seen == {"dummy-login" if value == "login" else value for value in sent}
    assert status(env=variables, setting_sources=sources)["Credentials"] == named.format(
        settings=settings, project=project
    )
