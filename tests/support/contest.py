"""Reviews, and a scripted model whose skill depends on the prompt, for tests of comparisons."""

import re
from contextlib import closing

import pandas as pd

from agent_notebook import Agent
from agent_notebook.testing import structured

MOOD = "mood: happy|angry"
PROMPTS = {"short": "Label: {text}", "careful": "Mind sarcasm. Label: {text}"}


def reviews(count=20):
    return pd.DataFrame({"text": [f"review {n}" for n in range(count)], "label": list(map(truth, range(count)))})


def truth(number):
    return ("happy", "angry")[number % 2]


def number_in(request):
    return int(re.search(r"review (\d+)", request.prompt)[1])


def labeller(request):
    """The careful prompt gets every tenth row wrong, and any other prompt every fifth."""
    number = number_in(request)
    is_wrong = number % (10 if "sarcasm" in request.prompt else 5) == 0
    return [structured({"mood": truth(number + is_wrong)})]


def hold_after(model, rows, gate, *, of):
    """Answer the rows that a comparison of so many reviews sends first, and hold the others.

    Requests that are in flight together arrive in any order, so the order comes from a run that sends one at a time.
    """
    model.respond = labeller
    with closing(Agent(cache="off")) as agent:
        agent.compare(reviews(of), "{text}", schema=MOOD, concurrency=1, display=False)
    first = set(map(number_in, model.requests[:rows]))
    model.requests.clear()
    model.respond = lambda it: [block if number_in(it) in first else block.held(gate) for block in labeller(it)]
