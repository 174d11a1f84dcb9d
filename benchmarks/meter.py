"""What one cell costs in a real kernel."""

from __future__ import annotations

import time
from dataclasses import dataclass

import psutil
import zmq
from support.kernel import Kernel

from .model import FIRST

_QUIET_MS = 300  # messages can trail the end of a cell


@dataclass
class Cost:
    bytes: int = 0  # every frame on the kernel's output channel
    cpu: float = 0.0  # of the kernel alone
    first_text: float = 0.0
    seconds: float = 0.0


class Meter:
    def __init__(self, setup: str = "pass") -> None:
        self._kernel = Kernel()
        self._kernel.client.iopub_channel.stop()
        self.process = psutil.Process(self._kernel.pid)
        # A raw socket, so that reading costs next to nothing and nothing is dropped.
        self._socket = zmq.Context.instance().socket(zmq.SUB)
        self._socket.rcvhwm = 0
        self._socket.subscribe(b"")
        self._socket.connect(f"tcp://{self._kernel.manager.ip}:{self._kernel.manager.iopub_port}")
        time.sleep(0.5)
        self.setup = self.run(setup)

    def __enter__(self) -> Meter:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close(0)
        self._kernel.close()

    def run(self, code: str, *, interrupt: bool = False, quiet_ms: int = _QUIET_MS) -> Cost:
        """With `interrupt`, the kernel is interrupted at the first text, and `seconds` counts from then."""
        cost, cpu_before, start = Cost(), sum(self.process.cpu_times()[:2]), time.perf_counter()
        request = self._kernel.client.execute(code, allow_stdin=False).encode()
        while self._socket.poll(quiet_ms if cost.seconds else 600_000):
            frames = self._socket.recv_multipart()
            message = b"".join(frames)
            cost.bytes += len(message)
            if not cost.first_text and FIRST.encode() in message:
                cost.first_text = time.perf_counter() - start
                if interrupt:
                    start = time.perf_counter()
                    self._kernel.manager.interrupt_kernel()
            if request in message and b'"idle"' in frames[-1]:
                cost.seconds = time.perf_counter() - start
        cost.cpu = sum(self.process.cpu_times()[:2]) - cpu_before
        while (reply := self._kernel.client.get_shell_msg(timeout=60))["parent_header"]["msg_id"] != request.decode():
            pass
        if reply["content"]["status"] != "ok" and not interrupt:
            raise RuntimeError(f"{code!r} failed: {reply['content'].get('evalue')}")
        return cost
