"""Images that code displayed, on their way to the model. One that cannot be sent is named, and the run goes on."""

from __future__ import annotations

import base64
from collections.abc import Sequence

from ..._core.errors import BadInput
from ..._core.transcript import Image
from .images import pages_of

_MOST_PARTS = 20  # a tall image goes as several


def with_displayed(text: str, displayed: Sequence[Image], long_edge: int) -> tuple[str, list[Image]]:
    """`text`, with a line for each image that is left out or sent in parts, and the images fitted to the model."""
    fitted: list[Image] = []
    for number, image in enumerate(displayed, 1):
        name = f"image {number}"
        try:
            parts = pages_of(name, base64.b64decode(image.base64), long_edge)
        except (BadInput, ValueError):
            text += f"\n[… {name} cannot be read, and is left out …]"
            continue
        kept = parts[: max(_MOST_PARTS - len(fitted), 1)]
        if len(parts) > 1:
            cut = f", of which the last {len(parts) - len(kept)} are cut" if len(kept) < len(parts) else ""
            text += f"\n[… {name} is in {len(parts)} parts{cut} …]"
        fitted += kept
    return text, fitted
