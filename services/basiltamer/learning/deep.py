"""The learner of a deep value model: SGD on each new press, and on presses drawn from replay.

Algorithms 10 and 12 of Watson (2023), after Deep TAMER (Warnell et al., 2018). An estimate changes
how every press is corrected, old ones included, and leaves the network's weights alone.
"""

import numpy as np

from basiltamer.learning import credit, last_layer
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.crowd import Corrected, correct, posterior
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.exploration import SAMPLES, hold_steps
from basiltamer.learning.feedback import Feedback, Floats, Ints
from basiltamer.learning.mean_offsets import REACTIONS, offset_of
from basiltamer.learning.network import Network, initial_layers
from basiltamer.learning.replay import Column, Hidden, Replay
from basiltamer_client.sdk.policy import Policy

_BATCH = 128
_MOST_UPDATES_OWED = 3000
_EPSILON = 0.1
"""Of `crowd-basil`: a last layer's posterior misses what the layers beneath have never seen."""
_DRAW_WIDTH = 0.3
"""That posterior is of sums over windows, which say less of one step than the replay's loss."""


class _Targets:
    """The corrected presses of a replay, in order."""

    def __init__(self) -> None:
        self.centred, self.gain, self.weight = (Column(np.float64) for _ in range(3))
        self.credit = Column(np.float32)
        self.credit_so_far = Column(np.float64)
        """Over all windows' entries. As a window's sums to 1, press n's rises from n to n + 1."""

    def extend(self, corrected: Corrected) -> None:
        self.credit_so_far.extend(len(self.centred) + np.cumsum(corrected.credit, dtype=np.float64))
        self.credit.extend(corrected.credit)
        self.centred.extend(corrected.centred)
        self.gain.extend(corrected.gain)
        self.weight.extend(corrected.weight)


class DeepLearner:
    def __init__(self, algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> None:
        self._algorithm, self._replay, self._rng = algorithm, replay, rng
        self._network = Network(
            initial_layers(algorithm, replay.shape, rng), algorithm.rate, algorithm.smoothing
        )
        self._crowd = algorithm.bias == "crowd"
        self._estimate: Estimate | None = None
        self._targets = _Targets()
        self._unit = 1.0
        """The network's output is in this many units of a press."""
        self._learned_presses = self._counted_steps = 0
        self._owed = 0.0

    def adopt(self, estimate: Estimate) -> None:
        self._estimate, self._targets = estimate, _Targets()
        self._targets.extend(self._correct(self._replay.feedback(self._hidden())))
        if self._crowd:
            squares = np.average(
                self._targets.centred.data**2, weights=self._targets.weight.data + 1e-12
            )
            self._unit = float(np.sqrt(squares)) or 1.0

    def resume(self, policy: Policy) -> None:
        self._network = Network(
            list(policy.layers), self._algorithm.rate, self._algorithm.smoothing
        )
        self._learned_presses, self._counted_steps = self._replay.presses, self._replay.steps

    def step(self) -> bool:
        replay = self._replay
        self._owed += (replay.steps - self._counted_steps) / self._algorithm.replay_every
        self._owed, self._counted_steps = min(self._owed, _MOST_UPDATES_OWED), replay.steps
        if not replay.presses or (self._crowd and self._estimate is None):
            return False
        if (known := len(self._targets.centred)) < replay.presses:
            arrivals = replay.excerpt(np.arange(known, replay.presses), self._hidden())
            self._targets.extend(self._correct(arrivals))
        presses = self._rng.integers(replay.presses, size=_BATCH)
        if waiting := replay.presses - self._learned_presses:
            # A backlog is taken in larger bites, so that the policy never falls far behind.
            count = max(1, min(waiting // 8, _BATCH))
            share = _BATCH // 8 if self._crowd else _BATCH
            presses[: max(share, count)] = (
                self._learned_presses + np.arange(max(share, count)) % count
            )
            self._learned_presses += count
        elif self._owed >= 1:
            self._owed -= 1
        else:
            return False
        self._update(presses)
        return True

    def policy(self) -> Policy:
        algorithm, shape, layers = self._algorithm, self._replay.shape, self._network.layers()
        samples, epsilon, hold = [], algorithm.epsilon, 1
        if self._crowd:
            hold = hold_steps(self._replay.steps_per_second())
            epsilon = (epsilon or _EPSILON) if self._estimate else 1.0
        if self._crowd and self._estimate:
            factor = posterior(self._estimate)[1] / self._unit * _DRAW_WIDTH
            draws = self._rng.standard_normal((SAMPLES, factor.shape[1])) @ factor.T
            mean = last_layer.to_vector(layers[-1], shape)
            samples = [last_layer.to_layer(mean + draw, shape) for draw in draws]
        return Policy(layers, samples, epsilon, hold, algorithm.record_candidates)

    def _hidden(self) -> Hidden:
        return Policy(self._network.layers()).hidden if self._crowd else None

    def _correct(self, feedback: Feedback) -> Corrected:
        if self._crowd and self._estimate:
            return correct(self._estimate, feedback)
        offsets = np.array(
            [offset_of(s, self._estimate, self._algorithm) for s in feedback.sources]
        )
        ones = np.ones(len(feedback.values))
        shares = credit.credit(feedback.windows, REACTIONS[self._algorithm.credit])
        return Corrected(feedback.values - offsets[feedback.press_sources], ones, ones, shares)

    def _update(self, presses: Ints) -> None:
        targets, windows = self._targets, self._replay.windows
        first, last = windows.starts[presses, None], windows.starts[presses + 1, None] - 1
        shares: Floats
        if self._algorithm.loss == "sum":
            entries = first + np.arange((last - first).max() + 1)
            shares = targets.credit.data[np.minimum(entries, last)] * (entries <= last)
        else:
            # Drawing a step by its credit gives the credit-weighted loss, on average.
            chance = presses + self._rng.random(len(presses))
            entries = targets.credit_so_far.data.searchsorted(chance)[:, None]
            shares = np.ones(entries.shape)
        steps = windows.steps[entries.clip(first, last).ravel()]
        self._network.update(
            self._replay.features[steps],
            self._replay.actions[steps],
            shares * targets.gain.data[presses, None],
            targets.centred.data[presses] / self._unit,
            targets.weight.data[presses],
        )
