"""Schemas and functions that the CLI or the API would refuse as they stand."""

import math
from decimal import Decimal

import pydantic
import pytest
from support.engines import on_both_engines
from support.schemas import as_sent, generated, is_expected

from agent_notebook import AgentError
from agent_notebook._values.tables.schema import parse_schema
from agent_notebook.testing import structured, text, tool


class Person(pydantic.BaseModel):
    name: str
    rank: tuple[int, str]
    limit: float = math.inf


def sent_schema(model, name):
    return next(each for each in model.requests[-1].body["tools"] if each["name"].endswith(name))["input_schema"]


@on_both_engines
def test_a_map_gives_back_the_users_names(agent, model):
    model.script([structured({"first_seen": "May", "grosse": 3})])
    frame = agent.map(["a"], "{value}", schema="'first seen': str, größe: int")
    assert frame[["first seen", "größe"]].to_dict("records") == [{"first seen": "May", "größe": 3}]
    assert list(sent_schema(model, "StructuredOutput")["properties"]) == ["first_seen", "grosse"]


@on_both_engines
def test_an_optional_model_in_a_map_and_in_a_turn(agent, model):
    nobody = [structured({"value": None})]
    model.script([structured({"value": {"name": "Ada", "rank": [1, "a"]}})], nobody, nobody)
    frame = agent.map(["a", "b"], "{value}", schema=Person | None, concurrency=1)
    assert frame.loc[0, ["name", "rank", "limit"]].tolist() == ["Ada", [1, "a"], math.inf]
    assert frame.loc[1, ["name", "rank", "limit"]].isna().all()
    assert frame.iloc[:, -1].isna().all()
    run = agent.run("who", schema=Person | None)
    assert run.structured_output is None
    assert run.to_pandas().shape == (0, 3)


def test_patterns_steps_and_openapi_have_pythons_meaning(agent, model):
    fields = {
        "phone": {"type": "string", "pattern": r"^\d{3}\-\d{4}$"},
        "name": {"type": "string", "pattern": r"^\w+$"},
        "price": {"type": "number", "multipleOf": 0.01, "default": math.inf},
        "age": {"$ref": "#/components/schemas/Age"},
        "constructor": {"type": "string"},
    }
    components = {"schemas": {"Age": {"type": "integer", "nullable": True}}}
    answer = {"phone": "555-0100", "name": "Zoë", "price": 19.99, "age": None}
    model.script([structured(answer)])
    assert agent.run("go", schema={"properties": fields, "components": components}).structured_output == answer


def test_a_long_decimal_is_exact_or_refused(agent, model):
    model.script(
        [structured({"value": "1.123456789012345678"})], *[[structured('{"value": 1.123456789012345678}')]] * 3
    )
    assert agent.run("go", schema=Decimal).structured_output == Decimal("1.123456789012345678")
    with pytest.raises(AgentError, match="too many digits"):
        agent.run("again", schema=Decimal)


def test_a_function_with_odd_parameters(make_agent, model):
    calls = []

    def measure(größe: int, 名前: tuple[int, str], limit: float = math.inf) -> str:
        calls.append((größe, 名前, limit))
        return "measured"

    name = "mcp__functions__measure"
    model.script([tool(name, grosse=3, field=["a", 1])], [tool(name, grosse=3, field=[1, "a"])], [text("Done.")])
    make_agent(functions=[measure]).run("go")
    assert calls == [(3, (1, "a"), math.inf)]
    assert "größe" in sent_schema(model, "measure")["properties"]["grosse"]["description"]
    assert "'field', item 1: Input should be a valid integer" in str(model.requests[1].body["messages"]).replace(
        "\\", ""
    )


@pytest.mark.parametrize("seed", range(8))
def test_generated_schemas_pass_through_the_cli(agent, model, seed):
    case = generated(seed)
    model.script([structured(as_sent(parse_schema(case.spec), case.valid))])
    assert is_expected(agent.run("go", schema=case.spec).structured_output, case)
