"""A replay notices every change that could change the answer, and says what it was."""

import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from agent_notebook import ReplayError
from agent_notebook._core.transcript import Output
from agent_notebook._turns.outputs import findings
from agent_notebook._values.variables.fingerprint import fingerprint
from agent_notebook.testing import tool


@pytest.mark.parametrize(
    ("form", "is_address"),
    [
        *((form, True) for form in ("<Thing object at {}>", "Generator(PCG64) at {}", "<Lock {} unlocked>")),
        *((form, False) for form in ("{}", "tx {} -> paid", "<td>{}</td>", "['{}']", "{} > limit")),
    ],
)
def test_only_an_address_may_differ(form, is_address):
    then, now = (findings([Output(form.format(it))], failed=False) for it in ("0xAAAAAAAA10", "0xBBBBBBBB20"))
    assert (then == now) == is_address


def test_printed_hex_is_a_result(make_agent, model):
    model.script(tool("python", code="print(tx)"), "Paid.")
    make_agent(cache="auto", allowed_tools="python", namespace={"tx": "0xAAAAAAAA11"}).run("go")
    with pytest.raises(ReplayError, match="another result"):
        make_agent(cache="auto", allowed_tools="python", namespace={"tx": "0xBBBBBBBB22"}).run("go")


@pytest.mark.parametrize("dtype", [pd.ArrowDtype(pa.int64()), pd.ArrowDtype(pa.uint64()), "Int64"])
def test_every_digit_counts_beside_a_null(dtype):
    def hashed(last):
        return fingerprint(pd.DataFrame({"id": pd.array([1234567890123456780 + last, None], dtype=dtype)}))

    assert hashed(9) == hashed(9) != hashed(8)


@pytest.mark.parametrize(
    "change", [{"thinking": {"type": "disabled"}}, {"ANTHROPIC_DEFAULT_SONNET_MODEL": "claude-sonnet-4-5"}]
)
def test_thinking_and_what_an_alias_stands_for_count(make_agent, model, change):
    def asks(**options):
        agent, before = make_agent(cache="auto", model="sonnet", **options), len(model.requests)
        agent.run("go", display=False)
        agent.map(["a"], "Say {value}", display=False)
        return len(model.requests) - before

    base = {"env": {"ANTHROPIC_DEFAULT_SONNET_MODEL": "claude-sonnet-4-6"}}
    changed = base | change if "thinking" in change else {"env": change}
    unrelated = {"env": base["env"] | {"ANTHROPIC_DEFAULT_HAIKU_MODEL": "claude-haiku-4-5"}}
    assert [asks(**options) for options in (base, changed, changed, base, unrelated)] == [2, 2, 0, 0, 0]


def test_stored_records_that_say_how_they_were_tuned(make_agent, model):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/format-2-tuning", ".agent_notebook")
    agent = make_agent(cache="only", model="claude-sonnet-4-6", thinking={"type": "disabled"})
    assert agent.run("go").answer == agent.map(["a"], "Say {value}").answer[0] == "As recorded."
    with pytest.raises(ReplayError, match="recorded: thinking"):
        make_agent(cache="only", model="claude-sonnet-4-6").run("go")
    with pytest.raises(ReplayError, match="recorded: the model"):
        make_agent(cache="only", model="haiku").run("go")
