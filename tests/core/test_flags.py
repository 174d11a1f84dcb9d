import pytest

from agent_notebook._core.errors import BadInput
from agent_notebook._ui.magics.flags import parse_line


@pytest.mark.parametrize(
    "line",
    [
        '-o t --schema "a: int" --effort high --max-budget-usd 0.5 -i x -i y',
        "  --out=t\t--schema='a: int'   --effort HIGH --max_budget_usd $.50 -i x,y \r",
        "-o 't' —schema “a: int” --Effort = high --max-budget-usd 0.50 --input x, y",
    ],
)
def test_flags_as_people_type_them(line):
    expected = {"out": "t", "schema": "a: int", "effort": "high", "max_budget_usd": 0.5, "inputs": ["x", "y"]}
    assert parse_line(line) == (expected, "")


@pytest.mark.parametrize("prompt", ['what\'s in "df"? # {x} $y --new', "-5 plus 3", "- a list"])
def test_the_rest_of_the_line_is_the_prompt_as_typed(prompt):
    assert parse_line(f"--new {prompt}") == ({"new": True}, prompt)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--sch x", "no flag --sch. Did you mean '--schema'?"),
        ("--modle x", "Did you mean '--model'?"),
        ("-o", "-o needs a value"),
        ("-o --new", "-o needs a value"),
        ("-o 2x", "-o cannot be '2x'"),
        ("-o class", "-o cannot be 'class'"),
        ('--schema "a: int', "unclosed quote"),
        ("--schema a: int", "Put it in quotes"),
        ("--max-turns 0", "1 or more"),
        ("--max-budget-usd 1,5", "such as 0.50"),
        ("--cache sometimes", "auto, update, pinned, refresh, only, off"),
        ("--new=yes", "takes no value"),
        ("--model a --model b", "given twice"),
    ],
)
def test_a_bad_flag_is_named(line, message):
    with pytest.raises(BadInput) as caught:
        parse_line(line)
    assert message in str(caught.value)
