"""What `%%agent_improve` does without gepa: its line, the cell that it offers, and its diff."""

import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.world import PROMPT, SCHEMA, tickets

from agent_notebook import AgentError
from agent_notebook._core.errors import BadInput
from agent_notebook._output.render.prompt_diff import prompt_diff_html
from agent_notebook._ui.magics.flags import IMPROVE_FLAGS, parse_compare_line, parse_line
from agent_notebook._ui.magics.map_cells import map_cells


def test_without_gepa_one_line_says_so(agent, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "gepa", None)
    with pytest.raises(AgentError) as caught:
        agent.improve(tickets(), PROMPT, schema=SCHEMA, truth="gold")
    [line] = caught.value._render_traceback_()  # all that IPython shows
    assert "needs the gepa library" in line and "\n" not in line and not model.requests


@pytest.mark.parametrize("typed", ["0.25", ".25", "25%", "'25 %'"])
def test_a_share_is_a_fraction_or_a_percentage(typed):
    assert parse_compare_line(f"rows --holdout {typed}", IMPROVE_FLAGS) == ({"holdout": 0.25}, "rows")


@pytest.mark.parametrize(
    ("line", "message"),
    [("--holdout 40", "0.4 or 40%"), ("--holdout 0%", "0.4 or 40%"), ("--pack 5", "does not go with %%agent_improve")],
)
def test_a_bad_flag_is_named(line, message):
    with pytest.raises(BadInput, match=message):
        parse_compare_line(f"rows {line}", IMPROVE_FLAGS)


@pytest.mark.parametrize("system", ['"It\'s \\"so\\"."', "'Write \\\" for a quote'", "“C:\\”", '"--new"'])
def test_the_offered_cell_has_the_flags_that_decide_an_answer(system):
    asking = f'--schema "a: b|c" --system {system} --effort low -i x:5 -i y --using other --model haiku'
    flags, _ = parse_compare_line(f"rows {asking} --truth t --sample 50 --cache refresh -o found", IMPROVE_FLAGS)
    [cell] = map_cells(flags, "rows", None, ["rows_labelled"], "--limit 5\n{text}", [])
    line, prompt = cell.removeprefix("%%agent").split("\n", 1)
    written = parse_line(line)[0]
    assert written.pop("out") not in ("rows", "rows_labelled", "found")
    assert (written, prompt, line[-3:]) == (parse_line(f"--map rows {asking}")[0], "--limit 5\n{text}", " --")


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist, list])
def test_a_first_cell_takes_out_what_the_map_must_not_have(kind):
    namespace = {"rows": kind([{"text": "a", "the 'truth'": 1}])}
    first, second = map_cells({}, "rows", namespace["rows"], namespace, "Urgent?", ["the 'truth'"])
    exec(first, namespace)
    assert pl.DataFrame(namespace[second.split()[2]]).to_dicts() == [{"text": "a"}]


def test_long_lines_are_compared_by_word_and_stay_text():
    old = "Read the ticket with care, and say whether somebody must look at it <b>today</b> or it can wait.\n{text}"
    html = prompt_diff_html(old, old.replace("somebody", "<script>") + "\n<i>")
    assert "whether<del> somebody</del><ins> &lt;script&gt;</ins> must" in html
    assert "+ &lt;i&gt;" in html and "<b>" not in html
