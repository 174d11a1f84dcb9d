"""The line and the cell of %%agent_compare, as people type them."""

import pytest

from agent_notebook._ui.magics.flags import parse_compare_line
from agent_notebook._ui.magics.name_lines import split_prompts


@pytest.mark.parametrize(
    "line",
    [
        'reviews --model a --model b --truth mood=label --judge "Is it -- right?"',
        "  --model a reviews  --MODEL=b --truth=mood=label --judge “Is it -- right?” \r",
        "--model a --model 'b' –truth mood=label --judge 'Is it -- right?' \"reviews\"",
    ],
)
def test_the_name_may_stand_anywhere(line):
    flags = {"models": ["a", "b"], "truth": ["mood=label"], "judge": "Is it -- right?"}
    assert parse_compare_line(line) == (flags, "reviews")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("reviews --judge is it right", "'it right' is not a flag"),
        ("reviews.head(5) --truth label", "not the name of a variable"),
        ("reviews --bg", "does not go with %%agent_compare"),
        ("reviews --repeat 2", "Did you mean '--repeats'"),
    ],
)
def test_a_bad_line_says_what_to_do(line, message):
    with pytest.raises(ValueError, match=message):
        parse_compare_line(line)


@pytest.mark.parametrize(
    "cell",
    [
        "--- short\nA\n\n---\n--- TEXT ---\n{text}\n--- very careful\nB\n",
        "\r\n---short:\r\nA\r\n\r\n---\r\n--- TEXT ---\r\n{text}\r\n\r\n  ----- 'very careful'  \r\nB",
    ],
)
def test_only_a_named_rule_opens_a_prompt(cell):
    assert split_prompts(cell) == {"short": "A\n\n---\n--- TEXT ---\n{text}", "very careful": "B"}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("A\n---\nB", "needs a name"),
        ("--- short ---\nA\n--- long ---\nB", "needs a name"),
        ("A\n--- two\nB", "text above"),
        ("--- a\nA\n--- a\nB", "Two prompts"),
    ],
)
def test_an_unclear_cell_is_refused(cell, message):
    with pytest.raises(ValueError, match=message):
        split_prompts(cell)
