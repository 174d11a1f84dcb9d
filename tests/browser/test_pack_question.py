from playwright.sync_api import expect
from support.browser import button

from agent_notebook.testing import row_by_row, structured


def test_a_packed_job_pauses_when_its_check_fails_and_asks_again_on_a_re_run(open_notebook, page, model):
    def respond(request):
        is_packed = bool(request.rows)
        return row_by_row(lambda row: structured({"good": not (is_packed and "1" in row.prompt)}))(request)

    model.respond = respond
    notebook = open_notebook(
        "reviews = [f'Table {n} was fine.' for n in range(300)]",
        '%%agent --map reviews --pack 25 --schema "good: bool" --cache auto\nIs this review good? {value}',
    )
    notebook.run_all()
    output = notebook.output(2)
    expect(button(output, "Go on packed")).to_be_visible(timeout=30_000)
    button(output, "Stop here").click()
    expect(output).to_contain_text("Use a smaller --pack")
    assert len(model.requests) == 102

    notebook.run_cell(2)
    button(output, "Go on packed").click()
    expect(output).to_contain_text("Done")
    expect(output).to_contain_text("Packing changes the answers")
    assert len(model.requests) == 102 + 12
    output.locator("summary", has_text="Request").first.click()
    expect(output).to_contain_text('25 "Table 24 was fine."')
