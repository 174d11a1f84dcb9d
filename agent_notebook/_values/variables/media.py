"""Values that the model sees as they look, not as text: images and PDFs."""

from __future__ import annotations

import base64
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..._core.errors import BadInput
from ..._core.limits import IMAGE_BYTES, PDF_BYTES, file_size
from ..._core.transcript import PDF, Image, Json, Pdf
from .outline import is_a

_SIGNATURES = {
    rb"\x89PNG": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"(?s)RIFF.{4}WEBP": "image/webp",
    rb"%PDF-": PDF,
}


class MediaTooLarge(BadInput):
    pass


def media_of(name: str, value: Any) -> Image | None:
    """The image or PDF that a value is, or that a `Path` leads to. Raises `MediaTooLarge` past its limit."""
    mime = mime_of(value)
    if mime is None:
        if image := image_of(value):
            _check_size(name, image.mime, image.size)
        return image
    _check_size(name, mime, value.expanduser().stat().st_size if isinstance(value, Path) else len(value))
    encoded = base64.b64encode(value.expanduser().read_bytes() if isinstance(value, Path) else value).decode()
    return Pdf(mime, encoded, name) if mime == PDF else Image(mime, encoded)


def mime_of(value: Any) -> str | None:
    """Of bytes or a file, by how they start, whatever the file's name."""
    if isinstance(value, Path):
        try:
            if not value.expanduser().is_file():  # opening a pipe would wait for its writer
                return None
            with value.expanduser().open("rb") as file:
                value = file.read(12)
        except (OSError, RuntimeError):
            return None
    if not isinstance(value, bytes | bytearray):
        return None
    return next((mime for start, mime in _SIGNATURES.items() if re.match(start, value)), None)


def image_of(value: Any) -> Image | None:
    """An image that is in memory. Fingerprints hash this, so what it gives for a value must not change."""
    if is_a(value, "matplotlib.axes", "Axes") or is_a(value, "seaborn.axisgrid", "Grid", "JointGrid"):
        value = value.figure
    mime, data = "image/png", None
    if is_a(value, "matplotlib.figure", "Figure"):
        value.savefig(buffer := io.BytesIO(), format="png", bbox_inches="tight")
        data = buffer.getvalue()
    for kind in ("png", "jpeg"):
        if data is None and hasattr(type(value), f"_repr_{kind}_"):
            mime, data = f"image/{kind}", getattr(value, f"_repr_{kind}_")()
    data = data[0] if isinstance(data, tuple) else data
    return Image(mime, data.strip() if isinstance(data, str) else base64.b64encode(data).decode()) if data else None


def check_total(media: Iterable[Image]) -> None:
    """The service's limit is on a whole request."""
    total = sum(item.size for item in media if isinstance(item, Pdf))
    if total > PDF_BYTES:
        raise MediaTooLarge(
            f"The PDFs are {file_size(total)} in all, over {file_size(PDF_BYTES)}. Attach fewer of them."
        )


def content_block(media: Image) -> Json:
    source = {"type": "base64", "media_type": media.mime, "data": media.base64}
    if isinstance(media, Pdf):
        return {"type": "document", "source": source, "title": media.name}
    return {"type": "image", "source": source}


def _check_size(name: str, mime: str, size: int) -> None:
    kind, limit = ("PDF", PDF_BYTES) if mime == PDF else ("image", IMAGE_BYTES)
    if size > limit:
        raise MediaTooLarge(f"The {kind} {name!r} is over {file_size(limit)}. Attach a smaller one.")
