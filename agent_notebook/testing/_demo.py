"""The script behind the demo notebooks. The wording is canned; the figures come from what the tools really return."""

from __future__ import annotations

import csv
import re
import zlib
from collections.abc import Callable

from ._demo_complaints import complaint, teach, unhappy_about
from ._packs import numbered
from ._replies import Block, structured, text, tool
from ._server import Request

_OFF_SCRIPT = """\
This is the **scripted demo model**. It knows only the prompts in the demo notebooks.

To connect Claude, stop the demo and start JupyterLab with your own key:

```bash
export ANTHROPIC_API_KEY=...
make lab
```"""
_SEASONS = """\
by_month = weather.groupby(weather.date.dt.month_name().str[:3], sort=False)
monthly = by_month.agg(rain_mm=("precipitation", "sum"), high_c=("temp_max", "mean"))
monthly["rain_mm"] /= weather.date.dt.year.nunique()

axes = monthly.rain_mm.plot.bar(figsize=(7, 2.2), rot=0, width=0.75, xlabel="", ylabel="Rain (mm)")
axes.spines[["top", "right"]].set_visible(False)
print(monthly.round(1).to_csv(index_label="month"))"""
_WET_DAYS = "wet_days = int((weather.precipitation > 0).sum())\nprint(wet_days, len(weather))"
_ONLY_WET = """\
weather = weather[weather.precipitation > 0].copy()
weather[["temp_max", "temp_min"]] = weather[["temp_max", "temp_min"]] * 1.8 + 32
print(len(weather))"""
_LABEL_CELL = """\
%%agent --map reviews --sample 5 --schema "mood: happy|neutral|angry, product: str?"
Label this review: {text}"""
_PRODUCTS = r"kettle|lamp|toaster|blender"
_MOODS = {"angry": ("broke", "never", "refund", "leaks"), "happy": ("love", "great", "perfect", "best")}


def respond(request: Request) -> list[Block]:
    if rows := request.rows:
        answers = [respond(row)[-1] for row in rows]
        return [numbered(request.body, [*answers]).paced(0.012, chunk=40)]
    prompt = " ".join(request.prompt.lower().split())
    if prompt.startswith("[structured-output-enforce]"):
        return [text("\n\nThe script has no table for this prompt.")]
    scene = next((scene for opening, scene in _SCENES.items() if prompt.startswith(opening)), None)
    try:
        blocks = scene(request) if scene else [text(_OFF_SCRIPT)]
    except (LookupError, ValueError):
        blocks = [text("A tool call was denied or failed, and the script cannot go on without its result.")]
    return [block.paced(0.012) for block in blocks]


def _orders(request: Request) -> list[Block]:
    if not request.results:
        return [text("I'll find the file and read it."), tool("Glob", pattern="*.csv")]
    if len(request.results) == 1:
        return [tool("Read", file_path="orders.csv")]
    rows = list(csv.DictReader(re.findall(r"(?m)^\s*\d+\t(.+)", request.results[1])))
    table = []
    for region in dict.fromkeys(row["region"] for row in rows):
        own = [row for row in rows if row["region"] == region]
        revenue = sum(int(row["units"]) * float(row["price"]) for row in own)
        table.append((revenue, region, len(own), max(row["day"] for row in own)))
    table.sort(reverse=True)
    share = table[0][0] / sum(revenue for revenue, *_ in table)
    answer = (
        f"**{table[0][1]}** leads with ${table[0][0]:,.2f}, which is {share:.0%} of all revenue. "
        r"Revenue is $\sum \text{units} \times \text{price}$ over the "
        f"{len(rows)} orders in `orders.csv`."
    )
    names = ("revenue", "region", "orders", "last_order")
    return [text(answer), structured([dict(zip(names, row, strict=True)) for row in table])]


def _same_in_pandas(_request: Request) -> list[Block]:
    code = 'orders = pd.read_csv("orders.csv")\norders.eval("units * price").groupby(orders.region).sum()'
    return [text(f"Multiply first, then group:\n\n```python\n{code}\n```")]


def _seasons(request: Request) -> list[Block]:
    if not request.results:
        return [text("I'll average the years by month."), tool("python", code=_SEASONS)]
    lines = [line for line in request.results[0].splitlines() if line.count(",") == 2]
    months = [(float(row["rain_mm"]), row["month"], float(row["high_c"])) for row in csv.DictReader(lines)]
    months.sort(reverse=True)
    answer = (
        f"**{months[0][1]}** is the wettest month, with {months[0][0]:.0f} mm in an average year. "
        f"{months[-1][1]} is the driest, with {months[-1][0]:.0f} mm."
    )
    return [text(answer), structured([{"month": m, "rain_mm": mm, "high_c": high} for mm, m, high in months[:3]])]


