"""Each guide shows what its cells really put out. `make guides` writes the outputs anew."""

import pytest
from support.guides import GUIDES, IMPROVING_GUIDE, check, steady


@pytest.mark.parametrize("path", [path for path in GUIDES if path != IMPROVING_GUIDE], ids=lambda path: path.stem)
def test_a_guide_shows_its_real_output(path, model, start_kernel):
    check(path, model, start_kernel)


@pytest.mark.parametrize(
    ("old", "new", "noticed"),
    [
        *(("0.4 s", "1 min 2 s", False), ("0.4 s", "64 ms", False)),
        *(("1,200 in", "900 in", True), ("$0.01", "$0.02", True)),
        *(("623", "632", True), ("2.5 s", "2.6 s", True), ("$9.00", "$9.50", True)),
        *(("turn 1", "turn 2", True), ("Done", "Replayed", True), ("30 of", "29 of", True)),
    ],
)
def test_only_a_footers_time_may_vary(old, new, noticed):
    output = "623 | 2.5 s | est. $9.00 |\n[Done | 30 of 30 | turn 1 | 0.4 s | 1,200 in, 5 out tokens | est. $0.01]"
    assert (steady(output.replace(old, new)) != steady(output)) == noticed
