"""Making a picture of a file or of bytes."""

import os
import random
import struct
import subprocess
import sys
import zlib

import pytest
from PIL import ExifTags, Image, ImageChops, ImageDraw, ImageOps, PngImagePlugin

from greenroom.core import PictureError, load_picture
from tests.support.pictures import RED, encoded, pixels, png


def close(color, wanted):
    return all(abs(one - other) < 12 for one, other in zip(color, wanted, strict=True))


@pytest.mark.parametrize(
    ("format", "mode"),
    [("JPEG", "CMYK"), ("GIF", "P"), ("WEBP", "RGB"), ("AVIF", "RGB"), ("BMP", "RGB"), ("TIFF", "RGBA")],
)
def test_common_formats_become_png_or_jpeg(format, mode):
    picture = load_picture(encoded(Image.new("RGB", (40, 30), "red").convert(mode), format))
    assert picture.media_type == pixels(picture).get_format_mimetype() in ("image/png", "image/jpeg")
    assert (picture.width, picture.height, picture.scaled_from) == (40, 30, None)
    assert close(pixels(picture).getpixel((5, 5)), RED)


@pytest.mark.parametrize("orientation", [3, 5, 6, 8])
def test_a_photo_is_turned_upright_and_loses_its_metadata(orientation, tmp_path):
    photo = Image.new("RGB", (64, 32), "white")
    photo.paste("red", (0, 0, 16, 16))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "private place"
    photo.save(tmp_path / "photo.jpg", exif=exif, comment="private words", xmp=b"private xmp")
    assert (tmp_path / "photo.jpg").read_bytes().count(b"private") == 3
    picture = load_picture(tmp_path / "photo.jpg")
    with Image.open(tmp_path / "photo.jpg") as stored:
        difference = ImageChops.difference(pixels(picture), ImageOps.exif_transpose(stored))
    assert max(difference.tobytes()) < 40
    assert (picture.width < picture.height) == (orientation > 4)
    assert picture.name == "photo.jpg" and b"private" not in picture.data and not pixels(picture).getexif()


def test_a_screenshot_keeps_every_pixel_and_nothing_else():
    screenshot = Image.new("RGB", (1920, 1080), "#202020")
    for line in range(70):
        ImageDraw.Draw(screenshot).text((4, line * 15), f"{line}: assert total == 42", fill="#40a0ff")
    text = PngImagePlugin.PngInfo()
    text.add_text("Author", "private")
    picture = load_picture(encoded(screenshot, pnginfo=text) + b"private tail")
    assert pixels(picture).tobytes() == screenshot.tobytes() and b"private" not in picture.data


def test_a_large_picture_is_scaled_and_says_so():
    picture = load_picture(png(size=(600, 6000)), "page")
    assert pixels(picture).size == (picture.width, picture.height) == (200, 2000)
    assert "scaled down from 600x6000. To read small text" in picture.ref.description
    assert load_picture(png(size=(9000, 1))).height == 1


def test_noise_is_brought_under_the_limit_on_bytes():
    noise = Image.frombytes("RGB", (1200, 1200), random.Random(1).randbytes(1200 * 1200 * 3))
    picture = load_picture(encoded(noise, "BMP"))
    assert len(picture.data) <= 700_000 and pixels(picture).size == (picture.width, picture.height)


@pytest.mark.parametrize("ink", ["black", "white"])
def test_a_drawing_on_nothing_stays_visible(ink):
    drawing = Image.new("RGBA", (20, 20))
    drawing.paste(ink, (5, 5, 15, 15))
    gray = pixels(load_picture(encoded(drawing))).convert("L")
    assert abs(gray.getpixel((0, 0)) - gray.getpixel((10, 10))) > 150


def test_sixteen_bits_are_scaled_and_not_clipped():
    assert close(pixels(load_picture(encoded(Image.new("I;16", (4, 4), 0x4000)))).getpixel((0, 0)), [64] * 3)


def claiming(width, height):
    """A small PNG file whose header claims this size."""
    data = png()
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


REFUSED = {
    "is empty": b"",
    "not a picture in PNG, JPEG": b"BMW is a make of car, and this is text.",
    "is an SVG drawing": b'<?xml version="1.0"?><svg/>',
    "HEIC format": b"\0\0\0\x18ftypheic\0\0\0\0mif1heic",
    "damaged PNG file: .*truncated": png(size=(400, 300))[:200],
    "damaged PNG file: its header": png()[:8] + bytes(30),
    "over 80 million pixels": claiming(10_000, 10_000),
    "too many to unpack": claiming(100_000, 100_000),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_no_usable_picture_is_refused_with_the_cause(cause):
    with pytest.raises(PictureError, match=f"^shot .*{cause}"):
        load_picture(REFUSED[cause], "shot")


def test_a_path_that_is_no_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    causes = {
        tmp_path / "pipe.png": "not a file",
        tmp_path / "gone": "No such file",
        "data:image/png,": "URL",
    }
    for path, cause in causes.items():
        with pytest.raises(PictureError, match=cause):
            load_picture(path)


def test_pillow_stays_out_of_the_program():
    code = f"import sys, greenroom.core as c; c.load_picture({png()!r}); sys.exit('PIL' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
