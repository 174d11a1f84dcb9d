"""Providers and credentials in `%agent_status`. Every file here is a dummy."""

import os
import platform
from pathlib import Path

import pytest
from support.status import LOGIN, status, write

from agent_notebook._claude.cli_settings import MANAGED_FOLDERS
from agent_notebook._records.dependencies import source_of

PROVIDERS = {
    "BEDROCK": "Amazon Bedrock",
    "FOUNDRY": "Microsoft Foundry",
    "ANTHROPIC_AWS": "Anthropic on AWS",
    "ANTHROPIC_GOOGLE_CLOUD": "Anthropic on Google Cloud",
    "MANTLE": "Amazon Bedrock (Mantle)",
    "VERTEX": "Google Vertex AI",
}


@pytest.fixture(autouse=True)
def config(model, monkeypatch, tmp_path):
    monkeypatch.setitem(MANAGED_FOLDERS, platform.system(), str(tmp_path / "managed"))
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path / "profiles"))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    return Path(os.environ["CLAUDE_CONFIG_DIR"])


@pytest.mark.parametrize("first", range(len(PROVIDERS)))
def test_the_first_provider_wins_and_is_not_the_scripted_model(first):
    words = list(PROVIDERS)[first:]
    rows = status(env={f"CLAUDE_CODE_USE_{word}": " On " for word in words} | {"ANTHROPIC_API_KEY": "dummy"})
    assert rows["Endpoint"] == PROVIDERS[words[0]]
    assert rows["Outranked"].split("; ") == [*(f"CLAUDE_CODE_USE_{word}" for word in words[1:]), "ANTHROPIC_API_KEY"]
    assert "scripted" not in rows["Model"]


def test_a_providers_own_key_and_address():
    url = "http://me:dummy@127.0.0.1:1/?key=dummy"
    env = {"CLAUDE_CODE_USE_MANTLE": "1", "AWS_BEARER_TOKEN_BEDROCK": "dummy", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL": url}
    rows = status(env=env)
    assert rows["Endpoint"] == "Amazon Bedrock (Mantle) at http://127.0.0.1:1"
    assert rows["Credentials"] == "AWS_BEARER_TOKEN_BEDROCK"


def test_every_kind_in_order_and_no_value(config, tmp_path):
    write(config / ".credentials.json", LOGIN)
    write(config / ".claude.json", {"primaryApiKey": "dummy"})
    write(tmp_path / "profiles/configs/default.json", {})
    managed = write(tmp_path / "managed/managed-settings.json", {"apiKeyHelper": "echo dummy"})
    rows = status(env=dict.fromkeys(["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"], "dummy"))
    assert rows["Credentials"] == "ANTHROPIC_AUTH_TOKEN and ANTHROPIC_API_KEY"
    assert rows["Outranked"].split("; ") == [
        f"apiKeyHelper in {managed}",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "a Claude Code login",
        "an API key saved by a Claude Code login",
        "the active Anthropic profile",
    ]
    assert "dummy" not in str(rows)


def test_settings_count_only_where_they_load(config):
    write(config / "settings.json", {"env": {"CLAUDE_CODE_USE_VERTEX": 1}})
    assert status()["Credentials"] == "none found"
    assert "setting_sources=['user']" in status()["Problem"]
    assert status(setting_sources="user")["Endpoint"] == "Google Vertex AI"
    assert status(settings='{"apiKeyHelper": "x"}')["Credentials"] == "apiKeyHelper in the settings option"


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff", b'{"env": 3}'])
def test_broken_files_hold_no_credentials(config, content):
    for name in ("settings.json", ".claude.json", ".credentials.json"):
        (config / name).write_bytes(content)
    assert status(setting_sources=["user"])["Credentials"] == "none found"


def test_records_keep_their_names():
    for word, value in [("MANTLE", "1"), ("ANTHROPIC_AWS", "1"), ("BEDROCK", "yes")]:
        assert source_of({f"CLAUDE_CODE_USE_{word}": value}) == source_of({})
    vertex = {"CLAUDE_CODE_USE_VERTEX": "1"}
    assert source_of(vertex | {"CLAUDE_CODE_USE_FOUNDRY": "1"}) == source_of(vertex) != source_of({})
