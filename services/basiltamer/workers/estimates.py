"""An estimate as a stored record, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import fields

import numpy as np
import safetensors.numpy

from basiltamer.learning.estimate import Estimate, Terms, source_rows
from basiltamer.learning.feedback import Source
from basiltamer_proto.v1 import learner_pb2 as pb
from basiltamer_proto.v1.stored_pb2 import Basis, StoredEstimate


def write_estimate(estimate: Estimate, basis: Basis, cursors: Mapping[str, int]) -> StoredEstimate:
    circumstances = zip(estimate.circumstances, estimate.circumstance_terms.rows(), strict=True)
    arrays = {f"state.{name}": array for name, array in estimate.state.items()}
    arrays["weights"] = estimate.weights
    return StoredEstimate(
        basis=basis,
        cursors=cursors,
        estimate=pb.Estimate(
            sources=[pb.Terms(**row) for row in source_rows(estimate)],
            circumstances=[pb.Terms(circumstance=name, **row) for name, row in circumstances],
            iterations=estimate.iterations,
            converged=estimate.converged,
        ),
        arrays=safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()}),
    )


def read_estimate(stored: StoredEstimate) -> Estimate:
    message, arrays = stored.estimate, safetensors.numpy.load(stored.arrays)
    return Estimate(
        [Source(terms.trainer, terms.circumstance) for terms in message.sources],
        _terms(message.sources),
        [terms.circumstance for terms in message.circumstances],
        _terms(message.circumstances),
        arrays.pop("weights"),
        message.iterations,
        message.converged,
        {name.removeprefix("state."): array for name, array in arrays.items()},
    )


def _terms(rows: Sequence[pb.Terms]) -> Terms:
    return Terms(*(np.array([getattr(row, term.name) for row in rows]) for term in fields(Terms)))
