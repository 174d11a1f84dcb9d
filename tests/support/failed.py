"""For tests of why a row fails, where it is a job's only row."""

import pytest

from agent_notebook import AgentError


def failed_frame(run, *arguments, **options):
    with pytest.raises(AgentError, match="No row succeeded") as raised:
        run(*arguments, **options)
    return raised.value.frame
