"""Columns sort by what they mean, in a handed-over frame, an answer and a map."""

import pandas as pd
import polars as pl
from support.canned import CannedEngine

from agent_notebook._hosts.current import current_host
from agent_notebook._output.render.plain import table_text
from agent_notebook._output.render.saved import run_bundle, table_html
from agent_notebook._requests.hand_over import _frame_shown
from agent_notebook._rows.job import MapArguments, MapJob
from agent_notebook.testing import structured

LEVELS = ["low", "medium", "high"]
IN_ORDER = {
    "change": ["-10.8%", "-3.2%", "0.15%", "0.9%"],
    "price": ["-$5", "$87.10", "$1,200.00", "$1.1M"],
    "late": pd.to_timedelta(["-49h", "-2h", "-1h", "5min"]),
    "level": pd.Categorical([*LEVELS, None], LEVELS, ordered=True),
    "x": [-1.0, 194.15, 194.15000000000003, 200.0],
}


def show(page, markup):
    page.unroute("http://localhost/")
    page.route("http://localhost/", lambda route: route.fulfill(body=markup, content_type="text/html; charset=utf-8"))
    page.goto("http://localhost/")


def sorted_by(page, name, number=1):
    page.get_by_role("button", name=name).click()
    return page.locator(f".anb tbody td:nth-child({number})").all_text_contents()


def test_values_and_choices_sort_in_their_own_order(page, agent, model):
    frame = pd.DataFrame({"place": range(4), **IN_ORDER}).iloc[[2, 0, 3, 1]]
    frame.columns = pd.MultiIndex.from_tuples([(name, "blender" * (name == "price")) for name in frame])
    data = _frame_shown("frame", frame)
    show(page, table_html(data.value, data.columns))
    for name in ("change", "price blender", "late", "level", "x float"):
        assert sorted_by(page, name) == ["0", "1", "2", "3"], name
    assert page.get_by_role("cell", name="194.15", exact=True).count() == 2
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy CSV").click()
    page.get_by_text("Copied 4 rows").wait_for()
    lines = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert (lines[0], lines[3][-18:]) == ("place,change,price blender,late,level,x", "194.15000000000003")
    heads = table_text(data.value, list(data.columns)).splitlines()[:2]
    assert heads[0].index("price") == heads[1].index("blender")

    shuffled = pl.DataFrame({"given": pl.Series(["high", "low", "medium"], dtype=pl.Enum(LEVELS))})
    data = _frame_shown("frame", shuffled)
    show(page, table_html(data.value, data.columns))
    assert sorted_by(page, "given") == LEVELS

    model.script(structured([{"level": level} for level in shuffled["given"]]))
    show(page, agent.run("go", schema="level: low|medium|high").structured_output._repr_html_())
    assert sorted_by(page, "level") == LEVELS

    for given in (shuffled, pd.DataFrame({"given": pd.Categorical(shuffled["given"].to_list(), LEVELS, ordered=True)})):
        job = MapJob(MapArguments(given, "{given}", "level: low|medium|high", display=False), {}, current_host())
        job.run(CannedEngine(lambda prompt: {"level": prompt}))
        show(page, run_bundle(job.transcript)["text/html"])
        assert sorted_by(page, "given", 2) == sorted_by(page, "level", 2) == LEVELS
