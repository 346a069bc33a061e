"""Features of absurd size: from a failed sensor, a -999999 for "unknown", or a hostile client.

Heavy tails protect a fit from an absurd press, but one absurd row pins a weight to 0.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from basiltamer.learning.column import Column
from basiltamer.learning.feedback import Floats, Ints
from basiltamer_client.sdk.policy import Mask
from basiltamer_client.sdk.shape import Features

Array = TypeVar("Array", bound=NDArray[Any])

TIMES_THE_USUAL = 30
_USUAL_SHARE = 0.9
_TIMES_THE_PEAK = 8
_LEAST_ROWS = 50
_SAMPLED_ROWS = 2048
_GROWTH, _GROWTH_WITH_SUSPECTS = 1.5, 1.05
"""Of the steps, or of the trainers, after which the range is surveyed again."""


class _Range(NamedTuple):
    """(D,) each column's median, and how far from it a feature may lie."""

    middle: Floats
    reach: Floats

    @classmethod
    def of(cls, sample: NDArray[Any]) -> "_Range":
        """30 times as far as nine in ten of the entries that differ from the median at all, both
        in its own column and in the typical one."""
        middle = np.median(sample, axis=0)
        distances = np.sort(np.abs(sample - middle), axis=0)
        differing = np.count_nonzero(distances, axis=0)
        beyond = ((1 - _USUAL_SHARE) * differing).astype(int)
        usual = distances[-1 - beyond, np.arange(len(middle))]
        typical = np.median(usual[differing > 0]) if differing.any() else 0
        return cls(
            middle, np.where(differing, TIMES_THE_USUAL * np.maximum(usual, typical), np.inf)
        )

    def glitches(self, features: NDArray[Any], times: float = 1) -> Mask:
        reach = times * self.reach
        outside: Mask = features > self.middle + reach
        outside |= features < self.middle - reach
        return outside


