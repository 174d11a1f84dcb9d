"""Maps on each engine and in a batch, for `make test-live`. `make test` runs them on the scripted model."""

import re
import uuid

import pytest
from support.engines import FOR_THE_CLI

from agent_notebook import Agent, CredentialsError

REVIEWS, MOODS = ["I love it", "I hate it"], ["happy", "angry"]
ENGINES = {"direct API": {}, "CLI, for": FOR_THE_CLI}


def label(folder, instructions="Label:", **options):
    with Agent(cwd=folder, cache="off", cache_dir=folder / "records") as agent:
        labelled = agent.map(REVIEWS, instructions + " {value}", schema="mood: happy|angry", **options)
        assert (labelled.mood.tolist(), labelled.agent_error.count()) == (MOODS, 0)
        return agent.cost_usd


class MapChecks:
    @pytest.mark.parametrize("name", [None, "claude-haiku-4-5"])  # they are asked to think in different ways
    @pytest.mark.parametrize("way", ENGINES)
    def test_an_engine(self, tmp_path, capsys, way, name):
        assert label(tmp_path, model=name, env=ENGINES[way], max_budget_usd=0.25) > 0
        assert way in capsys.readouterr().out

    def test_long_instructions_are_read_from_the_cache(self, tmp_path, capsys):
        label(tmp_path, f"Job {uuid.uuid4()}. " + "Weigh every word with care. " * 200 + "Label:", max_budget_usd=0.25)
        assert re.search(r"direct API.*prompt cache saved", capsys.readouterr().out)

    @pytest.mark.parametrize("way", ENGINES)
    def test_a_pack_answers_all_its_rows(self, tmp_path, capsys, way):
        assert label(tmp_path, pack=2, env=ENGINES[way], max_budget_usd=0.25) > 0
        shown = capsys.readouterr().out
        assert (way in shown, "Asked again singly" in shown) == (True, False)

    def test_a_wrong_key_is_named(self, tmp_path):
        with pytest.raises(CredentialsError, match="rejected ANTHROPIC_API_KEY"):
            label(tmp_path, env={"ANTHROPIC_API_KEY": "not-a-real-key", "ANTHROPIC_AUTH_TOKEN": ""})

    @pytest.mark.timeout(3600)  # most batches end within an hour
    def test_a_batch_is_paid_for_once(self, tmp_path, capsys):
        assert label(tmp_path, model="haiku", batch=True, cache="auto") > 0
        assert "batch" in capsys.readouterr().out.splitlines()[-1].lower()
        assert label(tmp_path, model="haiku", batch=True, cache="auto") == 0
