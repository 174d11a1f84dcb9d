"""The model is sent an image as a viewer shows it, within its size and the service's limits."""

import base64
import hashlib
import io
import struct
import zlib
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageCms
import PIL.ImageFile
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL.Image import Transpose
from support.images import (
    BLUE,
    GREEN,
    RED,
    WHITE,
    colour_at,
    exif,
    files_in,
    flag,
    images_in,
    is_upright,
    noise,
    saved,
    stack,
)

from agent_notebook import Agent
from agent_notebook._core.errors import BadInput
from agent_notebook._core.transcript import PDF, Image, Pdf
from agent_notebook._values.sent.image_sizes import layout, most_tokens, tokens_in
from agent_notebook._values.sent.images import fitted_together, image_digest, is_image, thumbnail

GREY, BLACK = (128, 128, 128), (0, 0, 0)
# How a camera stores an upright scene under each orientation.
STORED = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_90,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_270,
}


def as_path(data):
    (path := Path(hashlib.sha256(data).hexdigest()[:8] + ".dat")).write_bytes(data)
    return path


def as_opened(data):
    return PIL.Image.open(io.BytesIO(data))


def as_loaded(data):
    with PIL.Image.open(as_path(data)) as image:
        image.load()
    return image


in_every_form = pytest.mark.parametrize("form", [bytes, as_path, as_opened, as_loaded])


@pytest.fixture
def mapped(model):
    """Maps the values, and gives the result and the requests that it made."""

    def run(*values, **options):
        model.requests.clear()
        rows = [{"photo": value} for value in values]
        return Agent().map(rows, "What is in {photo}?", concurrency=1, display=False, **options), model.requests

    return run


@pytest.fixture
def seen(mapped):
    def run(value, **options):
        result, requests = mapped(value, **options)
        assert len(requests) == 1, result["agent_error"][0]
        return images_in(requests[0])

    return run


@in_every_form
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_every_orientation_is_sent_upright(mapped, kind, form):
    photos = [form(saved(flag().transpose(turn), kind, exif=exif(tag))) for tag, turn in STORED.items()]
    images = [image for request in mapped(*photos)[1] for image in images_in(request)]
    assert {(image.size, is_upright(image), len(image.getexif())) for image in images} == {((64, 48), True, 0)}


def test_a_photo_is_turned_once_whatever_the_user_did_to_it(seen):
    photo = as_opened(saved(flag((48, 64)).transpose(STORED[6]), "JPEG", exif=exif(6, (64, 48))))
    for changed in (photo.convert("RGB"), photo.resize((32, 24)), photo.rotate(-90, expand=True)):
        assert is_upright(*seen(changed))


@in_every_form
def test_photos_that_differ_only_in_orientation_are_each_asked(mapped, form):
    assert len(mapped(*(form(saved(flag(), "JPEG", exif=exif(tag))) for tag in (1, 3, 6, 8, 8)))[1]) == 4


@in_every_form
def test_every_page_of_a_scan_goes_and_counts_for_replay(mapped, form):
    scans = [form(stack("TIFF", (RED, GREEN, last), compression="tiff_lzw")) for last in (BLUE, WHITE)]
    colours = [[*map(colour_at, images_in(request))] for request in mapped(*scans)[1]]
    assert sorted(colours) == [[RED, GREEN, BLUE], [RED, GREEN, WHITE]]


def test_a_users_image_is_sent_as_it_is_now_and_is_left_so(seen):
    edited, sought = as_opened(stack("TIFF")), as_opened(stack("TIFF"))
    edited.paste(BLACK, (0, 0, 32, 24))
    sought.seek(1)
    assert [*map(colour_at, seen(edited))] == [BLACK, GREEN, BLUE]
    assert [*map(colour_at, seen(sought))] == [GREEN]
    assert (colour_at(edited), sought.tell()) == (BLACK, 1)


@in_every_form
def test_a_fax_keeps_its_shape(seen, form):
    fax = saved(PIL.Image.new("1", (204, 98), 1), "TIFF", compression="group4", dpi=(204, 98))
    assert seen(form(fax))[0].size == (204, 204)


@in_every_form
def test_a_phones_extra_frames_are_no_pages_and_an_animation_gives_four(seen, form):
    assert [*map(colour_at, seen(form(stack("MPO", [RED, BLUE]))))] == [RED]
    colours = [RED, GREY, GREEN, GREY, BLUE, GREY, WHITE]
    for kind in ("GIF", "PNG", "WEBP"):
        assert [*map(colour_at, seen(form(stack(kind, colours))))] == [RED, GREEN, BLUE, WHITE]


