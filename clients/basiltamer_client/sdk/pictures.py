"""Pictures as files that a browser can show."""

import io

import numpy as np
from numpy.typing import ArrayLike

from basiltamer_client.sdk.errors import InvalidInput

MOST_PICTURE_BYTES = 2**20
MOST_CAPTION_CHARACTERS = 200
_LONGEST_SIDE = 960
_MOST_LOSSLESS_PIXELS = 100_000
"""Small pictures are blown up, where JPEG's blur would show. Large ones are slow as PNG."""
_SIGNATURES = (b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")


def encode_picture(picture: ArrayLike) -> bytes:
    """A PNG or JPEG file of (height, width) grey or (height, width, 3 or 4) RGB bytes."""
    from PIL import Image

    pixels = np.asarray(picture)
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))
    if pixels.dtype != np.uint8 or not shaped or not pixels.size:
        raise InvalidInput(
            "a picture is a uint8 array of shape (height, width, 3), "
            f"not {pixels.dtype} of shape {pixels.shape}"
        )
    image, file = Image.fromarray(pixels), io.BytesIO()
    if image.mode == "RGBA":
        image = image.convert("RGB")
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    if image.width * image.height <= _MOST_LOSSLESS_PIXELS:
        image.save(file, "PNG", compress_level=1)
    else:
        image.save(file, "JPEG", quality=85)
    return file.getvalue()


def check_view(picture: bytes, caption: str) -> None:
    if picture and not picture.startswith(_SIGNATURES):
        raise InvalidInput("a picture's bytes must be a PNG or JPEG file")
    if len(picture) > MOST_PICTURE_BYTES:
        raise InvalidInput(f"a picture may have {MOST_PICTURE_BYTES:,} bytes, not {len(picture):,}")
    if len(caption) > MOST_CAPTION_CHARACTERS:
        raise InvalidInput(
            f"a caption may have {MOST_CAPTION_CHARACTERS} characters, not {len(caption):,}"
        )
