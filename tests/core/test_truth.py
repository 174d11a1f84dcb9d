"""Truth as people hold it: equal values match however they are spelt, and what is unclear is refused."""

import dataclasses
import enum
import io
import random
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pytest
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, HttpUrl, PlainSerializer, create_model
from support.contest import number_in, reviews

from agent_notebook.testing import structured


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Line(BaseModel):
    name: str = Field(alias="Item")
    price: Decimal
    note: str | None = None


@dataclasses.dataclass
class Plain:
    x: Annotated[int, Field(le=5)]


def of(annotation, default=...):
    return create_model("Answer", x=(annotation, default))


def json_schema(**rule):
    return {"type": "object", "properties": {"x": rule}, "required": ["x"]}


def in_the_row(value, info):
    assert value in info.context["text"]
    return value


DIGITS = of(Annotated[str, AfterValidator(lambda text: "".join(filter(str.isdigit, text)))])
SHORT = of(Annotated[Literal["positive", "negative"], BeforeValidator(lambda it: {"pos": "positive"}.get(it, it))])
WRITTEN = of(Annotated[date, PlainSerializer(lambda day: day.strftime("%d/%m/%Y"), return_type=str)])
LINES = [{"Item": "tea", "price": "2.50"}, {"Item": "jam", "price": "4"}]


@pytest.fixture
def compare(make_agent, model):
    def run(schema, answer, labels, **columns):
        model.respond = lambda it: [structured(answer(number_in(it)) if callable(answer) else {"x": answer})]
        frame = reviews(len(labels)).assign(x=pd.Series(labels, dtype=object), **columns)
        return make_agent().compare(frame, "{text}", schema=schema, truth=["x", *columns.keys() - {"reviewed"}])

    return run


def scores(trial):
    return [None if pd.isna(score) else score for score in trial.rows.sort_values("row").score]


@pytest.mark.parametrize(
    ("schema", "answer", "right", "wrong"),
    [
        (
            "x: list[str]",
            ["speed", "price"],
            [["price", "speed"], {"price", "speed"}, np.array(["price", "speed"]), "['price' 'speed']", "Price, speed"],
            [["price"], ["price", "speed", "speed"], "[]", "set()", "price"],
        ),
        ("x: list[a|b|c]", ["b", "a"], ['["a","b"]', "{'a', 'b'}", "a; b", "A,B", "a|b", "[a, b]"], ["a"]),
        ("x: list[list[int]]", [[1, 2], [3, 4]], [[[4, 3], [2, 1]], "[[3 4]\n [1 2]]"], [[[1, 3], [2, 4]]]),
        (of(tuple[int, Decimal]), [1, "2.0"], [(1, 2), "(1, 2.00)", "1, 2"], [(2, 1)]),
        (of(tuple[str, ...]), ["a", "b"], [["A", "b"]], [["b", "a"]]),
        (of(set[Size]), ["small", "large"], [{Size.LARGE, Size.SMALL}, "large, small, small"], [Size.SMALL]),
        (
            of(list[Line]),
            LINES,
            [LINES[::-1], [Line(**it) for it in LINES], [{"name": "Jam", "price": 4.0}, {"name": "tea", "price": 2.5}]],
            [LINES[:1]],
        ),
        (of(dict[str, Decimal]), {"a": "1.50"}, [{"a": 1.5}, "{'a': Decimal('1.5')}"], [{"b": 1.5}]),
        (of(Decimal), "12.50", [12.5, "12.5", Decimal("12.500"), "12,50", "$12.50"], [12.51, "125"]),
        (of(Decimal), "12345678901234.56", ["12,345,678,901,234.56"], ["12345678901234.57"]),
        ("x: str", "3.0", [3.0, "3.0", 3], ["3.01", "03", "None"]),
        ("x: int", 1234, ["1234.0", 1234.0, "1 234", " 1234 "], [1]),
        ("x: int", 1234, ["1,234"], []),
        ("x: float", 1234, ["1.234", "1.234,0"], ["1,234", "0,5"]),
        ("x: float", 1.234, ["1.234"], ["1.235"]),
        ("x: bool", True, ["TRUE", 1, 1.0, "1.0", "yes", np.True_], ["FALSE", 0]),
        (
            "x: date",
            "2024-02-01",
            [
                pd.Timestamp("2024-02-01"),
                np.datetime64("2024-02-01"),
                "2024-02-01 00:00:00",
                "01/02/2024",
                "1 Feb 2024",
            ],
            ["13/02/2024", "January 2nd, 2024"],
        ),
        ("x: datetime", "2024-02-13T14:30:00Z", ["2024-02-13 15:30+01:00", "2/13/2024 2:30 PM"], [date(2024, 2, 13)]),
        ("x: str?", None, [None, np.nan, "", " ", "None", "NULL", "nan", "N/A"], ["NA", "555"]),
        ("x: none|mild?", "none", ["None", "none"], [None, "null"]),
        (DIGITS, "555 0100", ["(555) 01-00", 5550100], ["555"]),
        (SHORT, "positive", ["pos", "Positive"], ["negative"]),
        (of(Annotated[int, AfterValidator(lambda dollars: dollars * 100)]), 3, [300], [3]),
        (of(Annotated[str, AfterValidator(in_the_row)]), "review", ["Review"], ["other"]),
        (of(str, Field(pattern=r"^[A-Z]+\d$")), "AB1", ["ab1 "], ["AB2"]),
        (of(HttpUrl), "https://example.com/", ["https://example.com"], ["https://example.org"]),
        (WRITTEN, "2024-02-01", ["01/02/2024"], ["02/01/2024"]),
    ],
)
def test_equal_values_match_and_others_do_not(compare, schema, answer, right, wrong):
    assert scores(compare(schema, answer, right + wrong)) == [1] * len(right) + [0] * len(wrong)


