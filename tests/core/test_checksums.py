import json
from pathlib import Path

import pytest
from support.canned import CannedEngine, run_map


def asked_after(change):
    run_map(CannedEngine(lambda _: "It is 41 é"), ["a"], cache="auto")
    [path] = Path(".agent_notebook/rows").glob("*.jsonl")
    path.write_bytes(change(path.read_text()).encode())
    return run_map(CannedEngine(lambda _: "asked again"), ["a"], cache="auto")["answer"][0]


def without_checksum(line, **changes):
    return json.dumps({name: value for name, value in json.loads(line).items() if name != "checksum"} | changes)


@pytest.mark.parametrize(
    "change",
    [
        lambda line: line.replace("is 41", "is 42"),
        lambda line: line.replace("is 41", "is 42").replace(": 2", ": 1"),
        without_checksum,
    ],
)
def test_a_changed_row_is_asked_again(change):
    assert asked_after(change) == "asked again"


@pytest.mark.parametrize(
    "change",
    [
        lambda line: line.replace("\n", "\r\n"),
        lambda line: json.dumps(json.loads(line), sort_keys=True, ensure_ascii=False, separators=(",", ":")),
        lambda line: without_checksum(line, format=1),
    ],
)
def test_a_row_in_another_layout_or_in_format_1_replays(change):
    assert asked_after(change) == "It is 41 é"
