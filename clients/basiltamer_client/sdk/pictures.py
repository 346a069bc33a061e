"""Pictures as files that a browser can show."""

import io

import numpy as np
import png
from numpy.typing import ArrayLike, NDArray

from basiltamer_client.sdk.errors import InvalidInput

MOST_PICTURE_BYTES = 2**20
MOST_CAPTION_CHARACTERS = 200
_LONGEST_SIDE = 960
_MOST_LOSSLESS_PIXELS = 100_000
"""Small pictures are blown up, where JPEG's blur would show. Large ones are slow as PNG."""
_PNG, _JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff"


def encode_picture(picture: ArrayLike) -> bytes:
    """A PNG or JPEG file of (height, width) grey or (height, width, 3 or 4) RGB bytes."""
    pixels = np.asarray(picture)
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))
    if pixels.dtype != np.uint8 or not shaped or not pixels.size:
        raise InvalidInput(
            "a picture is a uint8 array of shape (height, width, 3), "
            f"not {pixels.dtype} of shape {pixels.shape}"
        )
    rgb = np.stack([pixels] * 3, -1) if pixels.ndim == 2 else pixels[..., :3]
    return _png(rgb) if rgb.shape[0] * rgb.shape[1] <= _MOST_LOSSLESS_PIXELS else _jpeg(rgb)


def _png(rgb: NDArray[np.uint8]) -> bytes:
    """Pillow's writer always tries every row filter, which takes twice as long as this one."""
    height, width, _ = rgb.shape
    rows, file = np.ascontiguousarray(rgb).reshape(height, -1), io.BytesIO()
    png.Writer(width, height, greyscale=False, compression=1).write_packed(
        file, (row.data for row in rows)
    )
    return file.getvalue()


def _jpeg(rgb: NDArray[np.uint8]) -> bytes:
    from PIL import Image

    image, file = Image.fromarray(rgb), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "JPEG", quality=85)
    return file.getvalue()


def check_view(picture: bytes, caption: str) -> None:
    if picture and not picture.startswith((_PNG, _JPEG)):
        raise InvalidInput("a picture's bytes must be a PNG or JPEG file")
    if len(picture) > MOST_PICTURE_BYTES:
        raise InvalidInput(f"a picture may have {MOST_PICTURE_BYTES:,} bytes, not {len(picture):,}")
    if len(caption) > MOST_CAPTION_CHARACTERS:
        raise InvalidInput(
            f"a caption may have {MOST_CAPTION_CHARACTERS} characters, not {len(caption):,}"
        )
