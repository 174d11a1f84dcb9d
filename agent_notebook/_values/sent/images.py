"""Images as the model is sent them: as a viewer shows them, and fitted to the model and the service.

A source is a PIL image, bytes or a `Path`. These functions read and decode, so they are not for the shared loop.
Pillow is imported on first use. `long_edge_for(model_name)`, from image_sizes.py, gives the `long_edge` of `pages_of`.
"""

from __future__ import annotations

import base64
import hashlib
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..._core.errors import BadInput
from ..._core.limits import file_size
from ..._core.transcript import Image, Pdf
from .decoding import on_a_decoding_thread
from .image_sizes import SENT_BYTES, is_strip, layout, long_edge_for, scaled

if TYPE_CHECKING:
    from PIL.Image import Image as Page

    from .image_files import Opened

    Source = Page | bytes | bytearray | Path

__all__ = ["fitted_together", "image_digest", "is_image", "long_edge_for", "pages_of", "thumbnail"]

_MOST_IMAGES = 100  # in one request
_MOST_BYTES = 21_000_000  # of images and PDFs. In base64 that is 28 MB, and the service takes 32 MB in a request
_LEAST_BYTES = 100_000  # an image is not squeezed below this to make room for others
_HEIC = rb".{4}ftyp(hei[cxms]|hev[cxms]|m[is]f1)"
_SIGNATURES = (
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|.{4}ftypavi[fs]",
    _HEIC,
    rb"II[*+]\0|MM\0[*+]|\xb1\x68\xde\x3a",  # TIFF, DCX
    rb"BM.{8}.{2}\0\0[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    rb"\0\0\0\x0c(jP  |JXL )|\xff\x4f\xff\x51|\xff\x0a",  # JPEG 2000, JPEG XL
    rb"\0\0\x01\0[^\0]\0...\0[\0\x01]\0|icns\0|8BPS\0[\x01\x02]|qoif\0|DDS \x7c\0|v/1\x01",
    rb"\x0a[\0\x02-\x05]\x01[\x01\x08]",
    rb"P[2356]\s(#[^\n]*\n)?\d+\s\d+\s(255|65535)\s|P[14]\n(#[^\n]*\n)?\d+ \d+\n",  # Netpbm
)
_SENT_AS_THEY_ARE = ("PNG", "JPEG", "GIF", "WEBP")
_PHOTO_FORMATS = ("JPEG", "MPO", "HEIF", "AVIF")
_METADATA = re.compile(r"(?i)exif|xmp|photoshop|comment|raw profile")  # these can say where a photo was taken


def is_image(head: bytes) -> bool:
    """By a file's first 64 bytes. It is also true of formats that Pillow cannot read, so that the error can say so."""
    return re.match(b"|".join(_SIGNATURES), head, re.DOTALL) is not None


@on_a_decoding_thread
def pages_of(name: str, source: Source, long_edge: int) -> list[Image]:
    """One image for each page, in order. A long strip is cut into tiles, and an animation gives a few of its frames."""
    from .image_looks import as_shown, shown_size

    with _reading(name, source) as found:
        frames, images = found.frames(), list[Image]()
        if len(frames) > _MOST_IMAGES:
            raise BadInput(f"{name} has {len(frames):,} pages, and a request takes {_MOST_IMAGES}. Split it.")
        for frame in frames:
            page = found.page(frame)
            size, tiles = layout(shown_size(page), long_edge)
            if len(images) + len(tiles) > _MOST_IMAGES:
                raise BadInput(f"{name} would be more than the {_MOST_IMAGES} images that a request takes. Split it.")
            if len(frames) == len(tiles) == 1 and size == page.size and (untouched := _untouched(found)):
                return [untouched]
            shown = as_shown(page, size)
            images += [_encoded(shown.crop(tile), SENT_BYTES, page.format in _PHOTO_FORMATS) for tile in tiles]
        return images


@on_a_decoding_thread
def image_digest(name: str, source: Source) -> str:
    """What a record is found by: a file's bytes, or a PIL image's pixels, since encoders differ between versions."""
    with _reading(name, source) as found:
        sha, frames, difference = hashlib.sha256(), found.frames(), _difference(found)
        if isinstance(source, bytes | bytearray | Path):
            assert found.stream
            found.stream.seek(0)
            sha.update(b"\0")
            while chunk := found.stream.read(3 * 2**16):  # a multiple of 3, so that the pieces join as one base64 text
                sha.update(base64.b64encode(chunk))
        else:
            for page in map(found.page, frames):
                page.load()
                sha.update(repr((page.mode, page.size, page.getpalette(), page.info.get("transparency"))).encode())
                for top in range(0, page.height, 256):
                    sha.update(page.crop((0, top, page.width, min(top + 256, page.height))).tobytes())
        sha.update(difference.encode())
        return sha.hexdigest()


@on_a_decoding_thread
def is_shown_as_stored(name: str, source: Source) -> bool:
    with _reading(name, source) as found:
        return not _difference(found)


