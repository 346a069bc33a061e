"""Draws one step of Keepaway: where everybody was, where they went, and what the holder chose."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from basiltamer_client.tasks.core import Picture
from basiltamer_client.tasks.keepaway_field import BALL, HOLD, KEEPERS, PLAYERS, SIDE, Places

_PIXELS_PER_METRE = 20
_MARGIN = 2.0
_SIZE = round((SIDE + 2 * _MARGIN) * _PIXELS_PER_METRE)
_GRASS, _FIELD, _CHALK = (28, 74, 48), (40, 104, 66), (236, 242, 236)
_KEEPER, _TAKER, _CHOICE = (110, 185, 255), (255, 122, 69), (255, 221, 87)
_KEEPERS_WAY, _TAKERS_WAY = (68, 136, 142), (126, 111, 67)


def draw(before: Places, after: Places, action: int, lost: bool) -> Picture:
    """Keepers are discs and takers squares. An action below 0 is the kick-off."""
    image = _pitch().copy()
    pen = ImageDraw.Draw(image)
    for player in range(PLAYERS):
        colour = _KEEPERS_WAY if player < KEEPERS else _TAKERS_WAY
        pen.line([_point(before[player]), _point(after[player])], colour, 7)
        pen.circle(_point(before[player]), 6, colour)
    if action == HOLD:
        pen.circle(_point(after[0]), 24, outline=_CHOICE, width=4)
    elif action > HOLD:
        _arrow(pen, before[BALL], after[BALL])
    for player in range(PLAYERS):
        if player < KEEPERS:
            pen.circle(_point(after[player]), 12, _KEEPER, _GRASS, 2)
        else:
            pen.regular_polygon((_point(after[player]), 15), 4, 0, _TAKER, _GRASS, 2)
    pen.circle(_point(after[BALL]), 6, "white", "black", 2)
    words = "Kick-off" if action < HOLD else "Hold" if action == HOLD else "Pass"
    place, colour = (_SIZE / 2, _MARGIN * _PIXELS_PER_METRE / 2), _TAKER if lost else _CHOICE
    pen.text(place, words + ": ball lost" * lost, colour, _font(), "mm")
    return np.asarray(image)


def _point(place: complex) -> tuple[float, float]:
    return _SIZE / 2 + place.real * _PIXELS_PER_METRE, _SIZE / 2 + place.imag * _PIXELS_PER_METRE


def _arrow(pen: ImageDraw.ImageDraw, start: complex, end: complex) -> None:
    way = (end - start) / max(abs(end - start), 1e-9)
    tip, neck = end - 0.6 * way, end - 1.6 * way
    pen.line([_point(start), _point(neck)], _CHOICE, 4)
    pen.polygon([_point(tip), _point(neck + 0.45j * way), _point(neck - 0.45j * way)], _CHOICE)


@cache
def _pitch() -> Image.Image:
    image, corner = Image.new("RGB", (_SIZE, _SIZE), _GRASS), complex(SIDE, SIDE) / 2
    ImageDraw.Draw(image).rectangle([_point(-corner), _point(corner)], _FIELD, _CHALK, 2)
    return image


@cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(24)
