"""Fits the object encoder to random play: background, colours, their zones and the scales."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.shape import Features
from basiltamer_client.tasks.blobs import AREA, CODES, COLOUR, X, Y, codes_of, commonest, find_blobs
from basiltamer_client.tasks.core import Picture, Weights
from basiltamer_client.tasks.neighbours import fit_neighbours
from basiltamer_client.tasks.objects import ZONE_PIXELS, ObjectEncoder

_BACKGROUND_SAMPLES = 300
_RARELY = 0.02
"""A share of steps."""
_MOSTLY = 0.8
_MOST_COLOURS = 24
_MOST_SLOTS = 20
_MOST_SLOTS_OF_A_ZONE = 4
_MOST_HAUNTS = 500
_LEAST_NEWS = 0.05
"""The share of a measure's variance that earlier ones must leave unexplained."""
_LEAST_CHANGE = 0.1
"""An area or a motion that varies less, in its unit, is that of a rigid or a still object."""


class _Zone(NamedTuple):
    colour: int
    cells: NDArray[np.bool_]
    """Of the map."""
    slots: int
    area: float
    """Of its blobs in an average step."""
    pools: bool


def fit_object_encoder(random_play: Callable[[int], Iterator[Picture]], steps: int) -> Weights:
    """`random_play(n)` gives the RGB pictures of n steps."""
    scene = _fit_scene(random_play(steps // 2), steps // 2)
    found = (find_blobs(p, scene["background"], scene["colours"]) for p in random_play(steps // 2))
    frames = [blobs[scene["lively"][blobs[:, Y].astype(int)]] for blobs in found]
    size = -(-np.array(scene["background"].shape[:2]) // ZONE_PIXELS)
    zones = [
        z for colour in range(scene["colours"].max() + 1) for z in _zones(frames, colour, size)
    ]
    zones.sort(key=lambda zone: -zone.area)
    ends = np.cumsum([zone.slots for zone in zones], dtype=np.int32)
    ends = ends[ends <= _MOST_SLOTS]
    if not len(ends):
        raise InvalidInput("nothing in the task's pictures moves under random play")
    chart = np.full((scene["colours"].max() + 1, *size), -1, np.int8)
    for number, zone in enumerate(zones[: len(ends)]):
        chart[zone.colour][zone.cells] = number
    pools = np.array([zone.pools for zone in zones[: len(ends)]])
    weights = scene | {"zones": chart, "first_slots": np.pad(ends, (1, 0)), "pools": pools}
    encoder = ObjectEncoder(weights)
    measures = np.array([encoder.measure(blobs) for blobs in frames])
    side = max(scene["background"].shape)
    neighbours = fit_neighbours(measures.reshape(len(frames), -1, 6)[..., 2:4], side)
    return weights | neighbours | _fit_scales(measures, np.size(neighbours.get("sights", [])), side)


def _fit_scene(pictures: Iterable[Picture], steps: int) -> Weights:
    samples, changes, last = [], 0, None
    for n, picture in enumerate(pictures):
        codes = codes_of(picture)
        changes += (codes != (codes if last is None else last)).any(1)
        if n % max(1, steps // _BACKGROUND_SAMPLES) == 0:
            samples.append(picture.copy())
        last = codes
    coded = np.stack([codes_of(picture) for picture in samples], -1)
    lively = np.asarray(changes >= _RARELY * steps)
    chosen = _choose_background(coded, lively)
    background = np.take_along_axis(np.array(samples), chosen[None, ..., None], 0)[0]
    apart = coded != codes_of(background)[..., None]
    apart[~lively] = False
    seen = np.zeros(CODES)
    for n in range(len(samples)):
        seen[np.unique(coded[..., n][apart[..., n]])] += 1 / len(samples)
    frequent = [c for c in np.argsort(-seen, kind="stable")[:_MOST_COLOURS] if seen[c] >= _RARELY]
    colours = np.full(CODES, -1, np.int8)
    colours[frequent] = range(len(frequent))
    return {"background": background, "lively": lively, "colours": colours}


def _choose_background(coded: NDArray[np.int16], lively: NDArray[np.bool_]) -> NDArray[np.int32]:
    """For each pixel of (height, width, samples) codes, a sample in which it shows the background.

    That is its commonest colour, unless that is of an object which mostly rests there. Such a
    colour turns up elsewhere whenever it is missing from its usual place.
    """
    pixels = coded.reshape(-1, coded.shape[2])
    chosen = commonest(pixels, np.zeros(CODES, np.bool_))
    usual = pixels[np.arange(len(pixels)), chosen]
    changing = (pixels != usual[:, None]).mean(1) >= _RARELY
    changing &= np.repeat(lively, coded.shape[1])
    shown, usual, resting = pixels[changing], usual[changing], np.zeros(CODES, np.bool_)
    for colour in np.argsort(-np.bincount(usual))[1:_MOST_COLOURS]:
        at_home = (shown[usual == colour] == colour).sum(0)
        away = (shown[usual != colour] == colour).sum(0)
        resting[colour] = (at_home + away).var() < 0.5 * at_home.var()
    chosen[changing] = commonest(shown, resting)
    return chosen.reshape(coded.shape[:2])


def _zones(frames: list[Features], colour: int, size: NDArray[Any]) -> list[_Zone]:
    """A haunt is a connected set of places where the colour's blobs were seen, and a zone is all
    that lies nearest to some haunts. Haunts that are seldom filled leave their ground to others."""
    blobs = [frame[frame[:, COLOUR] == colour] for frame in frames]
    steps = np.repeat(np.arange(len(frames)), [len(found) for found in blobs])
    if not len(steps):
        return []
    areas, *centres = np.concatenate(blobs)[:, [AREA, Y, X]].T
    parts = np.concatenate(
        [_are_parts(own, frame) for own, frame in zip(blobs, frames, strict=True)]
    )
    cells = tuple((centre // ZONE_PIXELS).astype(int) for centre in centres)
    visited = np.zeros(size, bool)
    visited[cells] = True
    labels, count = ndimage.label(ndimage.binary_dilation(visited), np.ones((3, 3)))
    haunts = np.minimum(labels, _MOST_HAUNTS) - 1
    counts = np.zeros((min(count, _MOST_HAUNTS), len(frames)), np.int16)
    np.add.at(counts, (haunts[cells], steps), 1)
    groups = _group(counts > 0, np.bincount(haunts[visited]) <= 4)
    common = [group for group in groups if counts[group[0]].any(0).mean() >= _RARELY]
    visited &= np.isin(haunts, [haunt for members, _ in common for haunt in members])
    to_visited = ndimage.distance_transform_edt(
        ~visited, return_distances=False, return_indices=True
    )
    nearest = haunts[tuple(to_visited)]
    zones = []
    for members, is_still in common:
        held = counts[members].sum(0)
        usual = np.quantile(held[held > 0], 0.8, method="higher")
        slots = 1 if is_still else min(int(usual), _MOST_SLOTS_OF_A_ZONE)
        own = np.isin(haunts[cells], members)
        if parts[own].mean() < _MOSTLY:
            area = areas[own].sum() / len(frames)
            zones.append(_Zone(colour, np.isin(nearest, members), slots, area, is_still))
    return zones


def _are_parts(blobs: Features, others: Features) -> NDArray[np.bool_]:
    """Whether each blob lies at a much larger one, as a wheel at its car."""
    apart = np.linalg.norm(blobs[:, None, X:] - others[:, X:], axis=2)
    larger = others[:, AREA] >= 2 * blobs[:, None, AREA]
    return np.asarray((larger & (apart <= 2 * np.sqrt(others[:, AREA]))).any(1))


def _group(filled: NDArray[np.bool_], small: NDArray[np.bool_]) -> Iterator[tuple[list[int], bool]]:
    """The haunts of each zone, and whether it pools things that come and go but never move.

    Haunts that are seldom filled at the same time are taken for one object's.
    """
    groups: list[list[int]] = []
    for haunt in np.argsort(-filled.sum(1), kind="stable").tolist():
        for group in groups:
            if (filled[group].any(0) & filled[haunt]).sum() <= 0.1 * filled[haunt].sum():
                group.append(haunt)
                break
        else:
            groups.append([haunt])
    changes = [np.diff(filled[group], axis=1).any(0).mean() for group in groups]
    still = [
        g for g, rate in zip(groups, changes, strict=True) if small[g].all() and rate < _RARELY
    ]
    yield from ((group, False) for group in groups if group not in still)
    if still:
        yield [haunt for group in still for haunt in group], True


def _fit_scales(measures: Features, offsets: int, side: int) -> Weights:
    """Which of the (steps, measures) to keep, and their means and units. So many offsets of
    neighbours follow them, and are all kept.

    Units follow the picture, not the play: a taught agent takes things where random play never
    did, and a measure that hardly varies should stay small.
    """
    known = np.ma.masked_invalid(measures.astype(np.float64))
    mean = known.mean(0).filled(0)
    centred = (known - mean).filled(0)
    spread = np.tile([2.0, 0.0, *[side / 6] * 2, *[side / 18] * 2], len(mean) // 6)
    spread[1::6] = 2 * np.maximum(np.quantile(measures[:, 1::6], 0.99, axis=0), 1)
    kept = _informative(centred / spread, np.isin(np.arange(len(mean)) % 6, (2, 3)))
    return {
        "kept": np.append(kept, len(mean) + np.arange(offsets, dtype=np.int32)),
        "mean": np.append(mean[kept], np.zeros(offsets)).astype("f4"),
        "spread": np.append(spread[kept], np.full(offsets, side / 6)).astype("f4"),
    }


def _informative(
    measures: NDArray[np.float64], is_position: NDArray[np.bool_]
) -> NDArray[np.int32]:
    """The columns that vary, and not just as the earlier ones do."""
    left, kept = measures.copy(), []
    for n, variance in enumerate(measures.var(0)):
        least = 1e-4 if is_position[n] else _LEAST_CHANGE
        if variance > least**2 and left[:, n].var() > _LEAST_NEWS * variance:
            kept.append(n)
            left -= np.outer(left[:, n], left[:, n] @ left / (left[:, n] @ left[:, n]))
    return np.array(kept, np.int32)
