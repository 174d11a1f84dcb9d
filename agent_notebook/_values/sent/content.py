"""What is sent for a value that stands for content: a `Path`, bytes or a picture. Turns and rows both come here."""

from __future__ import annotations

import base64
import hashlib
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..._core.errors import BadInput
from ..._core.limits import PDF_BYTES, PROMPT_CHARS, file_size
from ..._core.tools.secrets import is_secret
from ..._core.transcript import PDF, Image, Json, Pdf
from . import images
from .drawing import can_draw, image_of, is_pil
from .text import Unsendable, not_sendable, text_in

Kind = Literal["image", "PDF", "other"]
_MEDIA_SUFFIXES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf", ".bmp", ".tif", ".tiff", ".heic", ".avif"}
_HEAD_BYTES = 64
_TEXT_BYTES = 4 * PROMPT_CHARS  # no longer file fits in a prompt
_drawing = threading.Lock()  # matplotlib may not be used by two threads at once


def has_content(value: Any) -> bool:
    if isinstance(value, Path | bytes | bytearray) or is_pil(value):
        return True
    # A formula can draw itself too, but its text says more.
    return can_draw(value) and (not hasattr(type(value), "_repr_latex_") or str(value).startswith("<"))


@dataclass(frozen=True, eq=False)
class Content:
    """`name` is the column's or the variable's. A file is read at each call, and nothing is kept."""

    name: str
    value: Any

    @property
    def kind(self) -> Kind:
        """By how the content starts, whatever a file is called."""
        head = self.value
        if isinstance(head, Path):
            try:
                if not self._path.is_file():  # opening a pipe would wait for its writer
                    return "other"
                with self._path.open("rb") as file:
                    head = file.read(_HEAD_BYTES)
            except (OSError, RuntimeError):
                return "other"
        if not isinstance(head, bytes | bytearray):
            return "image"
        if head.startswith(b"%PDF-"):
            return "PDF"
        return "image" if images.is_image(bytes(head[:_HEAD_BYTES])) else "other"

    @property
    def is_media(self) -> bool:
        """Also true of what was plainly meant as an image or a PDF, such as a missing photo.png."""
        return self.kind != "other" or (self._suffix in _MEDIA_SUFFIXES and not self._path.is_dir())

    def load(self, long_edge: int) -> str | list[Image]:
        """Its text, a PDF, or an image for each page. Raises `BadInput` for what cannot be sent."""
        with self._reading() as kind:
            if kind == "image":
                return images.pages_of(self._label, self._picture(), long_edge)
            return [self._pdf()] if kind == "PDF" else self._text()

    def digest(self) -> str:
        """What a row's record is found by. It raises as `load` does, unless only decoding would show the fault."""
        with self._reading() as kind:
            if kind == "image":
                return images.image_digest(self._label, self._picture())
            hashed = f"{(pdf := self._pdf()).name}\0{pdf.base64}" if kind == "PDF" else f"text\0\0{self._text()}"
            return hashlib.sha256(hashed.encode(errors="replace")).hexdigest()

    def as_stored(self) -> str | None:
        """An image's or a PDF's bytes in base64, if the model sees it as it is stored. "" for a picture in memory."""
        with self._reading() as kind:
            if kind == "other" or (kind == "image" and not images.is_shown_as_stored(self._label, self._picture())):
                return None
            if not isinstance(self.value, Path):
                return ""
            return base64.b64encode(self._bytes()).decode() if self._size <= PDF_BYTES else None

    @contextmanager
    def _reading(self) -> Iterator[Kind]:
        try:
            if isinstance(self.value, Path):
                self._check_file()
            yield self.kind
        except BadInput:
            raise
        except Exception as error:  # an object's own method may raise anything
            reason = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
            raise Unsendable(f"{self._subject} cannot be read ({reason})", "Mend it, or leave it out.") from None

    def _check_file(self) -> None:
        if self._path.is_dir():
            raise Unsendable(f"the path {self.value} is a folder", "Give the files in it, as from path.glob('*').")
        if not self._path.is_file():
            raise Unsendable(f"there is no file {self.value}", "Mend the path, or leave it out.")
        if is_secret(str(self.value), Path.cwd()):
            raise Unsendable(f"{self._subject} may be a secret, by its name", "If it is not, give path.read_bytes().")

    def _picture(self) -> Any:
        if isinstance(self.value, Path):
            return self._path
        if isinstance(self.value, bytes | bytearray):
            return bytes(self.value)
        if is_pil(self.value):
            return self.value
        with _drawing:
            drawn = image_of(self.value)
        if drawn is None:
            raise Unsendable(f"{self._subject} drew no image", "Give a PIL image or a Path.")
        return base64.b64decode(drawn.base64)

    def _pdf(self) -> Pdf:
        if self._size > PDF_BYTES:
            raise Unsendable(f"the PDF {self._label!r} is over {file_size(PDF_BYTES)}", "Split it, or give its text.")
        data = self._bytes()
        if data.rfind(b" obj") > data.rfind(b"%%EOF"):
            raise Unsendable(f"the PDF {self._label!r} is cut off", "Copy or download it again.")
        return Pdf(PDF, base64.b64encode(data).decode(), self._label)

    def _text(self) -> str:
        data = self._bytes(_TEXT_BYTES + 1)
        if self._suffix in _MEDIA_SUFFIXES:  # such as an error page that a download saved as photo.jpg
            raise Unsendable(
                f"{self._subject} is not the image or PDF that its name says", "Save it again, or leave it out."
            )
        if len(data) > _TEXT_BYTES:
            if b"\0" in data:
                raise not_sendable(self._subject, self._suffix)
            raise Unsendable(
                f"{self._subject} is too long for a prompt, at {file_size(self._size)}", "Give a part of it."
            )
        return text_in(self._subject, data, self._suffix)

    def _bytes(self, most: int | None = None) -> bytes:
        if not isinstance(self.value, Path):
            return bytes(self.value[:most])
        with self._path.open("rb") as file:
            return file.read(most)

    @property
    def _path(self) -> Path:
        return Path(self.value).expanduser()

    @property
    def _size(self) -> int:
        return self._path.stat().st_size if isinstance(self.value, Path) else len(self.value)

    @property
    def _suffix(self) -> str:
        return self.value.suffix.lower() if isinstance(self.value, Path) else ""

    @property
    def _label(self) -> str:
        return self.value.name if isinstance(self.value, Path) else self.name

    @property
    def _subject(self) -> str:
        return f"the file {self.value}" if isinstance(self.value, Path) else f"the value of {self.name!r}"


def within_one_request(media: Sequence[Image], beside: Sequence[Image] = ()) -> list[Image]:
    """The service's limits are on a whole request too. What is `beside` the media counts, and is not changed."""
    total = sum(item.size for item in (*media, *beside) if isinstance(item, Pdf))
    if total > PDF_BYTES:
        raise BadInput(f"The PDFs are {file_size(total)} in all, over {file_size(PDF_BYTES)}. Attach fewer of them.")
    return images.fitted_together(media, beside)


def content_block(media: Image) -> Json:
    source = {"type": "base64", "media_type": media.mime, "data": media.base64}
    if isinstance(media, Pdf):
        return {"type": "document", "source": source, "title": media.name}
    return {"type": "image", "source": source}
