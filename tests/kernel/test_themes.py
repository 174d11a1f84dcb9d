"""From "what are the themes?" on random rows to a map that the agent proposes."""

import json
import re
from pathlib import Path

from agent_notebook.testing import structured, tool

REVIEWS = "import pandas as pd\nreviews = pd.DataFrame({'text': [f'review {n}' for n in range(12)]})"


def test_the_map_in_the_system_prompt_can_be_proposed_and_run(kernel, model):
    def propose(request):
        if request.results:
            return "Run the cell below."
        system = "\n".join(block["text"] for block in request.body["system"])
        return [tool("propose_cell", code=re.search(r"%%agent --map .*\n.*", system)[0])]

    model.respond = propose
    kernel.ok(REVIEWS)
    cell = kernel.ok("%%agent -i reviews:5\nLabel them by theme.", "themes")
    assert "5 random of 12 rows of reviews" in cell.words
    assert len(re.findall(r"review \d+", json.dumps(model.requests[0].body["messages"]))) == 5
    model.respond = lambda request: [structured({"topic": "price", "urgent": False})]
    [proposed] = cell.payload
    kernel.ok(proposed["text"])
    assert kernel.value("labelled.topic.tolist()") == ["price"] * 12
    assert "--map" not in json.dumps(model.requests[-1].body)

    kernel.ok("%agent_export out.ipynb")
    assert "Label them by theme." in Path("out.ipynb").read_text()
    assert kernel.complete("%%agent -i reviews:a") == ["all"]
    assert kernel.complete("%%agent -i reviews:5,rev") == ["reviews"]
