import io

import numpy as np
import pytest
from PIL import Image

from basiltamer_client.sdk.pictures import encode_picture


@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3), (5, 7, 4), (1, 1, 3)])
def test_a_small_picture_arrives_exactly(shape):
    pixels = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)[::-1]
    decoded = Image.open(io.BytesIO(encode_picture(pixels)))
    assert np.array_equal(decoded, Image.fromarray(pixels).convert("RGB"))


def test_a_large_picture_is_scaled_down():
    decoded = Image.open(io.BytesIO(encode_picture(np.full((1080, 1920, 4), 99, np.uint8))))
    assert (decoded.size, decoded.getpixel((0, 0))) == ((960, 540), (99, 99, 99))
