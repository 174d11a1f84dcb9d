"""`%%agent` and `%agent`, and the magics that compare, improve, review, undo, prune and give the status."""

from __future__ import annotations

import importlib.util
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, line_cell_magic, line_magic, magics_class, no_var_expand
from IPython.display import display
from traitlets import CaselessStrEnum, Dict, Float, Int, List, Unicode, Union

from ..._agent import Agent, runner_of
from ..._core.errors import AgentError, BadInput, StoppedError
from ..._core.tools.catalog import tool_list
from ..._core.transcript import Json
from ..._requests.assigned import assigned_by_code
from ..._requests.defaults import CONFIRM_USD, Defaults, default_cache
from ..._requests.request import Outcome
from ..._requests.settings import CACHE_MODES, EFFORTS
from ..._runner import RunArguments, variable, wait_in_cell
from ..._turns.run import Run, lifecycle_of
from .flags import (
    COMPARE_FLAGS,
    FLAGS,
    IMPROVE_FLAGS,
    REVIEW_FLAGS,
    VARIANT_FLAGS,
    flag_help,
    parse_compare_line,
    parse_line,
    parse_undo_line,
    refuse_flags_in,
)
from .history import MagicUse, own_copy
from .schema_names import schema_named

if TYPE_CHECKING:
    from ..._rows.job import MapArguments
    from ..export.maps import MapResult

_OPTIONS = ("model", "effort", "system_prompt", "max_turns", "max_budget_usd", "tools", "allowed_tools", "cache")
_MAP_ARGUMENTS = ("concurrency", "inputs", "sample", "seed", "explode", "batch", "pack", "limit")
_FLAG_NAMES = {"allowed_tools": "--allow", "tools": "--tools", "model": "--model"}


def _names(help: str) -> Any:
    return Union([List(Unicode()), Unicode()], default_value=None, allow_none=True, help=help).tag(config=True)


