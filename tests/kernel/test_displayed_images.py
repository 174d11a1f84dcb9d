"""Images that a cell or the agent's code displays are fitted to the model, as attached ones are."""

from pathlib import Path

from support.images import exif, flag, images_in, is_upright, noise, saved

from agent_notebook.testing import tool

SHOW = "from IPython.display import Image, display\ndisplay(*map(Image, ['photo.jpg', 'cut.png', 'page.png']))"


def test_they_go_upright_and_in_tiles_and_a_damaged_one_is_named(model, kernel):
    Path("photo.jpg").write_bytes(saved(flag().rotate(90, expand=True), "JPEG", exif=exif(6)))
    Path("cut.png").write_bytes(saved(noise((64, 64)), "PNG")[:-500])
    Path("page.png").write_bytes(saved(flag((600, 3800)), "PNG"))
    model.script("Seen.", tool("python", code=SHOW), "Seen.")
    kernel.ok(SHOW, "a")
    for cell, line in (("b", "%agent --cells 1 look"), ("c", "%agent --new --allow python look")):
        kernel.ok(line, cell)
        photo, *tiles = images_in(request := model.requests[-1])
        assert (is_upright(photo), [tile.width for tile in tiles]) == (True, [600, 600])
        assert "image 2 cannot be read" in request.text