def _wet_days(request: Request) -> list[Block]:
    if not request.results:
        return [tool("python", code=_WET_DAYS)]
    wet, days = map(int, request.results[0].split())
    return [text(f"It rained on **{wet:,}** of {days:,} days, or {wet / days:.0%}. The count is in `wet_days`.")]


def _keep_wet_days(request: Request) -> list[Block]:
    if not request.results:
        return [tool("python", code=_ONLY_WET)]
    return [text(f"`weather` now has only its **{int(request.results[0]):,}** wet days, with temperatures in °F.")]


def _why(request: Request) -> list[Block]:
    missing = re.findall(r"KeyError: '(\w+)'", request.text)
    if not missing:
        return [text("No error came with this prompt. Run the cell that fails, and then this one.")]
    if not request.results:
        reason = text(f"`weather` has no column `{missing[-1]}`. Rainfall is in `precipitation`.")
        return [reason, tool("propose_cell", code='weather["precipitation"].mean()')]
    return [text("Run that when you are ready.")]


def _label(request: Request) -> list[Block]:
    review = request.prompt.lower()
    mood = next((mood for mood, signs in _MOODS.items() if any(sign in review for sign in signs)), "neutral")
    product = re.search(_PRODUCTS, review)
    return [structured({"mood": mood, "product": product and product[0]})]


def _happy_or_angry(request: Request) -> list[Block]:
    """It goes by single words, and gets past some of the traps when it is warned, or plays the larger model."""
    review = request.prompt.lower().rpartition("?")[2]
    is_angry = any(sign in review for sign in _MOODS["angry"])
    is_trap = any(words in review for words in ("oh great", "not the", "never had"))
    skill = 60 * ("sarcasm" in request.prompt) + 30 * ("haiku" not in request.body["model"]) + 5
    sees_through = is_trap and zlib.crc32(review.encode()) % 100 < skill
    return [structured({"mood": "angry" if is_angry != sees_through else "happy"})]


def _urgent(request: Request) -> list[Block]:
    """It goes by the word "urgent", unless it is told what that means. Then the larger model misses a little less."""
    ticket = request.prompt.lower().rpartition("?")[2]
    if "means" not in request.prompt:
        return [structured({"urgent": "urgent" in ticket})]
    is_missed = zlib.crc32(ticket.encode()) % 100 < (12 if "haiku" in request.body["model"] else 11)
    return [structured({"urgent": not is_missed and any(sign in ticket for sign in ("smoke", "sparks", "shock"))})]


def _themes(request: Request) -> list[Block]:
    if request.results:
        return [text("That cell labels every row. Its `--sample` tries five first.")]
    seen = [line.lower() for line in request.text.split("\\n") if re.search(_PRODUCTS, line)]
    counts = {sign: sum(sign in line for line in seen) for sign in ("broke", "refund", "love")}
    found = "In these rows, {broke} say that it broke, {refund} want a refund and {love} love it.".format(**counts)
    return [text(found), tool("propose_cell", code=_LABEL_CELL)]


def _photo_or_drawing(request: Request) -> list[Block]:
    """It goes by the format, since a photograph is sent as a JPEG."""
    return [structured({"kind": "photograph" if "image/jpeg" in request.text else "drawing"})]


def _invoice(request: Request) -> list[Block]:
    sender, total = re.findall(r"From: (.+)", request.prompt)[0], re.findall(r"Total: ([\d.]+)", request.prompt)[0]
    return [structured({"sender": sender, "total": float(total)})]


def _says(answer: str) -> Callable[[Request], list[Block]]:
    return lambda _request: [text(answer)]


_SCENES: dict[str, Callable[[Request], list[Block]]] = {
    "which region brings in the most revenue": _orders,
    "how would i get that in pandas": _same_in_pandas,
    "which three months are the wettest": _seasons,
    "on how many days did it rain": _wet_days,
    "keep only the wet days": _keep_wet_days,
    "why did that fail": _why,
    "what are the themes": _themes,
    "label this review": _label,
    "is this a photograph or a drawing": _photo_or_drawing,
    "what are people unhappy about": unhappy_about,
    "is this a complaint": complaint,
    "this is round": teach,
    "read this invoice": _invoice,
    "is this customer happy or angry": _happy_or_angry,
    "mind sarcasm and negation": _happy_or_angry,
    "is this ticket urgent": _urgent,
    "urgent means that": _urgent,
    "explain the median": _says(
        "Take five salaries: 30, 32, **35**, 41 and 900. The median is 35, the one in the middle. "
        "The mean is 207.6, which describes nobody."
    ),
    "what is a median": _says("The middle value, once the values are in order. Half lie below it, and half above."),
    "when is it better than the mean": _says("When a few extreme values would drag the mean, as with incomes."),
}