@magics_class
class AgentMagics(Magics):
    """Set defaults with `%config AgentMagics.<name> = ...`. `_agent` follows them too. A flag overrides them."""

    model = Unicode(None, allow_none=True, help="The model's name or id.").tag(config=True)
    effort = CaselessStrEnum(EFFORTS, None, allow_none=True, help="How hard the model thinks.").tag(config=True)
    system = Unicode(None, allow_none=True, help="Replaces the system prompt.").tag(config=True)
    max_turns = Int(None, allow_none=True, help="The most model requests for a cell.").tag(config=True)
    max_budget_usd = Float(None, allow_none=True, help="The most that a cell may spend.").tag(config=True)
    tools = _names("The tools that exist.")
    allow = _names("The tools that run without asking. If unset, AGENT_NOTEBOOK_ALLOW.")
    cache = CaselessStrEnum(CACHE_MODES, None, allow_none=True, help="If unset, AGENT_NOTEBOOK_CACHE, or auto.").tag(
        config=True
    )
    backend = CaselessStrEnum(("pandas", "polars"), "pandas", help="The kind of frame that -o binds.").tag(config=True)
    confirm_usd = Float(CONFIRM_USD, allow_none=True, help="A map estimated to cost more asks first.").tag(config=True)
    options = Dict(help="Other arguments of Agent, such as setting_sources or context.").tag(config=True)

    def __init__(self, shell: Any, agent: Agent) -> None:
        super().__init__(shell)
        self.own_agent = agent
        self.history: list[MagicUse] = []
        self._namespace: Json = shell.user_ns
        self._bound_by: dict[str, object] = {}  # the run or map that was last told to bind each name

    @no_var_expand
    @line_cell_magic
    def agent(self, line: str, cell: str | None = None) -> Any:
        with _usage_errors():
            flags, rest = parse_line(line)
            if rest and cell and cell.strip():
                raise BadInput(f"{rest!r} is not a flag. Put the prompt below the first line, and quote any value.")
            if cell and line.split()[-1:] != ["--"]:
                refuse_flags_in(cell)
            prompt = rest or (cell or "").removesuffix("\n").removesuffix("\r")
            agent, overrides = self._agent(flags), self._overrides(flags)
            schema = schema_named(flags["schema"], self._namespace, self.backend) if "schema" in flags else None
            if self.backend == "polars" and not importlib.util.find_spec("polars"):
                raise BadInput("The backend is polars, which is not installed. Run %pip install polars.")
            _check_combination(flags)
            if "map" in flags:
                frame = self._map(agent, prompt, schema, flags, overrides)
                return frame if frame is None else self._unless_shown(frame, is_cell_magic=cell is not None)
            arguments = RunArguments(
                prompt,
                flags.get("inputs"),
                schema,
                overrides=overrides,
                fresh="new" in flags,
                out=flags.get("out"),
                cells=flags.get("cells"),
            )
            run = runner_of(agent).start(arguments, then=lambda run: self._finish(agent, prompt, run, flags))
        return run if cell is None else None

    agent.__doc__ = f"Ask an agent. The cell, or the rest of the line, is the prompt.\n\n{flag_help()}"

    @no_var_expand
    @cell_magic
    def agent_compare(self, line: str, cell: str) -> Any:
        from .compare import comparison_for

        with _usage_errors():
            flags, frame_name = parse_compare_line(line)
            if refuses_flags := line.split()[-1:] != ["--"]:
                refuse_flags_in(cell, COMPARE_FLAGS)
            runner, overrides = runner_of(self._agent(flags)), self._overrides(flags)

            def options_of(name: str) -> Json:
                its = flags | {"using": name}
                given = self._overrides(its)
                return runner_of(self._agent(its)).options_for_variant(given) | {
                    "allowed_tools": given["allowed_tools"]
                }

            contest, arguments = comparison_for(
                flags,
                frame_name,
                cell,
                overrides,
                self._namespace,
                self.backend,
                options_of,
                refuses_flags=refuses_flags,
            )
            return self._measure(
                lambda: runner.compare(contest, replace(arguments, confirm_usd=self.confirm_usd)),
                flags,
                "comparison",
                lambda it: it.rows["answer"].notna().any() or it.rows["error"].isna().any(),
            )

    agent_compare.__doc__ = (
        "Compare prompts and models, over the rows of a frame if one is named. A line `--- name` opens each prompt,"
        f" and can give it its own {', '.join(VARIANT_FLAGS)}.\n\n{flag_help(COMPARE_FLAGS)}"
    )

    @no_var_expand
    @cell_magic
    def agent_improve(self, line: str, cell: str) -> Any:
        from .compare import improvement_for

        with _usage_errors():
            flags, frame_name = parse_compare_line(line, IMPROVE_FLAGS)
            if is_checked := line.split()[-1:] != ["--"]:
                refuse_flags_in(cell, IMPROVE_FLAGS, "Flags go on the first line, after %%agent_improve")
            runner, overrides = runner_of(self._agent(flags)), self._overrides(flags)
            tuition, contest, arguments = improvement_for(
                flags, frame_name, cell, overrides, self._namespace, self.backend, refuses_names=is_checked
            )
            return self._measure(
                lambda: runner.improve(tuition, contest, replace(arguments, confirm_usd=self.confirm_usd)),
                flags,
                "improvement",
                lambda it: len(it.history) > 0,
            )

    agent_improve.__doc__ = (
        "Have the cell's prompt rewritten from its mistakes, and test the result on rows that were held out:"
        f" `%%agent_improve FRAME`, with --truth, --score or --judge.\n\n{flag_help(IMPROVE_FLAGS)}"
    )

    @no_var_expand
    @line_magic
    def agent_review(self, line: str) -> Any:
        from ..review.review import Review
        from .review import parse_review_line, review_arguments

        with _usage_errors():
            flags, words = parse_review_line(line)
            home = runner_of(self.own_agent).host.home
            review = Review(**review_arguments(flags, words, self._namespace, home, self.backend))
        self._namespace["_review"] = review
        if "out" in flags:
            self._namespace[flags["out"]], self._bound_by[flags["out"]] = review, None
        shell: Any = self.shell
        if re.search(rf"=\s*%agent_review\s+{re.escape(line.strip())}", shell.history_manager.input_hist_raw[-1]):
            return review  # it shows when the variable is displayed
        display(review)
        return None

    agent_review.__doc__ = (
        "Label or correct a frame's rows, one at a time: `%agent_review FRAME FIELD...`. It asks no model."
        f"\n\n{flag_help(REVIEW_FLAGS)}"
    )

    @no_var_expand
    @line_magic
    def agent_undo(self, line: str) -> None:
        """Take back the last turn, or the last N: variables, files and the conversation. It takes `--using NAME`."""
        with _usage_errors():
            flags, count = parse_undo_line(line)
            self._agent(flags).undo(count)

    @line_magic
    def agent_status(self, line: str) -> None:
        """Show the model, credentials, records, batches, turns, cost, versions, and anything misconfigured."""
        from .status import status_text

        with _usage_errors():
            flags, _ = parse_line(line)
            agent = self._agent(flags)
        print(status_text(runner_of(agent), lambda: self._overrides(flags)))

    @no_var_expand
    @line_magic
    def agent_prune(self, line: str) -> None:
        """List the records not used for 30 days, ask, and drop them: `%agent_prune [DAYS] [--yes] [--using NAME]`."""
        from .records import parse_prune_line, prune

        with _usage_errors():
            flags, days, confirmed = parse_prune_line(line)
            runner = runner_of(self._agent(flags))
            folder = runner.settings(self._overrides(flags)).cache_dir
        prune(folder, days, runner.host, confirmed=confirmed)

    def defaults(self) -> Defaults:
        cache = self.cache or default_cache()
        values = (self.model, self.effort, self.system, self.max_turns, self.max_budget_usd, self.tools, None, cache)
        options = self.options | {key: value for key, value in zip(_OPTIONS, values, strict=True) if value is not None}
        return Defaults(options | {"allowed_tools": self._allowed(options)}, self.confirm_usd, self.backend)

    def _allowed(self, options: Json, flag: str = "") -> list[str]:
        functions = [function.__name__ for function in options.get("functions", ())]
        standing = os.environ.get("AGENT_NOTEBOOK_ALLOW", "") if self.allow is None else self.allow
        allowed = [
            *tool_list(options.get("allowed_tools") or (), functions, "allowed_tools"),
            *tool_list(standing, functions, "AGENT_NOTEBOOK_ALLOW" if self.allow is None else "AgentMagics.allow"),
            *tool_list(flag, functions, "--allow"),
        ]
        return list(dict.fromkeys(allowed))

    def _agent(self, flags: Json) -> Agent:
        agent = variable(flags["using"], self._namespace) if "using" in flags else self.own_agent
        if not isinstance(agent, Agent):
            raise BadInput(f"--using needs an Agent, and {flags['using']} is a {type(agent).__name__}.")
        return agent

    def _overrides(self, flags: Json) -> Json:
        """An agent given with --using keeps its own options, apart from flags and the settings for unattended runs."""
        agent, overrides = self._agent(flags), {key: flags[key] for key in _OPTIONS if key in flags}
        if agent is not self.own_agent and (self.cache or os.environ.get("AGENT_NOTEBOOK_CACHE")):
            overrides.setdefault("cache", self.cache or default_cache())
        overrides["allowed_tools"] = self._allowed(runner_of(agent).options, flags.get("allowed_tools", ""))
        if "append_system" in flags:
            overrides["append_system"] = flags["append_system"]
        if "no_context" in flags:
            overrides["context"] = False
        if "continue" in flags:
            overrides["rewind"] = False
        return overrides

    def remember(self, run: Run) -> None:
        self._namespace["_run"] = run
        self._namespace.setdefault("_agent", self.own_agent)  # %reset removes it

    def _note_use(
        self,
        agent: Agent,
        flags: Json,
        prompt: str,
        run: Run | None,
        bound: Callable[[], Any],
        was_kept: Callable[[], bool] = lambda: False,
        is_running: Callable[[], bool] = lambda: False,
    ) -> None:
        if cell := runner_of(agent).host.current_cell():
            if cell.id:  # an earlier map of this cell would only hold on to its frame
                self.history = [
                    use for use in self.history if use.run or use.cell_id != cell.id or use.execution == cell.execution
                ]
            self.history.append(
                MagicUse(cell.id, cell.execution, agent, flags, prompt, run, bound, is_running, was_kept)
            )

    def _finish(self, agent: Agent, prompt: str, run: Run, flags: Json) -> None:
        self.remember(run)
        runner, name, backend, tolerant = runner_of(agent), flags.get("out"), self.backend, "no_raise_error" in flags

        as_typed: Outcome | None = None
        is_kept = False

        def result(outcome: Outcome | None = None) -> Any:
            return _as_frame(outcome or lifecycle_of(run).result, backend) if "schema" in flags else run.answer

        def is_made_by_code(name: str) -> bool:
            works_here = runner.options.get("namespace") is None or runner.options["namespace"] is self._namespace
            transcript = lifecycle_of(run).transcript
            return (
                "schema" not in flags
                and works_here
                and assigned_by_code(name, self._namespace, transcript, runner.host)
            )

        def bind() -> None:
            nonlocal as_typed, is_kept
            if (outcome := lifecycle_of(run).result) and not outcome.shown:
                as_typed = replace(outcome, own=own_copy(outcome.own))
            is_kept = bool(name and is_made_by_code(name))
            # A background run must not overwrite what a later run was told to bind.
            if name and run.status == "done" and self._bound_by[name] is run and not is_kept:
                runner.bind(run, self._namespace, name, result())

        self._note_use(agent, flags, prompt, run, lambda: result(as_typed), lambda: is_kept)
        if name:
            self._bound_by[name] = run
        if "bg" in flags:
            if name:
                runner.bind(run, self._namespace, name, None, for_now=True)
            return lifecycle_of(run).at_end(bind)
        try:
            with _tolerated(tolerant):
                wait_in_cell(run, raises=not tolerant)
        finally:
            if name and tolerant and run.status != "done":
                runner.bind(run, self._namespace, name, None)
        bind()

    def _map(self, agent: Agent, prompt: str, schema: Any, flags: Json, overrides: Json) -> Any:
        from ..._rows.job import MapArguments
        from ..export.maps import MapResult

        frame, name = variable(flags["map"], self._namespace), flags.get("out")
        arguments = MapArguments(frame, prompt, schema, overrides=overrides, name=flags["map"], backend=self.backend)
        given = {key: flags[key] for key in _MAP_ARGUMENTS if key in flags}
        arguments = replace(arguments, confirm_usd=self.confirm_usd, out=name, **given)
        ended: list[MapResult] = []
        arguments = replace(arguments, on_end=lambda end: ended.append(MapResult.of(end)))
        if "bg" in flags:
            return self._start_map(agent, arguments, flags, ended)
        result = None
        try:
            with _tolerated("no_raise_error" in flags):
                try:
                    result = runner_of(agent).map(arguments)
                except (AgentError, KeyboardInterrupt) as error:
                    result = getattr(error, "frame", None)
                    raise
        finally:
            if name and result is not None and _may_replace(self._namespace.get(name), ended[0]):
                self._namespace[name], self._bound_by[name] = result, None
            if result is not None:
                self._note_use(agent, flags, prompt, None, lambda: ended[0])
        return None if name else result

    def _measure(self, job: Callable[[], Any], flags: Json, so_far: str, has_answers: Callable[[Any], bool]) -> Any:
        """If `job` ends early, its error's attribute `so_far` is bound. With no answers, it replaces nothing."""
        result, name = None, flags.get("out")
        try:
            with _tolerated("no_raise_error" in flags):
                try:
                    result = job()
                except (AgentError, KeyboardInterrupt) as error:
                    result = getattr(error, so_far, None)
                    raise
        finally:
            if name and result is not None and (self._namespace.get(name) is None or has_answers(result)):
                self._namespace[name], self._bound_by[name] = result, None
        return None if name else result

    def _unless_shown(self, frame: Any, *, is_cell_magic: bool) -> Any:
        """A page already shows a map's rows. As the cell's result they would show again, so they go only to `_`."""
        shell: Any = self.shell
        last_line = shell.history_manager.input_hist_raw[-1].rstrip().rpartition("\n")[2]
        if not (runner_of(self.own_agent).host.has_page and (is_cell_magic or last_line.startswith("%agent "))):
            return frame
        shell.displayhook.update_user_ns(frame)
        return None

    def _start_map(self, agent: Agent, arguments: MapArguments, flags: Json, ended: list[MapResult]) -> None:
        name, claim, before = flags.get("out"), object(), None

        def started() -> None:
            nonlocal before
            self._note_use(agent, flags, arguments.prompt, None, lambda: ended[0], is_running=lambda: not ended)
            if name:
                before = self._namespace.get(name)
                self._namespace[name], self._bound_by[name] = None, claim

        def bind(frame: Any) -> None:
            if name and self._bound_by[name] is claim:
                self._namespace[name] = frame if _may_replace(before, ended[0]) else before

        runner_of(agent).start_map(arguments, started, bind)


