"""The scripted model passes the check of improving that `make test-live` puts to the service."""

import pytest
from live.improve_checks import ImproveChecks
from support.world import world


@pytest.fixture(autouse=True)
def teaching(model):
    model.respond = world()


class TestScriptedModel(ImproveChecks):
    pass
