"""`cache="pinned"`: the recorded code on today's data, with one request for the words and none for new code."""

import os
from pathlib import Path

import pandas as pd
import pytest

from agent_notebook import AgentError, CredentialsError, LimitError, ReplayError
from agent_notebook.testing import structured, text, tool

TOTAL = tool("python", code="total = int(sales.price.sum())\nprint(total)")


def records():
    return {path: path.read_bytes() for path in Path(".agent_notebook").rglob("*") if path.is_file()}


@pytest.fixture
def on(make_agent):
    def agent(cache, *prices, **options):
        allowed = {"allowed_tools": ["python", "Bash", "Write"]} if cache == "auto" else {}
        return make_agent(cache=cache, namespace={"sales": pd.DataFrame({"price": prices})}, **allowed, **options)

    return agent


def test_new_results_get_new_words_in_every_later_turn_and_the_records_stay(on, model, capsys):
    shell = tool("Bash", command="echo ran >> log; echo $((5000+555))")
    model.script([text("OLD note"), TOTAL], shell, tool("Write", file_path="report", content="OLD 1111"))
    model.script(tool("Read", file_path="report"), "OLD total 1111", "OLD summary")
    first = on("auto", 1000, 111)
    first.run("Total?", inputs="sales"), first.run("In a word?")
    before, asked = records(), len(model.requests)

    same = on("pinned", 1000, 111)
    run = same.run("Total?", inputs="sales")
    assert (run.replayed, run.text, run.answer) == (True, "OLD note\n\nOLD total 1111", "OLD total 1111")
    assert same.run("In a word?").replayed and len(model.requests) == asked

    capsys.readouterr()
    Path("report").unlink()
    model.script("NEW total", "NEW summary", "Live")
    today = on("pinned", 2000, 222)
    run = today.run("Total?", inputs="sales")
    assert (run.replayed, run.text, [call.result for call in run.tool_calls]) == (False, "NEW total", ["2222"])
    assert today.run("In a word?").text == "NEW summary"
    assert today.cost_usd == pytest.approx(2 * run.cost_usd) and run.cost_usd > 0
    with pytest.raises(ReplayError, match=r"no record.*--cache update"):
        today.run("Something new")
    assert today.run("Something new", cache="auto").text == "Live"
    rewritten, summed_up, live = model.requests[asked:]
    assert rewritten.tools == summed_up.tools == [] and live.tools
    assert "not repeated" in rewritten.text and "echo ran" in rewritten.text
    shown = capsys.readouterr().out
    assert all("2222" in request.text for request in (rewritten, summed_up, live))
    for seen in (shown, rewritten.text, summed_up.text, live.text):
        assert not any(old in seen for old in ("OLD", "1111", "5555"))
    assert "3 calls not repeated" in shown and "| pinned | recorded" in shown
    assert (Path("log").read_text(), Path("report").exists(), records()) == ("ran\n", False, before)


def test_a_changed_file_is_read_again_and_a_written_table_is_redone(make_agent, model):
    Path("a.csv").write_text("n\n1111\n")
    model.script(tool("Read", file_path="a.csv"), structured([{"n": 1111}]), structured([{"n": 2222}]))
    make_agent(cache="auto").run("Read it", schema="n: int")
    Path("a.csv").write_text("n\n2222\n")
    assert list(make_agent(cache="pinned").run("Read it", schema="n: int").to_pandas().n) == [2222]
    assert len(model.requests) == 3 and model.requests[2].tools == ["StructuredOutput"]
    assert "2222" in model.requests[2].text and "1111" not in model.requests[2].text
    model.script("CODE DOES NOT FIT: the column means something else.")
    with pytest.raises(ReplayError, match="no longer fits the data: the column means something else"):
        make_agent(cache="pinned").run("Read it", schema="n: int")
    assert len(model.requests) == 4


