"""`python -m agent_notebook.testing [JupyterLab's arguments]` opens JupyterLab on the demo's scripted model."""

import signal
import subprocess
import sys

from ._demo import respond
from ._server import ScriptedModel


def main() -> int:
    with ScriptedModel(respond):
        lab = subprocess.Popen([sys.executable, "-m", "jupyterlab", *sys.argv[1:]])
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches JupyterLab too, which asks before it quits
        signal.signal(signal.SIGTERM, lambda *_: lab.terminate())
        return lab.wait()


if __name__ == "__main__":
    sys.exit(main())
