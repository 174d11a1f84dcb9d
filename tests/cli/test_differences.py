"""Searches are checked on replay, and the mode `update` asks again by itself."""

from pathlib import Path

import pandas as pd
import pytest

from agent_notebook import ReplayError
from agent_notebook.testing import tool


@pytest.mark.parametrize(
    ("call", "changed", "content"),
    [
        (tool("Grep", pattern="TOTAL", output_mode="content", **{"-i": True}), "data/a.txt", "total 8\n"),
        (tool("Grep", pattern="total", glob="*.{txt,md}"), "new.md", "total"),
        (tool("Grep", pattern=r"\p{L}+ 7", path="data/a.txt", output_mode="count"), "data/a.txt", "none"),
        (tool("Glob", pattern="data/**/*.txt"), "data/b.txt", ""),
    ],
)
def test_a_search_is_a_difference_only_when_it_would_find_something_else(
    make_agent, model, capsys, call, changed, content
):
    Path("data").mkdir()
    Path("data/a.txt").write_text("total 7\n")
    model.script(call)
    assert make_agent(cache="auto").run("go").tool_calls[0].status == "done"
    Path("unrelated.txt").write_text("other words")
    Path("saved.ipynb").write_text("total 7")
    assert make_agent(cache="only").run("go").replayed
    assert "not re-checked" not in capsys.readouterr().out
    Path(changed).write_text(content)
    with pytest.raises(ReplayError, match=r"searched for .* have changed"):
        make_agent(cache="auto").run("go")


def test_a_search_that_met_a_notebook_is_labelled_and_the_turn_may_write_what_it_listed(make_agent, model, capsys):
    Path("this.ipynb").write_text("total")
    model.script([tool("Grep", pattern="total"), tool("Glob", pattern="*")], tool("Write", file_path="b", content="x"))
    make_agent(cache="auto", allowed_tools="Write").run("go")
    assert make_agent(cache="only").run("go").replayed
    shown = capsys.readouterr().out
    assert ("1 call not re-checked" in shown, "already in the file" in shown) == (True, True)


def test_update_takes_a_stale_replay_back_and_records_the_new_answer(make_agent, model):
    code = "sales['price'] *= 2\nprint(sales.price.sum())"
    model.respond = lambda request: f"Answer {len(model.requests)}" if request.results else tool("python", code=code)
    for first, replayed, answer in [(10, False, 2), (10, True, 2), (100, False, 4), (100, True, 4)]:
        namespace = {"sales": pd.DataFrame({"price": [first, 20]})}
        run = make_agent(cache="update", namespace=namespace, allowed_tools="python").run("double it")
        assert (run.replayed, run.text, run.code) == (replayed, f"Answer {answer}", code)
        assert list(namespace["sales"].price) == [first * 2, 40]


def test_a_map_takes_update_as_auto(make_agent, model):
    for _ in range(2):
        make_agent(cache="update").map(pd.DataFrame({"word": ["a"]}), "Say {word}")
    assert len(model.requests) == 1


def test_update_never_makes_a_change_twice(make_agent, model):
    model.script(tool("python", code="prices = [p * 2 for p in prices]\nprices"))
    make_agent(cache="update", namespace={"prices": [1]}, allowed_tools="python").run("go")
    with pytest.raises(ReplayError, match="cannot be taken back"):
        make_agent(cache="update", namespace={"prices": [5]}, undo=False).run("go")
    assert len(model.requests) == 2
