"""Every Python example in the reference runs, the tables that list names are complete, and links lead somewhere."""

import json
import re
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support.guides import GUIDES

import agent_notebook
from agent_notebook._ui.magics.flags import COMPARE_FLAGS, FLAGS, IMPROVE_FLAGS
from agent_notebook._ui.magics.magics import AgentMagics
from agent_notebook.testing import structured

ROOT = Path(__file__).parents[2]
PATHS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = {path.name: path for path in PATHS}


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


@pytest.mark.parametrize("name", [name for name in PAGES if examples(name) and PAGES[name] not in GUIDES])
def test_the_examples_run(start_kernel, model, name):
    model.respond = obliging
    kernel = start_kernel(load=False)
    kernel.ok("sales = [1, 2]")
    for example in examples(name):
        assert "Failed." not in kernel.ok(example).words


def test_every_public_name_is_documented():
    listed = set(re.findall(r"(?m)^\| (?:`-\w`, )?`(--[\w-]+)", read("magic.md")))
    assert listed == set(FLAGS) | (IMPROVE_FLAGS.keys() - COMPARE_FLAGS)
    assert [name for name in COMPARE_FLAGS.keys() - FLAGS if f"`{name}" not in read("compare.md")] == []
    assert [name for name in AgentMagics.class_own_traits(config=True) if f"`{name}`" not in read("magic.md")] == []
    assert [name for name in AgentMagics.magics["line"] if f"%{name}" not in read("magic.md")] == []
    assert [name for name in agent_notebook.__all__ if f"`{name}" not in read("python.md")] == []


def links(path):
    """The file and the anchor of each link or picture on a page that stays inside the project."""
    html = MarkdownIt().enable("table").render(path.read_text(encoding="utf-8"))
    for target, anchor in re.findall(r'<(?:a href|img src)="(?!https?:)([^"#]*)#?([^"]*)"', html):
        yield (path.parent / target).resolve() if target else path, anchor


def anchors(path):
    """As GitHub makes them from headings."""
    tokens = MarkdownIt().parse(path.read_text(encoding="utf-8"))
    headings = [text.content for tag, text in pairwise(tokens) if tag.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    assert [file for file, _ in links(path) if not file.exists()] == []
    assert [f"{file.name}#{anchor}" for file, anchor in links(path) if anchor and anchor not in anchors(file)] == []


def test_every_picture_is_used():
    used = {file for path in PATHS for file, _ in links(path)}
    assert [path.name for path in (ROOT / "docs/pictures").iterdir() if path.resolve() not in used] == []
