"""Keeps fitted encoders on disk, as fitting takes seconds."""

import contextlib
import os
from collections.abc import Callable

import platformdirs
import safetensors.numpy

from basiltamer_client.tasks.core import Weights


def cached(name: str, fit: Callable[[], Weights]) -> Weights:
    """`name` must change whenever `fit` would give something else."""
    path = platformdirs.user_cache_path("basiltamer") / f"{name}.safetensors"
    with contextlib.suppress(OSError, safetensors.SafetensorError):
        return safetensors.numpy.load(path.read_bytes())
    weights = fit()
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.getpid()}")
        draft.write_bytes(safetensors.numpy.save(weights))
        draft.replace(path)
    return weights
