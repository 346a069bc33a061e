"""Dividing a replay's room fairly, so that a source that floods it pushes out only its own past."""

import numpy as np

from basiltamer.learning.feedback import Floats, Ints
from basiltamer_client.sdk.policy import Mask


def newest_within(sizes: Floats, owners: Ints, room: float) -> Mask:
    """(T,) the entries that stay when each owner keeps its newest, up to one limit for all.

    Args:
        sizes, owners: (T,) of each entry, oldest first.
        room: for all that stays. What small owners leave of their shares goes to the others.
    """
    totals = np.bincount(owners, sizes)
    ranked = np.sort(totals)
    limit = ((room - (np.cumsum(ranked) - ranked)) / np.arange(len(ranked), 0, -1)).max()
    order = np.argsort(owners.astype(np.min_scalar_type(len(totals))), kind="stable")
    own = sizes[order]
    kept = np.empty(len(sizes), bool)
    kept[order] = np.cumsum(totals)[owners[order]] - np.cumsum(own) + own <= limit
    return kept
