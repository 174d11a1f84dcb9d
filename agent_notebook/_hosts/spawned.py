"""The output of the threads and subprocesses that agent code starts.

While the call lasts, it goes to the call. After that it goes to the run's own cell. Work is followed from where it is
started, and not by file descriptor, so the user's own threads and subprocesses are left alone.
"""

from __future__ import annotations

import codecs
import inspect
import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from .._core.transcript import Json
from .capture import Capture
from .redirect import Diversion, captured_by, is_diverted, keep_patches

_POPEN = inspect.signature(subprocess.Popen.__init__)
_LINE_CHARS = 10_000
_ENDED_SECONDS = 1.0  # to read the rest from a process that has ended, whose own children may keep the pipe open
_RUNNING_SECONDS = 0.1


class Spawned:
    """One for each call. `to_cell` takes a message's type and content, and says whether the run has a cell."""

    def __init__(self, capture: Capture, to_cell: Callable[[str, Json], bool]) -> None:
        self._capture, self._to_cell = capture, to_cell
        self.publisher: Any = None  # IPython's. A kernel's has hooks, which each thread must register for itself
        self._readers: dict[threading.Thread, Callable[[], bool]] = {}  # with whether each one's process has ended
        self.is_over = False

    def catch_up(self) -> None:
        """Read the rest from the processes that have ended, so that it stands before what is printed next."""
        if self._readers:
            self._join([reader for reader, has_ended in self._readers.copy().items() if has_ended()], _ENDED_SECONDS)

    def end_call(self) -> None:
        try:
            self.catch_up()
            self._join(list(self._readers), _RUNNING_SECONDS)
        finally:
            self.is_over = True

    def write(self, text: str, *, stderr: bool) -> None:
        name = "stderr" if stderr else "stdout"
        if not self.is_over:
            self._capture.write_spawned(text, stderr=stderr)
        elif not self._to_cell("stream", {"name": name, "text": text}):
            with captured_by(None):
                print(text, end="", file=getattr(sys, name))

    def take_message(self, message: Json) -> Json | None:
        if not self.is_over:
            self._capture.take_spawned(message)
        elif message["msg_type"] != "clear_output" and not self._to_cell(message["msg_type"], message["content"]):
            return message  # a late clear is dropped, since it would wipe the run itself
        return None

    @contextmanager
    def on_this_thread(self, *, outlasts_call: bool = True) -> Iterator[None]:
        capture = _WorkerCapture(self, outlasts_call=outlasts_call)
        with captured_by(capture), ExitStack() as stack:
            stack.callback(capture.flush)
            if hasattr(self.publisher, "register_hook"):
                self.publisher.register_hook(capture.take_message)
                stack.callback(self.publisher.unregister_hook, capture.take_message)
            yield

    def read(self, pipe: int, has_ended: Callable[[], bool], *, stderr: bool) -> None:
        def to_end() -> None:
            capture, decoder = _WorkerCapture(self), codecs.getincrementaldecoder("utf-8")("replace")
            with open(pipe, "rb", buffering=0) as stream:
                while chunk := stream.read(2**16):
                    capture.write(decoder.decode(chunk), stderr=stderr)
            capture.flush()

        reader = threading.Thread(target=to_end, name="agent-notebook-pipe", daemon=True)
        reader.start()
        self._readers[reader] = has_ended

    def _join(self, readers: list[threading.Thread], seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for reader in readers:
            reader.join(max(deadline - time.monotonic(), 0))
            self._readers.pop(reader, None)


class _WorkerCapture(Capture):
    """Passes on whole lines, so that two threads that print at once do not mix theirs."""

    def __init__(self, spawned: Spawned, *, outlasts_call: bool = True) -> None:
        super().__init__(has_page=False)
        self.spawned: Spawned = spawned
        self._outlasts_call = outlasts_call
        self._unfinished = ""

    def is_listening(self) -> bool:
        return self._outlasts_call or not self.spawned.is_over

    def write(self, text: str, *, stderr: bool) -> int:
        if self._fillers:
            self._fillers[-1].write(text, stderr=stderr)
        elif stderr:
            self.spawned.write(text, stderr=True)
        else:
            held = self._unfinished + text
            is_due = self.spawned.is_over or len(held) > _LINE_CHARS
            end = len(held) if is_due else max(held.rfind("\n"), held.rfind("\r")) + 1
            self._unfinished = held[end:]
            if end:
                self.spawned.write(held[:end], stderr=False)
        return len(text)

    def flush(self) -> None:
        if self._unfinished:
            self.spawned.write(self._unfinished, stderr=False)

    def display(self, bundle: Json) -> None:
        if self.take_message({"msg_type": "display_data", "content": {"data": bundle, "metadata": {}}}):
            self.write(f"{bundle.get('text/plain', '')}\n", stderr=False)

    def take_message(self, message: Json) -> Json | None:
        if not self.is_listening():
            return message
        return super().take_message(message) if self._fillers else self.spawned.take_message(message)


def _start_thread(spawned: Spawned, thread: threading.Thread) -> None:
    if thread.name.startswith("agent-notebook"):  # for a run that the code starts, and shared with all other runs
        return thread.start()
    # A daemon that a library starts, such as the loop behind %%bash, may serve the user's cells next.
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    starter = next(frame for frame in frames if frame.f_globals.get("__package__") != __package__)
    is_service = thread.daemon and starter.f_globals.get("__name__", "__main__") != "__main__"
    run = thread.run
    release: Callable[[], None] = (lambda: None) if is_service else keep_patches()

    def followed() -> None:
        try:
            with spawned.on_this_thread(outlasts_call=not is_service):
                try:
                    run()
                except Exception as error:  # reported here, where its traceback is still captured
                    threading.excepthook(threading.ExceptHookArgs((type(error), error, error.__traceback__, thread)))
        finally:
            del vars(thread)["run"]
            release()

    vars(thread)["run"] = followed
    try:
        thread.start()
    except RuntimeError:
        release()
        raise


def _submit(spawned: Spawned, pool: ThreadPoolExecutor, work: Any, /, *arguments: Any, **keywords: Any) -> Future[Any]:
    """The task is followed and not its thread, which may work for the user next."""

    def followed() -> Any:
        with spawned.on_this_thread():
            return work(*arguments, **keywords)

    future, release = pool.submit(followed), keep_patches()
    future.add_done_callback(lambda _: release())
    return future


def _open_process(spawned: Spawned, process: subprocess.Popen[Any], *arguments: Any, **keywords: Any) -> None:
    spawned.catch_up()
    call = _POPEN.bind(process, *arguments, **keywords)
    with ExitStack() as write_ends:
        for name in ("stdout", "stderr"):
            target = call.arguments.get(name)
            if target is None or is_diverted(target, "write"):
                pipe, call.arguments[name] = os.pipe()
                write_ends.callback(os.close, call.arguments[name])
                stderr = target is sys.stderr if target else name == "stderr"
                spawned.read(pipe, lambda: getattr(process, "returncode", None) is not None, stderr=stderr)
        subprocess.Popen.__init__(*call.args, **call.kwargs)


def _system(capture: Capture, command: Any) -> int:
    code = subprocess.call(os.fspath(command), shell=True)
    return code if os.name == "nt" else code << 8 if code >= 0 else -code  # a wait status, as os.system gives


def _fork(capture: Capture) -> int:
    pipes = {1: os.pipe(), 2: os.pipe()} if capture.spawned else {}
    with captured_by(None):
        pid = os.fork()
    for descriptor, (pipe, write_end) in pipes.items():
        if not pid:
            os.dup2(write_end, descriptor)
        os.close(write_end)
        if pid and capture.spawned:
            capture.spawned.read(pipe, partial(_is_gone, pid), stderr=descriptor == 2)
        else:
            os.close(pipe)
    if not pid:  # nobody would read the child's copy of the capture
        vars(capture).update(write=_write_to_descriptor, spawned=None)
    return pid


def _write_to_descriptor(text: str, *, stderr: bool) -> int:
    os.write(2 if stderr else 1, text.encode("utf-8", "replace"))
    return len(text)


def _is_gone(pid: int) -> bool:
    try:
        os.kill(pid, 0)  # sends nothing
    except OSError:
        return True
    return False


def _following(owner: Any, name: str, start: Callable[..., Any]) -> Diversion:
    """Inside `start` the thread is not captured, so `owner.name` is the usual one."""

    def instead(capture: Capture, /, *arguments: Any, **keywords: Any) -> Any:
        with captured_by(None):
            usual = getattr(owner, name)
            return (partial(start, capture.spawned) if capture.spawned else usual)(*arguments, **keywords)

    return Diversion(owner, name, instead)


SPAWNING = [
    _following(threading.Thread, "start", _start_thread),
    _following(ThreadPoolExecutor, "submit", _submit),
    _following(subprocess.Popen, "__init__", _open_process),
    Diversion(os, "system", _system),
    *([Diversion(os, "fork", _fork)] if hasattr(os, "fork") else []),
]
