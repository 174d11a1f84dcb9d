"""The table on the page, as the kernel draws it."""

import asyncio
import json
import re
from html import unescape

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.canned import CannedEngine
from support.failed import failed_frame
from support.mirror import Mirror, words

from agent_notebook import AgentError, Table
from agent_notebook._core.errors import Failure
from agent_notebook._core.transcript import Data, Transcript
from agent_notebook._hosts.current import current_host
from agent_notebook._output.render.map_view import MapView
from agent_notebook._output.render.page import Page
from agent_notebook._output.render.run_view import RunView
from agent_notebook._rows.job import MapArguments, MapJob

COLUMNS = {"n": "int", "name": "str"}


def cells(markup):
    """The header and the rows, with a folded cell opened."""
    table = re.sub(r"(?s)<summary>.*?</summary>", "", re.search(r"(?s)<table.*?</table>", markup)[0])
    rows = [re.findall(r"(?s)<t[hd]\b[^>]*>(.*?)</t[hd]>", row) for row in table.split("</tr>")[:-1]]
    return [[unescape(re.sub(r"<[^>]*>", "", cell)) for cell in row] for row in rows]


def mapped(frame, respond, prompt="{text}", schema=None, *, fails=False, **options):
    """The page of a map, drawn whenever a row is asked; it must end as one that is drawn only once."""
    job = MapJob(MapArguments(frame, prompt, schema, display=False, overrides=options), {}, current_host())
    pages = Page(), Page()
    live, late = (MapView(job.transcript, job.transcript.progress, page, lambda change: None) for page in pages)
    engine = CannedEngine(lambda prompt: live.refresh() and respond(prompt))
    if fails:
        failed_frame(job.run, engine)
    else:
        job.run(engine)
    live.refresh()
    late.refresh()
    assert pages[0].html() == pages[1].html()
    return pages[0].html()


def test_a_table_shows_every_row_and_whole_values_as_text():
    long = "<script>alert(1)</script>\n" + "word " * 500
    markup = Table([{"n": n, "<b>": long if n == 299 else None} for n in range(300)])._repr_html_()
    assert cells(markup) == [["n any", "<b> any"], *([str(n), "null"] for n in range(299)), ["299", long]]
    assert words(markup).endswith("300 rows × 2 columns")
    assert "<script>alert" not in markup and "<button" not in markup and "<input" not in markup


@pytest.mark.parametrize(
    ("rows", "caption"),
    [
        ([{"n": 1}] * 1001, "1,001 rows × 1 column · first 1,000 rows shown"),
        ([dict.fromkeys(range(31), 1)], "1 row × 31 columns · first 30 columns shown"),
        ([{"n": "x" * 300_000}] * 9, "9 rows × 1 column · first 3 rows shown"),
        ([{"n": "x" * 2_000_000}], "1 row × 1 column · too large to show"),
    ],
)
def test_a_table_says_what_it_leaves_out(rows, caption):
    markup = Table(rows)._repr_html_()
    assert words(markup).endswith(caption)
    assert len(markup) < 1_050_000


def test_streamed_rows_are_sent_once_and_a_retry_replaces_them():
    transcript, mirror, sent = Transcript(), Mirror(), []
    view = RunView(transcript)

    def paint():
        view.refresh()
        mirror.apply(patches := view.page.take_patches())
        sent.extend(patch[3] for patch in patches if len(patch) > 1)

    rows = [{"n": n, "name": f"name{n}."} for n in range(120)]
    for attempt in ([{"n": 0, "name": "wrong"}] * 200, rows):
        transcript.add(draft := Data(COLUMNS))
        for delta in re.findall(".{1,17}", json.dumps({"rows": attempt})):
            transcript.append(draft, delta)
            paint()
        assert cells(mirror.html())[1:] == [[str(row["n"]), row["name"]] for row in attempt]
        assert f"{len(attempt)} rows × 2 columns provisional" in words(mirror.html())
    transcript.add(Data(COLUMNS, valid=True, value=rows))
    transcript.finish(None)
    paint()
    assert len(cells(mirror.html())) == 121 and "provisional" not in words(mirror.html())
    assert len(re.findall(r"name\d+\.", "".join(sent))) == 120


