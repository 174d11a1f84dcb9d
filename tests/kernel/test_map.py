import pytest
from support.engines import on_both_engines

from agent_notebook.testing import HttpError, structured, text

CELL = '%%agent --map reviews -o labelled --concurrency 2 --schema "mood: happy|angry"\nLabel: {text}'
SETUP = "import pandas as pd\nreviews = pd.DataFrame({'text': [f'r{n}' for n in range(8)]})"
HAPPY = structured({"mood": "happy"})


@pytest.fixture
def kernel(start_kernel):
    kernel = start_kernel(page=True)
    kernel.ok(SETUP)
    return kernel


def held_from_row_4(gate):
    return lambda request: HAPPY if request.prompt < "Label: r4" else HAPPY.held(gate)


def test_one_widget_shows_progress_and_failures_and_ends_static(kernel, model, gate):
    replies = {"Label: r1": [text("<odd> prose")], "Label: r7": HAPPY.held(gate)}
    model.respond = lambda request: replies.get(request.prompt, HAPPY if "Label" in request.prompt else "No.")
    cell = kernel.submit(CELL)
    kernel.see(cell, "6 of 8 rows done · 1 failed")
    for fact in ("rows/s", " left", "of about $", "7 rows × 4 columns", "Stop"):
        kernel.see(cell, fact)
    gate.set()
    assert kernel.finish(cell).status == "ok"
    assert len(cell.outputs) == 1
    assert "7 of 8 rows done · 1 failed" in cell.words
    assert "Label: r1 <odd> prose" in cell.words
    assert kernel.value("int(labelled.mood.count()), str(labelled.mood.dtype)") == [7, "category"]


@pytest.mark.parametrize("how", ["button", "interrupt"])
@on_both_engines
def test_after_stop_the_rows_done_are_bound(kernel, model, gate, how):
    model.respond = held_from_row_4(gate)
    cell = kernel.submit(CELL)
    kernel.see(cell, "4 of 8 rows done")
    kernel.click(cell, action="stop") if how == "button" else kernel.manager.interrupt_kernel()
    assert kernel.finish(cell).status == "error"
    assert "4 not run" in cell.words
    assert kernel.value("labelled.agent_error.fillna('').tolist()") == [""] * 4 + ["not run"] * 4


def test_after_a_killed_kernel_only_the_missing_rows_are_sent(kernel, start_kernel, model, gate):
    model.respond = held_from_row_4(gate)
    kernel.see(kernel.submit(CELL), "4 of 8 rows done")
    kernel.until(lambda: len(model.requests) == 6)
    kernel.close()
    kernel = start_kernel()
    model.respond, model.requests = lambda request: HAPPY, []
    kernel.ok(SETUP)
    assert "8 of 8 rows done · 4 replayed" in kernel.ok(CELL).words
    assert sorted(request.prompt for request in model.requests) == [f"Label: r{n}" for n in range(4, 8)]


def test_a_costly_job_pauses_to_ask(kernel, model):
    model.respond = lambda request: HAPPY
    kernel.ok("%config AgentMagics.confirm_usd = 0.005\n%config AgentMagics.cache = 'off'")
    for choice, status in [("stop", "error"), ("go", "ok")]:
        cell = kernel.submit(CELL)
        kernel.see(cell, "With --model haiku, it would cost about")
        kernel.answer(cell, choice)
        assert kernel.finish(cell).status == status
        assert len(model.requests) == (0 if choice == "stop" else 8)
    assert kernel.value("int(labelled.mood.count())") == 8
    kernel.page = kernel.stdin = False
    assert (kernel.run(CELL).status, len(model.requests)) == ("error", 8)
    assert "8 of 8 rows done" in kernel.ok(CELL.replace("-o ", "--max-budget-usd 1 -o ")).words


def test_flags_that_do_not_go_together_and_errors_that_do_not_raise(kernel, model):
    assert "--limit goes with --map" in kernel.run("%agent --limit 2 go").stderr
    assert "--new does not go with --map" in kernel.run("%agent --map reviews --new go").stderr
    assert "Did you mean {text}?" in kernel.run("%agent --map reviews {Text}").stderr
    model.respond = lambda request: HttpError(404)
    assert "Failed." in kernel.ok(CELL.replace("-o ", "--no-raise-error --limit 3 -o ")).words
    assert kernel.value("labelled.agent_error.tolist()") == ["not run"] * 3


