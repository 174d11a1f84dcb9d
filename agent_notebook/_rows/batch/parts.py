"""What a batch needs of the row job that it serves."""

from __future__ import annotations

from dataclasses import dataclass

from ..._core.progress import Progress
from ..._requests.request import Request
from ..backlog import Backlog
from ..job_lifecycle import JobLifecycle
from ..prompts import Prompts
from ..scheduler import Rules
from ..tasks import RowVariant


@dataclass(frozen=True)
class MapParts:
    job: JobLifecycle
    progress: Progress
    variant: RowVariant
    backlog: Backlog
    rules: Rules

    @property
    def request(self) -> Request:
        """What the rows have in common."""
        return self.variant.asking.request

    @property
    def prompts(self) -> Prompts:
        return self.variant.prompts
