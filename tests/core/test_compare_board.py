"""How a comparison is drawn, as HTML and as plain text."""

import random
import re
from dataclasses import replace
from itertools import combinations

from support.mirror import words

from agent_notebook._core.standings import Baseline, Disagreements, Standing, Standings
from agent_notebook._output.render.compare_charts import breakdowns, breakdowns_html, leaderboard_html, leaderboard_rows
from agent_notebook._output.render.cost_plot import cost_plot_html

BOX = r"left:(-?\d+)px;top:(-?\d+)px;width:(\d+)px;height:(\d+)px[^>]*"


def variant(number, score, cost=0.001, name=None, **others):
    name = name or f"v{number}"
    plain = Standing(number, name, name, "haiku", 100, 0, 0, cost * 100, 0, cost, 0.1, float("nan"))
    return replace(plain, score=score, low=score * 0.9, high=score + (1 - score) * 0.1, **others)


def standings(variants, **others):
    return replace(Standings(variants, "", [], "Matches label", True, [], Disagreements()), **others)


def test_the_baseline_is_a_row_below_those_that_beat_it_and_a_line_through_each_chart():
    board = standings([variant(0, 0.95), variant(1, 0.9)], baseline=Baseline("False", 0.9, {}), metric="F1")
    assert [row[:3] for row in leaderboard_rows(board)] == [
        ["Prompt", "Model", "F1"],
        ["v0", "haiku", "95.0%"],
        ["always False", "baseline", "90.0%"],
        ["v1", "haiku", "90.0%"],
    ]
    # Both scales run from 80% to 100%.
    assert re.findall(r'left:([\d.]+)%[^"]*dashed', leaderboard_html(board)) == ["50.0"] * 3
    assert re.findall(BOX + "dashed", cost_plot_html(board)) == [("0", "75", "290", "0")]


def test_an_error_is_better_when_it_is_lower():
    variants = [variant(0, 0.5), variant(1, 0.75, diff=0.25, p=0.01)]
    board = standings(variants, baseline=Baseline("3", 0.6, {}), as_percent=False, lower_is_better=True)
    rows = leaderboard_rows(board)
    assert [row[2] for row in rows[1:]] == ["0.500", "0.600", "0.750"] and rows[3][4] == "+0.250, p = 0.01"
    assert "lower is better" in cost_plot_html(board)


def test_fields_and_classes_have_tables_and_every_name_stays_text():
    name = '<img src=x title="y">'
    variants = [variant(n, 0.5, name=name, by_field={name: 0.5, "b": 1}, recall={name: 0.25}) for n in range(2)]
    board = standings(variants, baseline=Baseline(name, 0.2, {name: 0.2, "b": 0.75}), metric="Accuracy")
    by_field, recall = breakdowns(board).values()
    assert by_field[::3] == [["Accuracy by field", name, "b"], ["baseline", "20.0%", "75.0%"]]
    assert recall == [["Recall by class", name], [name, "25%"], [name, "25%"]]
    for draw in (leaderboard_html, breakdowns_html, cost_plot_html):
        assert "<img" not in draw(board) and "<svg" not in draw(board) and name in words(draw(board))


def test_no_name_in_the_cost_plot_covers_another_or_a_point():
    for seed in range(60):
        draw = random.Random(seed)
        scores = [draw.random() for _ in range(draw.choice([1, 3, 12]))]
        costs = [draw.random() / 100 for _ in range(draw.choice([1, 2, 12]))]
        count = draw.choice([2, 5, 12, 20])
        variants = [
            variant(n, draw.choice(scores), draw.choice(costs), "x" * draw.randint(1, 60)) for n in range(count)
        ]
        plot = cost_plot_html(standings(variants))
        names, points = (
            [tuple(map(int, box)) for box in re.findall(BOX + end, plot)] for end in ("anb-point-name", "border-radius")
        )
        assert len(names) == len(points) == count
        for one, other in [*combinations(names, 2), *((name, point) for name in names for point in points)]:
            assert any(one[at] + one[at + 2] <= other[at] or other[at] + other[at + 2] <= one[at] for at in (0, 1))
