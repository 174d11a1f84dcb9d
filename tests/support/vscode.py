"""A stand-in for VS Code's notebook (vscode.js), on a real Jupyter server and kernel."""

from pathlib import Path

from .mirror import words

# It defines JupyterLab's colours too, as black on white in every theme.
_PAGE = """<!doctype html><html lang=en><title>Notebook</title><style>
:root {{ --jp-content-font-color1: black; --jp-layout-color0: white;
  --vscode-editor-foreground: {ink}; --vscode-editor-background: {paper} }}
body {{ color: {ink}; background: {paper} }}
.cell-output-ipywidget-background {{ background: white !important }}
.output_container {{ overflow: hidden }}
</style><body class=vscode-{theme}>"""
_COLOURS = {"dark": {"ink": "#ccc", "paper": "#1f1f1f"}, "light": {"ink": "#3b3b3b", "paper": "#fff"}}


class VsCode:
    def __init__(self, page, server, theme):
        self.page, self._token = page, f"t{server.token}"
        page.goto(f"{server.url}/login")  # for the server's origin
        page.set_content(_PAGE.format(theme=theme, **_COLOURS[theme]))
        page.add_script_tag(path=Path(__file__).with_suffix(".js"))
        self.restart()

    def restart(self):
        self.page.evaluate("token => vscode.start(token)", self._token)

    def submit(self, index, code):
        self.page.evaluate("([index, code]) => void vscode.run(index, code)", [index, code])
        return self.output(index)

    def finish(self, index):
        self.page.evaluate("index => vscode.cells[index].done", index)

    def run(self, index, code):
        self.page.evaluate("([index, code]) => vscode.run(index, code).done", [index, code])

    def output(self, index):
        return self.page.locator("section").nth(index)

    def printed(self, index):
        return "".join(self.page.evaluate("index => vscode.cells[index].printed", index))

    def saved(self, index):
        """The words that the file would hold."""
        bundles = self.page.evaluate("index => vscode.cells[index].outputs.map(({data}) => data)", index)
        return words(" ".join(bundle.get("text/html", bundle.get("text/plain")) for bundle in bundles))

    def type_in_box(self, text):
        """Answers `input()`, and returns all that its box showed."""
        prompt = self.page.wait_for_function("vscode.prompts.shift()").json_value()
        self.page.evaluate("value => vscode.send('input_reply', {value}, {}, 'stdin')", text)
        return prompt
