"""Talking to the Message Batches API, so that a batch is never made twice.

The service takes no idempotency key. So a batch's file is written before it is sent, the sending is never repeated,
and a stop does not break it off. If no answer comes, the file stays without an id, and the batch is looked for among
the account's newer ones. Only results show whose a batch is, so a likely one is not trusted until it has ended.
"""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import anthropic
import httpx2
from anthropic.types.messages import MessageBatch

from ..._claude.contract import Setup
from ..._claude.direct.client import failure_of_exception, make_client
from ..._claude.direct.params import cached_for_an_hour
from ..._claude.direct.replies import StrictRefused
from ..._claude.endpoint import destination
from ..._core import shared_loop
from ..._core.errors import Failure
from ..._core.transcript import Json
from ..._records.batch_files import BatchFile, read_batch_file

APPEAR_SECONDS = 60.0  # how long a batch that was never confirmed is given to show up in the list
_UPLOAD_SECONDS = 900  # no upload lasts longer
_KEPT_SECONDS = 29 * 24 * 3600
_READ_RETRIES = 2
_STRICT = b',"strict":true'  # a gateway may refuse a whole batch for it; a row's own quotes are escaped, so never match
_CLIENT_ERRORS = (anthropic.AnthropicError, httpx2.HTTPError)
_uploads: dict[Path, asyncio.Task[None]] = {}  # they outlive a job that is stopped


class TooLarge(Exception):
    """The service, or a gateway before it, wants fewer bytes in a batch."""


def request_line(key: str, params: Json) -> bytes:
    """One request, less the start of its `custom_id`, which depends on the batch that it goes in."""
    params = cached_for_an_hour(params)
    return f'{key}","params":{json.dumps(params, ensure_ascii=False, separators=(",", ":"))}}}'.encode()