def test_a_pinned_turn_fails_with_no_old_words_and_no_new_code(on, make_agent, model):
    model.script([text("OLD note"), TOTAL], "OLD total")
    on("auto", 1).run("Total?")
    with pytest.raises(ReplayError, match=r"fails on today's data \(AttributeError") as raised:
        make_agent(cache="pinned", namespace={"sales": pd.DataFrame({"cost": [1]})}).run("Total?")
    assert (raised.value.run.text, len(model.requests)) == ("", 2)
    model.script(tool("python", code="open('new', 'w')"))
    with pytest.raises(AgentError, match="not a usable answer"):
        on("pinned", 2).run("Total?")
    assert (Path("new").exists(), len(model.requests)) == (False, 3)
    with pytest.raises(LimitError, match="budget"):
        on("pinned", 2, max_budget_usd=1e-6).run("Total?")


def test_with_no_credentials_results_show_and_only_a_computed_table_is_given(on, model, monkeypatch, capsys):
    computed = tool("python", code="top = sales.nlargest(1, 'price')\nprint(top)")
    model.script(computed, [text("OLD"), tool("StructuredOutput", variable="top")], structured([{"price": 1}]))
    first = on("auto", 1)
    first.run("Top?", schema="price: int"), first.run("Copy it", schema="price: int")
    key = os.environ["ANTHROPIC_API_KEY"]
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    capsys.readouterr()
    today = on("pinned", 2222)
    run = today.run("Top?", schema="price: int")
    assert (run.text.split(), list(run.to_pandas().price)) == (["price", "0", "2222"], [2222])
    with pytest.raises(CredentialsError, match="has to be written again") as raised:
        today.run("Copy it", schema="price: int")
    shown = capsys.readouterr().out
    assert raised.value.run.structured_output is None and "no written answer" in shown and "OLD" not in shown
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    today.run("And now?", cache="off")
    assert len(model.requests) == 4 and "2222" in model.requests[3].text and "OLD" not in model.requests[3].text


def test_a_pinned_map_asks_for_new_rows_unless_they_have_tools(make_agent, model):
    agent = make_agent(cache="pinned", namespace={})
    for words in (["a"], ["a", "b"]):
        agent.map(pd.DataFrame({"word": words}), "Say {word}")
    with pytest.raises(ReplayError, match="no record"):
        agent.map(pd.DataFrame({"word": ["c"]}), "Say {word}", tools="python", allowed_tools="python")
    assert len(model.requests) == 2


def test_a_computed_answer_with_other_values_is_a_difference_though_nothing_was_printed(on, model):
    handing_over = [text("OLD words"), structured({"variable": "top"})]
    model.script(tool("python", code="top = sales.nlargest(1, 'price')"), handing_over, "NEW words")
    on("auto", 1, 2).run("Top?", schema="price: int")
    assert on("only", 1, 2).run("Top?", schema="price: int").replayed
    with pytest.raises(ReplayError, match="hands over other values"):
        on("only", 1, 9).run("Top?", schema="price: int")
    run = on("pinned", 1, 9).run("Top?", schema="price: int")
    assert (run.text, run.to_pandas().price.tolist()) == ("NEW words", [9])


def test_a_computed_answer_is_the_same_in_the_dtypes_of_another_pandas(make_agent, model):
    def run(cache, text_dtype, unit, city="Oslo"):
        days = pd.to_datetime(["2026-01-31", None]).as_unit(unit)
        sales = pd.DataFrame({"city": pd.Series([city, None], dtype=text_dtype), "day": days})
        agent = make_agent(cache=cache, namespace={"sales": sales}, allowed_tools=["python"])
        return agent.run("All?", schema="city: str?, day: date?")

    model.script(tool("python", code="every = sales.copy()"), [text("Words"), structured({"variable": "every"})])
    run("auto", object, "ns")
    assert run("only", "string", "us").replayed
    with pytest.raises(ReplayError, match="hands over other values"):
        run("only", "string", "us", city="Bergen")
