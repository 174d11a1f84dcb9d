"""Opening an image, and finding its pages. A PIL image that the user holds is never changed, and gains no pixels."""

from __future__ import annotations

import io
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import PIL.Image
import PIL.ImageFile
from PIL.Image import Image as Page

_MOST_PIXELS = 175_000_000  # just under Pillow's own limit, which any library may switch off
_ANIMATIONS = ("GIF", "PNG", "WEBP", "AVIF", "FLI")
_DOCUMENTS = ("TIFF", "DCX")  # in other formats, such as a phone's MPO, further frames are previews and depth maps
_FRAMES = 4
_SUBFILE_TYPE, _PREVIEW_OR_MASK = 254, 0b101
_ORIENTATION = 274
_ENDINGS = {"JPEG": b"\xff\xd9", "MPO": b"\xff\xd9", "PNG": b"IEND"}
_users_image = threading.Lock()  # a PIL image's file may not be used by two threads at once


@dataclass(frozen=True)
class Opened:
    """`file` is ours to seek and load. `edited` is a copy of a user's loaded image, and stands for its first page."""

    file: Page | None
    stream: IO[bytes] | None = None
    edited: Page | None = None

    @property
    def first(self) -> Page:
        first = self.edited or self.file
        assert first is not None
        return first

    def frames(self) -> list[int]:
        """Every page of a document, and a few frames of an animation from its first to its last."""
        file = self.file
        if file is None or file.format not in (*_ANIMATIONS, *_DOCUMENTS):
            return [0]
        count: int = getattr(file, "n_frames", 1)
        if file.format in _ANIMATIONS:
            return sorted({(count - 1) * number // (_FRAMES - 1) for number in range(_FRAMES)})
        frames = [frame for frame in range(count) if _is_page(file, frame)]
        file.seek(0)
        if not frames:
            raise ValueError("it holds only a preview, as a camera's raw file does")
        return frames

    def page(self, frame: int) -> Page:
        """It lasts until the next call."""
        if self.file is None or (self.edited and not frame):
            return self.first
        self.file.seek(frame)
        _within_limit(self.file)
        if getattr(self.file, "tag_v2", {}).get(_ORIENTATION, 1) != 1:
            self.file.load()  # this turns a TIFF, and before Pillow 11 its size is wrong until then
        return self.file


@contextmanager
def opened(source: Page | bytes | bytearray | Path) -> Iterator[Opened]:
    with ExitStack() as stack:
        if isinstance(source, Page):
            with _users_image:
                found = _of_users_image(source, stack)
        else:
            found = _of_file(source, stack)
        yield found


def _of_file(source: bytes | bytearray | Path, stack: ExitStack) -> Opened:
    stream: IO[bytes] = source.expanduser().open("rb") if isinstance(source, Path) else io.BytesIO(source)
    stack.enter_context(stream)
    file = _within_limit(PIL.Image.open(stream))
    # Some libraries set this on import, and Pillow then fills the missing part in silence.
    if PIL.ImageFile.LOAD_TRUNCATED_IMAGES and _ENDINGS.get(file.format or "", b"") not in stream.read():
        raise OSError("image file is truncated")
    return Opened(file, stream)


def _of_users_image(image: Page, stack: ExitStack) -> Opened:
    is_loaded = vars(image).get("_im", vars(image).get("im")) is not None
    # Asking a GIF whether it is animated would undo the user's edits. After a `seek`, the user means that frame alone.
    may_have_more = image.format == "GIF" or getattr(image, "is_animated", False)
    origin = _origin(image) if not image.tell() and (may_have_more or not is_loaded) else None
    again = _of_file(origin, stack) if origin else Opened(None)
    if again.file and not is_loaded and (again.file.mode, again.file.size) == (image.mode, image.size):
        return again
    edited = _within_limit(image).copy()
    edited.format = image.format  # which `copy` drops
    return Opened(again.file, edited=edited)


def _origin(image: Page) -> bytes | Path | None:
    """What the image was opened from. Its open file comes first, since its name may now lead to another."""
    for name in ("fp", "_fp"):
        try:
            stream = getattr(image, name)
            position = stream.tell()
            stream.seek(0)
            data: bytes = stream.read()
            stream.seek(position)
            return data
        except (AttributeError, OSError, ValueError):  # there is none, or it is closed
            continue
    path = getattr(image, "filename", "")
    return Path(path) if path and Path(path).is_file() else None


def _is_page(file: Page, frame: int) -> bool:
    file.seek(frame)
    return not getattr(file, "tag_v2", {}).get(_SUBFILE_TYPE, 0) & _PREVIEW_OR_MASK


def _within_limit(page: Page) -> Page:
    if page.width * page.height > _MOST_PIXELS:
        raise PIL.Image.DecompressionBombError
    if not page.width * page.height:
        raise ValueError("it has no pixels")
    return page
