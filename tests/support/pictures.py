"""Picture files for tests, and what a model was shown."""

import io

from PIL import Image


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def png(color="red", size=(40, 30)):
    return encoded(Image.new("RGB", size, color))


def pixels(picture):
    return Image.open(io.BytesIO(picture.data))


def shown(model, request=-1):
    """The name and the colour of each picture in a request to a scripted model."""
    pictures = [picture for message in model.requests[request].messages for picture in message.pictures]
    return [(picture.name, pixels(picture).getpixel((0, 0))) for picture in pictures]


RED = (255, 0, 0)
BLUE = (0, 0, 255)
