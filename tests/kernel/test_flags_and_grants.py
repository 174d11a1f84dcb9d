from pathlib import Path

from agent_notebook.testing import tool


def test_flags_on_the_second_line_send_nothing_unless_marked_as_the_prompt(kernel, model):
    assert "Flags go on the first line" in kernel.run('%%agent -o n\n--schema "n: int"\nHow many?').stderr
    assert model.requests == []
    kernel.ok('%%agent --\n--schema "n: int"\nHow many?')
    assert model.requests[0].prompt == '--schema "n: int"\nHow many?'


def test_always_allow_covers_what_its_card_said(start_kernel, model):
    kernel = start_kernel(page=True)
    Path("../data").mkdir()
    for name in ("../data/a.txt", "../data/b.txt", ".env", ".env.prod", "../data/kaggle (1).json"):
        Path(name).write_text("KEY=plain" if name.endswith(".txt") else "KEY=MARKER")

    def cell_that_calls(*calls):
        model.script(*calls, "Done.")
        return kernel.submit("%%agent --cache off --new\ngo")

    def answered(card, choice, *calls):
        kernel.see(cell := cell_that_calls(*calls), card)
        kernel.answer(cell, choice)
        kernel.ok("assert _run.status == 'done'")

    reads = [tool("Read", file_path=name) for name in ("../data/a.txt", "../data/b.txt", ".env", ".env.prod")]
    search = tool("Grep", pattern="KEY", path="../data", output_mode="content")
    answered("Always allow Read outside the folder", "always", *reads[:2])
    answered("It may hold secrets", "deny", reads[2])
    answered("Always allow Search outside the folder", "always", search, search)
    assert [("KEY=plain" in str(result)) for result in model.requests[-1].results] == [True, True]
    assert not any("MARKER" in request.text for request in model.requests)
    answered("Always allow Read of this file", "always", reads[2], tool("Read", file_path="./.env"))
    assert "MARKER" in model.requests[-1].text
    answered("It may hold secrets", "deny", reads[3])
