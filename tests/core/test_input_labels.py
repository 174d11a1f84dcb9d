import base64
from collections import OrderedDict, deque, namedtuple
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from agent_notebook._core.errors import BadInput
from agent_notebook._output.render.parts import context_html
from agent_notebook._values.variables.context import gather
from agent_notebook._values.variables.whole import Whole

PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC")


def sent(value):
    return gather("", {}, {"x": value}, "")


@dataclass
class Fit:
    weights: object = field(repr=False)


class Shy:
    def __repr__(self):
        return "Shy(...)"


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("cell", ["word " * 500 + "end", [*range(1000), 4242]])
def test_a_sample_says_when_it_cuts_cells(frame, cell):
    assert sent(frame({"a": [cell] * 20})).summary == "all 20 rows of x (long cells cut)"
    assert sent(Whole(frame({"a": [cell] * 20}))).text.count(str(cell)) == 20


def test_a_small_table_keeps_its_cells():
    context = sent(pd.DataFrame({"a": ["w" * 900, "two\n  lines"], "b": [pd.NA, pd.NaT]}))
    assert context.summary == "all 2 rows of x"
    assert "w" * 900 in context.text
    assert '"two\\n  lines"' in context.text


@pytest.mark.parametrize(
    "holder", [Fit, namedtuple("Pair", "a"), lambda a: deque([a]), lambda a: OrderedDict(a=a), lambda a: [pd.Series(a)]]
)
def test_whole_reaches_into_objects_whose_repr_is_abridged(holder):
    assert "2500" in sent(Whole(holder(np.arange(5000)))).text


@pytest.mark.parametrize("value", [Shy(), [Shy()], pd.DataFrame({"a": [Shy()]}), pl.LazyFrame({"a": [1]}), iter([1])])
def test_what_cannot_be_shown_whole_is_refused(value):
    with pytest.raises(BadInput, match="'x' cannot be sent whole"):
        sent(Whole(value))


def test_containers_that_hold_themselves_or_are_vast():
    loop = {"n": [1]}
    loop["n"].append(loop)
    assert "{'n': [1, <the dict that holds this>]}" in sent(Whole(loop)).text
    assert sent(pd.DataFrame({"a": [loop]})).summary == "all 1 row of x"
    deep, doubled = [], []
    for _ in range(3000):
        deep = [deep]
    for _ in range(60):
        doubled = [doubled, doubled]
    with pytest.raises(BadInput, match="nested too deeply"):
        sent(Whole(deep))
    with pytest.raises(BadInput, match="200,000"):
        sent(Whole(doubled))


def test_the_path_of_an_image_sends_the_image():
    Path("plot").write_bytes(PNG)
    for value in (Path("plot"), Whole(Path("plot"))):
        assert [base64.b64decode(image.base64) for image in sent(value).images] == [PNG]
        assert sent(value).summary == "x as an image"


def test_a_path_that_leads_to_no_pdf_stays_a_path():
    Path("text.pdf").write_text("not one")
    for path in (Path("missing.pdf"), Path("text.pdf"), Path()):
        assert (sent(path).summary.partition(" (")[0], sent(path).images) == ("only the path of x", [])


def test_pdfs_past_the_limit():
    large = b"%PDF-" + bytes(20_000_000)
    assert sent(large).summary == "only the size of x (the PDF 'x' is over 20 MB)"
    assert sent(large).images == []
    with pytest.raises(BadInput, match="over 20 MB"):
        sent(Whole(large))
    with pytest.raises(BadInput, match="22 MB in all"):
        gather("", {}, dict.fromkeys("ab", large[:11_000_000]), "")


def test_a_pdf_is_named_on_the_page_and_an_image_is_drawn():
    html = context_html(gather("", {}, {"report": b"%PDF-1.4", "plot": PNG}, ""))
    assert "report (PDF, 8 bytes)" in html
    assert html.count("<img") == 1
