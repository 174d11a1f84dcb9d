"""Which rows have something on disk. A row that earlier releases gave another key is found by trying both here."""

from __future__ import annotations

from collections.abc import Set
from contextlib import suppress

from .._core.errors import Failure
from .._core.transcript import Json
from .._requests.settings import Settings
from .batch_files import BatchFiles
from .dependencies import asking_key, source_of, tuning_of
from .row_log import RowLog


def stored_keys(settings: Settings, schema: Json | None, keys: Set[str]) -> set[str]:
    """Those of `keys` that have a record, or are in a batch that is out."""
    asked, source, found = asking_key(settings, schema), source_of(settings.environ), set[str]()
    if settings.cache != "off":
        log = RowLog(settings.cache_dir, asked, tuning_of(settings))
        found.update(log.read(source, keys, any_source=settings.cache == "only").rows)
    with suppress(Failure):  # a damaged file is reported when the job looks for its batches
        for file in BatchFiles(settings.cache_dir, asked, source).read():
            found |= file.rows & keys
    return found
