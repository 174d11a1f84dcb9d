"""The records of a turn with `NAME:N`."""

import pandas as pd

from agent_notebook.testing import tool


def test_the_count_names_the_record_and_pinned_finds_it_on_new_data(make_agent, model):
    def run(cache, count, rows=100):
        namespace = {"sales": pd.DataFrame({"n": range(rows)})}
        with make_agent(cache=cache, namespace=namespace, allowed_tools=["python"]) as agent:
            return agent.run("How many?", inputs=[f"sales:{count}"])

    model.script(tool("python", code="print(len(sales))"), "100 rows", "150 rows", "Asked again")
    assert not run("auto", 5).replayed
    assert run("auto", 5).replayed
    pinned = run("pinned", 5, rows=150)
    assert (pinned.answer, pinned.tool_calls[0].result.strip(), len(model.requests)) == ("150 rows", "150", 3)
    assert run("auto", 6).answer == "Asked again"
