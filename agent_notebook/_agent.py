"""`Agent`: one conversation, and the options that its runs start from."""

from __future__ import annotations

import asyncio
import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

from . import _shared_loop as shared_loop
from ._errors import BadInput, did_you_mean
from ._hosts import errands
from ._hosts.cells import current_cell, current_shell, watch_cells
from ._limits import INPUTS
from ._records.dependencies import Dependencies
from ._run import Run
from ._runs.conversation import Turn
from ._runs.process import import_sdk
from ._runs.tool_call import ToolCall
from ._runs.turn import Shared, TurnTaker
from ._settings import Settings, check_prompt, read_settings
from ._transcript import Json, Notice, Summary, Transcript
from ._variables.context import gather, previous_error

Inputs = Mapping[str, Any] | Iterable[str] | None
_REPLAYS_FIRST_SECONDS = 2  # importing the SDK would slow down a Run All that only replays


class Agent:
    """A conversation with an agent. `sdk_options` are `ClaudeAgentOptions` fields, laid over safe defaults.

    Args:
        functions: Typed, documented functions, sync or async, that the agent may call.
        approve: Decides in the user's place whether a call that needs approval may run.
        namespace: The variables that the agent sees and runs code on. In IPython, the user's by default.
        context: Whether to send an outline of those variables, and the error of a cell that just failed.
        cache: "auto", "refresh", "only" or "off": whether finished turns are recorded and replayed.
        cache_dir: Where the records are. By default `.agent_notebook`, beside the notebook.
    """

    def __init__(
        self,
        *,
        functions: Iterable[Callable[..., Any]] = (),
        approve: Callable[[ToolCall], bool] | None = None,
        namespace: dict[str, Any] | None = None,
        context: bool = True,
        cache: str = "off",
        cache_dir: str | os.PathLike[str] | None = None,
        **sdk_options: Any,
    ) -> None:
        ours = {"approve": approve, "namespace": namespace, "context": context, "cache": cache, "cache_dir": cache_dir}
        self._options: Json = {
            "functions": [functions] if callable(functions) else list(functions),
            **ours,
            **sdk_options,
        }
        read_settings(self._options)
        watch_cells()
        self._runs: list[Run] = []
        self._maps: list[Summary] = []
        self._shared = Shared()
        self._start_fresh = False
        self._last_request: tuple[str, Inputs, Any, Json] | None = None
        self._watchers: list[Callable[[Run], None]] = []
        weakref.finalize(self, _release, self._shared).atexit = False

    @property
    def runs(self) -> list[Run]:
        """Every run so far, including those that a re-run set aside."""
        return list(self._runs)

    @property
    def cost_usd(self) -> float:
        """The estimated cost of all that this agent has done."""
        spenders: list[Run | Summary] = [*self._runs, *self._maps]
        return sum(spender.cost_usd or 0.0 for spender in spenders)

    def run(
        self, prompt: str, *, inputs: Inputs = None, schema: Any = None, display: bool = True, **overrides: Any
    ) -> Run:
        """Run to the end and return the `Run`, or raise `AgentError`. `overrides` hold for this run only."""
        return self._start(prompt, inputs, schema, display, overrides, then=finish)

    def start(
        self, prompt: str, *, inputs: Inputs = None, schema: Any = None, display: bool = True, **overrides: Any
    ) -> Run:
        """Like `run`, but returns at once. Runs of one agent take turns."""
        return self._start(prompt, inputs, schema, display, overrides)

    def map(
        self,
        frame: Any,
        prompt: str,
        *,
        schema: Any = None,
        concurrency: int = 4,
        executor: Executor | None = None,
        display: bool = True,
        **overrides: Any,
    ) -> Any:
        """Run `prompt`, with its `{column}` placeholders filled in, once for each row, and return a new frame.

        Rows are independent of each other and of the conversation. A row that fails has its reason in `agent_error`.
        If the job ends early, the `AgentError` holds the rows done so far in `frame`. Besides the options of `run`,
        `limit` takes only the first rows, and `confirm_usd` is the projected cost past which the job pauses to ask.
        """
        from ._map.start import map_rows

        options = self._options | overrides
        return map_rows(frame, prompt, schema, concurrency, executor, display, options, self._begin_map)

    def reset(self) -> None:
        """Make the next run start a new conversation."""
        self._start_fresh = True

    def close(self) -> None:
        """Stop any run and end the agent's process. A later run starts another, and the conversation goes on."""
        for run in reversed(self._runs):
            if run.status == "running":
                run.stop()
        shared_loop.submit(self._shared.process.close()).result()

    def __enter__(self) -> Agent:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Agent: {len(self._runs)} runs, est. ${self.cost_usd:.4f}>"

    def _settings(self, overrides: Json) -> Settings:
        return read_settings(self._options | overrides)

    def _start(
        self,
        prompt: str,
        inputs: Inputs,
        schema: Any,
        display: bool,
        overrides: Json,
        *,
        fresh: bool = False,
        in_cell: bool = True,
        replaces: Run | None = None,
        out: str | None = None,
        then: Callable[[Run], object] = lambda run: None,
    ) -> Run:
        settings, prompt = self._settings(overrides), check_prompt(prompt)
        if any(run._lifecycle is errands.running_owner() for run in self._runs):
            raise BadInput("Agent code cannot start a run on the agent that is running it. Use another Agent.")
        request = (prompt, inputs, schema, overrides)
        if schema is not None:
            from ._tables.schema import parse_schema

            schema = parse_schema(schema)
        cell = current_cell() if in_cell else None
        attached = _attached(inputs, settings.namespace or {})
        error = replaces._error_sent if replaces else previous_error(cell) if settings.context else ""
        context = gather(prompt, (settings.namespace or {}) if settings.context else {}, attached, error)
        dependencies = Dependencies.take(settings, attached, error, cell, out)
        turn = Turn(cell.id if cell else None, cell.execution if cell else None, fresh or self._start_fresh)
        if replaces:
            old = replaces._turn
            turn = Turn(old.cell_id, old.execution, old.fresh, replaces=old)
        run, self._start_fresh = Run(prompt, schema, turn), False
        run._error_sent = error
        run._shown_in = turn.execution if display else None
        with run._lifecycle.starting():
            self._runs.append(run)
            self._last_request = request
            for watcher in self._watchers:
                watcher(run)
            run._lifecycle.launch(TurnTaker(run, self._shared, settings, context, dependencies).take, display=display)
            then(run)
        return run

    def _begin_map(self, transcript: Transcript) -> None:
        self._maps.append(transcript.summary)
        # A cell that tried the prompt on one example often becomes the map, and then has no turn any more.
        if (cell := current_cell()) and not self._shared.one_at_a_time.locked():
            turn, rewind = Turn(cell.id, cell.execution), self._options.get("rewind", True)
            if rewound := self._shared.conversation.make_room(turn, rewind=rewind):
                transcript.add(Notice(rewound))

    def _retry(self) -> Run:
        if self._last_request is None:
            raise BadInput("There is no turn to retry yet. Ask something first.")
        prompt, inputs, schema, overrides = self._last_request
        if self._settings(overrides).cache == "auto":
            overrides = overrides | {"cache": "refresh"}
        self._runs[-1]._lifecycle.stop()
        return self._start(prompt, inputs, schema, False, overrides, in_cell=False, replaces=self._runs[-1])

    def _warm_up(self, overrides: Json) -> None:
        """Start the process that a run with these options would use, unless that run may well be a replay."""
        settings = self._settings(overrides)
        may_replay = settings.cache == "auto" and settings.cache_dir.exists()

        async def warm_up() -> None:
            await asyncio.sleep(_REPLAYS_FIRST_SECONDS * may_replay)
            await import_sdk()
            if not self._runs and not may_replay:
                await self._shared.process.ready(settings.setup(), [])

        if settings.cache != "only":
            shared_loop.submit(warm_up())


