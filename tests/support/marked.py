"""A comparison's standings from answers that are at hand, with nothing asked."""

import pandas as pd

from agent_notebook._hosts.current import current_host
from agent_notebook._measure.job import CompareJob
from agent_notebook._measure.plan import Contest
from agent_notebook._records.row_log import RowFacts
from agent_notebook._requests.request import Outcome
from agent_notebook._rows.job import MapArguments

FACTS = RowFacts(0.001, 1.0, "model")


def standings_of(kind, truth, answers, metric, repeats=1):
    """`answers` has a list of each row's answer, for each variant and then each repeat."""
    frame = pd.DataFrame({"text": range(len(truth)), "label": truth})
    prompts = [f"{number} {{text}}" for number in range(len(answers) // repeats)]
    contest = Contest(prompts, truth="label", metric=metric, repeats=repeats)
    job = CompareJob(contest, MapArguments(frame, "", f"value: {kind}"), {}, current_host())
    for number, given in enumerate(answers):
        for row, value in enumerate(given):
            job._marker.mark((*divmod(number, repeats), [row]), Outcome({"value": value}, {"value": value}), FACTS)
    return job._rank(is_running=False)[1]
