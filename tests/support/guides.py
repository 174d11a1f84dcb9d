"""Reads a guide in docs/guides as the notebook that its reader would type.

A `python` block is a cell, and a `text` block directly under it is all of that cell's output. A cell with the same
source as an earlier one is that cell, run again. Comments directly above a cell say what else the reader does:

    <!-- restart -->            restarts the kernel first
    <!-- press: Allow -->       presses this button on the cell's next card; one comment for each card
    <!-- press: Deny | why -->  types a note first

A picture belongs to the nearest cell above it. One whose name ends in `-card` shows the cell's first card, waiting,
and one whose name starts with `context-` has Context sent open.
The demo's script answers, unless the guide names another, as in `<!-- model: support.some_module:respond -->`.
"""

import os
import pkgutil
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .mirror import words

ROOT = Path(__file__).parents[2]
GUIDES = sorted((ROOT / "docs/guides").glob("*.md"))
# They need gepa, which does not install on every Python, so tests/improve runs them.
IMPROVING_GUIDE = ROOT / "docs/guides/improve-a-prompt.md"
IMPROVING_NOTEBOOK = ROOT / "notebooks/8-start-to-finish.ipynb"
_CELL = re.compile(
    r"(?P<comments>(?:^<!-- [^\n]* -->\n+)*)^```python\n(?P<source>.*?)\n```\n(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
# A run's last line, such as "[Done | turn 1 | 0.4 s | 9 in, 5 out tokens | est. $0.01]".
_FOOTER = re.compile(r"(?m)^\[.* \| .*\]$")
_TIMES = re.compile(r"(?<=\| )(?:(?:\d+ min )?[\d.]+ m?s|[\d.,]+ \w+/s|recorded [\d :-]+)(?= \||\])")
_MEAN_TIME = re.compile(r"(?m)(  \$[\d.]+ +)[\d.]+ m?s$")  # after the cost, in a row of a leaderboard


@dataclass
class Step:
    source: str
    shown: str
    restarts: bool
    presses: list  # of (label, note)
    pictures: list


class Guide:
    def __init__(self, path):
        self.path, self.text = path, path.read_text(encoding="utf-8")
        cells = list(_CELL.finditer(self.text))
        ends = [cell.start() for cell in cells[1:]] + [len(self.text)]
        self.steps = [self._step(cell, self.text[cell.end() : end]) for cell, end in zip(cells, ends, strict=True)]
        self.sources = list(dict.fromkeys(step.source for step in self.steps))

    def _step(self, cell, below):
        assert "```text" not in below, f"A text block that is not directly under a cell is not checked:\n{below}"
        return Step(
            source=cell["source"],
            shown=cell["shown"] or "",
            restarts="<!-- restart -->" in cell["comments"],
            presses=re.findall(r"<!-- press: (.+?)(?: \| (.+))? -->", cell["comments"]),
            pictures=[self.path.parent / name for name in re.findall(r"\]\((\S+\.png)\)", below)],
        )

    def set_up(self, model):
        """Gives the model its script, and the working folder the files that `make demo` has."""
        script = re.search(r"<!-- model: (\S+) -->", self.text)
        model.respond = pkgutil.resolve_name(script[1] if script else "agent_notebook.testing._demo:respond")
        shutil.copytree(ROOT / "notebooks", ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "*.ipynb"))

    def write_outputs(self, outputs):
        pairs = zip(self.steps, outputs, strict=True)

        def with_output(cell):
            step, output = next(pairs)
            if steady(output) == steady(step.shown):
                return cell[0]
            block = f"\n```text\n{output}\n```\n" if output else ""
            return f"{cell['comments']}```python\n{step.source}\n```\n{block}"

        self.path.write_text(_CELL.sub(with_output, self.text), encoding="utf-8")


def steady(output):
    """The output without its times. The scripted model's tokens and costs are the same in every run."""
    return _FOOTER.sub(lambda footer: _TIMES.sub("…", footer[0]), _MEAN_TIME.sub(r"\1…", output.strip("\n")))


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


def check(path, model, start_kernel):
    guide = Guide(path)
    guide.set_up(model)
    outputs = list(follow(guide, start_kernel))
    if os.environ.get("WRITE_GUIDES"):
        guide.write_outputs(outputs)
    for step, output in zip(Guide(path).steps, outputs, strict=True):
        assert steady(step.shown) == steady(output), f"{step.source}\n\ngave\n\n{output}"
