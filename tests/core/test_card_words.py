"""What cards, rows and the typed question say."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.mirror import words

from agent_notebook._core.tools.catalog import tool_named
from agent_notebook._core.tools.diffs import replacement_lines
from agent_notebook._core.tools.tool import Scope
from agent_notebook._core.transcript import Answer, Call, Change, Choice, Question
from agent_notebook._output.render.calls import gist, row_html
from agent_notebook._requests.typed_question import ask_by_typing

APPROVAL = [Choice("allow", "Allow"), Choice("always", "Always allow python"), Choice("deny", "Deny")]


@given(st.text("ab\n", max_size=30), st.text("ab\n", min_size=1, max_size=3), st.text("ac\n", max_size=3))
def test_applying_an_edits_card_gives_the_edited_file(text, old, new):
    before, after, at = text.split("\n"), [], 0
    for line in replacement_lines(text, old, new):
        if line[0] == "@":
            after += before[at : (at := int(line.split()[1]) - 1)]
            continue
        if line[0] != "+":
            assert before[at] == line[1:]
            at += 1
        if line[0] != "-":
            after.append(line[1:])
    assert "\n".join(after + before[at:]) == text.replace(old, new)


def test_an_edit_that_cannot_be_shown_whole_says_so():
    def warning(old):
        edit = {"file_path": "a.csv", "old_string": old, "new_string": "x", "replace_all": True}
        return tool_named("Edit").file_change(edit, Scope(Path.cwd())).warning

    Path("a.csv").write_text(f"df,{'1' * 1000}\n" * 300)
    assert "200 more lines" in warning("df")
    assert "cannot be shown" in warning("absent")


@pytest.mark.parametrize(
    ("name", "granted", "covered", "not_covered"),
    [
        ("WebFetch", {"url": "https://a.invalid/1"}, {"url": "https://A.invalid/2"}, {"url": "https://b.invalid/1"}),
        (
            "WebFetch",
            {"url": "https://a.invalid"},
            {"url": "https://a.invalid?q"},
            {"url": "https://a.invalid@b.invalid"},
        ),
        ("Bash", {"command": "ls"}, {"command": "pwd"}, {"command": "ls", "dangerouslyDisableSandbox": True}),
        ("NotebookEdit", {"notebook_path": "a.ipynb"}, {"notebook_path": "b.ipynb"}, {"notebook_path": "../a.ipynb"}),
    ],
)
def test_the_reach_of_other_grants(name, granted, covered, not_covered):
    first, same, other = (tool_named(name).grant(a, Scope(Path.cwd())) for a in (granted, covered, not_covered))
    assert first == same
    assert first.name != other.name and first.label != other.label


def test_rows_read_as_words():
    code = "import numpy as np, os.path\nfrom math import (\n  pi,\n)\nfor i in range(200):\n    print(i)"
    changes = [Change(name, "created", True) for name in ("np", "os", "pi", "i")]
    call = Call("1", "python", {"code": code}, "done", code=code, changes=changes)
    assert gist(call) == "for i in range(200): …"
    summary, _, fold = row_html(call).partition("</summary>")
    assert words(summary).endswith("… created i done") and "imported np, os, pi" in words(fold)
    edit = Call("2", "Edit", {"file_path": "a.py", "old_string": "a", "new_string": "b", "replace_all": False}, "done")
    assert words(row_html(edit)) == "✓ Edit a.py done File a.py -a +b"
    assert "drop (db) Dry run: no" in words(row_html(Call("3", "mcp__db__drop", {"dry_run": False}, "done")))


def typed(monkeypatch, question, *replies):
    prompts, printed, left = [], [], iter(replies)
    monkeypatch.setattr("builtins.input", lambda prompt: prompts.append(prompt) or next(left))
    return ask_by_typing(question, SimpleNamespace(has_page=True, print_question=printed.append)), prompts, printed


def test_the_prompt_alone_holds_the_question(monkeypatch):
    question = Question("Run this?", APPROVAL, Call("1", "python", {"code": "a = 1\nb = 2"}), warnings=["No undo."])
    answer, prompts, _ = typed(monkeypatch, question, "what", "1")
    assert answer == Answer(("allow",)) and prompts[1] == f"That is not one of the choices. {prompts[0]}"
    assert prompts[0].startswith("Run this? | a = 1 ⏎ b = 2 | No undo. | [1] Allow  [2] Always allow python  [3] Deny")
    long = Question("Run this?", APPROVAL, Call("1", "python", {"code": "x" * 2000 + "last()"}))
    _, [prompt], [printed] = typed(monkeypatch, long, "3")
    assert "506 more characters" in prompt and "[3] Deny" in prompt and "last()" in printed


@pytest.mark.parametrize(
    ("question", "values"),
    [
        (Question("Run?", APPROVAL), ("deny",)),
        (Question("It costs $90. Go on?", [Choice("go", "Go on"), Choice("stop", "Stop here")]), ("stop",)),
        (Question("Which?", [Choice("go", "go"), Choice("stop", "stop")], text_is_answer=True), ()),
    ],
)
def test_escape_declines_at_once(monkeypatch, question, values):
    assert typed(monkeypatch, question, "")[0] == Answer(values)
