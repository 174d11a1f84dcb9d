"""`%agent_export`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class, no_var_expand

from ..._agent import Agent, runner_of
from ..._core.errors import BadInput
from ..._core.limits import one_line, plural
from ..._core.transcript import Notice
from ..._hosts.document import Document
from ..._turns.run import lifecycle_of
from .flags import parse_line
from .history import MagicUse
from .magics import AgentMagics

if TYPE_CHECKING:
    from ..export.notebook import Export, KernelHistory
    from ..export.statements import Magic
    from ..export.turns import AskedTurn, Use

_MARKS_LISTED = 10


@magics_class
class ExportMagics(Magics):
    def __init__(self, shell: Any, agent_magics: AgentMagics) -> None:
        super().__init__(shell)
        self._agent_magics, self._shell = agent_magics, shell
        self._namespace, self._transform = shell.user_ns, shell.transform_cell

    @no_var_expand
    @line_magic
    def agent_export(self, line: str) -> None:
        """Write a notebook that runs without this package: `%agent_export PATH [--overwrite]`."""
        from ..export import target
        from ..export.notebook import export  # nbformat is slow to import

        host = runner_of(self._agent_magics.own_agent).host
        try:
            path, overwrite = target.read_line(line)
            if not target.may_write(path, host, overwrite=overwrite):
                return host.tell([Notice(f"Nothing was written, and {path} is as it was.")])
            document = host.read_document()
            if document is None:
                raise BadInput("There are no cells to export here. Use %agent_export in a notebook.")
            written = export(self._session(document))
            target.write(path, written.text)
        except BadInput as error:
            raise UsageError(str(error)) from None
        host.tell(_account(path, written, document))

    def _session(self, document: Document) -> KernelHistory:
        from ..export.notebook import KernelHistory
        from ..export.target import notebook_name

        history = self._agent_magics.history
        held = [value for value in list(self._namespace.values()) if issubclass(type(value), Agent)]
        agents = dict.fromkeys([self._agent_magics.own_agent, *(use.agent for use in history), *held])
        turns = [turn for agent in agents for turn in list(runner_of(agent).runs.values())]
        name = notebook_name(runner_of(self._agent_magics.own_agent).host)
        debts = [
            debt
            for runner in map(runner_of, agents)
            for turn in list(runner.runs.values())
            for debt in runner.memory.journals.debts_of(turn)
        ]
        unrestored = [debt.change.name for debt in debts if debt.change.stands(sees_cells=True)]
        return KernelHistory(
            document.cells,
            list(map(self._use, history)),
            turns,
            self._namespace,
            self._transform,
            _asked_by,
            name,
            unrestored,
        )

    def _use(self, use: MagicUse) -> Use:
        from ..export.turns import AskedTurn, Use

        runner = runner_of(use.agent)
        own_namespace = runner.options.get("namespace")
        turn = runner.runs[use.run] if use.run else None
        works_here = own_namespace is None or own_namespace is self._namespace
        outcome = lifecycle_of(use.run).result if use.run else None
        is_cast = bool(outcome and outcome.computed)
        # While a cell runs, newer versions of IPython already count the next one.
        ahead = self._shell.execution_count - (len(self._shell.history_manager.input_hist_raw) - 1)
        return Use(
            use.cell_id,
            use.execution - ahead,
            AskedTurn(use.flags, use.prompt.strip()),
            turn,
            use.bound,
            works_here,
            is_cast,
            use.was_kept(),
            use.is_running(),
        )


def _asked_by(magic: Magic) -> AskedTurn:
    from ..export.turns import AskedTurn

    try:
        flags, rest = parse_line(magic.line)
    except BadInput:
        return AskedTurn({}, f"{magic.line}\n{magic.body or ''}".strip())
    return AskedTurn(flags, (rest or magic.body or "").strip())


def _account(path: Path, written: Export, document: Document) -> list[Notice]:
    source = "the open notebook" if document.is_open else "what this kernel ran (so with no Markdown or unrun cells)"
    counts = f"{plural(written.cell_count, 'cell')}, with {plural(written.prompt_count, 'prompt')} carried over"
    marked = f"It has {plural(len(written.marks), 'mark')}:" if written.marks else "Nothing had to be marked."
    lines = [f"Cell {number}: {one_line(re.sub('`+', '', text), 400)}" for number, text in written.marks]
    notices = [Notice(f"Wrote {path} from {source}: {counts}. {marked}")]
    notices += [Notice(line, warning=True) for line in lines[:_MARKS_LISTED]]
    if rest := lines[_MARKS_LISTED:]:
        notices.append(Notice(f"And {len(rest):,} more.", warning=True, detail="\n".join(rest)))
    return notices
