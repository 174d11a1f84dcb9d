"""One row's request, for the user to check. It reads files, so it is not for the shared loop.

The parts are read out of what the transports' own functions build. Only the system prompt, the message and the schema
are taken: the settings hold credentials, and notebooks are shared.
"""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .._claude.direct.params import Params
from .._core.limits import REQUEST_CHARS, REQUEST_IMAGES, REQUEST_TEXT_CHARS, cut, file_size, plural
from .._core.progress import RequestPart, ShownRequest
from .._core.transcript import Json
from .._values.sent.images import thumbnail
from .._values.variables.context import message_content
from .pack.packs import Pack, most_rows
from .pack.packs import cut as cut_into_packs
from .prompts import check_sendable
from .request_body import params_for
from .tasks import RowTask, RowVariant

_EDGE = 384
_SHORTEST_TEXT, _MOST_BLOCKS = 200, 50


def shown_request(variant: RowVariant, place: int, name: str, *, among: int) -> ShownRequest:
    """Raises `Failure` if the row cannot be sent. The room on the page is shared `among` that many requests."""
    from .._claude.direct.choice import why_cli

    prompts, setup = variant.prompts, variant.asking.setup()
    request = prompts.request_for(prompts.at(place), variant.asking.request)
    check_sendable(request)
    if pack := _pack_with(variant, place):
        request, setup = pack.request(), variant.asking.for_packs.setup()
    if needs_cli := why_cli(setup) is not None:
        system = setup.options["system_prompt"]
        texts = [system if isinstance(system, str) else json.dumps(system, default=str), setup.append_system]
        system, schema = "\n\n".join(filter(None, texts)), setup.schema
        content = message_content(request.prompt, request.context, request.pieces)
    else:
        body = params_for(request, Params(setup))
        system, content = body.get("system", ""), body["messages"][0]["content"]
        schema = body["tools"][0]["input_schema"] if "tools" in body else None
    blocks, shared = _blocks(content), 1 + len(request.context.images) if request.context else 0
    sections = {
        "System prompt": _blocks(system),
        "Shared by every row": blocks[:shared],
        "Prompt": blocks[shared:],
        "Schema": _blocks("" if schema is None else json.dumps(schema, ensure_ascii=False)),
    }
    parts = list(_fitted(sections, REQUEST_CHARS // among, max(REQUEST_IMAGES // among, 1)))
    return ShownRequest(name, parts, needs_cli)


def _pack_with(variant: RowVariant, place: int) -> Pack | None:
    if (size := most_rows(variant)) == 1:
        return None
    places = range(len(variant.prompts.places))[place - place % size :][:size]
    tasks = [RowTask(variant, prompt, prompt.key) for prompt in variant.prompts.texts(places)]
    packs = (it for it in cut_into_packs(tasks) if isinstance(it, Pack))
    return next((it for it in packs if any(task.prompt.place == place for task in it.tasks)), None)


def _blocks(content: Any) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return list(content)


def _fitted(sections: dict[str, list[Json]], chars: int, images: int) -> Iterator[RequestPart]:
    texts = sum(block["type"] == "text" for blocks in sections.values() for block in blocks[:_MOST_BLOCKS])
    limit = max(_SHORTEST_TEXT, min(REQUEST_TEXT_CHARS, chars // max(texts, 1)))
    # The row's own images are drawn, since Context sent has the shared ones.
    drawn = [block for block in sections["Prompt"] if block["type"] == "image"][:images]
    for section, blocks in sections.items():
        for block in blocks[:_MOST_BLOCKS]:
            if block["type"] == "text":
                yield RequestPart(section, text=cut(block["text"], limit))
                continue
            data = base64.b64decode(block["source"]["data"])
            part = RequestPart(section, caption=_described(block, data))
            yield replace(part, image=thumbnail(data, _EDGE)) if any(block is it for it in drawn) else part
        if len(blocks) > _MOST_BLOCKS:
            yield RequestPart(section, caption=f"{plural(len(blocks) - _MOST_BLOCKS, 'more part')} sent, not shown")


def _described(block: Json, data: bytes) -> str:
    import PIL.Image

    if block["type"] == "document":
        return " · ".join(filter(None, ["PDF", block.get("title"), file_size(len(data))]))
    with PIL.Image.open(io.BytesIO(data)) as image:
        return f"{image.format} image · {image.width} × {image.height} · {file_size(len(data))}"
