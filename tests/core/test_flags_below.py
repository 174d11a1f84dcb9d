import pytest

from agent_notebook._core.errors import BadInput
from agent_notebook._ui.magics.flags import refuse_flags_in


@pytest.mark.parametrize(
    "line",
    [
        *('--schema "n: int"', "\r\n  -o t --New\r", "—schema “n: int” How many?", "--schema n: int", "--bg", "-o"),
        *("--model=haiku say hi", "-o t --shema x", "-i df --new what is it?"),
    ],
)
def test_flags_on_the_second_line_are_refused(line):
    with pytest.raises(BadInput, match="Flags go on the first line"):
        refuse_flags_in(f"{line}\nHow many?")


@pytest.mark.parametrize(
    "line",
    [
        *(
            "- a list",
            "-5 plus 3",
            "---",
            "-- a SQL comment",
            "-apples",
            "--force-with-lease",
            "—new ideas, please",
            "",
        ),
        *("-o means what in gcc?", "--model is a flag of which tool?", "Explain:\n--new", "-i don't know"),
    ],
)
def test_a_prompt_may_start_with_a_dash(line):
    assert refuse_flags_in(f"{line}\nHow many?") is None
