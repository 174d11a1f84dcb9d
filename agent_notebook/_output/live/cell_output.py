"""One output of the running cell that is updated later, in the only ways that are safe in VS Code.

- VS Code clears a cell late when it is run again, and then forgets the cell's latest display id, which may already be
  the new one. So an empty output follows ours, and it is that one whose id is forgotten.
- An update with other metadata makes it rewrite all the cell's outputs from a stale list. So the metadata is constant.
- An update after the cell has been run again brings the old output back. So none is sent.
- HTML that replaces a widget which is still being drawn is given no height. So a script has it measured again.
"""

from __future__ import annotations

from collections.abc import Callable

from IPython.display import DisplayHandle

from ..._core.transcript import Json
from .protocols import PageLink

_MEASURE_AGAIN = (
    "<script>for(let i=0;i<90;i++)setTimeout(()=>document.querySelectorAll('.output_container .anb-saved').forEach("
    "e=>e.closest('.output_container').offsetHeight||(e.style.paddingBottom=i%2?0:'1px')),100+i*500)</script>"
)


class CellOutput:
    """`home` is the cell. `cleared` is given its `execution` when it is run again."""

    def __init__(self, link: PageLink, widget_id: str, cleared: Callable[[str], None] = lambda execution: None) -> None:
        self._link, self._cleared, self._handle, self._is_cleared = link, cleared, DisplayHandle(), False
        self.home = link.output_home(self._note_cleared)
        # Not where nobody is there, nor for a page that is known to write the saved form itself.
        self._may_be_vscode = link.someone_can_type() and not link.front_end.keeps_outputs(self.home.get("session", ""))
        self._mark: Json = {"id": widget_id, "execution": self.home.get("execution", "")}

    def show(self, bundle: Json, *, is_updated: bool = True, **marks: object) -> None:
        self._mark |= marks
        send = self._link.cell_sender() if is_updated and self._may_be_vscode else None
        mark = {"agent_notebook": {"guard": True} | (self._mark if marks else {})}  # a stand-in's guard goes with it
        place = {"display_id": DisplayHandle().display_id}
        self._handle.display(bundle, metadata={"agent_notebook": self._mark}, raw=True)
        if send:  # not `display`, which first waits for the streams: ours is at risk until this arrives
            send("display_data", {"data": {"text/html": ""}, "metadata": mark, "transient": place})

    def update(self, bundle: Json) -> None:
        if self._may_be_vscode:
            bundle = bundle | {"text/html": bundle["text/html"].replace("<style>", _MEASURE_AGAIN + "<style>", 1)}
        if not self._is_cleared:
            self._handle.update(bundle, metadata={"agent_notebook": self._mark}, raw=True)

    def _note_cleared(self, execution: str) -> None:
        self._is_cleared = True
        self._cleared(execution)
