"""Which engine a map gets. The CLI's pool is stood in for, since only the choice is tested here."""

import os
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from support.canned import CannedEngine
from support.engines import MODELS, USAGE, footer, using
from support.status import LOGIN, write

from agent_notebook._claude.direct.choice import proxy_for
from agent_notebook._rows import engines

HTTPS = {"ANTHROPIC_BASE_URL": "https://127.0.0.1:9"}


def look_up() -> int:
    return 1


@pytest.fixture
def chosen(make_agent, model, monkeypatch, capsys):
    monkeypatch.setattr(engines, "Pool", lambda setup: CannedEngine(lambda prompt: "From the CLI."))
    model.respond = lambda request: "Direct."

    def choose(**options):
        answer = make_agent(**options).map(["a"], "{value}", confirm_usd=None, cache="off")["answer"][0]
        facts = footer(capsys)
        assert "SECRET" not in str(facts)
        assert (answer == "Direct.") == (facts[3] == "direct API")
        return facts[3]

    return choose


@pytest.mark.parametrize(
    "options",
    [
        {"functions": [look_up], "namespace": {"a": 1}, "allowed_tools": "python"},  # rows get only named tools
        {"model": "haiku", "effort": "low", "max_turns": 3, "max_budget_usd": 1, "system_prompt": "Be brief."},
        {"model": "my-llama"},
        {"setting_sources": [], "cwd": "."},
        {"env": {"ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": "SECRET", "CLAUDE_CODE_USE_BEDROCK": ""}},
        {"env": {"CLAUDE_CODE_SSE_PORT": "1", "HTTPS_PROXY": "http://SECRET@127.0.0.1:9"}},
        {"env": {"NODE_EXTRA_CA_CERTS": "ours.pem", "NODE_TLS_REJECT_UNAUTHORIZED": "0"}},  # the model has no TLS
    ],
)
def test_what_a_plain_request_can_carry_goes_direct(chosen, options):
    assert chosen(**options) == "direct API"


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"tools": "Read"}, "tools"),
        ({"tools": "look_up", "functions": [look_up]}, "tools"),
        ({"mcp_servers": {"mine": {"command": "SECRET"}}}, "tools"),
        ({"fallback_model": "haiku"}, "fallback_model"),
        ({"setting_sources": ["project"]}, "setting_sources"),
        ({"settings": '{"env": {"ANTHROPIC_API_KEY": "SECRET"}}'}, "settings"),
        ({"system_prompt": {"type": "preset", "preset": "claude_code"}}, "system_prompt"),
        ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, "thinking"),
        *(({"model": name}, "this model name") for name in ("opusplan", "sonnet[1m]", "claude-opus-4-1")),
        ({"model": "my-llama", "max_budget_usd": 1}, "a budget on a model with no known price"),
        ({"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_BEARER_TOKEN_BEDROCK": "SECRET"}}, "Amazon Bedrock"),
        ({"env": {"ANTHROPIC_CUSTOM_HEADERS": "X-Key: SECRET"}}, "ANTHROPIC_CUSTOM_HEADERS"),
        ({"env": HTTPS | {"NODE_EXTRA_CA_CERTS": "ours.pem"}}, "NODE_EXTRA_CA_CERTS"),
        ({"env": HTTPS | {"NODE_TLS_REJECT_UNAUTHORIZED": "0"}}, "NODE_TLS_REJECT_UNAUTHORIZED"),
        ({"env": {"MAX_THINKING_TOKENS": "0"}}, "MAX_THINKING_TOKENS"),
        ({"env": {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "SECRET"}}, "CLAUDE_CODE_OAUTH_TOKEN"),
        *(({"env": {"ANTHROPIC_API_KEY": key}}, "these credentials") for key in ("", "sk-ant-oat-SECRET", "SECRET\né")),
        ({"env": {"ANTHROPIC_BASE_URL": "http://me:SECRET@127.0.0.1:9"}}, "ANTHROPIC_BASE_URL"),
        ({"env": {"http_proxy": "http://me:SECRET@127.0.0.1:9", "no_proxy": "", "NO_PROXY": ""}}, "the proxy"),
    ],
)
def test_the_footer_says_what_needs_the_cli(chosen, options, reason):
    assert chosen(**options) == f"CLI, for {reason}"