@pytest.mark.parametrize(
    ("schema", "labels", "message"),
    [
        ("x: date", ["2024-01-01", "01/02/2024"], "'01/02/2024', which can be read in two ways. It is in row 1. Write"),
        ("x: date", ["13/01/2024", "01/13/2024", "01/02/2024"], "two ways. It is in row 2"),
        ("x: date", [45000], "never match: x is of type date. It is in row 0"),
        ("x: float", ["1.234", "1,234"], "two ways. The first is in row 0. Make the column numbers"),
        ("x: int", ["1.000"], "two ways"),
        ("x: int", [1, 2.5, "many"], "has 2.5, 'many', which could never match"),
        ("x: list[int]", ["1,234"], "two ways"),
        ("x: list[str]", ["Paris, France; Rome"], "one separator"),
        ("x: list[str]", ["['a', 'b"], "never match"),
        ("x: list[int]", ["[1 2 ... 9]"], "never match"),
        ("x: str?", [None, ""], "is empty"),
        (of(Literal[1, 2]), [1, 3], "has 3.*1 or 2"),
        (of(tuple[int, int]), [{1, 2}], "never match"),
        (of(list[Line]), [[{"name": "tea"}]], "price: Field required"),
        (Plain, [5, 6], "has 6.*less than or equal to 5"),
        (json_schema(type="string", pattern=r"^\d+$"), ["12", "ab"], "has 'ab'.*does not match"),
        (json_schema(type="array", items={"type": "integer", "maximum": 5}), ["[6]"], "maximum of 5"),
    ],
)
def test_unclear_truth_is_refused_before_anything_is_asked(compare, model, schema, labels, message):
    with pytest.raises(ValueError, match=message):
        compare(schema, None, labels)
    assert not model.requests


def test_a_prompt_that_invents_phone_numbers_loses(make_agent, model, capsys):
    phones = [f"555-01{n:02}" if n < 10 else None for n in range(40)]

    def respond(request):
        phone = phones[number_in(request)]
        careful = None if number_in(request) < 7 else phone
        return [structured({"phone": phone or "555-9999" if "Guess" in request.prompt else careful})]

    model.respond = respond
    prompts = {"inventor": "Guess: {text}", "careful": "{text}"}
    trial = make_agent().compare(reviews(40).assign(label=phones), prompts, schema="phone: str?", truth="label")
    assert trial.summary[["prompt", "score"]].values.tolist() == [["careful", 0.825], ["inventor", 0.25]]
    assert "30 rows expect null for phone" in capsys.readouterr().out


def test_a_blank_is_null_only_in_a_row_that_was_labelled(compare):
    trial = compare("x: str?, y: int", lambda _: {"x": None, "y": 1}, [None, "a", None], y=[1, 1, None])
    assert scores(trial) == [1, 0, None]
    assert scores(compare("x: str?", None, [None, "a", None], reviewed=["random", "picked", None])) == [1, 0]
    assert scores(compare("x: str?", None, [None, "a", None], reviewed=["Ann", "Bo", None])) == [1, 0, 1]


@pytest.mark.parametrize("schema", [of(int | str), of(list[int], Field(default_factory=list)), "x: list[int]"])
def test_a_blank_is_no_truth_where_the_answer_cannot_be_null(compare, schema):
    answer = 1 if "anyOf" in str(getattr(schema, "model_json_schema", str)()) else [1]
    assert scores(compare(schema, answer, [answer, None, "nan"])) == [1, None, None]


class Everything(BaseModel):
    words: str | None
    count: int | None
    share: float
    price: Decimal
    flag: bool | None
    size: Size
    day: date | None
    moments: list[datetime]
    tags: list[str]
    pair: tuple[date, float]
    lines: list[Line]


@pytest.mark.parametrize("reading", [{}, {"dtype": str, "keep_default_na": False}])
def test_an_answer_that_has_been_through_a_csv_file_matches_itself(make_agent, model, reading):
    pick = random.Random(0)

    def words():
        return "".join(
            pick.choices(["a", "É", " ", ",", ";", "'", '"', "\n", "[", "\\", "1", "."], k=pick.randrange(6))
        )

    def answer():
        day = date(2024, 1, 1) + timedelta(pick.randrange(400))
        return {
            "words": pick.choice([words(), words(), None, "None"]),
            "count": pick.choice([pick.randrange(-5000, 5000), None]),
            "share": round(pick.uniform(-9, 9), pick.choice([0, 3, 8])),
            "price": f"{pick.uniform(0, 99):.{pick.randrange(4)}f}",
            "flag": pick.choice([True, False, None]),
            "size": pick.choice(["small", "large"]),
            "day": pick.choice([str(day), None]),
            "moments": [f"{day}T09:30:00{pick.choice(['', 'Z', '-03:30'])}"],
            "tags": [words() for _ in range(pick.randrange(3))],
            "pair": [str(day), pick.random()],
            "lines": [{"Item": words(), "price": "1.250", "note": words()} for _ in range(pick.randrange(3))],
        }

    answers = [answer() for _ in range(40)]
    model.respond = lambda it: [structured(answers[number_in(it)])]
    agent, fields = make_agent(cache="auto"), list(Everything.model_fields)
    saved = agent.map(reviews(40), "{text}", schema=Everything)[["text", *fields]].to_csv(index=False)
    trial = agent.compare(pd.read_csv(io.StringIO(saved), **reading), "{text}", schema=Everything, truth=fields)
    assert scores(trial) == [1] * 40
