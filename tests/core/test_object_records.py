"""Stored records: one that hands over a frame, and one whose frame was printed by the display options."""

import shutil
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture
def agent(make_agent):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-2-objects", ".agent_notebook")
    return make_agent(namespace={"pd": pd}, allowed_tools=["python"], cache="only")


def test_text_that_was_cut_by_the_display_options_is_no_difference(agent):
    run = agent.run("show the note")
    assert run.replayed
    assert "xxx..." in run.tool_calls[0].result


def test_a_handed_over_frame_is_made_again(agent):
    run = agent.run("count", schema="n: int")
    assert run.replayed
    assert run.to_pandas()["n"].tolist() == list(range(342))