def deep(values, dtype):
    return PIL.Image.fromarray(np.array([values], dtype=dtype))


def on_nothing(colour):
    image = PIL.Image.new("RGBA", (2, 1))
    image.putpixel((1, 0), (*colour, 255))
    return image


def with_red_and_blue_swapped():
    profile = PIL.ImageCms.ImageCmsProfile(PIL.ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


@pytest.mark.parametrize(
    ("make", "colours"),
    [
        (lambda: saved(deep([0, 32768, 65535], "uint16"), "PNG"), [BLACK, GREY, WHITE]),
        (lambda: saved(deep([0, 2048, 4095], ">u2"), "TIFF"), [BLACK, GREY, WHITE]),
        (lambda: deep([-1000, 0, 1000], "int32"), [BLACK, GREY, WHITE]),
        (lambda: deep([np.nan, 0.5, 1], "float32"), [BLACK, GREY, WHITE]),
        (lambda: saved(PIL.Image.new("CMYK", (1, 1), (0, 255, 255, 0)), "JPEG"), [RED]),
        (lambda: saved(PIL.Image.new("RGB", (1, 1), RED), "BMP"), [RED]),
        (lambda: saved(PIL.Image.new("RGB", (1, 1), RED), "PNG", icc_profile=with_red_and_blue_swapped()), [BLUE]),
        (lambda: saved(PIL.Image.new("RGB", (1, 1), RED), "PNG", icc_profile=b"damaged"), [RED]),
        (lambda: saved(on_nothing(BLACK), "PNG"), [WHITE, BLACK]),
        (lambda: saved(on_nothing(RED), "GIF"), [WHITE, RED]),
        (lambda: on_nothing(WHITE).convert("LA"), [BLACK, WHITE]),
    ],
)
def test_every_mode_looks_as_it_should(seen, make, colours):
    (image,) = seen(make())
    assert image.mode in ("L", "RGB")
    assert [colour_at(image, (at + 0.5) / len(colours)) for at in range(len(colours))] == colours


def test_a_file_that_fits_goes_as_it_is_unless_it_says_where_it_was_taken(mapped):
    plain = [saved(flag(), kind) for kind in ("PNG", "JPEG", "GIF", "WEBP")]
    assert {data for request in mapped(*plain)[1] for data in files_in(request)} == {*plain}
    located = [saved(flag(), kind, exif=exif()) for kind in ("PNG", "JPEG", "WEBP")]
    located.append(saved(flag(), "JPEG", comment="Our house"))
    sent = [data for request in mapped(*located)[1] for data in files_in(request)]
    assert [b"Our house" in data for data in (*located, *sent)] == [True] * 4 + [False] * 4


def test_a_tall_screenshot_goes_in_tiles_that_lose_no_pixel(seen):
    lines = np.arange(9000)
    page = PIL.Image.fromarray(np.dstack([lines // 256, lines % 256, lines * 0]).astype("uint8").swapaxes(0, 1))
    tiles = seen(saved(page.resize((1200, 9000)), "PNG"))
    assert [(tile.format, tile.width) for tile in tiles] == [("PNG", 1200)] * 5
    shown = [high * 256 + low for tile in tiles for high, low, _ in np.asarray(tile)[:, 0].tolist()]
    assert list(dict.fromkeys(shown)) == list(range(9000))


@pytest.mark.parametrize(("name", "size"), [("opus", (2000, 1500)), ("claude-haiku-4-5", (1270, 952))])
def test_a_converted_photo_of_12_megapixels_is_a_small_jpeg(mapped, name, size):
    photo = as_opened(saved(noise((200, 150)).resize((4000, 3000)), "JPEG")).convert("RGB")
    (request,) = mapped(photo, model=name)[1]
    assert [(image.format, image.size) for image in images_in(request)] == [("JPEG", size)]
    assert len(files_in(request)[0]) <= 512_000


@given(st.tuples(st.integers(1, 30_000), st.integers(1, 30_000)), st.sampled_from([1568, 2000]))
def test_any_page_is_covered_by_parts_that_fit(size, edge):
    (width, height), boxes = layout(size, edge)
    assert width <= size[0] and height <= size[1]
    assert (boxes[0][:2], boxes[-1][2:]) == ((0, 0), (width, height))
    for (left, top, right, bottom), after in zip(boxes, [*boxes[1:], (0, 0)], strict=True):
        assert max(part := (right - left, bottom - top)) <= edge and tokens_in(part) <= most_tokens(edge)
        assert after[0] < right and after[1] < bottom


def bomb():
    data = saved(PIL.Image.new("1", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", 50_000, 50_000) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: saved(noise((64, 64)), "JPEG")[:-500], "cut off"),
        (lambda: saved(noise((64, 64)), "JPEG", exif=exif(6))[:-500], "cut off"),
        (lambda: saved(noise((64, 64)), "PNG")[:-500], "cut off"),
        (lambda: b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99), "pillow-heif"),
        (bomb, "too many pixels"),
        (lambda: stack("TIFF", [RED] * 101), "101 pages"),
        (lambda: saved(flag(), "TIFF", tiffinfo={254: 1}), "only a preview"),
    ],
)
def test_an_image_that_cannot_be_sent_fails_its_row_by_name(mapped, monkeypatch, make, message, lenient):
    if lenient:  # as some libraries leave Pillow
        monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
        monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", None)
    result, requests = mapped(path := as_path(make()), flag())
    assert path.name in result["agent_error"][0] and message in result["agent_error"][0]
    assert len(requests) == 1


def test_older_records_are_found_only_where_their_request_was_right():
    def older(source):
        if isinstance(source, bytes):
            return hashlib.sha256(b"\0" + base64.b64encode(source)).hexdigest()
        looks = (source.mode, source.size, source.getpalette(), source.info.get("transparency"))
        return hashlib.sha256(repr(looks).encode() + source.tobytes()).hexdigest()

    right = [
        saved(noise((400, 300)), "PNG"),
        saved(flag(), "GIF"),
        saved(flag(), "JPEG", exif=exif()),
        stack("MPO", [RED, BLUE]),
    ]
    wrong = [saved(flag(), "JPEG", exif=exif(6)), stack("GIF"), stack("TIFF"), saved(flag((99, 4000)), "PNG")]
    for form in (bytes, as_opened):
        found = [image_digest("it", form(data)) == older(form(data)) for data in right + wrong]
        assert found == [True] * 4 + [False] * 4


def test_text_is_no_image():
    texts = [b"BMW sales rose", b"P1 tickets", b"P1\n# Outage", b"P2 3 4 5", b"II* a", b"MM", b"RIFF", b"\n\n\n", b""]
    assert not any(map(is_image, texts))
    kinds = ("PNG", "JPEG", "GIF", "WEBP", "TIFF", "BMP", "ICO", "PPM", "PCX", "JPEG2000")
    assert all(is_image(saved(flag(), kind)[:64]) for kind in kinds)


def test_a_request_is_held_to_the_services_limits():
    def of_size(size):
        return Pdf(PDF, "A" * (size * 4 // 3), "a.pdf")

    large, small = (
        Image("image/png", base64.b64encode(saved(it, "PNG")).decode()) for it in (noise((400, 400)), flag())
    )
    fitted = fitted_together([large, pdf := of_size(10_000_000), small, large], beside=[of_size(10_700_000)])
    assert fitted[1:3] == [pdf, small]
    assert 100_000 < sum(item.size for item in fitted) - pdf.size <= 300_000
    with pytest.raises(BadInput, match="over 21 MB"):
        fitted_together([large, of_size(20_950_000)])
    with pytest.raises(BadInput, match="101 images"):
        fitted_together([small], beside=[small] * 100)


def test_a_thumbnail_is_small_and_upright():
    small = thumbnail(saved(flag((640, 480)).transpose(STORED[6]), "JPEG", exif=exif(6)), 80)
    image = as_opened(base64.b64decode(small.base64))
    assert (image.format, image.size, is_upright(image)) == ("JPEG", (80, 60), True)
    assert thumbnail(b"\x89PNG", 80) is None


def test_a_rows_images_make_room_for_those_that_go_with_every_row(model):
    grainy = saved(noise((400, 400)), "PNG")
    shared = {f"guide{n}": grainy for n in range(38)}
    Agent(namespace=shared).map(
        [{"views": [grainy] * 12}], "{views}", inputs=[*shared], confirm_usd=None, display=False
    )
    sizes = [*map(len, files_in(*model.requests))]
    assert (sizes[:38], len(sizes)) == ([len(grainy)] * 38, 50)
    assert sum(sizes) <= 21_000_000