def finish(run: Run) -> Run:
    """Wait for `run` as the work of the current cell, which lets it add a cell below."""
    run._lifecycle.blocks_a_cell = current_cell() is not None
    try:
        return run.wait()
    finally:
        if run._lifecycle.proposals:
            current_shell().set_next_input("\n\n".join(run._lifecycle.proposals))


def _attached(inputs: Inputs, namespace: Mapping[str, Any]) -> Json:
    if not isinstance(inputs, Mapping):
        names = [] if inputs is None else [inputs] if isinstance(inputs, str) else inputs
        if not isinstance(names, list | tuple | set) or not all(isinstance(name, str) for name in names):
            raise BadInput("inputs takes names, or a dict of names and values, as in inputs={'sales': sales}.")
        inputs = {name: variable(name, namespace) for name in names}
    if len(inputs) > INPUTS:
        raise BadInput(f"There are {len(inputs):,} inputs, and the limit is {INPUTS}. Put them in one container.")
    return {str(name): value for name, value in inputs.items()}


def variable(name: str, namespace: Mapping[str, Any]) -> Any:
    if name not in namespace:
        hint = did_you_mean(name, map(str, namespace)) or " Run the cell that makes it."
        raise BadInput(f"There is no variable {name!r}.{hint}")
    return namespace[name]


def _release(shared: Shared) -> None:
    async def release() -> None:
        async with shared.one_at_a_time:
            await shared.process.close()

    if shared.process.knows is not None or shared.one_at_a_time.locked():
        shared_loop.submit(release())
