"""Starts `python -m MODULE` as a fork of a process that has already made its slow imports.

Each fork has its own environment, folder, session and threads. All have the same hash seed and addresses.
"""

import atexit
import gc
import json
import os
import runpy
import signal
import subprocess
import sys
from contextlib import suppress

import psutil


def _read_at_start(environ):
    """The variables that an interpreter reads only once, so that a fork cannot be given others."""
    return {name: value for name, value in environ.items() if name.startswith(("PYTHON", "LANG", "LC_", "TZ", "LD_"))}


class ForkServer:
    def __init__(self, *imports):
        self._imports, self._environ, self._process = imports, _read_at_start(os.environ), None

    def can_start(self, environ):
        # On macOS, system libraries are not safe to use after a fork.
        return sys.platform == "linux" and _read_at_start(environ) == self._environ

    def start(self, module, arguments, *, cwd, environ):
        if not self._process:
            command = [sys.executable, __file__, *self._imports]
            options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": "/"}
            # In a session of its own, it outlives a Ctrl+C for long enough to end its forks.
            self._process = subprocess.Popen(command, env=self._environ, start_new_session=True, **options)
            atexit.register(self._process.communicate)
        print(json.dumps([module, arguments, os.fspath(cwd), dict(environ)]), file=self._process.stdin, flush=True)
        return Fork(int(self._process.stdout.readline()))


class Fork:
    """As much of `subprocess.Popen` as jupyter_client uses. The exit code is not known, and reads as 0."""

    stdin = stdout = stderr = None

    def __init__(self, pid):
        self.pid, self._process = pid, psutil.Process(pid)

    def poll(self):
        return None if self._process.is_running() else 0

    def wait(self, timeout=None):
        self._process.wait(timeout)
        return 0

    def send_signal(self, number):
        with suppress(psutil.NoSuchProcess):
            self._process.send_signal(number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _serve(imports):
    """Forks for each line of input, until that ends. Only a fork returns."""
    os.environ["JPY_PARENT_PID"] = str(os.getpid())  # ipykernel reads it on import, and exits with that process
    for name in imports:
        __import__(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, _reap)
    while line := sys.stdin.readline():
        if not os.fork():
            return json.loads(line)
    for fork in psutil.Process().children():  # left by a test run that was killed
        with suppress(psutil.NoSuchProcess):
            fork.terminate()
    os._exit(0)


def _become(module, arguments, cwd, environ):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.setsid()
    print(os.getpid(), flush=True)
    with open(os.devnull, "r+") as nothing:
        for stream in (0, 1, 2):
            os.dup2(nothing.fileno(), stream)
    os.chdir(cwd)
    os.environ.update(environ | os.environ)  # so far it holds only what is read at start, and what imports set
    sys.argv[1:] = arguments
    sys.path.insert(0, cwd)
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    sys.path.remove(os.path.dirname(__file__))
    _become(*_serve(sys.argv[1:]))
