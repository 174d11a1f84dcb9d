"""Images, PDFs and attached inputs in the rows of a map."""

import base64
import io
import threading
import tracemalloc
from pathlib import Path

import IPython.display
import pandas as pd
import PIL.Image
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from support.canned import CannedEngine, map_job, run_map, shown_map

from agent_notebook import AgentError
from agent_notebook._core.transcript import Pdf

PDF = b"%PDF-1.4 an invoice"


class Watching(CannedEngine):
    def __init__(self, respond=lambda prompt: "seen"):
        super().__init__(respond)
        self.requests = []

    def see(self, request):
        self.requests.append(request)


def picture(colour="red", mode="RGB"):
    return PIL.Image.new("RGB", (8, 6), colour).convert(mode)


def encoded(colour="red", kind="PNG"):
    picture(colour).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def written(path, content):
    path.write_bytes(content)
    return path


def opened(media):
    return PIL.Image.open(io.BytesIO(base64.b64decode(media.base64)))


def sent(frame, prompt="{value}", **options):
    run_map(engine := Watching(), frame, prompt, concurrency=1, **options)
    return engine.requests


@pytest.mark.parametrize(
    ("make", "mime"),
    [
        (lambda folder: [picture()], "png"),
        (lambda folder: [picture(mode="CMYK")], "png"),
        (lambda folder: [PIL.Image.open(written(folder / "a.jpg", encoded(kind="JPEG")))], "jpeg"),
        (lambda folder: [encoded(kind="GIF")], "gif"),
        (lambda folder: [bytearray(encoded(kind="WEBP"))], "webp"),
        (lambda folder: [written(folder / "no suffix", encoded())], "png"),
        (lambda folder: [IPython.display.Image(encoded())], "png"),
        (lambda folder: pl.Series([encoded()]), "png"),
        (lambda folder: pl.Series([picture()], dtype=pl.Object), "png"),
        (lambda folder: pa.array([encoded()]), "png"),
    ],
)
def test_an_image_is_sent_in_its_place(make, mime, tmp_path):
    (request,) = sent(make(tmp_path), "Is {value} red?")
    before, image, after = request.pieces
    assert (before, image.mime, after, request.shared_chars) == ("Is ", f"image/{mime}", " red?", 3)
    assert opened(image).convert("RGB").getpixel((3, 3)) == pytest.approx((255, 0, 0), abs=5)
    assert request.prompt.startswith(("Is [image", "Is [file"))


def test_a_figure_and_a_pdf_are_sent_with_no_blank_text_between(tmp_path):
    row = {"plot": Figure(figsize=(1, 1)), "bill": written(tmp_path / "bill.pdf", PDF)}
    (request,) = sent([row], " {plot}\n{bill}")
    assert request.pieces[0].mime == "image/png"
    assert request.pieces[1:] == (Pdf("application/pdf", base64.b64encode(PDF).decode(), "bill.pdf"),)
    assert request.shared_chars == 0


def test_a_whole_row_and_its_lists_keep_their_images_in_order():
    (request,) = sent([{"n": 1, "views": [encoded("red"), {"back": picture("blue")}]}], "Describe it.")
    assert [opened(image).getpixel((0, 0)) for image in request.pieces[1::2]] == [(255, 0, 0), (0, 0, 255)]
    assert request.pieces[0] == 'Describe it.\n\nThe row, as JSON:\n{"n": 1, "views": ["'
    assert request.prompt[: request.shared_chars] == "Describe it.\n\nThe row, as JSON:\n"


def test_other_values_stay_text(tmp_path):
    values = [None, "photo.png", "<Order object at 0x7f0000001000>", picture()]
    requests = sent(values)[:-1]
    assert [request.prompt for request in requests] == ["null", *map(str, values[1:-1])]
    assert not any(request.pieces for request in requests)


def test_content_counts_for_replay_and_a_name_does_not(tmp_path):
    cache = {"cache": "auto", "cache_dir": tmp_path / "records"}
    first, second = written(tmp_path / "a.png", encoded("red")), written(tmp_path / "b.png", encoded("blue"))
    assert len(sent([first, second, encoded("red"), picture("green"), picture("green")], **cache)) == 3
    written(second, encoded("black"))
    again = sent([first.rename(tmp_path / "c.png"), second, picture("green"), picture("white")], **cache)
    assert [opened(request.pieces[0]).getpixel((0, 0)) for request in again] == [(0, 0, 0), (255, 255, 255)]


