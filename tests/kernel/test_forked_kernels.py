"""Most tests get a forked kernel. It must have what a fresh one has, and nothing from another test."""

from support.kernel import Kernel

FACTS = """[
    dict(os.environ, JPY_PARENT_PID=None), os.getcwd(), sys.path, os.getsid(0) == os.getpid(),
    sorted(name for name in sys.modules if name in ("pandas", "numpy", "matplotlib", "agent_notebook", "ipywidgets")),
    get_ipython().ipython_dir, signal.getsignal(signal.SIGCHLD), hasattr(sys, "left_behind"),
]"""


def test_a_forked_kernel_is_like_a_fresh_one(start_kernel):
    earlier = Kernel(fresh=False, cwd="..", env={"LEFT_BEHIND": "1"})
    earlier.ok("import sys; sys.left_behind = True")
    earlier.close()
    forked, fresh = start_kernel(load=False), start_kernel(load=False)
    for kernel in (forked, fresh):
        kernel.ok("import os, signal, sys")
    for ours, theirs in zip(forked.value(FACTS), fresh.value(FACTS), strict=True):
        assert ours == theirs
    assert not fresh.value("'claude_agent_sdk' in sys.modules")
