"""The form of a task's features and actions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from basiltamer_client.sdk.errors import InvalidInput

Features = NDArray[np.float32]

LARGEST = 1e15
"""The greatest magnitude of a feature, a press, a reward or a time. Squares stay within float32."""


@dataclass(frozen=True)
class Shape:
    """Either one row of features and an output per action, or a row per candidate and one output.

    Attributes:
        features: the width of a row.
        actions: the number of actions, or None where each step offers its own candidates.
    """

    features: int
    actions: int | None = None

    @property
    def outputs(self) -> int:
        return self.actions or 1

    @property
    def too_wide_to_be_linear(self) -> bool:
        """Whether a full posterior over a weight per feature and output is too slow to keep up."""
        return self.features * self.outputs > 600

    def check(self, features: ArrayLike) -> Features:
        """A copy of one step's features: (features,), or (candidates, features)."""
        try:
            rows = np.array(features, np.float32)
        except (TypeError, ValueError) as error:
            raise InvalidInput(f"features must be an array of numbers: {error}") from None
        if rows.ndim != (1 if self.actions else 2) or rows.shape[-1] != self.features:
            wanted = f"({self.features},)" if self.actions else f"(candidates, {self.features})"
            raise InvalidInput(f"this task takes features of shape {wanted}, not {rows.shape}")
        if not rows.size:
            raise InvalidInput("features must hold at least one candidate")
        check_numbers("features", rows)
        return rows


def check_numbers(name: str, numbers: NDArray[np.floating]) -> None:
    # The sum of squares is the quicker to find, and nearly always settles it.
    if not np.vdot(numbers, numbers) < LARGEST and not np.abs(numbers).max() <= LARGEST:
        bad = numbers[~(np.abs(numbers) <= LARGEST)][0]
        raise InvalidInput(f"{name} must be finite and within ±{LARGEST:g}, not {bad}")
