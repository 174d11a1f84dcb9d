"""A name in braces is filled, or refused before anything is asked. JSON, code and TeX go as typed."""

import random
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest
from support.canned import CannedEngine, map_job, run_map, shown_map

from agent_notebook._output.render.plain import run_text
from agent_notebook.testing import structured


def frame_of(*columns):
    labels = pd.MultiIndex.from_tuples(columns) if isinstance(columns[0], tuple) else columns
    return pd.DataFrame([range(7, 7 + len(columns))], columns=labels)


@pytest.mark.parametrize(
    ("columns", "prompt", "asked"),
    [
        (["What did you like? "], "{What did you like?}", "7"),
        (["What did you like? "], "{What did you like? }", "7"),
        (["\ufeffid", "Unit\nprice\xa0($)"], "{id} {Unit price ($)}", "7 8"),
        (["cafe\u0301"], "{caf\xe9}", "7"),
        (["a ", "a"], "{a} {a }", "8 7"),
        ([("sales", "sum"), ("sales", "max")], "{('sales', 'max')}", "8"),
        (
            ["Price ($)"],
            '{Price ($)} {"price": ...} {"Price ($)": 1} {}',
            '7 {"price": ...} {"Price ($)": 1} {}',
        ),
        (["x", "%"], r"{x} \frac{-x}{2} {...}", r"7 \frac{-x}{2} {...}"),
        (["text"], "{{text}} {{ text }} {{{text}}} {text!s}", "7 7 {7} 7"),
        ([datetime(2024, 1, 1), "n"], "{2024-01-01} {2024-01-01 00:00:00}", "7 7"),
        ([2019.0, 2020.0], "{2019} {2020.0}", "7 8"),
        (["a", "b"], r"\frac{a}{b} \frac{{a}}{{b}} \text{is {a}} 2^{b}", r"\frac{a}{b} \frac{7}{8} \text{is 7} 2^8"),
        (["truth", "n"], r"{n} in \boxed{truth}", r"8 in \boxed{truth}"),
        (["price"], r'${price} a_{price} \n{price} {"p": {price}} `{price}`', r'$7 a_7 \n7 {"p": 7} `7`'),
        (["file"], r"C:\data\\{file} \{file} \{{file}}", r"C:\data\7 {file} {{file}}"),
        (["x", "n"], r"{x} $e^{x} + a_{n} + e^{{x}}$ \sum_{i=1}^{n}", r"7 $e^{x} + a_{n} + e^{7}$ \sum_{i=1}^{n}"),
        (["a{b}"], "{a{b}}", "7"),
    ],
)
def test_filled(columns, prompt, asked):
    assert run_map(CannedEngine(str), frame_of(*columns), prompt)["answer"].tolist() == [asked]


@pytest.mark.parametrize(
    ("column", "typed"),
    [
        *(("Price ($)", typed) for typed in ("price ($)", "Price($)", "Price ($):.2f", "row['Price ($)']")),
        ("Weight (in kilograms)", "weight"),
        ("What did you like?", "what did you liek?"),
        ("Q1: Why?", "q1: why?"),
        ("% change", "% Change"),
        ("#", " # "),
        *((("sales", "sum"), typed) for typed in ("sales", "sales_sum", "sales[sum]", '("sales","sum")')),
        (("city", ""), "city"),
    ],
)
def test_refused_with_the_placeholder_to_use(column, typed):
    with pytest.raises(ValueError) as caught:
        run_map(engine := CannedEngine(str), frame_of(column), f"Label {{{typed}}}")
    assert f"Did you mean {{{column}}}?" in str(caught.value)
    assert engine.prompts == []


@pytest.mark.parametrize("prompt", ["{a}", "\uff5ba \uff5d"])
def test_columns_that_look_alike_and_wide_braces_are_refused(prompt):
    with pytest.raises(ValueError, match="no column"):
        run_map(CannedEngine(str), frame_of("a ", " a"), prompt)


@pytest.mark.parametrize("prompt", ["Label {text)", "Label (text}", "{title}: {text", "{text: {title}", "{text!S}"])
def test_a_slip_in_the_braces_is_refused(prompt):
    with pytest.raises(ValueError, match=r"Did you mean \{text\}"):
        map_job(frame_of("text", "title", "email"), prompt)


AS_TYPED = [
    '{"label": "a", "why": {"n": 1}}',
    '{\n  "text": "a"\n}',
    '{{"a": 1}}',
    "{'a', 'b'} {\"a\"} {yes|no} {1, 2} {} {0} {x: 2 for x in y} {x for x in y}",
    'print(f"{name} is {age:.1f}")',
    '"{name}".format(name=1)',
    "const {a} = b; import {useState} from 'react'; ({x}) => x; f({y})",
    "function f() { return x }",
    "p {color:red}",
    "echo ${HOME} ${x:-1} | awk '{print $1}' | awk '{print}'",
    r"\d{2,3} [a-z]{4} \p{L} \{2\}",
    "`GET /users/{id}`",
    r"$a {b} c$ $$\sum_{i=1}^{n} {x}$$ \({x} + 1\)",
    "\n```js\n<p>{user}</p>\n```\n",
    "\n```\nset {key} to 1\n```\n",
    r"\frac{a}{b} x_{i} e^{x} \text{word} \sqrt[3]{x} \frac{x_{i}}{n} \begin{tabular}{lcr} \{x\} {\bf x}",
]
NAMES = [
    "{review}",
    "{{review}}",
    "{ review }",
    "{review!s}",
    "{customer name}",
    "{Größe}",
    "{2024-01-02}",
    "{total:.2f}",
    "{row.review}",
    "{Total (USD)}",
    "{row['review']}",
    "{len(review)}",
    "{Q1: Why, and when?}",
    "{टिप्पणी}",
]
AROUND_A_NAME = [
    "%s",
    '"%s"',
    "{text}_%s",
    "$5 for %s, or $6",
    "<a>%s</a>",
    '{"a": "%s"}',
    "`%s`",
    "\n```\n%s\n```\n",
    "\n```\n{text}\n%s\n```\n",
    r"\n%s",
]
PEOPLE = pd.DataFrame({"text": ["{ssn}"], "ssn": ["078-05-1120"]})


