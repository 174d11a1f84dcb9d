"""Objects that can draw themselves, such as figures."""

from __future__ import annotations

import base64
import io
from typing import Any

from ..._core.transcript import Image
from ..optional_types import is_a


def is_pil(value: Any) -> bool:
    return is_a(value, "PIL.Image", "Image")


def can_draw(value: Any) -> bool:
    if is_a(value, "matplotlib.figure", "Figure") or _is_part_of_figure(value):
        return True
    return hasattr(type(value), "_repr_png_") or hasattr(type(value), "_repr_jpeg_")


def image_of(value: Any) -> Image | None:
    """Fingerprints hash this, so what it gives for a value must not change."""
    if _is_part_of_figure(value):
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


def _is_part_of_figure(value: Any) -> bool:
    return is_a(value, "matplotlib.axes", "Axes") or is_a(value, "seaborn.axisgrid", "Grid", "JointGrid")