def _may_replace(held: Any, result: MapResult) -> bool:
    """A map in which no row was done, as with a misspelt model, must not cost the user an earlier result."""
    return held is None or not result.rows or result.unanswered < len(result.rows)


def _as_frame(outcome: Outcome | None, backend: str) -> Any:
    from ..._values.tables.table import Table

    if outcome and (outcome.computed or isinstance(outcome.value, Table)):
        return getattr(outcome.frame_source, f"to_{backend}")()
    return outcome.value if outcome else None


def _check_combination(flags: Json) -> None:
    names = {flag.key: name for name, flag in FLAGS.items()}
    inputs = [name.partition(":")[0] for name in flags.get("inputs", ())]
    if flags.get("out") in inputs and flags.keys() & {"bg", "no_raise_error"}:
        raise BadInput(f"-o {flags['out']} would set the input to None if the run failed. Use another name.")
    if "map" in flags:
        for key in flags.keys() & {"new", "continue", "cells"}:
            raise BadInput(f"{names[key]} does not go with --map, whose rows stand alone. Remove it.")
        if {"limit", "sample"} <= flags.keys():
            raise BadInput("--limit takes the first rows, and --sample takes random ones. Keep one of the two.")
        if "bg" in flags and flags["map"] == flags.get("out"):
            raise BadInput(f"With --bg, -o {flags['out']} would set the input to None until the end. Use another name.")
        if "seed" in flags and "sample" not in flags:
            raise BadInput("--seed goes with --sample. Add --sample N, or remove it.")
        for key, rows in (("limit", "its first rows"), ("sample", "a sample")):
            if key in flags and flags["map"] == flags.get("out"):
                raise BadInput(
                    f"With {names[key]}, -o {flags['out']} would replace the input with {rows}. Use another name."
                )
    else:
        for key in flags.keys() & {"concurrency", "limit", "sample", "seed", "explode", "batch", "pack"}:
            raise BadInput(f"{names[key]} goes with --map. Add --map NAME, or remove it.")


@contextmanager
def _usage_errors() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        option, space, rest = str(error).partition(" ")
        raise UsageError(_FLAG_NAMES.get(option, option) + space + rest) from None


@contextmanager
def _tolerated(tolerate: bool) -> Iterator[None]:
    try:
        yield
    except AgentError as error:
        if not tolerate or isinstance(error, StoppedError):
            raise
