"""What a job's output shows of files and images, and of rows that failed."""

import base64
import io
import random
import re
import threading
from html import unescape
from pathlib import Path

import pandas as pd
import PIL.Image
import pytest
from matplotlib.figure import Figure
from support.canned import CannedEngine
from support.mirror import full_form, words

from agent_notebook import Agent
from agent_notebook._core.errors import Failure
from agent_notebook._core.limits import TABLE_CHARS, THUMBNAILS
from agent_notebook._hosts.current import current_host
from agent_notebook._output.render.saved import run_bundle
from agent_notebook._requests.lifecycle import Lifecycle
from agent_notebook._rows import row_job, thumbnails
from agent_notebook._rows.job import MapArguments, MapJob
from agent_notebook.testing import HttpError


def photo(name, colour="red", size=(900, 600)):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.new("RGB", size, colour).save(name)
    return Path(name)


def saved(values, respond=lambda prompt: "seen", display=True, prompt="{value}"):
    job = MapJob(MapArguments(values, prompt, display=display, confirm_usd=None), {}, current_host())
    job.run(CannedEngine(respond))
    return run_bundle(job.transcript)["text/html"]


def table(markup):
    return re.findall(r"(?s)<tr data-n=.*?</tr>", full_form(markup))


def pictures(row):
    return [PIL.Image.open(io.BytesIO(base64.b64decode(data))) for data in re.findall(r'base64,([^"]+)"', row)]


def strongest(image):
    pixel = image.getpixel((5, 5))
    return "RGB"[pixel.index(max(pixel))]


def test_each_row_has_its_own_thumbnail_and_its_files_name():
    Path("notes.txt").write_text("words")
    Path("bill.pdf").write_bytes(b"%PDF-1.4 a bill")
    with PIL.Image.open(photo("elsewhere/opened.png", "blue")) as opened:
        values = [photo("a<b>&.jpg"), opened, photo("c.png", "lime").read_bytes(), Path("notes.txt"), Path("bill.pdf")]
        markup = saved([*values, [photo("d.png", "blue"), photo("e.png")], Figure(facecolor="lime")])
    rows = table(markup)
    assert ["".join(map(strongest, pictures(row))) for row in rows] == ["R", "B", "G", "", "", "BR", "G"]
    assert pictures(rows[0])[0].size == (512, 341)
    names = [unescape(re.search("<span>(.*?)</span>", row)[1]) for row in rows]
    assert names[:2] + names[3:6] == ["a<b>&.jpg", "opened.png", "notes.txt", "bill.pdf", '["d.png", "e.png"]']
    assert "<b>&" not in markup and "elsewhere" not in markup and "no thumbnail" not in markup
    assert "opened.png" in markup.removeprefix(full_form(markup)[:100]).rpartition("</script>")[2]  # the bare form


def test_paths_lose_only_the_folders_that_they_share():
    rows = table(saved([photo("pets/cats/1.png"), photo("pets/dogs/1.png", "blue")]))
    assert [words(row).split()[1] for row in rows] == [str(Path("cats/1.png")), str(Path("dogs/1.png"))]


def test_an_image_of_which_only_the_path_is_sent_is_not_shown():
    markup = saved([path := photo("pets/1.png")], prompt="{value!s}")
    assert "<img" not in markup and words(*table(markup)).split()[1] == str(path)


def test_a_failed_row_is_marked_and_the_ending_says_so():
    def respond(prompt):
        if prompt == "bad":
            raise Failure("output", "No.")
        return "fine"

    markup = saved(["good", "bad", "also good"], respond)
    assert ["anb-row-failed" in row for row in table(markup)] == [False, True, False]
    assert '"anb-foot anb-is-partial"' in markup and "Done, but 1 row failed" in words(markup)
    assert '"anb-foot anb-is-done"' in saved(["good"], respond)


@pytest.mark.parametrize("answer", ["short", "long " * 1500])
def test_thumbnails_are_few_and_never_cost_a_row_its_place(answer, monkeypatch):
    made, real = [], thumbnails.thumbnail
    monkeypatch.setattr(thumbnails, "thumbnail", lambda *given: made.append(1) or real(*given))
    monkeypatch.setattr(row_job, "PATIENCE_SECONDS", 30)
    noise = random.Random(0)
    images = [PIL.Image.frombytes("L", (224, 224), noise.randbytes(224**2)) for _ in range(80)]
    markup = saved(images, lambda prompt: answer)
    rows = table(markup)
    assert len(made) == THUMBNAILS and len(rows) == 80 and "later images have no thumbnail" in markup
    assert TABLE_CHARS * 0.9 < sum(map(len, rows)) <= TABLE_CHARS


def test_the_rows_do_not_wait_for_thumbnails_and_an_unseen_map_makes_none(monkeypatch):
    asked, threads, real = threading.Event(), [], thumbnails.thumbnail

    def after_the_request(*given):
        threads.append(threading.current_thread().name)
        return real(*given) if asked.wait(10) else None

    monkeypatch.setattr(thumbnails, "thumbnail", after_the_request)
    (row,) = table(saved([photo("a.png")], lambda prompt: asked.set() or "seen"))
    saved([photo("b.png", "blue")], display=False)
    assert len(pictures(row)) == 1 and threads == ["agent-notebook-task"]


def test_a_comparison_shows_thumbnails_requests_and_failures(model, monkeypatch):
    transcripts, launch = [], Lifecycle.launch
    monkeypatch.setattr(
        Lifecycle, "launch", lambda it, *a, **k: transcripts.append(it.transcript) or launch(it, *a, **k)
    )
    frame = pd.DataFrame({"n": [1, 2, 3], "photo": [photo("a.png"), photo("b.png", "blue"), photo("c.png", "lime")]})

    def respond(request):
        return HttpError(413) if "Name 3" in request.prompt else "odd" if "Name 2" in request.prompt else "same"

    model.respond = respond
    Agent().compare(frame, prompts={"name": "Name {n} {photo}", "label": "Label {n} {photo}"})
    markup = run_bundle(transcripts[0])["text/html"]
    (row,) = table(markup)
    assert "b.png" in words(row) and strongest(*pictures(row)) == "B"
    assert re.search("for row 0 name System prompt .* Name 1 .* label System prompt .* Label 1", words(markup))
    assert '"anb-foot anb-is-partial"' in markup and "Done, but 1 answer failed" in words(markup)
