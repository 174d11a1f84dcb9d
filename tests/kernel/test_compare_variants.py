"""Flags on a variant's name line, in a kernel."""

from contextlib import closing

from support.contest import labeller, number_in, truth
from support.waiting import until

from agent_notebook.testing import ScriptedModel, structured

SETUP = """import pandas as pd, pydantic
from agent_notebook import Agent
reviews = pd.DataFrame({{'text': [f'review {{n}}' for n in range(10)], 'label': ['happy', 'angry'] * 5}})
local = Agent(model='qwen3', env={{'ANTHROPIC_BASE_URL': {url!r}, 'ANTHROPIC_API_KEY': 'key-of-local'}})
class Mood(pydantic.BaseModel):
    mood: str
%config AgentMagics.model = 'sonnet'
%config AgentMagics.system = 'From the config.'"""
CELL = """%%agent_compare reviews --schema "mood: happy|angry" --truth label --concurrency 4 -o trial
--- low --effort low
Label: {text}
--- mine --using local --schema Mood"""


def test_two_agents_are_stopped_resumed_mapped_and_pruned_together(start_kernel, model, gate):
    model.respond = labeller
    with closing(ScriptedModel(lambda it: [structured({"mood": truth(number_in(it))}).held(gate)])) as server:
        kernel = start_kernel(page=True)
        kernel.ok(SETUP.format(url=server.url))
        cell = kernel.submit(CELL)
        kernel.see(cell, "4 of 20 answers done")
        until(lambda: len(server.requests) == 4)
        kernel.click(cell, action="stop")
        assert kernel.finish(cell).status == "error" and len(model.requests) == len(server.requests) == 4
        gate.set()
        cell = kernel.ok(CELL)
        assert "Answered by a scripted model, not Claude: low." in cell.words and "key-of-local" not in str(
            cell.outputs
        )
        assert {it.body["output_config"]["effort"] for it in model.requests} == {"low"}
        asked = len(server.requests)
        right = "int(_agent.map(reviews, **trial.best, display=False).eval('mood == label').sum())"
        assert kernel.value(right) == 10 and len(server.requests) == asked
        kernel.ok("%agent_prune 0 --yes")
        assert kernel.value(right) == 10 and len(server.requests) == asked + 10 and len(model.requests) == 10
        assert not any("From the config." in str(it.body) for it in server.requests)
        assert {it.body["model"] for it in server.requests} == {"qwen3"}
