"""A stored record whose code created a file, and handed over a frame with words about it."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from agent_notebook import ReplayError


def test_it_writes_its_own_file_again_and_replays_only_while_its_values_hold(make_agent, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-2-handed-over", ".agent_notebook")

    def run_on(*prices):
        namespace = {"sales": pd.DataFrame({"price": prices})}
        agent = make_agent(namespace=namespace, allowed_tools=["python"], cache="only")
        return agent.run("Save the dearest", schema="price: int")

    for _ in range(2):
        Path("top.csv").write_text("as another machine left it")
        run = run_on(1, 2)
        assert (run.replayed, run.text, run.structured_output) == (True, "The dearest costs 2.", [{"price": 2}])
        assert pd.read_csv("top.csv").price.tolist() == [2]
    logs = tmp_path / "home/agent_notebook"  # only the record says that the file is not the user's
    assert "top.csv" in (logs / "created.jsonl").read_text() and not (logs / "writes.jsonl").exists()
    with pytest.raises(ReplayError, match="hands over other values"):
        run_on(1, 9)