def _difference(found: Opened) -> str:
    """Older versions sent the first page as stored. Hashing what a viewer does to it keeps those from replaying."""
    from .image_looks import is_deep, levels_of, shown_size, turn_of

    frames, first = found.frames(), found.page(0)
    turn, size = turn_of(first), shown_size(first)
    differs = turn is not None or size != first.size or is_strip(size) or frames != [0]
    differs = differs or (is_deep(first) and (first.mode, levels_of(first)) != ("I;16", (0, 65535)))
    return f"as shown: {None if turn is None else turn.name} {size}" if differs else ""


def fitted_together(images: Sequence[Image], beside: Sequence[Image] = ()) -> list[Image]:
    """Where one request's images and PDFs are too large together, its largest images are compressed.

    Those `beside` them are in the request too, and stay as they are.
    """
    if (count := sum(not isinstance(image, Pdf) for image in (*images, *beside))) > _MOST_IMAGES:
        raise BadInput(f"That is {count:,} images or pages, and a request takes {_MOST_IMAGES}. Send fewer.")
    sizes = sorted(image.size for image in images if not isinstance(image, Pdf))
    total = sum(image.size for image in (*images, *beside))
    if total <= _MOST_BYTES:
        return list(images)
    room = _MOST_BYTES - (total - sum(sizes))
    share = max((room - sum(sizes[:small])) // (len(sizes) - small) for small in range(len(sizes))) if sizes else 0
    if share < _LEAST_BYTES:
        raise BadInput(f"The images and PDFs are {file_size(total)} in all, over {file_size(_MOST_BYTES)}. Send fewer.")
    return [image if isinstance(image, Pdf) or image.size <= share else _squeezed(image, share) for image in images]


@on_a_decoding_thread
def thumbnail(source: Source, edge: int) -> Image | None:
    """The first page as a small JPEG, or None if it cannot be read."""
    from .image_looks import as_shown, shown_size

    with suppress(BadInput), _reading("", source) as found:
        page = found.page(found.frames()[0])
        size = shown_size(page)
        return _image("JPEG", _saved(as_shown(page, scaled(size, min(edge / max(size), 1))), "JPEG", quality=70))
    return None


@contextmanager
def _reading(name: str, source: Source) -> Iterator[Opened]:
    from .image_files import opened

    try:
        with opened(source) as found:
            yield found
    except BadInput:
        raise
    except Exception as error:  # a decoder may raise anything
        raise BadInput(f"{name} {_fault(error, source)}") from None


def _fault(error: Exception, source: Source) -> str:
    import PIL.Image

    if isinstance(error, PIL.Image.DecompressionBombError):
        return "has too many pixels to be opened safely. Scale it down, or cut it up."
    if isinstance(error, PIL.UnidentifiedImageError):
        head = source[:12] if isinstance(source, bytes | bytearray) else b""
        if isinstance(source, Path):
            with suppress(OSError), source.expanduser().open("rb") as file:
                head = file.read(12)
        if re.match(_HEIC, head, re.DOTALL):
            return "is a HEIC image. Save it as a JPEG, or install pillow-heif and call its register_heif_opener()."
        return "cannot be read: it is damaged, or in a format that Pillow does not know. Save it as a PNG or a JPEG."
    if "truncated" in str(error).lower():
        return "cannot be read: it is cut off. Copy or download it again."
    return f"cannot be read ({getattr(error, 'strerror', None) or error}). Save it again as a PNG or a JPEG."


def _untouched(found: Opened) -> Image | None:
    """The file's own bytes, if nothing in them needs to change."""
    from .image_looks import looks_as_stored

    page, stream = found.first, found.stream
    if stream is None or page.format not in _SENT_AS_THEY_ARE:
        return None
    stream.seek(0)
    if len(data := stream.read(SENT_BYTES + 1)) > SENT_BYTES:
        return None
    page.load()  # finds a file that is cut off, and metadata that follows the pixels
    has_metadata = any(_METADATA.search(str(key)) for key in page.info)
    return _image(page.format or "", data) if looks_as_stored(page) and not has_metadata else None


@on_a_decoding_thread
def _squeezed(image: Image, most_bytes: int) -> Image:
    with _reading("An image", base64.b64decode(image.base64)) as found:
        return _encoded(found.first.convert("RGB"), most_bytes, is_photo=True)


def _encoded(page: Page, most_bytes: int, is_photo: bool) -> Image:
    """Screenshots and charts, which have few colours, lose nothing if a PNG of them is small enough."""
    if not is_photo and page.getcolors(2**15) and len(data := _saved(page, "PNG")) <= most_bytes:
        return _image("PNG", data)
    while True:
        for quality in (88, 75, 55):
            if len(data := _saved(page, "JPEG", quality=quality)) <= most_bytes:
                return _image("JPEG", data)
        page = page.resize(scaled(page.size, min((most_bytes / len(data)) ** 0.5, 0.9)))


def _saved(page: Page, kind: str, **options: int) -> bytes:
    page.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def _image(kind: str, data: bytes) -> Image:
    return Image(f"image/{kind.lower()}", base64.b64encode(data).decode())