def test_a_map_in_the_background_binds_at_its_end_and_exports(kernel, model, gate, tmp_path):
    model.respond = held_from_row_4(gate)
    cell = kernel.ok(CELL.replace("--map", "--bg --map"), "map")
    kernel.see(cell, "4 of 8 rows done")
    assert kernel.value("labelled") is None
    kernel.ok("reviews.loc[:, 'text'] = 'changed'")
    kernel.ok(f"%agent_export {tmp_path / 'early.ipynb'}")
    assert "still running" in (tmp_path / "early.ipynb").read_text()
    gate.set()
    kernel.until(lambda: kernel.value("labelled is not None"))
    assert kernel.value("labelled.text.tolist(), int(labelled.mood.count())") == [[f"r{n}" for n in range(8)], 8]
    kernel.ok(f"%agent_export {tmp_path / 'late.ipynb'}")
    assert "labelled['mood'] = pd.Series(" in (tmp_path / "late.ipynb").read_text()
    assert "would set the input to None" in kernel.run("%agent --map reviews -o reviews --bg {text}").stderr


def test_a_map_in_the_background_is_stopped_by_stop_close_and_its_cell(kernel, model, gate):
    model.respond = held_from_row_4(gate)
    source, partial = CELL.replace("--map", "--bg --map"), [""] * 4 + ["not run"] * 4
    for stop in (lambda: kernel.click(cell, action="stop"), lambda: kernel.ok("_agent.close()")):
        kernel.see(cell := kernel.ok(source, "map"), "4 of 8 rows done")
        stop()
        kernel.until(lambda: kernel.value("labelled is not None"))
        assert kernel.value("labelled.agent_error.fillna('').tolist()") == partial
    kernel.see(cell := kernel.ok(source, "map"), "4 of 8 rows done")
    kernel.ok(source, "map")
    kernel.see(cell, "4 not run")
    assert kernel.value("labelled") is None
    gate.set()
    kernel.until(lambda: kernel.value("labelled is not None"))
    assert kernel.value("int(labelled.mood.count())") == 8


def test_the_flags_for_samples_items_and_inputs(kernel, model):
    model.respond = lambda request: structured([{"word": "a"}, {"word": "b"}])
    kernel.ok("rules = 'Be strict.'")
    cell = kernel.ok('%agent --map reviews -o found --sample 2 --seed 7 --explode -i rules --schema "word: str" {text}')
    assert "sampled from 8 with seed 7" in cell.words
    assert cell.words.count("Context sent") == 1
    assert kernel.value("found.word.tolist(), found.index.nunique()") == [list("abab"), 2]
    assert ["Be strict." in request.text for request in model.requests] == [True, True]
    refusals = {
        "--explode": "--explode goes with --map",
        "--map reviews --seed 1": "--seed goes with --sample",
        "--map reviews --sample 2 --limit 2": "Keep one",
        "--map reviews --sample 2 -o reviews": "replace the input with a sample",
        "--map reviews -i rule": "Did you mean 'rules'",
    }
    for flags, message in refusals.items():
        assert message in kernel.run(f"%agent {flags} go").stderr


def test_a_batch_outlives_an_interrupt_and_a_killed_kernel_and_is_paid_for_once(kernel, start_kernel, model):
    model.respond, model.batches.hold = lambda request: HAPPY, True
    source = CELL.replace("--map", "--batch --map")
    kernel.see(cell := kernel.submit(source), "Waiting for the batch")
    [batch] = model.batches.made
    kernel.manager.interrupt_kernel()
    assert f"The service goes on with batch {batch.id}" in kernel.finish(cell).error
    assert "0 of 8 rows done · 8 still in a batch" in cell.words
    assert "not run" not in cell.words
    assert "$0.00" not in cell.words

    kernel.see(kernel.ok(source.replace("--map", "--bg --map")), "Waiting for the batch")
    kernel.close()
    batch.finish()
    kernel = start_kernel()
    kernel.ok(SETUP)
    collected = kernel.ok(source).words
    assert "8 of 8 rows done" in collected
    assert "batch, half price" in collected
    assert "est. $0.0056" in collected
    assert kernel.value("int(labelled.mood.count())") == 8
    assert (model.batches.made, batch.cancelled_at, len(model.requests)) == ([batch], None, 8)