def test_claude_codes_files_count_only_where_the_cli_would_use_them(chosen):
    config = Path(os.environ["CLAUDE_CONFIG_DIR"])
    write(config / ".credentials.json", LOGIN)
    write(config / "settings.json", {"apiKeyHelper": "echo SECRET"})
    assert chosen() == "direct API"
    assert chosen(env={"ANTHROPIC_API_KEY": ""}) == "CLI, for these credentials"
    write(config / ".claude.json", {"env": {"ANTHROPIC_API_KEY": "SECRET"}})
    assert chosen() == "CLI, for Claude Code's settings"


def test_certificates_that_python_trusts_too_need_no_cli(chosen, model, monkeypatch):
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=ours -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", "key.pem", "-out", "ours.pem"], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("ours.pem", "key.pem")
    model._server.socket = tls.wrap_socket(model._server.socket, server_side=True)
    for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
        monkeypatch.setenv(name, str(Path("ours.pem").resolve()))
    assert chosen(env={"ANTHROPIC_BASE_URL": model.url.replace("http", "https")}) == "direct API"


def test_a_proxy_is_used_only_where_its_meaning_is_plain():
    proxy = {"HTTPS_PROXY": "http://proxy.invalid:3128"}
    assert proxy_for(proxy) == proxy_for(proxy | {"NO_PROXY": "localhost"}) == proxy["HTTPS_PROXY"]
    assert proxy_for(proxy | {"no_proxy": "localhost, api.anthropic.com"}) is proxy_for({}) is None
    for unclear in ({"NO_PROXY": "*.anthropic.com"}, {"HTTPS_PROXY": "socks5://proxy.invalid"}):
        with pytest.raises(ValueError, match="more than one reading"):
            proxy_for(proxy | unclear)


@pytest.mark.parametrize("name", MODELS)
def test_models_and_prices_are_the_clis(agent, model, name):
    model.respond = using(USAGE)
    agent.map(["a"], "{value}", model=name)
    sent, cost = MODELS[name]
    assert (model.requests[0].body["model"], agent.cost_usd) == (sent, pytest.approx(cost))


FIRST_MAP = """
import sys
from IPython.core.interactiveshell import InteractiveShell

def loaded():
    return sorted({"anthropic", "genai_prices", "httpx2"} & set(sys.modules))

def note(event, arguments):
    if event == "socket.connect":
        reached.add("%s:%s" % arguments[1][:2])
    elif event == "socket.getaddrinfo" and arguments[0] not in ("127.0.0.1", b"127.0.0.1"):
        reached.add(arguments[0])

reached, shell = set(), InteractiveShell.instance()
sys.addaudithook(note)
shell.run_line_magic("load_ext", "agent_notebook")
print(loaded())
from agent_notebook import Agent
for model in ("haiku", "my-llama"):
    Agent(cache="auto").map(["a"], "{value}", model=model, display=False, confirm_usd=None)
print(loaded(), *reached)
"""


def test_the_client_loads_only_for_a_row_to_ask_and_reaches_only_the_base_url(model):
    def run():
        done = subprocess.run([sys.executable, "-c", FIRST_MAP], stdout=subprocess.PIPE, text=True, check=True)
        return done.stdout.splitlines()

    assert run() == ["[]", f"['anthropic', 'genai_prices', 'httpx2'] {model.url.removeprefix('http://')}"]
    assert run() == ["[]", "[]"]  # replayed


def test_python_does_not_exit_in_the_middle_of_the_sdks_import(model):
    program = """
import atexit, sys, time
atexit.register(lambda: print(hasattr(sys.modules["claude_agent_sdk"], "ClaudeSDKClient")))
from agent_notebook._core import shared_loop
from agent_notebook._turns.process import import_sdk
shared_loop.submit(import_sdk())
while "claude_agent_sdk" not in sys.modules:
    time.sleep(0.001)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True\n"
