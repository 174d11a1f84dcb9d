"""`Agent`: one conversation, and the options that its runs start from."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from types import EllipsisType
from typing import TYPE_CHECKING, Any

from ._core.errors import BadInput
from ._hosts.current import current_host
from ._runner import Inputs, RunArguments, Runner, wait_in_cell
from ._turns.run import Run
from ._turns.tool_call import ToolCall

if TYPE_CHECKING:
    from ._measure.comparison import Comparison
    from ._measure.improve.improvement import Improvement
    from ._rows.trial import Trial


class Agent:
    """A conversation with an agent. `sdk_options` are `ClaudeAgentOptions` fields, laid over safe defaults.

    Args:
        functions: Typed, documented functions, sync or async, that the agent may call.
        approve: Decides in the user's place whether a call that needs approval may run.
        namespace: The variables that the agent sees and runs code on. In IPython, the user's by default.
        context: Whether to send an outline of those variables, and the error of a cell that just failed.
        cache: "auto", "update", "pinned", "refresh", "only" or "off": whether answers are recorded and replayed.
            By default the rows of maps and comparisons are, and turns are not.
        cache_dir: Where the records are. By default `.agent_notebook`, beside the notebook.
        undo: Whether to keep copies of what the agent changes, so that it can be taken back.
    """

    def __init__(
        self,
        *,
        functions: Iterable[Callable[..., Any]] = (),
        approve: Callable[[ToolCall], bool] | None = None,
        namespace: dict[str, Any] | None = None,
        context: bool = True,
        cache: str | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        undo: bool = True,
        **sdk_options: Any,
    ) -> None:
        ours = {"approve": approve, "namespace": namespace, "context": context, "cache": cache, "cache_dir": cache_dir}
        functions = [functions] if callable(functions) else list(functions)
        self._runner = Runner({"functions": functions, "undo": undo, **ours, **sdk_options}, current_host())

    @property
    def runs(self) -> list[Run]:
        """Every run so far, including those that a re-run set aside."""
        return list(self._runner.runs)

    @property
    def cost_usd(self) -> float:
        """The estimated cost of all that this agent has done."""
        return self._runner.cost_usd

    def run(
        self,
        prompt: str,
        *,
        inputs: Inputs = None,
        schema: Any = None,
        cells: int | str | None = None,
        display: bool = True,
        **overrides: Any,
    ) -> Run:
        """Run to the end and return the `Run`, or raise `AgentError`.

        Args:
            inputs: Variables to attach, as names or a dict. A part of each is sent; for "name:200", that many random
                rows; for "name:all", the whole.
            schema: The form of the answer, or a class such as `pd.DataFrame` for an object that the agent computes.
            cells: How many of the cells above to send with their outputs, or "all".
            overrides: Options for this run only, such as `model`, or `append_system` to add to the system prompt.
        """
        arguments = RunArguments(prompt, inputs, schema, display, overrides, cells=cells)
        return self._runner.start(arguments, then=wait_in_cell)

    def start(
        self,
        prompt: str,
        *,
        inputs: Inputs = None,
        schema: Any = None,
        cells: int | str | None = None,
        display: bool = True,
        **overrides: Any,
    ) -> Run:
        """Like `run`, but returns at once. Runs of one agent take turns."""
        return self._runner.start(RunArguments(prompt, inputs, schema, display, overrides, cells=cells))

    def map(
        self,
        frame: Any,
        prompt: str,
        *,
        schema: Any = None,
        concurrency: int | None = None,
        executor: Executor | None = None,
        inputs: Inputs = None,
        sample: int | None = None,
        seed: int = 0,
        explode: bool = False,
        batch: bool = False,
        pack: int = 1,
        limit: int | None = None,
        confirm_usd: float | EllipsisType | None = ...,
        trial: Trial | None = None,
        display: bool = True,
        **overrides: Any,
    ) -> Any:
        """Run `prompt`, with its `{column}` placeholders filled in, once for each row, and return a new frame.

        Rows are independent of each other and of the conversation. A row that fails has its reason in `agent_error`.
        If the job ends early, the `AgentError` holds the rows done so far in `frame`. Each row is recorded as it
        finishes, unless `cache="off"`, so calling again asks only for the rest.

        Args:
            concurrency: The most rows in flight. By default a direct job finds its own, up to 128; others have 4.
            inputs: Variables to attach to every row, as for `run`.
            sample: Take only this many random rows. With the same `seed`, a larger sample holds a smaller one.
            explode: Ask for a list of the items that `schema` describes, and give each a row of the result.
            batch: Use Message Batches: half the price, within 24 hours. If interrupted, call again to collect.
            pack: Ask for this many rows in one request, which costs less. Some are also asked singly, as a check.
            limit: Take only the first rows.
            confirm_usd: The estimated cost past which the job needs a yes: $5, or what `%config` says. None never asks.
            trial: Comes with `**comparison.best`, and keeps the truth columns from the model. Where
                several agents were compared, it has the map use the leader's.
        """
        from ._rows.job import MapArguments

        defaults = self._runner.defaults()
        arguments = MapArguments(
            frame,
            prompt,
            schema,
            concurrency,
            executor,
            display,
            overrides,
            inputs=inputs,
            sample=sample,
            seed=seed,
            explode=explode,
            batch=batch,
            pack=pack,
            backend=defaults.backend,
            limit=limit,
            confirm_usd=defaults.confirm_usd if confirm_usd is ... else confirm_usd,
            trial=trial,
        )
        return self._runner.map(arguments)

    def compare(
        self,
        frame: Any,
        prompts: Mapping[str, str | Mapping[str, Any]] | Sequence[str | Mapping[str, Any]] | str,
        *,
        schema: Any = None,
        truth: str | Mapping[str, str] | None = None,
        score: Callable[[Any, Any], Any] | None = None,
        judge: str | None = None,
        metric: str | None = None,
        models: Sequence[str] | None = None,
        repeats: int = 1,
        pack: int = 1,
        sample: int | None = None,
        seed: int = 0,
        concurrency: int | None = None,
        executor: Executor | None = None,
        inputs: Inputs = None,
        limit: int | None = None,
        confirm_usd: float | EllipsisType | None = ...,
        display: bool = True,
        **overrides: Any,
    ) -> Comparison:
        """Run each prompt on each model, over the same rows, and say which is better. The rest is as for `map`.

        If it ends early, the error holds the `comparison` so far.

        Args:
            frame: The rows. With None, each variant answers once, side by side.
            prompts: A dict of names and prompts, a list, or one prompt. In place of a prompt, a dict gives it with
                settings of its own: "prompt", "model", "effort", "system_prompt", "schema", "pack" and "agent".
            truth: The column with the right answers, or a dict of fields and columns. The model never sees it.
            score: A function of a row and its answer. It returns a bool, a number, or None to leave the row out.
            judge: A rubric, by which this agent's own model scores each answer from 0 to 1.
            metric: With `truth`: "accuracy", "f1", "precision", "recall", "macro-f1" or "mae". "f1:spam" names a class.
            repeats: How many times each row is asked, to measure consistency.
        """
        from ._measure.plan import Contest
        from ._rows.job import MapArguments

        arguments = MapArguments(
            frame,
            "",
            schema,
            executor=executor,
            display=display,
            overrides=overrides,
            inputs=inputs,
            sample=sample,
            seed=seed,
            pack=pack,
            limit=limit,
            confirm_usd=self._runner.defaults().confirm_usd if confirm_usd is ... else confirm_usd,
        )

        def options_of(agent: object) -> dict[str, Any]:
            if not isinstance(agent, Agent):
                raise BadInput(f"A variant's agent must be an Agent, and this one is a {type(agent).__name__}.")
            return runner_of(agent).options_for_variant(overrides)

        contest = Contest(prompts, models, truth, score, judge, repeats, concurrency, metric, options_of)
        return self._runner.compare(contest, arguments)

    def improve(
        self,
        frame: Any,
        prompt: str,
        *,
        teacher: str | None = None,
        holdout: float = 0.4,
        rounds: int = 8,
        confirm_usd: float | EllipsisType | None = ...,
        **as_for_compare: Any,
    ) -> Improvement:
        """Have `prompt` rewritten from its mistakes, and compare the result with it on rows that were held out.

        It needs a `truth`, a `score` or a `judge`. If it ends early, the error holds the `improvement` so far.

        Args:
            teacher: The model that rewrites the prompt; by default the agent's own. It sees only training rows.
            holdout: The share of the rows that is kept for the final comparison. `seed` decides which.
            rounds: The most prompts to try.
        """
        from ._measure.improve.job import Tuition
        from ._measure.plan import Contest
        from ._rows.job import MapArguments

        def taken(*names: str) -> dict[str, Any]:
            return {name: as_for_compare.pop(name) for name in names if name in as_for_compare}

        contest = Contest(prompt, **taken("models", "truth", "score", "judge", "repeats", "concurrency", "metric"))
        rows = taken("schema", "executor", "display", "inputs", "sample", "seed", "pack", "limit")
        confirm_usd = self._runner.defaults().confirm_usd if confirm_usd is ... else confirm_usd
        arguments = MapArguments(frame, "", overrides=as_for_compare, confirm_usd=confirm_usd, **rows)
        return self._runner.improve(Tuition(teacher, holdout, rounds), contest, arguments)

    def undo(self, turns: int = 1) -> None:
        """Take back the last turns: their variables, files and place in the conversation. It shows what it restored.

        Whatever has changed since the agent left it is kept, and named. A run that is still going is stopped first.
        """
        self._runner.host.tell(self._runner.undo(turns))

    def reset(self) -> None:
        """Make the next run start a new conversation."""
        self._runner.memory.conversation.reset()

    def close(self) -> None:
        """Stop any run and end the agent's process. A later run starts another, and the conversation goes on."""
        self._runner.close()

    def __enter__(self) -> Agent:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Agent: {len(self.runs)} runs, est. ${self.cost_usd:.4f}>"


def runner_of(agent: Agent) -> Runner:
    """For the faces. A function, since whatever an `Agent` offers is public."""
    return agent._runner  # noqa: SLF001
