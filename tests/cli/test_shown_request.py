"""The request that a map's output shows, held against the one that the model received."""

import base64
import io
import json
import os
import re
from html import unescape
from pathlib import Path

import pandas as pd
import PIL.Image
import pytest
from support.mirror import words

from agent_notebook import AgentError
from agent_notebook._core.limits import file_size
from agent_notebook._output.render.saved import run_bundle
from agent_notebook._requests.lifecycle import Lifecycle
from agent_notebook._rows.batch import service, watch
from agent_notebook.testing import structured


@pytest.fixture
def fold(monkeypatch):
    """Gives the fold's HTML, as the latest map saved it."""
    transcripts, launch = [], Lifecycle.launch
    monkeypatch.setattr(
        Lifecycle, "launch", lambda it, *a, **k: transcripts.append(it.transcript) or launch(it, *a, **k)
    )
    monkeypatch.setattr(service, "APPEAR_SECONDS", 0)
    monkeypatch.setattr(watch, "_FIRST_PAUSE", 0.01)
    pattern = r'(?s)<details class="anb-aside anb-request">.*?</details>'
    return lambda: re.search(pattern, run_bundle(transcripts[-1])["text/html"])[0]


def shown(markup):
    """By section: each text, and the caption of each image or document."""
    _, *rest = re.split("<div class=anb-meta><b>(.*?)</b></div>", markup)
    part = r"(?s)<pre tabindex=0>\n(.*?)</pre>|<p class=anb-meta>((?:PDF|\w+ image) .*?)</p>"
    return {
        name: [unescape("".join(it)) for it in re.findall(part, body)]
        for name, body in zip(rest[::2], rest[1::2], strict=True)
    }


def received(content):
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        if block["type"] == "text":
            yield block["text"]
            continue
        data = base64.b64decode(block["source"]["data"])
        if block["type"] == "document":
            yield f"PDF · {block['title']} · {file_size(len(data))}"
        else:
            image = PIL.Image.open(io.BytesIO(data))
            yield f"{image.format} image · {image.width} × {image.height} · {file_size(len(data))}"


@pytest.mark.parametrize(
    ("engine", "batch"), [("direct", False), ("cli", False), ("direct", True)], indirect=["engine"]
)
def test_the_fold_has_what_the_model_received_and_a_replay_has_it_too(agent, model, engine, batch, fold):
    PIL.Image.new("RGB", (4000, 3000), "teal").save("photo.jpg")
    Path("bill.pdf").write_bytes(b"%PDF-1.4 a bill")
    Path("note.txt").write_text("\n</pre><script>alert(1)</script> &amp; café")
    frame = pd.DataFrame(
        {"photo": [Path("photo.jpg")], "bill": [Path("bill.pdf")], "note": [Path("note.txt")], "ssn": ["078-05"]}
    )
    model.respond = lambda request: structured({"total": 3})
    options = {"schema": "total: int", "inputs": {"guide": "Count twice."}, "append_system": "Be kind.", "batch": batch}
    agent.map(frame, "See {photo} and {bill}, then {note}", **options)
    body = model.batches.made[0].requests[0]["params"] if batch else model.requests[0].body
    markup = fold()
    sections, system = shown(markup), list(received(body["system"]))
    (message,) = [it for it in body["messages"] if it["content"]]  # the CLI sets the effort in an empty one
    assert sections["Shared by every row"] + sections["Prompt"] == list(received(message["content"]))
    assert "Count twice." in sections["Shared by every row"][0] and "café" in sections["Prompt"][-1]
    assert sections["System prompt"] == (system[-1:] if engine == "cli" else system)
    assert [json.loads(*sections["Schema"])] == [
        tool["input_schema"] for tool in body["tools"] if not tool.get("defer_loading")
    ]
    assert ("CLI, which adds" in markup) == (engine == "cli") and markup.count("<img") == 1
    assert not any(it in markup for it in ("<script", "078-05", os.environ["ANTHROPIC_API_KEY"], os.getcwd()))
    count = len(model.requests)
    agent.map(frame, "See {photo} and {bill}, then {note}", **options)
    assert fold() == markup and len(model.requests) == count


def test_it_is_there_before_anything_is_spent_skips_what_cannot_be_sent_and_says_what_is_cut(agent, model, fold):
    with pytest.raises(AgentError, match="confirm_usd"):
        agent.map([Path("gone.png"), "word " * 10_000], "{value}", confirm_usd=0.0001)
    assert not model.requests
    assert "for row 1" in words(fold()) and "[… 40,000 characters cut …]" in fold()
