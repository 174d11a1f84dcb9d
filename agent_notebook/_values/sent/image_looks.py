"""From a page's stored pixels to what a viewer shows: upright, opaque, and in 8-bit sRGB or grey."""

from __future__ import annotations

import io
from contextlib import suppress

import numpy as np
import PIL.Image
from PIL.ExifTags import IFD, Base
from PIL.Image import Image as Page
from PIL.Image import Transpose

from .image_sizes import Size

_TURNS = {  # by EXIF orientation
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}
_SIDEWAYS = (Transpose.TRANSPOSE, Transpose.ROTATE_270, Transpose.TRANSVERSE, Transpose.ROTATE_90)
_WHITES = (1, 255, 4095, 65535)  # fractions, and 8, 12 and 16 bits
_PALE = 200


def turn_of(page: Page) -> Transpose | None:
    """What makes the page upright. It needs no pixels."""
    if page.format == "TIFF":  # Pillow turns these as it loads them
        return None
    try:
        exif = Page.getexif(page)  # a PNG's own method would decode it
        turn = _TURNS.get(exif.get(Base.Orientation, 1))
        if turn in _SIDEWAYS and not page.format and page.width != page.height:
            # `rotate` keeps the tag, so a photo that the user has turned is known by its swapped sides.
            camera = exif.get_ifd(IFD.Exif)
            width, height = camera.get(Base.ExifImageWidth), camera.get(Base.ExifImageHeight)
            if width and height and abs(page.height / page.width * height / width - 1) < 0.01:
                return None
    except Exception:  # viewers pass over damaged EXIF data too
        return None
    return turn


def shown_size(page: Page) -> Size:
    """A fax has half as many dots to the inch down the page as across it, and is stretched to make up for that."""
    width, height = page.size
    across, down = map(float, page.info.get("dpi", (0, 0))) if page.format == "TIFF" else (0, 0)
    if across > 0 and down > 0 and 1.2 < max(across / down, down / across) < 5:
        return (width, round(height * across / down)) if across > down else (round(width * down / across), height)
    return (height, width) if turn_of(page) in _SIDEWAYS else (width, height)


def is_deep(page: Page) -> bool:
    return page.mode.startswith(("I", "F"))


def looks_as_stored(page: Page) -> bool:
    """Whether a reader that knows nothing of orientation, profiles or transparency would see it rightly."""
    is_plain = page.mode in ("1", "L", "LA", "P", "RGB", "RGBA")
    return is_plain and turn_of(page) is None and not _profile(page) and not _is_see_through(page)


def as_shown(page: Page, size: Size) -> Page:
    """A new image of this size, with no metadata. A JPEG that is not yet loaded is decoded no larger than it needs."""
    turn, profile = turn_of(page), _profile(page)
    size = (size[1], size[0]) if turn in _SIDEWAYS else size
    page.draft(None, size)
    if is_deep(page):
        page = _in_eight_bits(page)
    elif _is_see_through(page):
        page = _on_a_background(page)
    elif page.mode not in ("L", "RGB", "CMYK"):
        page = page.convert("L" if page.mode in ("1", "LA") else "RGB")
    page = page.resize(size, PIL.Image.Resampling.BICUBIC, reducing_gap=2)
    if profile:
        with suppress(Exception):  # viewers pass over a profile that is damaged, or is for another mode
            from PIL import ImageCms

            srgb = ImageCms.createProfile("sRGB")
            page = ImageCms.profileToProfile(page, io.BytesIO(profile), srgb, outputMode="RGB") or page
    page = page.convert("RGB") if page.mode == "CMYK" else page
    page = page if turn is None else page.transpose(turn)
    page.info = {}
    return page


def levels_of(page: Page) -> tuple[float, float]:
    """Black and white in a deep image. A camera's 12 bits are stored in 16, and would look black on that scale."""
    values = np.asarray(page)
    values = values[np.isfinite(values)]
    least, most = (float(values.min()), float(values.max())) if values.size else (0, 0)
    if least >= 0 and most <= _WHITES[-1]:
        return 0, next(white for white in _WHITES if most <= white * 1.05)
    return least, most


def _in_eight_bits(page: Page) -> Page:
    black, white = levels_of(page)
    values = (np.asarray(page, dtype=np.float32) - black) * (255 / (white - black or 1))
    return PIL.Image.fromarray(np.nan_to_num(values).clip(0, 255).round().astype(np.uint8))


def _profile(page: Page) -> bytes:
    profile: bytes = page.info.get("icc_profile") or b""
    return b"" if b"sRGB IEC61966" in profile else profile


def _is_see_through(page: Page) -> bool:
    return page.has_transparency_data and any(_with_alpha(page).getchannel("A").histogram()[:255])


def _with_alpha(page: Page) -> Page:
    page = page.convert("LA") if page.mode == "La" else page
    return page if page.mode == "RGBA" else page.convert("RGBA")


def _on_a_background(page: Page) -> Page:
    """White, unless all that is drawn is pale, as a white logo is."""
    page = _with_alpha(page)
    greys = page.convert("L").histogram(page.getchannel("A"))
    flat = PIL.Image.new("RGB", page.size, "#333" if any(greys) and not any(greys[:_PALE]) else "white")
    flat.paste(page, mask=page)
    return flat
