"""Two runs of the same code are the same whatever the order of their sets, and in no other case."""

import hashlib

import pytest

from agent_notebook._core.limits import SHOWN_OUTPUTS
from agent_notebook._core.transcript import Call, Output
from agent_notebook._turns.outputs import kept, same_findings


def call(*texts):
    return Call("id", "python", status="done", outputs=kept([Output(text) for text in texts]))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{'N', 'S'}", "{'S', 'N'}"),
        ("It's {'a: }', \"b's, c\"} (2", "It's {\"b's, c\", 'a: }'} (2"),
        ("{'k': [{('a', 1), ('b', 2)}]}", "{'k': [{('b', 2), ('a', 1)}]}"),
        ("{frozenset({'a', 'z'}), frozenset({'m'})}", "{frozenset({'m'}), frozenset({'z', 'a'})}"),
        ("{<Size.S: 1>,\n <Size.L: 2>}", "{<Size.L: 2>,\n <Size.S: 1>}"),
        ("0    {North, South}", "0    {South, North}"),
    ],
)
def test_the_order_of_a_set_is_no_difference(old, new):
    assert same_findings(call(old), call(new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{'N', 'S'}", "{'N', 'E'}"),
        ("['N', 'S']", "['S', 'N']"),
        ("{'N': 1, 'S': 2}", "{'S': 2, 'N': 1}"),
        ("{(1, 2), (3, 4)}", "{(2, 1), (3, 4)}"),
        ("['{1, 2}']", "['{2, 1}']"),
        ("{1, 2} {3}", "{1} {2, 3}"),
    ],
)
def test_any_other_change_is_one(old, new):
    assert not same_findings(call(old), call(new))


def test_a_long_set_of_which_only_a_hash_is_kept():
    def among_many(text):
        return call(*["x"] * SHOWN_OUTPUTS, text, "last")

    up, down, other = (f"{{{', '.join(map(str, r))}}}" for r in (range(99), range(98, -1, -1), range(98)))
    assert same_findings(among_many(up), among_many(down))
    assert not same_findings(among_many(up), among_many(other))
    as_printed = f"[… an output with the hash {hashlib.sha256(up.encode()).hexdigest()[:16]} …]"
    assert same_findings(among_many(as_printed), among_many(up))
