"""A small improvement, for `make test-live`. `make test` runs it on the scripted model."""

from importlib.util import find_spec

import pytest
from support.world import PROMPT, SCHEMA, tickets

from agent_notebook import Agent


class ImproveChecks:
    @pytest.mark.skipif(not find_spec("gepa"), reason="gepa is not installed on this Python")
    def test_a_teacher_proposes_a_prompt_that_can_be_scored(self, tmp_path, monkeypatch):
        """Whether it is better is up to the model. The truth is turned round, so that there are mistakes."""
        monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path))
        rows = tickets(20).assign(gold=lambda it: ~it.gold)
        with Agent(cwd=tmp_path, cache_dir=tmp_path / "records", model="haiku", max_budget_usd=0.25) as agent:
            found = agent.improve(rows, PROMPT, schema=SCHEMA, truth="gold", rounds=1)
        assert found.history["score"].notna().tolist() == [True, True]
        assert set(found.comparison.summary["n"]) == {8}
