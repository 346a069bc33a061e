"""The `crowd-basil` source model. docs/source-model.md has its conventions and limits.

value = offset[s] + drift[s] + gain[s] * sum_k credit[s](k) * rows[k] @ weights + noise[s] * e
"""

from basiltamer.learning.crowd.fit import fit_crowd
from basiltamer.learning.crowd.update import (
    Corrected,
    condense,
    correct,
    deviations,
    posterior,
    utilities,
)

__all__ = ["Corrected", "condense", "correct", "deviations", "fit_crowd", "posterior", "utilities"]
