"""The learner of a deep value model: SGD on each new press, and on presses drawn from replay.

Algorithms 10 and 12 of Watson (2023), after Deep TAMER (Warnell et al., 2018). An estimate changes
how every press is corrected, old ones included, and leaves the network's weights alone.
"""

import weakref
from dataclasses import replace

import numpy as np

from basiltamer.learning import credit
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.crowd import Corrected, correct
from basiltamer.learning.deep_losses import Losses
from basiltamer.learning.deep_targets import Targets
from basiltamer.learning.deep_view import deep_view, is_attentive, is_sparse
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.exploration import explore_deeply, hopes
from basiltamer.learning.feedback import Feedback
from basiltamer.learning.mean_offsets import REACTIONS, offset_of
from basiltamer.learning.network import Network
from basiltamer.learning.recall import correct_replay
from basiltamer.learning.replay import Replay, View
from basiltamer.learning.tile_upkeep import TileUpkeep
from basiltamer_client.sdk.policy import Policy

_BATCH = 128
_MOST_UPDATES_OWED = 3000
_UPDATES_TO_SETTLE = 80
"""After grids have moved, so that the others make up for them and the average catches up."""
_UPDATES_OF_A_REPLAY = 1000
"""With tiles, updates thin out so that a replay that doubles brings about this many at most."""


class DeepLearner:
    def __init__(self, algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> None:
        self._algorithm, self._replay, self._rng = algorithm, replay, rng
        this = weakref.proxy(self)  # In a cycle, a replaced learner's targets would linger.
        self._losses = Losses(algorithm, replay, lambda *steps: this._network.values(*steps), rng)
        self._use(Network.new(algorithm, replay.shape, rng), 0)
        self._crowd = algorithm.bias == "crowd"
        self._estimate: Estimate | None = None
        self._view = View()
        self._learned_presses = self._counted_steps = 0
        self._owed = 0.0

    def adopt(self, estimate: Estimate) -> None:
        self._estimate, self._losses.targets = estimate, Targets()  # Frees the old ones first.
        if self._crowd:
            self._view = deep_view(self._algorithm, self._replay, self.policy())
            corrected = correct_replay(estimate, self._replay, self._view)
        else:
            corrected = self._correct(self._replay.feedback(self._current_view()))
        if self._crowd or self._algorithm.grids:
            self._losses.targets = Targets.scaled_to(corrected)
        self._extend_targets(corrected)

    def resume(self, policy: Policy) -> None:
        self._use(Network.of(self._algorithm, policy), self._replay.presses)
        self._learned_presses, self._counted_steps = self._replay.presses, self._replay.steps
        self._losses.judge_silence()

    def step(self) -> bool:
        replay = self._replay
        thinned = replay.steps / _UPDATES_OF_A_REPLAY if self._algorithm.grids else 0
        self._owed += (replay.steps - self._counted_steps) / max(
            self._algorithm.replay_every, thinned
        )
        self._owed, self._counted_steps = min(self._owed, _MOST_UPDATES_OWED), replay.steps
        if not replay.presses or (self._crowd and self._estimate is None):
            return False
        if (known := len(self._losses.targets)) < replay.presses:
            arrivals = np.arange(known, replay.presses)
            self._extend_targets(self._correct(replay.excerpt(arrivals, self._current_view())))
        presses = self._rng.integers(replay.presses, size=_BATCH)
        if waiting := replay.presses - self._learned_presses:
            # A backlog is taken in larger bites, so that the policy never falls far behind.
            count = max(1, min(waiting // 8, _BATCH))
            if self._algorithm.grids:  # Tiles would learn by heart a batch of one press.
                if is_sparse(replay):  # Then the steps between presses bring updates enough.
                    count = max(count, min(waiting, _BATCH // 16))
                presses[:count] = self._learned_presses + np.arange(count)
                self._owed = max(self._owed - 1, 0)
            else:
                presses = self._learned_presses + np.arange(_BATCH) % count
            self._learned_presses += count
        elif self._owed >= 1:
            self._owed -= 1
        else:
            return False
        steps, batch = self._losses.batch(presses)
        self._network.update(replay.features[steps], replay.actions[steps], batch, replay.presses)
        return True

    def policy(self) -> Policy:
        algorithm, optimistic = self._algorithm, self._algorithm.exploration == "optimistic"
        policy = replace(
            self._network.policy(hopes(self._losses.wariness, optimistic, self._replay.shape)),
            epsilon=1.0 if self._crowd and not self._estimate else algorithm.epsilon,
            wants_candidates=algorithm.record_candidates,
        )
        if not optimistic:
            return policy
        return explore_deeply(policy, self._replay.steps_per_second(), self._replay.shape)

    def _current_view(self) -> View:
        """Mean offsets are applied without looking at a step."""
        if self._crowd:
            return self._view
        return View(attentive=is_attentive(self._algorithm, self._replay)).blind()

    def _use(self, network: Network, learned: int) -> None:
        self._network, tiling = network, network.tiling
        self._upkeep = tiling and TileUpkeep(tiling, self._losses, self._rng, learned)

    def _extend_targets(self, corrected: Corrected) -> None:
        self._losses.extend(corrected)
        if self._upkeep and self._upkeep.catch_up():
            self._network.hasten_average()
            self._owed += _UPDATES_TO_SETTLE

    def _correct(self, feedback: Feedback) -> Corrected:
        if self._crowd and self._estimate:
            return correct(self._estimate, feedback)
        offsets = np.array(
            [offset_of(s, self._estimate, self._algorithm) for s in feedback.sources]
        )
        ones = np.ones(len(feedback.values))
        shares = credit.credit(feedback.windows, REACTIONS[self._algorithm.credit])
        return Corrected(feedback.values - offsets[feedback.press_sources], ones, ones, shares)
