"""A map over each of the four transports, in this process or another."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agent_notebook import Agent
from support.engines import FOR_THE_CLI
from support.waiting import descendants

on_every_transport = pytest.mark.parametrize("transport", ["direct", "cli", "executor", "batch"])


def mapped(transport, rows, **options):
    env = {"CLAUDE_CODE_MAX_RETRIES": "0"} | (FOR_THE_CLI if transport == "cli" else {})
    agent = Agent(model="claude-sonnet-4-5", cache="auto", env=env)
    executor = ThreadPoolExecutor(4) if transport == "executor" else None
    options = {"display": False, "concurrency": 1, "executor": executor, "batch": transport == "batch"} | options
    try:
        return agent.map(list(rows), "{value}", **options)
    finally:
        agent.close()
        if executor:
            executor.shutdown(wait=False)


def mapping_elsewhere(transport, rows):
    code = f"from support.transports import mapped; mapped({transport!r}, {list(rows)!r})"
    return subprocess.Popen(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    )


def kill_all(process):
    """With its CLI, as when a kernel is killed. Left alone, that would send its request again."""
    for each in [process, *descendants(process.pid)]:
        each.kill()