def without_glitches(features: Array) -> tuple[Array, int]:
    """A (T, D) table with each glitch replaced by its column's median, and how many there were."""
    if len(features) < _LEAST_ROWS:
        return features, 0
    usual = _Range.of(features[:: len(features) // _SAMPLED_ROWS + 1])
    glitches = usual.glitches(features)
    if count := int(np.count_nonzero(glitches)):
        features = features.copy()
        np.copyto(features, usual.middle, where=glitches)
    return features, count


class _Norm(NamedTuple):
    """What is usual among trainers, each of whom has the same say however much it sends.

    Attributes:
        peak: the greatest magnitude among the features of the median trainer. Infinite until most
            trainers have shown enough.
        outsized: the trainers who pass 8 times that in a tenth of their steps. Whatever they send
            beyond the peak is a glitch.
    """

    usual: _Range
    peak: float
    outsized: Ints

    @classmethod
    def of(cls, rows: Features, trainers: Ints) -> "_Norm":
        shares = np.cumsum(1 / np.bincount(trainers)[trainers])
        size = min(len(rows), _SAMPLED_ROWS)
        drawn = shares.searchsorted((np.arange(size) + 0.5) * shares[-1] / size)
        sample, owners = rows[drawn], trainers[drawn]
        sizes, peaks = np.abs(sample).max(1), np.zeros(owners.max() + 1)
        np.maximum.at(peaks, owners, sizes)
        sane = peaks <= TIMES_THE_USUAL * _median(peaks)
        counts = np.bincount(trainers[np.unique(drawn)])
        known = peaks[counts >= _LEAST_ROWS]
        peak = _median(known) if 2 * len(known) > np.count_nonzero(counts) else np.inf
        beyond = np.bincount(owners, sizes > _TIMES_THE_PEAK * peak)
        outsized = np.flatnonzero(beyond > (1 - _USUAL_SHARE) * np.bincount(owners))
        sane[outsized] = False
        return cls(
            _Range.of(sample[sane[owners]] if sane[owners].any() else sample), peak, outsized
        )

    def suspects(self, rows: Features) -> bool:
        beyond = np.abs(rows).max() > self.peak * (1 if len(self.outsized) else _TIMES_THE_PEAK)
        return bool(beyond or self.usual.glitches(rows).any())

    def glitches(self, rows: Features, trainers: Ints) -> Mask:
        found = self.usual.glitches(rows)
        if len(self.outsized):
            theirs = np.isin(trainers, self.outsized)
            found[theirs] |= np.abs(rows[theirs]) > self.peak
        return found


def _median(peaks: Floats) -> float:
    """Of those that are not 0; infinite if none is. Of two, the one nearer to 1."""
    if not len(ranked := np.sort(peaks[peaks > 0])):
        return np.inf
    both = ranked[(len(ranked) - 1) // 2], ranked[len(ranked) // 2]
    return float(min(both, key=lambda median: abs(np.log(median))))


class MendedFeatures:
    """Rows that grow at their end and are read without glitches.

    The originals are kept, as what looked absurd at first may turn out to be usual.
    """

    def __init__(self, width: int) -> None:
        self._rows, self._trainers = Column(np.float32, width), Column(np.int32)
        self._places, self._originals = Column(np.int32), Column(np.float32, width)
        self._norm: _Norm | None = None
        self._screened = self._surveyed = self._trainer_count = self._surveyed_trainers = 0
        self._retractions = 0

    @property
    def nbytes(self) -> int:
        columns = self._rows, self._trainers, self._places, self._originals
        return sum(column.data.nbytes for column in columns)

    @property
    def data(self) -> Features:
        self._screen()
        return self._rows.data

    @property
    def trainers(self) -> Ints:
        """(T,) whose each row is."""
        return self._trainers.data

    def retractions(self) -> int:
        """How often rows that had been given out as they came have proved grossly absurd."""
        self._screen()
        return self._retractions

    def extend(self, rows: Features, trainer: int) -> None:
        """Trainers are numbered from 0."""
        self._rows.extend(rows)
        self._trainers.extend(trainer, len(rows))
        self._trainer_count = max(self._trainer_count, trainer + 1)

    def keep(self, kept: Mask) -> None:
        self._screen()
        still = kept[self._places.data]
        self._places.replace((np.cumsum(kept, dtype=np.int32) - 1)[self._places.data[still]])
        self._originals.keep(still)
        self._rows.keep(kept)
        self._trainers.keep(kept)
        self._surveyed = max(self._surveyed - (len(kept) - len(self._rows)), 0)
        self._screened = len(self._rows)

    def _screen(self) -> None:
        rows, start = self._rows.data, self._screened
        self._screened = len(rows)
        if start == len(rows) or len(rows) < _LEAST_ROWS:
            return
        growth = max(
            len(rows) / max(self._surveyed, 1),
            self._trainer_count / max(self._surveyed_trainers, 1),
        )
        if self._norm is None or growth >= _GROWTH:
            self._survey(start)
        elif self._norm.suspects(rows[start:]):
            if growth >= _GROWTH_WITH_SUSPECTS:
                self._survey(start)
            else:
                self._mend(self._norm, start)

    def _survey(self, read: int) -> None:
        """Judges every row anew. The first `read` of them have been given out."""
        rows, mended = self._rows.data, self._places.data
        rows[mended] = self._originals.data
        self._norm = norm = _Norm.of(rows, self._trainers.data)
        self._surveyed, self._surveyed_trainers = len(rows), self._trainer_count
        self._places, self._originals = Column(np.int32), Column(np.float32, rows.shape[1])
        self._mend(norm, 0)
        places = self._places.data
        missed = self._originals.data[(places < read) & ~np.isin(places, mended)]
        self._retractions += bool(norm.usual.glitches(missed, TIMES_THE_USUAL).any())

    def _mend(self, norm: _Norm, start: int) -> None:
        rows = self._rows.data[start:]
        glitches = norm.glitches(rows, self._trainers.data[start:])
        found = np.unique(np.flatnonzero(glitches) // rows.shape[1])
        self._places.extend(start + found)
        self._originals.extend(rows[found])
        rows[found] = np.where(glitches[found], norm.usual.middle, rows[found])
