"""After any sequence of cells, each change of the agent's is there at most once, and all of the user's work is there.

Most turns replay, which takes back and runs code as a live turn does, without the cost of a CLI process.
"""

import random
import uuid
from pathlib import Path

from agent_notebook.testing import tool

SETUP = "import pandas as pd\ndf = pd.DataFrame({'price': [0, 0], 'units': [0, 0]})\nitems = []"
# Each change can be counted: in a digit of its own, or as a word.
AGENTS = {
    "ones": [tool("python", code="df['price'] += 1")],
    "tens": [tool("python", code="df = df.assign(price=df.price + 10)")],
    "units": [tool("python", code="df['units'] += 1"), tool("python", code="items.append('theirs')")],
    "edit": [tool("Read", file_path="a.txt"), tool("Edit", file_path="a.txt", old_string="x", new_string="x theirs")],
}
USERS = {
    "price": "df.loc[0, 'price'] += 100",
    "column": "df['mine'] = df.get('mine', 0) + 1",
    "item": "items.append('mine')",
    "copy": "df = df.copy()",
}
STATE = "df.price.tolist(), int(df.units[0]), int(df.get('mine', [0])[0]), items"
WORDINGS = ("", " please")


def agent_cell(name, wording, cache):
    return f"%agent --new --tools python,Read,Edit --cache {cache} {name}{wording}"


def test_no_sequence_makes_a_change_twice_or_loses_the_users_work(start_kernel, model):
    to_make, refused = [], []

    def respond(request):
        if not request.results:
            to_make[:] = AGENTS[request.prompt.split()[0]]
        return to_make.pop(0) if to_make else "Done."

    def start():
        kernel = start_kernel(env={"AGENT_NOTEBOOK_ALLOW": "python,Edit"}, fresh=False)
        kernel.ok(SETUP, "setup")
        return kernel

    model.respond, file, recorder = respond, Path("a.txt"), start()
    file.write_text("x")
    for name in AGENTS:
        for wording in WORDINGS:
            recorder.ok(agent_cell(name, wording, "refresh"), name)

    class Notebook:
        def __init__(self):
            file.write_text("x")
            self.kernel, self.mine, self.lines, self.restarts = start(), dict.fromkeys(USERS, 0), 0, 0

        def counts(self):
            (first, second), units, column, items = self.kernel.value(STATE)
            words = file.read_text().split()
            theirs = {"ones": [first % 10, second % 10], "tens": [first // 10 % 10, second // 10]}
            theirs |= {"units": [units, items.count("theirs")], "edit": [words.count("theirs")]}
            return theirs, (first // 100, column, items.count("mine"), words.count("mine"))

        def run_all(self, names):
            for name in names:
                assert self.run(name, "", "only"), "with nothing in its way, a turn is not refused"

        def run_agent_cells(self, names, wording):
            for name in names:
                self.run(name, wording, "only")

        def ask_the_model_for_the_edit(self):
            self.run("edit", " anew", "off")

        def run(self, name, wording, cache):
            cell = self.kernel.run(agent_cell(name, wording, cache), name)
            if cell.status == "ok":
                assert set(self.counts()[0][name]) == {1}
            else:
                refused.append(name)
                assert cell.error.startswith("ReplayError"), cell.error or cell.stderr
            return cell.status == "ok"

        def run_own_cell(self, name):
            self.kernel.ok(USERS[name], name)
            self.mine[name] += 1

        def edit_the_file(self):
            file.write_text(f"{file.read_text()} mine")
            self.lines += 1

        def put_the_file_back(self):
            file.write_text("x")
            self.lines = 0

        def load_again(self):
            self.kernel.ok(SETUP, "setup")
            self.mine = dict.fromkeys(USERS, 0)

        def undo(self, turns):
            cell = self.kernel.run(f"%agent_undo {turns}", uuid.uuid4().hex)
            assert cell.status == "ok" or "Nothing was changed" in cell.stderr

        def restart(self):
            self.kernel.close()
            self.kernel, self.mine, self.restarts = start(), dict.fromkeys(USERS, 0), 1

        def nothing_is_doubled_or_lost(self):
            theirs, mine = self.counts()
            assert all(count <= 1 for counts in theirs.values() for count in counts), theirs
            assert mine == (self.mine["price"], self.mine["column"], self.mine["item"], self.lines)

        def take_a_step(self, draw):
            steps = [
                lambda: self.run_agent_cells(draw.choices(list(AGENTS), k=draw.randint(1, 3)), draw.choice(WORDINGS)),
                lambda: self.run_own_cell(draw.choice(list(USERS))),
            ] * 3
            steps += [
                self.edit_the_file,
                self.put_the_file_back,
                self.load_again,
                lambda: self.undo(draw.randint(1, 2)),
            ]
            steps += [self.ask_the_model_for_the_edit] if self.lines else []
            steps += [] if self.restarts else [self.restart]
            draw.choice(steps)()

    # Not Hypothesis, whose sequences for a seed change with its version, and then may reach no refusal.
    for seed in range(4):
        draw, notebook = random.Random(seed), Notebook()
        notebook.run_all(draw.sample(list(AGENTS), len(AGENTS)))
        for _ in range(30):
            notebook.take_a_step(draw)
            notebook.nothing_is_doubled_or_lost()
        notebook.kernel.close()
    assert len(set(refused)) > 1, "the sequences must reach changes that cannot be taken out"
