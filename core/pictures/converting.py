"""The worker that decodes a picture with Pillow, and encodes it again within the limits of every provider.

| Provider  | Formats              | Limits                                                        |
| Anthropic | PNG, JPEG, GIF, WebP | 2,000 pixels a side once a request has 21; 32 MB a request    |
| Bedrock   | PNG, JPEG, GIF, WebP | 8,000 pixels a side, 3.75 MB a picture, 20 pictures a message |
| Gemini    | PNG, JPEG, WebP      | 7 MB a picture                                                |
| OpenAI    | PNG, JPEG, GIF, WebP | 20 MB a picture, 50 MB a request                              |
"""

import io
import warnings

from PIL import ExifTags, Image, ImageStat, UnidentifiedImageError

from greenroom.core.pictures.picture import Picture, PictureError
from greenroom.core.workers.channel import Channel
from greenroom.core.workers.child import cpu_limit, limit_memory, messages, run_worker

_LONGEST_SIDE = 2_000
_MOST_BYTES = 700_000
"""Each picture is sent again with every request. Twenty of this size come to under 20 MB in base64."""
_MOST_PIXELS = 80_000_000
_MOST_MEMORY = 2 << 30
_MOST_SECONDS = 20.0
_JPEG_QUALITIES = (90, 80, 65)
_LIGHT = 200
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation. `ImageOps.exif_transpose` also writes the metadata back, and fails where that is odd."""


def _serve(channel: Channel) -> None:
    warnings.simplefilter("ignore")  # PYTHONWARNINGS could turn those about odd metadata into errors.
    limit_memory(_MOST_MEMORY)
    for data, format_name, name in messages(channel):
        try:
            with cpu_limit(_MOST_SECONDS):
                channel.send(_convert(data, format_name, name))
        except PictureError as error:
            channel.send(error)


def _convert(data: bytes, format_name: str, name: str) -> Picture:
    """Of an animation, or a file of several pages, this takes the first frame."""
    image = _decode(data, format_name, name)
    original_size = image.size
    image = _within(image, _LONGEST_SIDE)
    while (encoded := _encode(image, lossless=format_name != "JPEG")) is None:
        image = _within(image, max(image.size) * 3 // 4)
    media_type, data = encoded
    scaled_from = None if image.size == original_size else original_size
    return Picture(media_type, data, image.width, image.height, name, scaled_from)


def _decode(data: bytes, format_name: str, name: str) -> Image.Image:
    """The pixels alone, upright and in RGB."""
    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=[format_name])
        if image.width * image.height > _MOST_PIXELS:  # Only the header has been read so far.
            raise Image.DecompressionBombError
        image.load()
        turn = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
        image = _as_rgb(image)
    except Image.DecompressionBombError:
        raise PictureError(
            f"{name} has over {_MOST_PIXELS // 1_000_000} million pixels, which is too many to unpack. "
            "Crop it, or scale it down."
        ) from None
    except UnidentifiedImageError:
        raise PictureError(f"{name} is a damaged {format_name} file: its header cannot be read.") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow's decoders raise errors of many kinds.
        raise PictureError(f"{name} is a damaged {format_name} file: {str(error).rstrip('.')}.") from None
    if turn is not None:
        image = image.transpose(turn)
    image.info = {}
    return image


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Converting would clip all but the darkest values to white.
        image = image.convert("I").point(lambda value: value / 257).convert("L")
    if not image.has_transparency_data:
        return image.convert("RGB")
    # Providers differ in what they put behind a transparent picture, and may hide a black or a white drawing.
    image = image.convert("RGBA")
    opacity = image.getchannel("A")
    brightness = ImageStat.Stat(image.convert("L"), opacity).mean[0]
    background = Image.new("RGB", image.size, "#404040" if brightness > _LIGHT else "white")
    background.paste(image, mask=opacity)
    return background


def _within(image: Image.Image, side: int) -> Image.Image:
    scale = side / max(image.size)
    if scale >= 1:
        return image
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return image.resize(size, Image.Resampling.LANCZOS, reducing_gap=3)


def _encode(image: Image.Image, *, lossless: bool) -> tuple[str, bytes] | None:
    """The media type and bytes of the best encoding that is small enough, if there is one."""
    if lossless:
        data = _saved(image, "PNG")
        if len(data) <= _MOST_BYTES:
            return "image/png", data
    for quality in _JPEG_QUALITIES:
        # JPEG usually halves the resolution of colour, which smears coloured text.
        data = _saved(image, "JPEG", quality=quality, subsampling="4:4:4")
        if len(data) <= _MOST_BYTES:
            return "image/jpeg", data
    return None


def _saved(image: Image.Image, format_name: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, format_name, **options)
    return buffer.getvalue()


if __name__ == "__main__":
    run_worker(_serve)
