"""A script for an analysis of orders.csv. Its figures come from the latest results that the request holds."""

import re

from agent_notebook.testing import structured, text, tool

_REVENUE = """\
revenue = (orders.units * orders.price).groupby(orders.region).sum().reset_index(name="revenue")
best = revenue.nlargest(1, "revenue").iloc[0]
print(f"best: {best.region} {best.revenue:.2f}")"""


def respond(request):
    can_run_code = any(name.endswith("python") for name in request.tools)
    if request.prompt.startswith("Which region") and can_run_code and not request.results:
        return [text("I'll add up the revenue by region."), tool("python", code=_REVENUE)]
    region, amount = re.findall(r"best: (\w+) ([\d.]+)", request.text)[-1]
    if request.prompt.startswith("Which region"):
        table = [tool("StructuredOutput", variable="revenue")] if "StructuredOutput" in request.tools else []
        return [text(f"{region} leads, with ${float(amount):,.2f}."), *table]
    if "StructuredOutput" in request.tools:
        return structured([{"region": region, "action": "restock"}])
    return f"A good week for {region}."
