"""Reviews, and a scripted model whose skill depends on the prompt, for tests of comparisons."""

import re

import pandas as pd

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


def labeller_held_after(rows, gate):
    """It answers the first rows that it is asked about, whichever they are, and holds the others."""
    seen = {}

    def respond(request):
        seen.setdefault(number := number_in(request))
        return [block if list(seen).index(number) < rows else block.held(gate) for block in labeller(request)]

    return respond
