"""An engine that answers from a function, for tests of what lies above the engines. It starts no process."""

import inspect

from agent_notebook._hosts.current import current_host
from agent_notebook._output.render.plain import run_text
from agent_notebook._requests.request import Reply
from agent_notebook._rows.job import MapArguments, MapJob


class CannedEngine:
    """`respond(prompt)`, sync or async, gives text or a structured answer, or raises a `Failure`."""

    can_stop_rows = True

    def __init__(self, respond, cost_usd=0.0):
        self.respond, self.cost_usd = respond, cost_usd
        self.prompts, self.in_flight, self.most_in_flight, self.closed = [], 0, 0, False

    async def ask(self, request, lifecycle):
        self.prompts.append(request.prompt)
        self.see(request)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        lifecycle.transcript.set_scripted(True)
        lifecycle.transcript.set_model("canned")
        lifecycle.transcript.add_spent(self.cost_usd, {})
        try:
            answer = self.respond(request.prompt)
            answer = await answer if inspect.isawaitable(answer) else answer
        finally:
            self.in_flight -= 1
        return Reply(answer) if isinstance(answer, str) else Reply(structured=answer)

    def see(self, request):
        pass

    def withdraw(self):
        pass

    def close(self):
        self.closed = True


def map_job(frame, prompt="{value}", schema=None, concurrency=4, **options):
    options.setdefault("confirm_usd", 10**6)  # canned rows are free, but are estimated like any others
    own = {name: options.pop(name) for name in MapArguments.__annotations__ if name in options}
    arguments = MapArguments(frame, prompt, schema, concurrency, display=False, overrides=options, **own)
    return MapJob(arguments, {}, current_host())


def shown_map(engine, *arguments, **options):
    """The frame, and the output as plain text."""
    job = map_job(*arguments, **options)
    return job.run(engine), run_text(job.transcript)


def run_map(*arguments, **options):
    return shown_map(*arguments, **options)[0]
