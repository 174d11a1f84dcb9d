"""Images are fitted so that the CLI has nothing to change, and every engine sends the same bytes."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from support.engines import FOR_THE_CLI
from support.images import exif, files_in, flag, noise, saved, stack

from agent_notebook import Agent
from agent_notebook._rows.batch import watch


@pytest.mark.parametrize("name", ["opus", "claude-haiku-4-5"])
def test_every_engine_sends_the_same_bytes(model, monkeypatch, name):
    monkeypatch.setattr(watch, "_FIRST_PAUSE", 0.01)
    row = {
        "photo": saved(flag((2400, 1800)), "JPEG", exif=exif(6)),
        "square": saved(flag((2000, 2000)), "PNG"),
        "grainy": saved(noise((500, 500)), "PNG"),
        "page": saved(flag((1200, 4000)), "PNG"),
        "scan": stack("TIFF"),
    }

    def sent(**options):
        model.requests.clear()
        agent = Agent(model=name, cache="refresh")
        result = agent.map([row], "{photo} {square} {grainy} {page} {scan}", display=False, **options)
        assert result["answer"].notna().all(), result["agent_error"][0]
        (request,) = model.requests
        return files_in(request)

    direct = sent()
    assert len(direct) > 8
    assert sent(batch=True) == direct
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        assert sent(executor=executor) == direct
    os.environ.update(FOR_THE_CLI)
    assert sent() == direct
    assert "cc_entrypoint" in model.requests[0].text  # only the CLI adds this