class BatchService:
    """Make it off the shared loop. Its methods raise `Failure`."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._client = make_client(setup.environ)
        self._batches = self._client.with_options(max_retries=_READ_RETRIES).messages.batches
        self._others: set[tuple[str, str]] = set()  # a tag, and the id of a batch that turned out not to have it
        self._first_looked: dict[Path, float] = {}

    def close(self) -> None:
        async def close() -> None:
            await asyncio.gather(*_uploads.values(), return_exceptions=True)
            await self._client.close()

        shared_loop.submit(close())

    async def newest(self) -> list[str] | None:
        """The id and time of the account's newest batch. This also shows that the server has batches at all."""
        with self._failures():
            try:
                listed = (await self._batches.list(limit=1)).data
                return [listed[0].id, listed[0].created_at.isoformat()] if len(listed) else None
            except anthropic.APIStatusError as error:
                if error.status_code not in (404, 405, 501):
                    raise
            except (AttributeError, TypeError, ValueError):  # it answered with something else
                pass
        where = destination(self._setup.environ)
        raise Failure("api", f"{where} does not offer Message Batches. Run this without --batch.")

    async def send(self, file: BatchFile, lines: list[bytes]) -> None:
        """Afterwards the file has an id, unless it is not known whether the batch was made."""
        _uploads[file.path] = upload = asyncio.create_task(self._upload(file, lines))

        def forget(_: object) -> None:
            del _uploads[file.path]
            upload.exception()  # nobody may be left to hear of it

        upload.add_done_callback(forget)
        await asyncio.shield(upload)

    async def identify(self, file: BatchFile) -> Literal["found", "never made", "unsure"]:
        """One look for the batch of a file that has no id."""
        if file.path in _uploads:
            return "unsure"
        on_disk = await shared_loop.in_thread(read_batch_file, file.path)
        if on_disk is None:
            return "never made"
        file.id = on_disk.id
        if file.id:
            return "found"
        waited = time.monotonic() - self._first_looked.setdefault(file.path, time.monotonic())
        is_unsure = waited < APPEAR_SECONDS and time.time() - file.sent_at < _UPLOAD_SECONDS
        with self._failures():
            for batch in await self._made_since(file):
                if batch.processing_status != "ended":
                    is_unsure = True
                elif not batch.archived_at and await self._is_tagged(batch.id, file.tag):
                    await _note_id(file, batch.id)
                    return "found"
        return "unsure" if is_unsure else "never made"

    async def state(self, file: BatchFile) -> Literal["in_progress", "canceling", "ended", "gone"]:
        with self._failures():
            try:
                batch = await self._batches.retrieve(str(file.id))
            except anthropic.NotFoundError:
                if time.time() - file.sent_at > _KEPT_SECONDS:
                    return "gone"
                raise Failure(
                    "credentials",
                    f"{destination(self._setup.environ)} does not know batch {file.id}, which has some of these rows. "
                    f"Use the credentials that it was sent with, or delete {file.path} to pay for them again.",
                ) from None
        return "gone" if batch.archived_at else batch.processing_status

    async def cancel(self, file: BatchFile) -> None:
        if await self.state(file) == "in_progress":
            with self._failures(), suppress(anthropic.BadRequestError):  # it has just ended
                await self._batches.cancel(str(file.id))

    async def results(self, file: BatchFile) -> dict[str, str]:
        """By the request's name, as JSON text, which takes far less memory than parsed results."""
        found, wanted = {}, file.requests()
        with self._failures(), suppress(ValueError, LookupError):  # a line that was cut short is missed below
            async with aclosing(self._result_lines(str(file.id))) as lines:
                async for line in lines:
                    if (key := line["custom_id"].removeprefix(f"{file.tag}-")) in wanted:
                        found[key] = json.dumps(line["result"])
                    await asyncio.sleep(0)  # other runs share this loop
        if len(found) < len(wanted):
            raise Failure("service", f"The results of batch {file.id} came incomplete.")
        return found

    async def _upload(self, file: BatchFile, lines: list[bytes]) -> None:
        try:
            await shared_loop.in_thread(file.write)
        except OSError as error:
            problem = f"A batch's id cannot be kept in {file.path.parent} ({error.strerror}), so it was not sent."
            raise Failure("input", f"{problem} Give a cache_dir that can be written to.") from None
        start = f'{{"custom_id":"{file.tag}-'.encode()
        body = b"".join([b'{"requests":[', start, (b"," + start).join(lines), b"]}"])
        try:
            # `batches.create` would encode the whole batch here, on the shared loop.
            batch = await self._client.post("/v1/messages/batches", content=body, cast_to=MessageBatch)
            await _note_id(file, batch.id)
        except _CLIENT_ERRORS as error:
            failure = failure_of_exception(error, self._setup)
            status = error.status_code if isinstance(error, anthropic.APIStatusError) else None
            was_refused = status is not None and status < 500 and status != 408
            if was_refused and isinstance(failure, StrictRefused) and _STRICT in lines[0]:
                return await self._upload(file, [line.replace(_STRICT, b"", 1) for line in lines])
            if was_refused or failure.cause == "endpoint":
                await shared_loop.in_thread(file.delete)
                raise TooLarge if status == 413 else failure from None

    async def _made_since(self, file: BatchFile) -> list[MessageBatch]:
        """Those of the right size."""
        likely = []
        async for batch in self._batches.list(limit=100):
            if file.after and (batch.id == file.after[0] or batch.created_at < datetime.fromisoformat(file.after[1])):
                break
            counts = batch.request_counts
            size = counts.processing + counts.succeeded + counts.errored + counts.canceled + counts.expired
            if size == file.count and (file.tag, batch.id) not in self._others:
                likely.append(batch)
        return likely

    async def _is_tagged(self, batch_id: str, tag: str) -> bool:
        async with aclosing(self._result_lines(batch_id)) as lines:
            first = await anext(lines)
        if first["custom_id"].startswith(f"{tag}-"):
            return True
        self._others.add((tag, batch_id))
        return False

    async def _result_lines(self, batch_id: str) -> AsyncGenerator[Json]:
        """`batches.results` follows the batch's `results_url`, which would take a gateway's token to another host."""
        stream = await self._client.with_options(max_retries=_READ_RETRIES).get(
            f"/v1/messages/batches/{quote(batch_id, safe='')}/results",
            cast_to=object,
            options={"headers": {"Accept": "application/binary"}},
            stream=True,
            stream_cls=anthropic.AsyncStream[object],
        )
        try:
            rest = b""
            async for chunk in stream.response.aiter_bytes():  # `aiter_lines` would also split at U+2028 in an answer
                *lines, rest = (rest + chunk).split(b"\n")
                for line in filter(bytes.strip, lines):
                    yield json.loads(line)
            if rest.strip():
                yield json.loads(rest)
        finally:
            await stream.close()

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except anthropic.NotFoundError:  # for a message, that would mean the model
            raise Failure("service", f"{destination(self._setup.environ)} did not find a batch (404).") from None
        except _CLIENT_ERRORS as error:
            raise failure_of_exception(error, self._setup) from None


async def _note_id(file: BatchFile, batch_id: str) -> None:
    file.id = batch_id
    with suppress(OSError):  # the file as it stands is enough to find the batch again
        await shared_loop.in_thread(file.write)
