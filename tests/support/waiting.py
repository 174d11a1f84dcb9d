import os
import time

import psutil


def until(condition, seconds=40):
    """Poll a state that offers no event to wait on, and return it once it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return value


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _serves_every_test(process):
    """multiprocessing keeps its resource tracker for good, once any test has used a process pool."""
    command = str(process.cmdline())
    return "resource_tracker" in command or ("fork_server.py" in command and process.ppid() == os.getpid())


def descendants(pid=None, name=None):
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        try:
            if name in (None, child.name()) and is_alive(child) and not _serves_every_test(child):
                found.append(child)
        except psutil.NoSuchProcess:
            continue
    return found
