"""A real Jupyter server, and a notebook open in Chromium."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import nbformat
import psutil

from .fork_server import ForkServer
from .waiting import until

_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
_APP = "(window.jupyterapp)"
# Not jupyterlab itself, which fixes the folders of its settings on import.
_FORKS = ForkServer("jupyter_server.serverapp", "jupyterlab_server", "nbconvert.exporters")


def find_chromium(preferred="chromium"):
    names = (os.environ.get("CHROMIUM", preferred), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


def launch(playwright, program=None):
    quiet = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    return playwright.chromium.launch(executable_path=program or find_chromium(), args=quiet)


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


class Server:
    def __init__(self, *, dark=False, options=(), disabled=(), windowing="none"):
        config = Path(os.environ["JUPYTER_CONFIG_DIR"])
        theme = {"@jupyterlab/apputils-extension/themes": {"theme": f"JupyterLab {'Dark' if dark else 'Light'}"}}
        tracker = {"@jupyterlab/notebook-extension/tracker": {"windowingMode": windowing}}
        for name, settings in (_SETTINGS | theme | tracker).items():
            _write(config / f"lab/user-settings/{name}.jupyterlab-settings", settings)
        _write(config / "labconfig/page_config.json", {"disabledExtensions": dict.fromkeys(disabled, True)})
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.url, self.token = f"http://127.0.0.1:{port}", secrets.token_hex()
        arguments = [
            *("--no-browser", "--allow-root", "--ip=127.0.0.1"),
            *(f"--port={port}", f"--IdentityProvider.token=t{self.token}", "--expose-app-in-browser"),
            *("--JupyterNotebookApp.expose_app_in_browser=True", "--LabApp.extension_manager=readonly", *options),
        ]
        if _FORKS.can_start(os.environ):
            self.process = _FORKS.start("jupyterlab", arguments, cwd=os.getcwd(), environ=os.environ)
        else:
            command = [sys.executable, "-m", "jupyterlab", *arguments]
            self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        until(self._answers, 90)

    def _answers(self):
        try:
            return urllib.request.urlopen(f"{self.url}/api", timeout=5).status == 200
        except OSError:
            return False

    def close(self):
        server = psutil.Process(self.process.pid)
        family = [server, *server.children()]
        server.terminate()
        # After a kernel's restart, the server sometimes ends its kernels and then never exits.
        for process in psutil.wait_procs(family, timeout=10)[1]:
            process.kill()
        self.process.wait(30)


class Notebook:
    def __init__(self, page, server, cells, *, app="lab"):
        self.page, self.server, self.app, self.path = page, server, app, Path("analysis.ipynb")
        spec = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
        nbformat.write(
            nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)], metadata=spec), self.path
        )
        self.open(self.path)

    def open(self, name):
        place = f"lab/workspaces/{Path(name).stem}/tree" if self.app == "lab" else "notebooks"
        self.page.goto(f"{self.server.url}/{place}/{name}?token=t{self.server.token}")
        self.wait_for_kernel()
        if self.app == "lab":
            self.page.evaluate(f"{_APP}.shell.collapseLeft()")

    def wait_for_kernel(self):
        session = f"{_APP}?.shell.currentWidget?.sessionContext"
        self.page.wait_for_function(f"{session}?.kernelDisplayStatus === 'idle' && {session}.isReady", timeout=90_000)

    def wait_for_document(self):
        self.page.wait_for_function(f"{_APP}?.shell.currentWidget?.context?.isReady", timeout=90_000)

    def command(self, name):
        self.page.evaluate(f"name => {{ {_APP}.commands.execute(name) }}", name)

    def run_all(self):
        self.command("notebook:run-all-cells")

    def select(self, index):
        self.page.evaluate(f"i => {{ {_APP}.shell.currentWidget.content.activeCellIndex = i }}", index)

    def set_source(self, index, source):
        cells = f"{_APP}.shell.currentWidget.model.sharedModel.cells"
        self.page.evaluate(f"([i, source]) => {cells}[i].setSource(source)", [index, source])

    def run_cell(self, index):
        self.select(index)
        self.command("notebook:run-cell")

    def restart(self, *, clear=True):
        self.page.evaluate(f"{_APP}.shell.currentWidget.sessionContext.restartKernel()")
        self.wait_for_kernel()
        if clear:
            self.command("notebook:clear-all-cell-outputs")

    def kill_kernel(self):
        """As running out of memory would. The server then starts another."""
        [kernel] = [
            p for p in psutil.Process(self.server.process.pid).children() if "ipykernel_launcher" in p.cmdline()
        ]
        kernel.kill()

    def close_and_reopen(self):
        self.page.evaluate(f"{_APP}.shell.currentWidget.dispose()")
        self.page.evaluate(
            f"async path => {{ await {_APP}.commands.execute('docmanager:open', {{path}}) }}", str(self.path)
        )
        self.wait_for_kernel()

    def save(self):
        self.page.evaluate(f"{_APP}.shell.currentWidget.context.save()")

    def output(self, index):
        return self.page.locator(".jp-Notebook .jp-CodeCell").nth(index).locator(".jp-OutputArea")


def _write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
