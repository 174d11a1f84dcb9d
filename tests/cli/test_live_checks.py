"""The scripted model passes the checks of maps that `make test-live` puts to the service."""

import pytest
from live.map_checks import MOODS, REVIEWS, MapChecks

from agent_notebook.testing import HttpError, row_by_row, structured


@pytest.fixture(autouse=True)
def labelling(model):
    model.count_tokens = True
    model.respond = row_by_row(lambda request: structured({"mood": MOODS[request.prompt.endswith(REVIEWS[1])]}))


class TestScriptedModel(MapChecks):
    def test_a_wrong_key_is_named(self, tmp_path, model):
        model.respond = lambda request: HttpError(401)  # it takes any key
        super().test_a_wrong_key_is_named(tmp_path)
