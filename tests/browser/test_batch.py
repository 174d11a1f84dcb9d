from playwright.sync_api import expect
from support.browser import button


def test_a_batch_is_left_found_again_after_a_reload_and_cancelled(open_notebook, page, model):
    model.respond, model.batches.hold = lambda request: request.prompt.upper(), True
    notebook = open_notebook("words = ['ant', 'bee', 'cat']", "%%agent --map words --batch\nSay {value}")
    notebook.run_all()
    output = notebook.output(2)
    button(output, "Stop waiting").click()
    expect(output).to_contain_text("3 still in a batch")
    [batch] = model.batches.made
    assert not batch.cancelled_at

    notebook.run_cell(2)
    expect(output).to_contain_text(f"3 requests in batch {batch.id}")
    notebook.save()
    page.reload()
    notebook.wait_for_document()
    batch.answer(1)
    button(output, "Cancel batch").click()
    expect(output).to_contain_text("1 of 3 rows done · 2 not run")
    expect(output).to_contain_text("The batch was cancelled")
    expect(output).to_contain_text("SAY ANT")

    model.batches.hold = False
    notebook.run_cell(2)
    expect(output).to_contain_text("3 of 3 rows done · 1 replayed")
    assert [len(batch.requests) for batch in model.batches.made] == [3, 2]
