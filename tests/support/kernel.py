"""A real kernel, driven the way a notebook front end drives it."""

import json
import os
import queue
import re
import subprocess
import time
from dataclasses import dataclass, field

from jupyter_client import KernelManager
from jupyter_client.provisioning import LocalProvisioner

from .fork_server import ForkServer
from .mirror import Mirror, full_form, words

WIDGET = "application/vnd.jupyter.widget-view+json"
# Not pandas or matplotlib, since the product notices whether those are loaded; nor widgets, which need a kernel.
_FORKS = ForkServer("ipykernel.kernelapp", "ipykernel.debugger", "claude_agent_sdk", "anthropic", "jsonschema")


class _Forking(LocalProvisioner):
    async def launch_kernel(self, cmd, **options):
        if not _FORKS.can_start(options["env"]):
            return await super().launch_kernel(cmd, **options)
        arguments = cmd[cmd.index("-f") :]
        self.process = _FORKS.start("ipykernel_launcher", arguments, cwd=options["cwd"], environ=options["env"])
        self.pid = self.pgid = self.process.pid
        return self.connection_info


@dataclass
class Cell:
    status: str | None = None
    idle: bool = False
    outputs: list = field(default_factory=list)  # display bundles, kept up to date
    stdout: str = ""
    stderr: str = ""
    error: str = ""
    traceback: list = field(default_factory=list)
    payload: list = field(default_factory=list)
    widget: str | None = None

    @property
    def html(self):
        return full_form("".join(bundle.get("text/html", "") for bundle in self.outputs))

    @property
    def words(self):
        return words(self.html)


class Kernel:
    """With `page`, it answers for widgets as a browser would. Without `stdin`, nobody is there, as under nbclient.

    Unless `fresh`, it is forked with the SDK already imported, which saves most of the time of a short test.
    """

    def __init__(self, *, page=False, stdin=False, cwd=None, env=None, fresh=True):
        self.metadata_for = lambda cell_id: {"cellId": cell_id}
        self.page, self.stdin = page, bool(stdin or page)
        self.cells, self.mirrors, self.displays = {}, {}, {}
        self.widget_messages, self.prompts = [], []
        self.manager = KernelManager()
        if not fresh:
            self.manager.provisioner = _Forking(kernel_spec=self.manager.kernel_spec, parent=self.manager)
        self.manager.start_kernel(cwd=cwd or os.getcwd(), env=os.environ | (env or {}), stderr=subprocess.DEVNULL)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(90)

    @property
    def pid(self):
        return self.manager.provisioner.pid

    def close(self):
        self.client.stop_channels()
        if self.manager.has_kernel:
            self.manager.shutdown_kernel(now=True)

    def submit(self, code, cell_id=None):
        earlier = list(self.cells.values())
        if earlier and earlier[-1].status in ("error", "aborted"):
            # For a moment after a failure, the kernel still takes a request for part of the same Run All.
            self.until(lambda: self.finish(self._request("", silent=True)).status == "ok")
        return self._request(code, cell_id)

    def _request(self, code, cell_id=None, silent=False):
        content = {"code": code, "silent": silent, "allow_stdin": self.stdin, "stop_on_error": True}
        message = self.client.session.msg(
            "execute_request", content, metadata=self.metadata_for(cell_id) if cell_id else {}
        )
        cell = self.cells[message["header"]["msg_id"]] = Cell()
        self.client.shell_channel.send(message)
        return cell

    def finish(self, cell):
        self.until(lambda: cell.status and cell.idle)
        return cell

    def run(self, code, cell_id=None):
        return self.finish(self.submit(code, cell_id))

    def ok(self, code, cell_id=None):
        cell = self.run(code, cell_id)
        assert cell.status == "ok", cell.error or cell.stderr
        return cell

    def value(self, expression):
        return json.loads(self.ok(f"print(__import__('json').dumps(({expression}), default=str))").stdout)

    def live_html(self, cell):
        return self.mirrors[cell.widget].html() if cell.widget in self.mirrors else ""

    def see(self, cell, text):
        self.until(lambda: text in words(self.live_html(cell)))

    def click(self, cell, **message):
        self._send(cell.widget, message)

    def answer(self, cell, *values, text=""):
        def asked():
            return re.search(r'data-id="(\w+)"', self.live_html(cell))

        question = self.until(asked)[1]
        self.click(cell, action="answer", id=question, values=list(values), text=text)
        self.until(lambda: question not in self.live_html(cell) or cell.idle)

    def type(self, text):
        self.until(lambda: self.prompts)
        self.prompts.pop()
        self.client.input(text)

    def complete(self, code):
        return self.client.complete(code, reply=True, timeout=30)["content"]["matches"]

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, f"the kernel never got there: {list(self.cells.values())[-1]}"[:3000]
            for channel in (self.client.shell_channel, self.client.stdin_channel):
                while channel.msg_ready():
                    self._receive(channel.get_msg())
            try:
                self._receive(self.client.iopub_channel.get_msg(timeout=0.01))
            except queue.Empty:
                continue
        return value

    def _send(self, comm_id, content):
        data = {"comm_id": comm_id, "data": {"method": "custom", "content": content}}
        self.client.shell_channel.send(self.client.session.msg("comm_msg", data))

    def _receive(self, message):
        kind, content = message["msg_type"], message["content"]
        cell = self.cells.get(message["parent_header"].get("msg_id"), Cell())
        if kind == "execute_reply":
            cell.status, cell.payload = content["status"], content.get("payload", [])
        elif kind == "status":
            cell.idle = content["execution_state"] == "idle"
        elif kind == "stream":
            setattr(cell, content["name"], getattr(cell, content["name"]) + content["text"])
        elif kind == "error":
            cell.error, cell.traceback = f"{content['ename']}: {content['evalue']}", content["traceback"]
        elif kind == "input_request":
            self.prompts.append(content["prompt"])
        elif kind in ("display_data", "execute_result") and "guard" not in content["metadata"].get(
            "agent_notebook", ()
        ):
            cell.outputs.append(content["data"])
            cell.widget = content["data"].get(WIDGET, {}).get("model_id", cell.widget)
            self.displays[content.get("transient", {}).get("display_id")] = content["data"]
        elif kind == "update_display_data":
            bundle = self.displays[content["transient"]["display_id"]]
            bundle.clear()
            bundle.update(content["data"])
        elif kind == "comm_open" and self.page and "_esm" in content["data"].get("state", ()):
            self._send(content["comm_id"], {"action": "hello", "vscode": self.page == "vscode"})
        elif kind == "comm_msg" and content["data"].get("method") == "custom":
            if content["data"]["content"].get("action") == "call":  # for pages that can reach their notebook
                return
            self.widget_messages.append(batch := content["data"]["content"])
            self.mirrors.setdefault(content["comm_id"], Mirror()).apply(batch["patches"], batch["whole"])
