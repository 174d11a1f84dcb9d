from types import SimpleNamespace

from agent_notebook._output.live.mirror import Mirror


def test_a_page_hears_of_the_end_even_if_it_brings_no_change():
    running, batches = [True], []

    def open_on(page, changed):
        page.put("footer", "", "<p>Done</p>")
        return lambda: running[0]

    mirror = Mirror(SimpleNamespace(open=open_on, text=lambda: "Done"), None)
    mirror.connect(batches.append, can_hear=lambda: True, page_saves=lambda: True)
    mirror.flush()
    running[0] = False
    mirror.flush()
    assert [(batch["ended"], "saved" in batch) for batch in batches] == [(False, False), (True, True)]
