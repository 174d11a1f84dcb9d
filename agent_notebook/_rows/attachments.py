"""Images and PDFs among a row's values. Each is read when it is hashed or sent, and is not kept."""

from __future__ import annotations

import hashlib
import io
import re
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._core.errors import BadInput
from .._core.limits import file_size
from .._core.transcript import PDF, Image, Pdf
from .._values.variables.media import media_of, mime_of
from .._values.variables.outline import is_a

_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".bmp", ".tif", ".tiff", ".heic", ".avif"}
_OTHER_IMAGE = re.compile(rb"(?s)II\*\0|MM\0\*|BM.{4}\0{4}|.{4}ftyp(heic|avif)")  # formats that the service refuses
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
_drawing = threading.Lock()  # neither matplotlib nor a PIL image's file may be used by two threads at once


@dataclass(frozen=True, eq=False)
class Attachment:
    column: str
    value: Any

    def __str__(self) -> str:
        value = self.value
        if isinstance(value, Path):
            return f"[file {value}]"
        if isinstance(value, bytes | bytearray):
            return f"[{'PDF' if mime_of(value) == PDF else 'image'}, {file_size(len(value))}]"
        return f"[image, {value.width} × {value.height}]" if _is_pil(value) else "[image]"

    def digest(self) -> str:
        """Like `load`, this raises `BadInput` for what cannot be sent."""
        return self.load(pixels_will_do=True)[1]

    def load(self, *, pixels_will_do: bool = False) -> tuple[Image | None, str]:
        """The content and its digest. A PIL image's is of its pixels, since encoders differ between versions."""
        try:
            if not _is_pil(self.value):
                media = self._media(self.value)
                title = media.name if isinstance(media, Pdf) else ""
                return media, _sha(f"{title}\0{media.base64}".encode(errors="replace"))
            image = _decoded(self.value)
            looks = repr((image.mode, image.size, image.getpalette(), image.info.get("transparency")))
            digest = _sha(looks.encode() + image.tobytes())
            return None if pixels_will_do else self._media(_encoded(image, self.value.format)), digest
        except BadInput:
            raise
        except Exception as error:  # a decoder, or the object's own method, may raise anything
            reason = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
            raise BadInput(f"{self._name} cannot be read ({reason}). Mend the row, or drop it.") from None

    @property
    def _name(self) -> str:
        return f"The file {self.value}" if isinstance(self.value, Path) else f"The value of {self.column!r}"

    def _media(self, value: Any) -> Image:
        if isinstance(value, Path):
            if not value.expanduser().is_file():
                raise BadInput(f"There is no file {value}. Mend the path, or make it a str to send only the name.")
            value.expanduser().open("rb").close()  # so that a lack of permission is reported as that
            media = media_of(value.name, value)
        elif isinstance(value, bytes | bytearray):
            media = media_of(self.column, value)
        else:
            with _drawing:
                media = media_of(self.column, value)
        if media is None:
            raise BadInput(f"{self._name} is not a PNG, JPEG, GIF, WebP or PDF. Convert it, or give a PIL image.")
        return media


def is_attachment(value: Any) -> bool:
    """Also true of what was plainly meant as one, such as a missing photo.png, so that its row fails."""
    if isinstance(value, Path):
        return (value.suffix.lower() in _SUFFIXES and not value.is_dir()) or mime_of(value) is not None
    if isinstance(value, bytes | bytearray):
        return mime_of(value) is not None or bool(_OTHER_IMAGE.match(value))
    if _is_pil(value) or is_a(value, "matplotlib.figure", "Figure") or is_a(value, "matplotlib.axes", "Axes"):
        return True
    # A formula can draw itself too, but its text says more.
    draws = hasattr(type(value), "_repr_png_") or hasattr(type(value), "_repr_jpeg_")
    return (draws or is_a(value, "seaborn.axisgrid", "Grid", "JointGrid")) and str(value).startswith("<")


def _is_pil(value: Any) -> bool:
    return is_a(value, "PIL.Image", "Image")


def _decoded(image: Any) -> Any:
    """A copy. An image that is still only a file is opened again, since it would keep its pixels for good."""
    path = getattr(image, "filename", "")
    if path and getattr(image, "tile", None) and not image.tell() and Path(path).is_file():
        with sys.modules["PIL.Image"].open(path) as again:
            if (again.mode, again.size) == (image.mode, image.size):
                return again.copy()
    with _drawing:
        return image.copy()


def _encoded(image: Any, original_format: str | None) -> bytes:
    buffer = io.BytesIO()
    if original_format in ("JPEG", "MPO"):  # as a PNG, a photograph is many times larger
        image.convert("RGB").save(buffer, "JPEG", quality=95)
    else:
        (image if image.mode in _PNG_MODES else image.convert("RGBA")).save(buffer, "PNG")
    return buffer.getvalue()


def _sha(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
