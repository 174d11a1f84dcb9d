"""What reaches the model of a row's images, PDFs and inputs, here and from a worker."""

import io
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context

import PIL.Image
import pytest

from agent_notebook import Agent


@pytest.mark.parametrize("in_worker", [False, True])
@pytest.mark.parametrize("tools", [[], ["Read"]])
def test_media_and_inputs_arrive_in_the_users_order(model, in_worker, tools):
    model.respond = lambda request: "Seen."
    PIL.Image.new("RGB", (8, 8)).save(pdf := io.BytesIO(), "PDF")
    rows = [{"photo": PIL.Image.new("RGB", (8, 8), "red"), "bill": pdf.getvalue()}]
    agent = Agent(namespace={"rules": "Be strict.", "unrelated": 1})
    with ProcessPoolExecutor(1, get_context("spawn")) if in_worker else nullcontext() as executor:
        prompt = "Is {bill} the bill for {photo}"
        result = agent.map(rows, prompt, inputs=["rules"], tools=tools, executor=executor, display=False)
    assert result["answer"].tolist() == ["Seen."]
    (request,) = model.requests
    blocks = [block.get("text", block["type"]) for block in request.body["messages"][0]["content"]]
    start = blocks.index("Is ")
    assert blocks[start : start + 4] == ["Is ", "document", " the bill for ", "image"]
    assert "Be strict." in blocks[start - 1]
    assert "unrelated" not in request.text
