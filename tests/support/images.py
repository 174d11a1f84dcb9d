"""Images as cameras, scanners and screenshot tools save them, and what a request holds of them."""

import base64
import io
import random

import PIL.Image

RED, GREEN, BLUE, WHITE = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 255)
ORIENTATION, CAMERA, GPS = 0x0112, 0x8769, 0x8825


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def flag(size=(64, 48)):
    """Red at the top left, green at the top right, and blue below, so that every turn and flip shows."""
    image = PIL.Image.new("RGB", size, BLUE)
    image.paste(RED, (0, 0, size[0] // 2, size[1] // 2))
    image.paste(GREEN, (size[0] // 2, 0, size[0], size[1] // 2))
    return image


def noise(size, mode="RGB"):
    return PIL.Image.frombytes(mode, size, random.Random(0).randbytes(size[0] * size[1] * len(mode)))


def exif(orientation=1, size=None):
    tags = PIL.Image.Exif()
    tags[ORIENTATION], tags[GPS] = orientation, {1: "N", 2: (51.0, 30.0, 2.0), 27: b"Our house"}
    if size:
        tags[CAMERA] = {0xA002: size[0], 0xA003: size[1]}
    return tags.tobytes()


def stack(kind, colours=(RED, GREEN, BLUE), **options):
    first, *rest = (PIL.Image.new("RGB", (32, 24), colour) for colour in colours)
    return saved(first, kind, save_all=True, append_images=rest, **options)


def files_in(request):
    """The bytes of each image in a request, those in tool results too."""
    blocks = [block for message in request.body["messages"] for block in message["content"] if isinstance(block, dict)]
    blocks += [part for block in blocks for part in block.get("content") or () if isinstance(part, dict)]
    return [base64.b64decode(block["source"]["data"]) for block in blocks if block["type"] == "image"]


def images_in(request):
    return [PIL.Image.open(io.BytesIO(data)) for data in files_in(request)]


def colour_at(image, across=0.5, down=0.5):
    """To the nearest of 0, 128 and 255, since a JPEG is not exact."""
    pixel = image.convert("RGB").getpixel((int(image.width * across), int(image.height * down)))
    return tuple(min((0, 128, 255), key=lambda level: abs(level - value)) for value in pixel)


def is_upright(image):
    return [colour_at(image, *at) for at in ((0.25, 0.25), (0.75, 0.25), (0.5, 0.75))] == [RED, GREEN, BLUE]
