"""`%agent_prune` in a kernel."""

import shutil
from pathlib import Path

FOLDER = Path(".agent_notebook")


def test_it_lists_and_asks_and_drops_nothing_unasked(start_kernel):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-1", FOLDER)
    kernel = start_kernel(stdin=True)

    def records_left(line, typed=None):
        cell = kernel.submit(line)
        if typed is not None:
            kernel.type(typed)
        kernel.finish(cell)
        assert "Turn: " in cell.stdout
        return len(list(FOLDER.glob("*/*"))), cell.stdout.splitlines()[-1]

    assert records_left("%agent_prune 0", "") == (3, "Nothing was dropped.")
    kernel.stdin = False
    left, said = records_left("%agent_prune 0")
    assert left == 3 and said.endswith("add --yes.")
    assert "%agent_prune" in kernel.complete("%agent_pr")
    assert kernel.complete("%agent_prune 7 --y") == ["--yes"]
    assert "2 turns and 1 file of rows" in kernel.ok("%agent_status").stdout
    kernel.stdin = True
    left, said = records_left("%agent_prune 0", "y")
    assert left == 0 and said.startswith("Dropped 2 turns and 1 file of rows")
