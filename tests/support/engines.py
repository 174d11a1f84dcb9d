"""A map's two engines, for tests that hold on both."""

import pytest

# Any variable that only the CLI understands will do, and every run sets this one anyway.
FOR_THE_CLI = {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}
on_both_engines = pytest.mark.parametrize("engine", ["direct", "cli"], indirect=True)
on_the_cli = pytest.mark.parametrize("engine", ["cli"], indirect=True)