def test_any_mix_is_sent_as_meant_or_refused():
    rng = random.Random(0)
    parts = [(it, it) for it in AS_TYPED] + [(f"\\{it}", it) for it in [*NAMES, "{text}", "{ssn!s}"]]
    parts += [(it, "{ssn}") for it in ("{text}", "{{text}}", "{text!s}")]
    for _ in range(60):
        typed, sent = zip(("{text}", "{ssn}"), *rng.sample(parts, 6), (".", "."), strict=True)
        assert run_map(CannedEngine(str), PEOPLE, " ".join(typed))["answer"][0] == " ".join(sent)
        name, at = rng.choice(NAMES), rng.randrange(len(typed))
        with pytest.raises(ValueError) as caught:
            map_job(PEOPLE, " ".join([*typed[:at], rng.choice(AROUND_A_NAME) % name, *typed[at:]]))
        assert f"has {name}, which is no column. The columns are: text, ssn." in str(caught.value)


@pytest.mark.parametrize(
    ("columns", "prompt", "message"),
    [
        (
            ["text", "ssn"],
            "Label this: {review}",
            r"The columns are: text, ssn. To send the braces as they are, write \{review}.",
        ),
        (["title"], "{title}: {description}", "has {description}, which is no column."),
        (["price"], "It costs ${prcie}", "Did you mean {price}?"),
        ([datetime(2024, 1, 1)], "{2024-1-1}", "The columns are: 2024-01-01."),
        ([2022, 2023], "{2022} {2024}", "has {2024}, which is no column."),
        (["file"], r"Read C:\data\{file}", r"Write C:\data\\{file}."),
        ([f"c{n}" for n in range(50)], "{review}", "c39, and 10 more."),
    ],
)
def test_refused_with_the_columns(columns, prompt, message):
    with pytest.raises(ValueError) as caught:
        map_job(frame_of(*columns), prompt)
    assert message in str(caught.value)


def test_a_variable_is_pointed_to_the_flag_that_attaches_it(make_agent, model):
    agent = make_agent(namespace={"guide": "Be kind."})
    for ask in (agent.map, agent.compare):
        with pytest.raises(ValueError, match="add -i guide"):
            ask(PEOPLE, "Follow {guide}: {text}")
    assert model.requests == []


def test_a_comparison_names_the_prompt_at_fault(agent, model):
    with pytest.raises(ValueError, match=r"The prompt 'long' has \{review\}, which is no column"):
        agent.compare(PEOPLE, {"short": "{text}", "long": "Label {review}"})
    with pytest.raises(ValueError, match=r"The rubric has \{answer\}, which is no column"):
        agent.compare(PEOPLE, "{text}", judge="1 if {answer} fits {text}")
    with pytest.raises(ValueError, match=r"has \{text\}, but no frame is given"):
        agent.compare(None, ["Label {text}", "Rate {text}"])
    assert model.requests == []


def test_a_prompt_with_no_placeholder_says_what_it_sends_before_it_runs():
    said = "The prompt has no placeholder, so each row is sent with 2 columns: text, ssn."
    assert said in run_text(map_job(PEOPLE, "Label this.").transcript)
    assert said in shown_map(CannedEngine(str), PEOPLE, "Label this.")[1]
    assert "no placeholder" not in shown_map(CannedEngine(str), PEOPLE, "Label {text}")[1]


def test_a_comparison_says_so_of_each_such_prompt(agent, model, capsys):
    model.respond = lambda request: "a"
    agent.compare(PEOPLE.assign(label="a"), {"bare": "Label.", "exact": "Label {text}"}, truth="label")
    said = [line for line in capsys.readouterr().out.splitlines() if "no placeholder" in line]
    assert len(said) == 1
    assert "The prompt 'bare' has no placeholder, so each row is sent with 2 columns: text, ssn." in said[0]


def test_a_value_can_go_as_text():
    Path("a.txt").write_text("The content")
    values = [Path("a.txt"), "a.txt ", [Path("a.txt")], "é".encode()]
    assert run_map(CannedEngine(str), values, "<{value!s}>")["answer"].tolist() == [
        "<a.txt>",
        "<a.txt >",
        '<["a.txt"]>',
        "<é>",
    ]
    with pytest.raises(ValueError, match="not UTF-8"):
        map_job([b"\xff"], "{value!s}")


def test_the_judge_is_not_sent_a_file_that_the_prompts_only_name(agent, model):
    Path("a.txt").write_text("The content")
    model.respond = lambda it: structured({"reason": "", "score": 1}) if "to judge" in it.prompt else "a"
    agent.compare(pd.DataFrame({"file": [Path("a.txt")]}), "Name {file!s}", judge="1 if it fits")
    assert '{"file": "a.txt"}' in model.requests[-1].prompt
    assert not any("The content" in request.text for request in model.requests)