def test_a_file_that_changes_during_the_map_fails_its_row(tmp_path):
    files = [written(tmp_path / f"{colour}.png", encoded(colour)) for colour in ("red", "blue")]
    result = run_map(Watching(lambda prompt: str(written(files[1], encoded("black")))), files, concurrency=1)
    assert "changed while the map ran" in result["agent_error"][1]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda folder: folder / "gone.PNG", "There is no file"),
        (lambda folder: written(folder / "empty.jpg", b""), "is not the image or PDF that its name says"),
        (lambda folder: written(folder / "big.pdf", PDF + bytes(20_000_000)), "'big.pdf' is over 20 MB"),
        (lambda folder: PIL.Image.open(written(folder / "cut.png", encoded()[:45])), "cannot be read"),
    ],
)
def test_what_cannot_be_sent_fails_only_its_row(make, message, tmp_path):
    result = run_map(engine := Watching(), [make(tmp_path), encoded()])
    assert message in result["agent_error"][0]
    assert (result["answer"][1], len(engine.requests)) == ("seen", 1)


@pytest.mark.parametrize("value", [object(), lambda: 0, [1, {"a": object()}], {object()}, iter([]), io.BytesIO()])
@pytest.mark.parametrize("prompt", ["{value}", "The whole row"])
def test_an_address_is_refused_before_anything_is_spent(value, prompt):
    with pytest.raises(ValueError, match=r"'value' holds a .* Turn it into text"):
        map_job([{"value": value}], prompt)
    with pytest.raises(AgentError, match="'value' holds a"):
        run_map(engine := Watching(), pd.Series([*range(1001), value], dtype=object), prompt)
    assert not engine.requests


def test_a_column_that_the_prompt_leaves_out_may_hold_anything():
    assert len(sent([{"value": 1, "handle": object()}])) == 1


@pytest.mark.parametrize("kind", ["files", "arrow"])
def test_only_a_few_images_are_held_at_once(kind, tmp_path):
    images = [encoded() + bytes([n]) * 200_000 for n in range(150)]
    frame = pa.array(images) if kind == "arrow" else [written(tmp_path / f"{n}.png", it) for n, it in enumerate(images)]
    run_map(CannedEngine(str), frame[:1])  # for its imports
    tracemalloc.start()
    try:
        run_map(engine := CannedEngine(str), frame)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(engine.prompts) == 150
    assert peak < sum(map(len, images)) / 3


def test_an_opened_image_is_left_unloaded(tmp_path):
    with PIL.Image.open(written(tmp_path / "a.png", encoded())) as image:
        assert sent([image])[0].pieces
        assert image.tile


def test_the_table_names_images_and_bytes():
    job = map_job([picture(), PDF, [encoded()], b"\0\1", Path("a.png")])
    job.run(Watching())
    shown = [row[1].name for row in job.transcript.progress.inputs.rows]
    assert shown == ["[image, 8 × 6]", "[PDF, 19 bytes]", f'["[image, {len(encoded())} bytes]"]', "[2 bytes]", "a.png"]


def test_inputs_go_with_every_row_and_are_shown_once(tmp_path):
    inputs = {"rules": "Be strict.", "logo": written(tmp_path / "logo.png", encoded())}
    _, shown = shown_map(engine := Watching(), ["a", "b"], inputs=inputs)
    assert [("Be strict." in it.context.text, len(it.context.images)) for it in engine.requests] == [(True, 1)] * 2
    assert shown.count("context sent: all of rules") == 1


def test_all_of_an_input_counts_for_replay(tmp_path):
    cache, prices = {"cache": "auto", "cache_dir": tmp_path}, pd.DataFrame({"price": range(500)})
    assert [len(sent(["a"], inputs=inputs, **cache)) for inputs in (None, {"p": prices}, {"p": prices})] == [1, 1, 0]
    prices.loc[250, "price"] = -1
    assert [len(sent(["a"], inputs=inputs, **cache)) for inputs in (None, {"p": prices})] == [0, 1]


def test_an_input_that_cannot_be_hashed_never_replays(tmp_path):
    options = {"inputs": {"lock": threading.Lock()}, "cache_dir": tmp_path}
    for _ in range(2):
        _, shown = shown_map(engine := Watching(), ["a"], cache="auto", **options)
        assert (len(engine.requests), "a change to lock could not be seen" in shown) == (1, True)
    with pytest.raises(AgentError, match="no record"):
        sent(["a"], cache="only", **options)


@pytest.mark.parametrize("backend", ["pandas", "polars"])
@pytest.mark.parametrize("options", [{}, {"sample": 2}, {"limit": 2}], ids=str)
@pytest.mark.parametrize("wrap", [lambda image: image, lambda image: {"value": image}], ids=["items", "dicts"])
def test_a_list_of_images_stays_one_and_a_cut_file_fails_alone(backend, options, wrap, tmp_path):
    with PIL.Image.open(written(tmp_path / "cut.png", encoded()[:45])) as cut:
        whole = picture()
        result = run_map(engine := Watching(), [wrap(cut), wrap(whole)], backend=backend, **options)
    assert len(engine.requests) == 1
    assert {id(image) for image in result["value"]} == {id(cut), id(whole)}
