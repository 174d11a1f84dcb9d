"""The images that the service refuses."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator

from .._core.transcript import Json
from ._prefix import blocks_of

_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_MAX_BASE64 = 10 * 1024 * 1024
_MAX_EDGE = 8000
_MANY, _MAX_EDGE_OF_MANY = 20, 2000
_MAX_IMAGES, _OLDER_MAX_IMAGES = 600, 100


def image_faults(body: Json) -> Iterator[str]:
    """The images of every message count, and so do those in tool results."""
    images = [
        found
        for index, message in enumerate(body["messages"])
        for found in _images(f"messages.{index}", blocks_of(message["content"]))
    ]
    if len(images) > (most := _OLDER_MAX_IMAGES if "-4-5" in body["model"] else _MAX_IMAGES):
        yield f"Too much media: 0 document pages + {len(images)} images > {most}"
    for where, source in images:
        if source["type"] == "base64" and (fault := _fault(source, len(images) > _MANY)):
            yield f"{where}.image.source.base64{fault}"


def _images(where: str, blocks: list[Json]) -> Iterator[tuple[str, Json]]:
    for at, block in enumerate(blocks):
        if block["type"] == "image":
            yield f"{where}.content.{at}", block["source"]
        elif block["type"] == "tool_result":
            yield from _images(f"{where}.content.{at}", blocks_of(block.get("content") or []))


def _fault(source: Json, is_among_many: bool) -> str | None:
    import PIL.Image

    said, data = source["media_type"], source["data"]
    if said not in _TYPES:
        return ".media_type: Input should be 'image/jpeg', 'image/png', 'image/gif' or 'image/webp'"
    if len(data) > _MAX_BASE64:
        return f": image exceeds 10 MB maximum: {len(data)} bytes > {_MAX_BASE64} bytes"
    try:
        image = PIL.Image.open(io.BytesIO(base64.b64decode(data, validate=True)))
        edge, actual = max(image.size), f"image/{image.format}".lower().replace("mpo", "jpeg")
        image.draft(None, (1, 1))  # quicker, and it still reads all of a JPEG
        image.load()
    except Exception:  # a decoder may raise anything
        return ": Could not process image"
    if actual != said:
        return f": The image was specified using the {said} media type, but the image appears to be a {actual} image"
    too_large = ".data: At least one of the image dimensions exceed max allowed size"
    if is_among_many and edge > _MAX_EDGE_OF_MANY:
        return f"{too_large} for many-image requests: {_MAX_EDGE_OF_MANY} pixels"
    return f"{too_large}: {_MAX_EDGE} pixels" if edge > _MAX_EDGE else None
