"""Simulated presses with known terms."""

from dataclasses import dataclass, replace

import numpy as np

from basiltamer.learning.credit import find_windows
from basiltamer.learning.feedback import Feedback, Source, Windows

NONE = np.empty(0, np.int64)


@dataclass
class Crowd:
    feedback: Feedback
    weights: np.ndarray
    offset: np.ndarray
    gain: np.ndarray
    noise: np.ndarray
    utility: np.ndarray


def presses(rows, values, who, sources=None, steps=None):
    """Feedback in which each press is about one row."""
    who = np.asarray(who, np.int64)
    if sources is None:
        sources = [Source(f"t{n}", "lab") for n in range(who.max() + 1)]
    steps = np.arange(len(who)) if steps is None else steps
    return Feedback(
        sources, rows, np.asarray(values, float), who, Windows.single(steps), NONE, NONE
    )


def simulate(seed, sources=10, each=60, width=5, offset=None, gain=1.0, noise=1.0):
    """Sources press in turn. A utility has the variance 1."""
    rng = np.random.default_rng(seed)
    rows, weights = rng.normal(size=(sources * each, width)), rng.normal(size=width)
    weights /= np.linalg.norm(weights)
    offset = rng.normal(0, 3, sources) if offset is None else offset
    offset, gain, noise = (np.broadcast_to(term, sources) * 1.0 for term in (offset, gain, noise))
    who, utility = np.arange(len(rows)) % sources, rows @ weights
    values = offset[who] + gain[who] * utility + noise[who] * rng.normal(size=len(who))
    return Crowd(presses(rows, values, who), weights, offset, gain, noise, utility)


def joined(crowd, seed, count, size=1.0, noise=0.2, gain=0.0):
    """Its feedback, and then one more trainer's presses about rows of another size."""
    rng, first = np.random.default_rng([seed, 1]), crowd.feedback
    rows = size * rng.normal(size=(count, len(crowd.weights)))
    values = gain * rows @ crowd.weights + rng.normal(0, noise, count)
    who = np.append(first.press_sources, np.full(count, len(first.sources)))
    return presses(np.vstack([first.rows, rows]), np.append(first.values, values), who)


def select(feedback, chosen):
    """Some of the presses, by a mask or a slice."""
    chosen = np.arange(len(feedback.values))[chosen]
    return replace(
        feedback,
        values=feedback.values[chosen],
        press_sources=feedback.press_sources[chosen],
        windows=feedback.windows.take(chosen),
    )


def withhold(feedback, silent):
    """With the presses of a mask turned into silences."""
    return replace(
        select(feedback, ~silent),
        silent_steps=feedback.windows.on_screen[silent],
        silent_sources=feedback.press_sources[silent],
    )


def delayed(seed, delays, steps=400, step_seconds=0.5, width=5, noise=0.5):
    """Each source watches its own steps and rates each after a gamma-distributed delay."""
    rng = np.random.default_rng(seed)
    crowd = simulate(seed, len(delays), steps, width, noise=noise)
    times, parts, order = np.arange(steps) * step_seconds, [], []
    for source, delay in enumerate(delays):
        pressed = times + rng.gamma(6, delay / 6, steps)
        windows = find_windows(times, np.sort(pressed))
        parts.append((windows.sizes, windows.steps * len(delays) + source, windows.ages))
        order.append(np.argsort(pressed) * len(delays) + source)
    sizes, entries, ages = map(np.concatenate, zip(*parts, strict=True))
    order = np.concatenate(order)
    crowd.feedback = replace(
        crowd.feedback,
        values=crowd.feedback.values[order],
        press_sources=crowd.feedback.press_sources[order],
        windows=Windows(np.append(0, np.cumsum(sizes)), entries, ages),
    )
    return crowd


def cosine(one, other):
    return one @ other / (np.linalg.norm(one) * np.linalg.norm(other))
