"""What is sent of a notebook's cells, and when a record still fits them."""

import base64
from types import SimpleNamespace

import pytest

from agent_notebook._hosts.document import Document
from agent_notebook._requests.cell_reader import ATTACHED_CHARS, CellReader


def code(source, *outputs, **fields):
    return {"cell_type": "code", "source": source, "execution_count": 1, "outputs": [*outputs]} | fields


def printed(text, name="stdout"):
    return {"output_type": "stream", "name": name, "text": text}


def figure(number):
    return {"output_type": "display_data", "data": {"image/png": base64.b64encode(bytes([number])).decode()}}


def read(*cells, is_open=True, above=100, below=0, skip=0):
    host = SimpleNamespace(read_document=lambda _: Document([*cells], is_open))
    return CellReader(host, "here").read(above, below, skip, ATTACHED_CHARS)


NOTE = {"cell_type": "markdown", "source": "A *note*."}
LOADED = code("load()", printed("3 rows"))
LOADED_UNSEEN = code("load()", metadata={"agent_notebook": {"outputs_unknown": True}})
SUMMED = code("total()", printed("42"))


def test_an_output_that_was_not_seen_is_not_passed_off_as_empty():
    assert "Not known" in read(LOADED_UNSEEN, is_open=False).text
    assert "Not known" not in read(code("load()"), is_open=False).text


def test_a_card_names_the_cells_on_each_side_and_what_goes_with_them():
    here, warned = code("%agent go", id="here"), code("log()", printed("token", "stderr"))
    names = read(NOTE, code(" "), warned, SUMMED, here, LOADED, code("\nx = 1\r\ny = 2\n"), below=5, skip=1).names
    assert names == [
        "3 above: A *note*.  [Markdown]",
        "2 above: log()  [with its output]",
        "2 below: x = 1  [1 more line]",
    ]


def test_long_cells_lose_their_middle_and_only_the_nearest_figures_go():
    long = read(code("first" + "s" * 50_000 + "last", printed("top" + "o" * 50_000 + "bottom"))).text
    assert all(end in long for end in ("first", "last", "top", "bottom"))
    assert 18_000 < len(long) < 18_500
    plots = read(*(code(f"plot({n})", figure(n)) for n in range(10)))
    assert [base64.b64decode(image.base64)[0] for image in plots.images] == [*range(2, 10)]
    assert (plots.label, plots.text.count("not sent")) == ("10 cells from the open notebook, with 8 figures", 2)


@pytest.mark.parametrize(
    ("now", "is_open", "expected"),
    [
        ([LOADED, NOTE, SUMMED], True, "same"),
        ([LOADED, NOTE | {"source": "Edited."}, SUMMED], True, "changed"),
        ([LOADED, NOTE, SUMMED, SUMMED], True, "changed"),
        ([LOADED, SUMMED], False, "same as far as the kernel knows"),
        ([LOADED_UNSEEN, SUMMED], False, "same as far as the kernel knows"),
        ([LOADED_UNSEEN | {"source": "load(2)"}, SUMMED], False, "changed"),
        ([LOADED, code("total()", printed("43"))], False, "changed"),
        ([code("added()"), LOADED, SUMMED], False, "changed"),
        ([SUMMED], False, "changed"),
    ],
)
def test_a_record_from_the_page_is_held_to_what_is_known_now(now, is_open, expected):
    assert read(*now, is_open=is_open).compared_with(read(LOADED, NOTE, SUMMED).text) == expected


def test_an_address_is_no_change_and_any_other_hex_number_is():
    def sent(mask, address):
        return read(code(f"Filter({mask})", printed(f"<Filter object at {address}>")))

    recorded = sent("0xFF00FF", "0x7f0650a24790").text
    assert sent("0xFF00FF", "0x7f06416cb060").compared_with(recorded) == "same"
    assert sent("0x00FF00", "0x7f0650a24790").compared_with(recorded) == "changed"


def test_a_script_has_no_cells_to_send(agent, model):
    with pytest.raises(ValueError, match=r"this is a script\. Attach values with inputs="):
        agent.run("Explain.", cells=1)
    assert model.requests == []


def test_markdown_that_takes_a_place_among_the_nearest_cells_is_no_change():
    recorded = read(LOADED, NOTE, SUMMED, above=2).text
    assert read(LOADED, SUMMED, is_open=False, above=2).compared_with(recorded) == "same as far as the kernel knows"
