"""Run every benchmark, or those named: `python -m benchmarks streaming scaling`."""

import os
import platform
import sys
import tempfile

from . import browser, comparing, kernel_costs, labelling, markdown, photos, request_size, review, rows, streaming, undo
from .model import ModelProcess

BENCHMARKS = {
    "streaming": streaming.against_peers,
    "latency": streaming.latency,
    "scaling": streaming.scaling,
    "markdown": markdown.worst_shapes,
    "browser": browser.painting,
    "cells": kernel_costs.many_cells,
    "replay": kernel_costs.replay,
    "describe": kernel_costs.describe,
    "size": request_size.first_and_twentieth,
    "label-defaults": labelling.at_defaults,
    "label-ceiling": labelling.at_the_ceiling,
    "label": labelling.against_peers,
    "label-memory": labelling.memory,
    "label-limit": labelling.under_a_limit,
    "photos": photos.a_thousand,
    "map": rows.throughput,
    "map-memory": rows.memory,
    "resume": rows.resume,
    "scoring": comparing.scoring,
    "compare": comparing.beside_a_map,
    "review": review.next_row,
    "undo": undo.watching,
}


def main() -> None:
    if unknown := set(sys.argv[1:]) - BENCHMARKS.keys():
        sys.exit(f"There is no benchmark {unknown.pop()!r}. Choose from {', '.join(BENCHMARKS)}.")
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores\n")
    print("| Measure | Result | Target | Met |\n|---|---|---|---|")
    with ModelProcess() as model, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(dict.fromkeys(("IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR"), scratch))
        for name in sys.argv[1:] or BENCHMARKS:
            os.chdir(tempfile.mkdtemp(dir=scratch))
            for measure, result, target, met in BENCHMARKS[name](model):
                print(f"| {measure} | {result} | {target} | {'yes' if met else '**no**'} |", flush=True)
        os.chdir(os.path.dirname(scratch))


if __name__ == "__main__":
    main()
