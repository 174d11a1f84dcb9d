"""Each guide shows what its cells really put out. `make guides` writes the outputs anew."""

import os
import re

import pytest
from support.guides import GUIDES, Guide, steady
from support.mirror import words


def press(kernel, cell, label, note):
    def values():
        buttons = re.findall(r'<button[^>]* data-value="([^"]*)"[^>]*>(.*?)</button>', kernel.live_html(cell))
        return [value for value, face in buttons if words(face).startswith(label)]

    kernel.until(lambda: values() or cell.idle)
    assert values(), f"No card offered {label}"
    kernel.answer(cell, values()[0], text=note)


def output_of(cell):
    parts = [cell.stdout, cell.stderr, *(bundle.get("text/plain", "") for bundle in cell.outputs), cell.error]
    return "\n".join(line.rstrip() for part in parts for line in part.splitlines())


def follow(guide, start_kernel):
    kernel = start_kernel(load=False, page=True)
    for step in guide.steps:
        if step.restarts:
            kernel.close()
            kernel = start_kernel(load=False, page=True)
        cell = kernel.submit(step.source, f"cell-{guide.sources.index(step.source)}")
        for label, note in step.presses:
            press(kernel, cell, label, note)
        yield output_of(kernel.finish(cell))


@pytest.mark.parametrize("path", GUIDES, ids=lambda path: path.stem)
def test_a_guide_shows_its_real_output(path, model, start_kernel):
    guide = Guide(path)
    guide.set_up(model)
    outputs = list(follow(guide, start_kernel))
    if os.environ.get("WRITE_GUIDES"):
        guide.write_outputs(outputs)
    for step, output in zip(Guide(path).steps, outputs, strict=True):
        assert steady(step.shown) == steady(output), step.source


@pytest.mark.parametrize(
    ("old", "new", "noticed"),
    [
        *(("0.4 s", "1 min 2 s", False), ("0.4 s", "64 ms", False)),
        *(("1,200 in", "900 in", True), ("$0.01", "$0.02", True)),
        *(("623", "632", True), ("2.5 s", "2.6 s", True), ("$9.00", "$9.50", True)),
        *(("turn 1", "turn 2", True), ("Done", "Replayed", True), ("30 of", "29 of", True)),
    ],
)
def test_only_a_footers_time_may_vary(old, new, noticed):
    output = "623 | 2.5 s | est. $9.00 |\n[Done | 30 of 30 | turn 1 | 0.4 s | 1,200 in, 5 out tokens | est. $0.01]"
    assert (steady(output.replace(old, new)) != steady(output)) == noticed