def test_a_map_shows_labels_inputs_results_and_errors_in_the_inputs_order():
    async def respond(prompt):
        await asyncio.sleep(0.05 if prompt == "slow" else 0)
        if prompt == "bad":
            raise Failure("input", "No good.")
        return prompt.upper()

    frame = pd.DataFrame({"text": ["slow", "bad", "quick", "slow"], "unused": "private"}, index=[5, 1979, 2, 2])
    markup = mapped(frame, respond)
    head, *rows = cells(markup)
    assert [heading.split()[0] for heading in head] == ["row", "text", "answer", "agent_error"]
    assert rows == [
        ["5", "slow", "SLOW", "null"],
        ["1979", "bad", "null", "No good."],
        ["2", "quick", "QUICK", "null"],
        ["2", "slow", "SLOW", "null"],
    ]
    assert "Row 1979 No good." in words(markup) and "private" not in markup


@pytest.mark.parametrize(
    ("frame", "label"),
    [
        (pd.DataFrame({"text": ["a"]}, index=["<i>"]), "<i>"),
        (pd.DataFrame({"text": ["a"], "k": ["x"], "y": [2024]}).set_index(["k", "y"]), "(x, 2024)"),
        (pd.DataFrame({"text": ["a"]}, index=pd.CategoricalIndex(["c"])), "c"),
        (pd.DataFrame({"text": ["a"]}, index=pd.period_range("2024-03", periods=1, freq="M")), "2024-03"),
        (pd.DataFrame({"text": ["a"]}).set_index("text", drop=False), "a"),
        (pd.DataFrame({"text": ["a"]}, index=[float("nan")]), "null"),
        (pd.DataFrame({"text": ["a"]}, index=pd.interval_range(0, 1)), "(0, 1]"),
        (pd.DataFrame({"text": ["a"]}, index=pd.to_datetime(["2024-03-01T00:00Z"])), "2024-03-01 00:00:00+00:00"),
        (pl.DataFrame([pl.Series("text", ["a"], dtype=pl.Object)]), "0"),
        (pl.DataFrame({"text": ["a"]}), "0"),
        (pa.table({"text": ["a"]}), "0"),
    ],
)
def test_a_failed_row_is_named_by_its_label(frame, label):
    def respond(prompt):
        raise Failure("input", "No good.")

    markup = mapped(frame, respond, fails=True)
    assert f"Row {label} No good." in words(markup)
    assert cells(markup)[1][-3:] == ["a", "null", "No good."]


def test_long_inputs_leave_room_for_every_result_also_in_a_replay():
    frame = pd.DataFrame({"text": [f"{n % 3} " + "long " * 1000 for n in range(1200)]})
    asked = mapped(frame, lambda prompt: prompt[0], cache="auto")
    replayed = mapped(frame, lambda prompt: "asked again", cache="auto")
    assert [row[2] for row in cells(asked)[1:]] == [str(n % 3) for n in range(1000)]
    assert cells(replayed) == cells(asked)
    assert "1,200 rows × 3 columns · first 1,000 rows shown · inputs cut at 333 characters" in words(asked)


def test_a_result_that_fails_at_the_end_is_shown_as_failed():
    answers = {"a": "2024-01-01T10:00:00Z", "b": "2024-01-01T11:00:00Z", "c": "2024-01-01T12:00:00"}
    markup = mapped(
        pd.DataFrame({"text": list(answers)}), lambda prompt: {"at": answers[prompt]}, schema="at: datetime"
    )
    assert [row[2] == "null" for row in cells(markup)[1:]] == [False, False, True]
    assert "The answer was" in cells(markup)[3][3]


@pytest.mark.parametrize(("budget", "text"), [(1, "$1.00"), (2.5, "$2.50"), (0.002, "$0.002"), (1e-5, "$0.00001")])
def test_a_budget_reads_as_money(budget, text):
    arguments = MapArguments(["a", "b"], "{value}", None, 1, display=False, overrides={"max_budget_usd": budget})
    with pytest.raises(AgentError, match=re.escape(f"The budget of {text} is spent")):
        MapJob(arguments, {}, current_host()).run(CannedEngine(str, cost_usd=3))
