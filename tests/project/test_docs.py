"""Every Python example in the docs runs, and the tables that list names are complete."""

import json
import re
from pathlib import Path

import pytest

import agent_notebook
from agent_notebook._magic.flags import COMPARE_FLAGS, FLAGS
from agent_notebook._magic.magics import AgentMagics
from agent_notebook.testing import structured

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}


def read(name):
    return PAGES[name].read_text(encoding="utf-8")


def examples(name):
    return re.findall(r"(?ms)^```python\n(.*?)^```", read(name))


def instance(schema, root):
    if "$ref" in schema:
        return instance(root["$defs"][schema["$ref"].rpartition("/")[2]], root)
    if "enum" in schema:
        return schema["enum"][0]
    if "properties" in schema:
        typed = {name: child for name, child in schema["properties"].items() if name != "variable"}
        return {name: instance(child, root) for name, child in typed.items()}
    if "items" in schema:
        return [instance(schema["items"], root)]
    if "boolean" in schema["type"]:
        return True
    return "2026-01-02" if "string" in schema["type"] else 1


def obliging(request):
    asked = [tool["input_schema"] for tool in request.body.get("tools", ()) if tool["name"] == "StructuredOutput"]
    return structured(json.dumps(instance(asked[0], asked[0]))) if asked else "An answer."


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name)])
def test_the_examples_run(start_kernel, model, name):
    model.respond = obliging
    kernel = start_kernel(load=False)
    kernel.ok("sales = [1, 2]")
    for example in examples(name):
        assert "Failed." not in kernel.ok(example).words


def test_every_public_name_is_documented():
    assert set(re.findall(r"(?m)^\| (?:`-\w`, )?`(--[\w-]+)", read("magic.md"))) == set(FLAGS)
    assert [name for name in COMPARE_FLAGS.keys() - FLAGS if f"`{name}" not in read("compare.md")] == []
    assert [name for name in AgentMagics.class_own_traits(config=True) if f"`{name}`" not in read("magic.md")] == []
    assert [name for name in agent_notebook.__all__ if f"`{name}" not in read("python.md")] == []


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    targets = re.findall(r"\]\((?!https:|#)([^)#]+)", read(name))
    assert [target for target in targets if not (PAGES[name].parent / target).exists()] == []
