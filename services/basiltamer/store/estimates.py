"""An estimate as a stored record, and back."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy

from basiltamer.learning.estimate import Estimate, Terms
from basiltamer.learning.feedback import Source
from basiltamer.store.records import estimator_digest
from basiltamer_proto.v1.stored_pb2 import Basis, StoredEstimate


def write_estimate(estimate: Estimate, basis: Basis, cursors: Mapping[str, int]) -> StoredEstimate:
    groups = {
        "source": vars(estimate.source_terms),
        "circumstance": vars(estimate.circumstance_terms),
        "state": estimate.state,
        "layer": {"weights": estimate.weights},
    }
    arrays = {
        f"{group}.{name}": np.asarray(array, order="C")
        for group, members in groups.items()
        for name, array in members.items()
    }
    return StoredEstimate(
        basis=basis,
        cursors=cursors,
        source_trainers=[source.trainer for source in estimate.sources],
        source_circumstances=[source.circumstance for source in estimate.sources],
        circumstances=estimate.circumstances,
        iterations=estimate.iterations,
        converged=estimate.converged,
        arrays=safetensors.numpy.save(arrays),
        maker=estimator_digest(),
    )


def read_estimate(stored: StoredEstimate) -> Estimate:
    groups: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for key, array in safetensors.numpy.load(stored.arrays).items():
        group, _, name = key.partition(".")
        groups[group][name] = array
    return Estimate(
        list(map(Source, stored.source_trainers, stored.source_circumstances)),
        Terms(**groups["source"]),
        list(stored.circumstances),
        Terms(**groups["circumstance"]),
        groups["layer"]["weights"],
        stored.iterations,
        stored.converged,
        groups["state"],
    )
