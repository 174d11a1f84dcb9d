import re
from collections import Counter
from pathlib import Path

import agent_notebook


def test_a_class_name_means_one_thing():
    """`testing` is left out, since users import its names from there."""
    sources = [path for path in Path(agent_notebook.__file__).parent.rglob("*.py") if path.parent.name != "testing"]
    names = Counter(name for path in sources for name in re.findall(r"(?m)^class (\w+)", path.read_text("utf-8")))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
