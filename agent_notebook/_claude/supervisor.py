"""A script that stands between the kernel and the CLI, on POSIX.

It leaves the kernel's process group, because Interrupt Kernel signals all of that group and the CLI would exit.
It ends the CLI when the kernel is gone, because a busy CLI would finish its turn, tools and spending included.
On Linux it also ends the commands that the CLI leaves behind.
"""

import os
import signal
import sys
from contextlib import suppress

CHECK_SECONDS = 0.2
CHECKS_BEFORE_KILL = 10
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def adopted_children() -> list[int]:
    children = []
    for pid in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                children.append(int(pid))
    return children


def supervise(cli: int, kernel: int) -> int:
    overdue = 0

    def check(number: int, _frame: object) -> None:
        nonlocal overdue
        if overdue or number == signal.SIGTERM or os.getppid() != kernel:
            overdue += 1
            if overdue in (1, CHECKS_BEFORE_KILL):
                os.kill(cli, signal.SIGTERM if overdue == 1 else signal.SIGKILL)

    signal.signal(signal.SIGTERM, check)
    signal.signal(signal.SIGALRM, check)
    signal.setitimer(signal.ITIMER_REAL, CHECK_SECONDS, CHECK_SECONDS)
    while (ended := os.wait())[0] != cli:
        pass
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    return os.waitstatus_to_exitcode(ended[1])


def clean_up() -> None:
    while children := adopted_children():
        for child in children:
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
    # To resume, the SDK copies the conversation and any login here. A killed kernel cannot remove them.
    config = os.environ.get("CLAUDE_CONFIG_DIR", "")
    if os.path.basename(config).startswith("claude-resume-"):
        import shutil

        shutil.rmtree(config, ignore_errors=True)


def main() -> None:
    os.setsid()
    kernel, program = int(os.environ.pop("AGENT_NOTEBOOK_PARENT")), os.environ.pop("AGENT_NOTEBOOK_CLI")
    del os.environ["AGENT_NOTEBOOK_PYTHON"]
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    if not (cli := os.fork()):
        prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
        try:
            os.execvp(program, [program, *sys.argv[1:]])
        except OSError as error:
            sys.exit(f"{program}: {error.strerror}")
    os.close(0)
    os.close(1)
    code = supervise(cli, kernel)
    clean_up()
    sys.exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main()
