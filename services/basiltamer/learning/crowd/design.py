"""The rows that presses are about, on a scale on which one prior suits every column."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from basiltamer.learning.crowd.panel import middle
from basiltamer.learning.feedback import Floats, Ints, Windows
from basiltamer.learning.last_layer import stack

_MOST_DENSE_COLUMNS = 2048
_MOST_DENSE_ITEMS = 256
_ALIKE = 0.5
"""Columns whose log sizes differ by less are taken to be in the same units."""
_SAMPLED_ROWS = 1 << 15
_CHUNK_ENTRIES = 1 << 17
_NEGLIGIBLE_CREDIT = 1e-5


@dataclass(frozen=True)
class Columns:
    """What the fit needs to know of the D columns.

    Attributes:
        scale: (D,) the size of a column's entries where they are not 0.
        breadth: how many entries of a typical row are not 0.
        dense: whether a D x D covariance is kept. If not, only its diagonal is.
    """

    scale: Floats
    breadth: float
    dense: bool

    @classmethod
    def of(cls, rows: Any, steps: Ints) -> "Columns":
        """From the rows of the given steps.

        A column that is like the others, or has too few entries to tell, takes the typical scale.
        """
        sample = rows[steps[:: len(steps) // _SAMPLED_ROWS + 1]].astype(np.float64)
        size, width = sample.shape
        filled = np.asarray((sample != 0).sum(0), np.float64)
        squares = (sample * sample).sum(0)
        varying = squares - sample.sum(0) ** 2 / max(size, 1)
        squares = np.where(varying > 1e-13 * squares, varying, squares)
        seen = squares > 0
        logs = np.zeros(width)
        if seen.any():
            own = np.log(squares[seen] / filled[seen]) / 2
            typical = middle(own)
            leeway = _ALIKE + 1 / np.sqrt(filled[seen])
            logs[:] = typical
            logs[seen] = np.clip(typical, own - leeway, own + leeway)
        breadth = max(filled.sum() / max(size, 1), 1.0)
        limit = _MOST_DENSE_ITEMS if breadth == 1 else _MOST_DENSE_COLUMNS
        return cls(np.exp(logs), breadth, width <= limit)


@dataclass(frozen=True)
class Design:
    """Each press's credited row, scaled.

    Attributes:
        rows: (N, D) a centred array if the columns are dense, else a CSR array.
        mean: (D,) what centring took off.
    """

    rows: Any
    mean: Floats

    @classmethod
    def of(cls, credited_rows: Any, columns: Columns) -> "Design":
        """Takes over `credited_rows`."""
        size, width = credited_rows.shape
        if not columns.dense:
            scaled = sparse.csr_array(credited_rows) @ sparse.diags_array(1 / columns.scale)
            return cls(sparse.csr_array(scaled), np.zeros(width))
        rows = dense(credited_rows)
        mean = np.ones(size) @ rows / max(size, 1)
        rows -= mean
        rows /= columns.scale
        return cls(rows, mean / columns.scale)

    def chunks(self) -> Iterator[slice]:
        """Stretches of rows that fit in the processor's cache."""
        size, width = self.rows.shape
        length = max(_CHUNK_ENTRIES // max(width, 1), 1024)
        return (slice(start, start + length) for start in range(0, size, length))


def credited(rows: Any, windows: Windows, credit: Floats, order: Ints | None = None) -> Any:
    """(N, D) sum_k credit[k] * rows[step k] over each window, as a new array like `rows`.

    Args:
        order: (N,) of the presses, if it is not that of their windows.
    """
    if len(credit) == len(windows.starts) - 1:
        steps = windows.steps if order is None else windows.steps[order]
        return rows[steps].astype(np.float64, copy=False)
    sums = stack([_credited(rows, part, credit[entries]) for entries, part in windows.parts()])
    return (sums if order is None else sums[order]).astype(np.float64, copy=False)


def _credited(rows: Any, windows: Windows, credit: Floats) -> Any:
    kept = np.where(credit > _NEGLIGIBLE_CREDIT, credit, 0).astype(precision_of(rows))
    shape = len(windows.starts) - 1, rows.shape[0]
    ends = windows.starts.astype(np.int32)  # Or SciPy would widen the indices of all the rows too.
    spread = sparse.csr_array((kept, windows.steps, ends), shape=shape, copy=True)
    spread.eliminate_zeros()
    return spread @ rows


def precision_of(rows: Any) -> np.dtype[Any]:
    """The type of float in which to work with them."""
    return np.result_type(rows.dtype, np.float32)


def times(rows: Any, weights: Floats) -> Floats:
    """rows @ weights in the rows' own precision, which spares a wider copy of them."""
    return np.asarray(rows @ weights.astype(precision_of(rows)))


def dense(matrix: Any) -> Floats:
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())
