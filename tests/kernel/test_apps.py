import json

from agent_notebook.testing import text


def test_the_widget_sends_the_error_of_the_last_cell_once(start_kernel, model):
    def sent_with(prompt):
        kernel.click(chat, action="ask", text=prompt)
        request = kernel.until(lambda: next((r for r in model.requests if r.prompt == prompt), None))
        kernel.see(chat, f"Heard {prompt} Done")
        return json.dumps([m for m in request.body["messages"] if m["role"] == "user"][-1])

    model.respond = lambda request: f"Heard {request.prompt}"
    kernel = start_kernel(page=True)
    kernel.run("{}['first_key']", "a")
    chat = kernel.ok("from agent_notebook import AgentWidget\nchat = AgentWidget(_agent)\nchat", "b")
    assert "KeyError: 'first_key'" in sent_with("Fix it.")
    assert "first_key" not in sent_with("Thanks.")

    kernel.run("{}['second_key']", "c")
    assert "KeyError: 'second_key'" in sent_with("And this.")
    kernel.click(chat, action="undo")
    kernel.see(chat, "Took back 1 turn")
    assert "KeyError: 'second_key'" in sent_with("Try that again.")

    kernel.run("{}['third_key']", "d")
    kernel.ok("mended = True", "e")
    assert "third_key" not in sent_with("Something else.")

    kernel.run("{}['fourth_key']", "f")
    kernel.ok("chat.ask('In private.', context=False).wait()\nchat.ask('From code.').wait();", "g")
    assert ["fourth_key" in request.text for request in model.requests[-2:]] == [False, True]

    kernel.ok("chat.ask('With a bad callback.').add_done_callback(lambda run: 1 / 0)")
    kernel.see(chat, "A done callback failed. ZeroDivisionError")

    kernel.ok("marked = 'a cell to attach'", "h")
    kernel.ok("chat.ask('With cells.', cells=1).wait();", "i")
    kernel.ok("chat.retry().wait();", "j")
    for request in model.requests[-2:]:
        assert ("a cell to attach" in request.text, "chat.ask" in request.text) == (True, False)


def test_a_background_result_is_bound_before_a_callback(kernel, model, gate):
    model.script(text("The answer.").held(gate))
    kernel.ok("%%agent --bg -o said\ngo")
    kernel.ok("import queue\nseen = queue.Queue()\n_run.add_done_callback(lambda run: seen.put(said))")
    gate.set()
    assert kernel.value("seen.get(timeout=50)") == "The answer."
