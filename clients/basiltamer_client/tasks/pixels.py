"""Pictures to features, by either encoder. Both are fitted to random play and know no game."""

import hashlib
from collections.abc import Callable, Iterator
from typing import Protocol

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.shape import Features
from basiltamer_client.tasks.cache import cached
from basiltamer_client.tasks.core import Picture, Weights

ENCODERS = {"objects": 5, "autoencoder": 1}
"""With their versions. Each rises whenever its fit would give something else."""
_FITTING_STEPS = 12_000
_STEPS_TO_RECOGNISE = 200

RandomPlay = Callable[[int], Iterator[Picture]]
"""The RGB pictures of so many steps."""


class PixelEncoder(Protocol):
    """Encodes the pictures of one run, in order."""

    def reset(self) -> None:
        """An episode begins."""

    def encode(self, picture: Picture) -> Features: ...


def fit_pixel_encoder(random_play: RandomPlay, kind: str) -> Weights:
    """Cached under the first pictures of random play, so that a changed game is fitted anew."""
    if not isinstance(kind, str) or kind not in ENCODERS:
        raise InvalidInput(f"pixels must be {' or '.join(map(repr, ENCODERS))}, not {kind!r}")
    digest = hashlib.sha256()
    for picture in random_play(_STEPS_TO_RECOGNISE):
        digest.update(picture.tobytes())

    def fit() -> Weights:
        # numba and torch are slow to import.
        if kind == "objects":
            from basiltamer_client.tasks.objects_fit import fit_object_encoder

            return fit_object_encoder(random_play, _FITTING_STEPS)
        from basiltamer_client.tasks.autoencoder import fit_autoencoder

        return fit_autoencoder(random_play, _FITTING_STEPS)

    return cached(f"{kind}-{ENCODERS[kind]}-{digest.hexdigest()[:32]}", fit)


def pixel_encoder(weights: Weights) -> PixelEncoder:
    if "zones" in weights:
        from basiltamer_client.tasks.objects import ObjectEncoder

        return ObjectEncoder(weights)
    from basiltamer_client.tasks.autoencoder import ConvolutionalEncoder

    return ConvolutionalEncoder(weights)
