"""F tests of one term of a linear model, on a table with a row per unit and its outcome in `y`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import fdtrc, stdtrit

from basiltamer.learning.feedback import Floats, Ints


class Test(NamedTuple):
    """
    Attributes:
        explained: partial eta squared.
        difference, interval: where each factor has two levels, the second less the first in order
            of name, with its 95% interval. For an interaction, the difference of such differences.
    """

    f: float
    df: tuple[int, int]
    p: float
    explained: float
    difference: float | None = None
    interval: tuple[float, float] | None = None


def f_test(
    units: pl.DataFrame, term: Sequence[str], others: Sequence[str], blocks: Sequence[str] = ()
) -> Test | None:
    """Tests a factor, or an interaction beyond its factors. None if the data cannot tell.

    Args:
        others: factors whose combinations each get a mean of their own first.
        blocks: the same, such as the agent or the trainer that several rows share.
    """
    if len(units) < 2:
        return None
    members = _levels(units, blocks)
    sizes = np.bincount(members)

    def within_blocks(columns: Floats) -> Floats:
        """Less each block's mean. A column for each would cost the cube of their number."""
        means = np.zeros((len(sizes), *columns.shape[1:]))
        np.add.at(means, members, (columns.T / sizes[members]).T)
        return columns - means[members]

    known = [_indicators(units, others)]
    known += [_indicators(units, [name]) for name in term if len(term) > 1]
    basis = _span(within_blocks(np.hstack(known)))

    def unexplained(columns: Floats) -> Floats:
        columns = within_blocks(columns)
        return columns - basis @ (basis.T @ columns)

    y, added = unexplained(units["y"].to_numpy()), _span(unexplained(_indicators(units, term)))
    df = added.shape[1], len(y) - len(sizes) - basis.shape[1] - added.shape[1]
    between = float(np.sum((added.T @ y) ** 2))
    within = float(np.sum((y - added @ (added.T @ y)) ** 2))
    if min(df) < 1 or within <= 1e-20 * float(np.sum(units["y"].to_numpy() ** 2)):
        return None
    f = between / df[0] / (within / df[1])
    test = Test(f, df, float(fdtrc(*df, f)), between / (between + within))
    if any(units[name].n_unique() != 2 for name in term):
        return test
    is_second = [(units[name] == units[name].max()).to_numpy() for name in term]
    x = unexplained(np.prod(is_second, axis=0).astype(float))
    difference = float(x @ y / (x @ x))
    reach = float(stdtrit(df[1], 0.975) * np.sqrt(within / df[1] / (x @ x)))
    return test._replace(difference=difference, interval=(difference - reach, difference + reach))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them is what one test's would be."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return [float(p) for p in adjusted.clip(max=1)[np.argsort(order)]]


def _levels(units: pl.DataFrame, factors: Sequence[str]) -> Ints:
    """Each row's combination of these factors, numbered from 0."""
    numbers: dict[object, int] = {}
    rows = units.select(factors).rows() if factors else [()] * len(units)
    return np.array([numbers.setdefault(row, len(numbers)) for row in rows])


def _indicators(units: pl.DataFrame, factors: Sequence[str]) -> Floats:
    levels = _levels(units, factors)
    return np.asarray(np.equal.outer(levels, np.arange(levels.max() + 1)), np.float64)


def _span(columns: Floats) -> Floats:
    """An orthonormal basis, for columns of about unit scale."""
    vectors, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    basis: Floats = vectors[:, sizes > 1e-8]
    return basis
