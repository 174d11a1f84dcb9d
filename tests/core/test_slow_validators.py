import threading

import pydantic

from agent_notebook import Agent
from agent_notebook.testing import structured


def test_the_validators_of_rows_can_wait_for_each_other(model):
    together = threading.Barrier(4, timeout=30)

    class Label(pydantic.BaseModel):
        mood: str

        def model_post_init(self, context):
            together.wait()

    model.respond = lambda request: structured({"mood": request.prompt})
    assert list(Agent().map(list("abcd"), "{value}", schema=Label, display=False).mood) == list("abcd")
