"""A stretch of a lesson in packed columns. `learner.proto` says what each column means."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

MOST_BYTES, MOST_PRESSES = 2 * 2**20, 2**14
"""The largest segment that the service takes."""

COLUMNS: dict[str, type[np.generic]] = {
    "step_times": np.float64,
    "features": np.float32,
    "actions": np.uint32,
    "policy_versions": np.uint64,
    "origins": np.int32,
    "rejected_counts": np.uint32,
    "rejected_features": np.float32,
    "press_times": np.float64,
    "press_values": np.float64,
    "reward_steps": np.uint64,
    "rewards": np.float64,
    "terminated_steps": np.uint64,
    "truncated_steps": np.uint64,
}
ROWS = ("features", "rejected_features")
EMPTY: dict[str, NDArray[Any]] = {name: np.empty(0, dtype) for name, dtype in COLUMNS.items()}


@dataclass(slots=True)
class Segment:
    """Every column is flat: `features` holds one row after another."""

    step_times: NDArray[np.float64]
    features: NDArray[np.float32]
    actions: NDArray[np.uint32]
    policy_versions: NDArray[np.uint64]
    origins: NDArray[np.int32]
    rejected_counts: NDArray[np.uint32]
    rejected_features: NDArray[np.float32]
    press_times: NDArray[np.float64]
    press_values: NDArray[np.float64]
    reward_steps: NDArray[np.uint64]
    rewards: NDArray[np.float64]
    terminated_steps: NDArray[np.uint64]
    truncated_steps: NDArray[np.uint64]
    settled_time: float = 0.0

    @classmethod
    def of(cls, columns: Mapping[str, Any], settled_time: float = 0.0) -> "Segment":
        """From sequences of numbers or of rows. A column left out is empty."""
        arrays: dict[str, Any] = EMPTY.copy()
        for name, column in columns.items():
            arrays[name] = np.asarray(column, COLUMNS[name]).ravel()
        return cls(**arrays, settled_time=settled_time)

    def lists(self) -> dict[str, list[Any]]:
        """The columns that are not empty: lists of numbers or, for `ROWS`, of arrays."""
        columns = ((name, getattr(self, name)) for name in COLUMNS)
        return {name: [one] if name in ROWS else one.tolist() for name, one in columns if len(one)}
