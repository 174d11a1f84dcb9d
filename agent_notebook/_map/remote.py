"""Asking for one row in an executor's worker, which may be another process or another machine."""

from __future__ import annotations

import asyncio
import os
import uuid
from dataclasses import dataclass, field

from .. import _shared_loop as shared_loop
from .._engine.endpoint import is_secret_name
from .._errors import BadInput, Failure
from .._settings import read_settings
from .._transcript import Json
from .pool import Pool, RowResult

_IDLE_SECONDS = 5.0  # a worker is never told that the job is over
_pools: dict[tuple[int, str], tuple[Pool, asyncio.TimerHandle | None]] = {}


@dataclass
class RemoteRows:
    """What a worker needs to know of a job. Its environment, and so its credentials, are its own."""

    options: Json
    schema: Json | None
    job: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __getstate__(self) -> Json:
        env = {name: value for name, value in (self.options.get("env") or {}).items() if not is_secret_name(name)}
        return {**vars(self), "options": {**self.options, "env": env}}

    def ask(self, prompt: str, _attempt: str) -> RowResult:
        """`_attempt` keeps Dask from answering a retry with the result that it already has."""
        return shared_loop.submit(self._ask(prompt)).result()

    async def _ask(self, prompt: str) -> RowResult:
        key = os.getpid(), self.job
        try:
            pool, closing = _pools.get(key) or (Pool(read_settings(self.options), self.schema), None)
        except BadInput as error:
            return RowResult.failed(Failure("startup", f"A worker cannot take these options. {error}"))
        if closing:
            closing.cancel()
        _pools[key] = pool, None
        try:
            return await pool.ask(prompt)
        finally:
            if not pool.busy:
                timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, _close, key)
                _pools[key] = pool, timer


def _close(key: tuple[int, str]) -> None:
    _pools.pop(key)[0].close()
