"""A comparison's page is easy to read: on a narrow screen, with long names, and with a judge."""

from playwright.sync_api import expect
from support.axe import audit
from support.contest import number_in

from agent_notebook.testing import structured

SETUP = """import pandas as pd
tickets = pd.DataFrame({'text': [f'review {n}' for n in range(12)], 'flag': [1, 0, 0] * 4})"""
SCORED = """%%agent_compare tickets --schema "urgent: bool" --truth flag --model haiku --model sonnet --sample 10
--- short
Label: {text}
--- a_careful_prompt_with_a_very_long_name_<b>that_goes_on</b>
Mind. Label: {text}"""
JUDGED = """%%agent_compare tickets --schema "urgent: bool" --judge "Is it right?" --limit 2
--- short
Label: {text}"""
ALONE = '%%agent_compare --schema "urgent: bool" --judge "Is it right?"\n--- one\nreview 1\n--- two\nreview 2'


def respond(request):
    if "Is it right?" in request.text:
        return [structured({"reason": "It is <b>too vague</b>.", "score": 0.5})]
    return [structured({"urgent": "Mind" in request.prompt and number_in(request) % 3 == 0})]


def test_it_reads_well_at_760_px_live_and_reopened(open_notebook, page, model):
    model.respond = respond
    page.set_viewport_size({"width": 760, "height": 1400})
    notebook = open_notebook(SETUP, SCORED, JUDGED, ALONE)
    page.evaluate("window.jupyterapp.shell.collapseLeft()")
    notebook.run_all()
    expect(notebook.output(4)).to_contain_text("Done")
    for is_reopened in (False, True):
        if is_reopened:
            notebook.save()
            notebook.restart(clear=False)
            notebook.close_and_reopen()
        output = notebook.output(2).locator(".anb")
        board = output.get_by_role("group", name="Leaderboard")
        expect(board.locator("th").nth(2)).to_have_text("Accuracy")
        expect(board.locator(".anb-baseline")).to_contain_text("always False")
        assert board.evaluate("it => it.scrollWidth <= it.clientWidth")
        expect(output.locator(".anb-caveats li")).to_contain_text(["10 rows", "6 pairs", "sampled from 12"])
        assert output.locator(".anb-point-name").evaluate_all(
            "all => all.every(it => it.scrollWidth <= it.clientWidth)"
        )

        grid = output.get_by_role("group", name="Rows")
        colours = "(all, part) => all.map(it => getComputedStyle(it)[part])"
        dots = board.locator("td:first-child span").evaluate_all(colours, "backgroundColor")
        assert grid.locator("th").evaluate_all(colours, "borderBottomColor")[3:] == dots and len(set(dots)) == 4
        expect(grid.locator("th").nth(3)).to_contain_text("<b>that_goes_on</b> on haiku")
        first = grid.locator("tbody tr").first
        assert first.locator("td").all_text_contents()[2:] == ["True", "True", "True", "False", "False"]
        assert first.locator("[data-wrong]").all_text_contents() == ["False", "False"]

        for judged in (3, 4):
            reasons = notebook.output(judged).locator(".anb").get_by_role("cell", name="It is <b>too vague</b>.")
            expect(reasons).to_have_count(2)
        assert audit(page, ".anb") == []
