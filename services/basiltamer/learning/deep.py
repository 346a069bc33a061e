"""The learner of a deep value model: SGD on each new press, and on presses drawn from replay.

Algorithms 10 and 12 of Watson (2023), after Deep TAMER (Warnell et al., 2018). An estimate changes
how every press is corrected, old ones included, and leaves the network's weights alone.
Values in this file's constants are in units of the presses' own spread.
"""

from dataclasses import replace

import numpy as np

from basiltamer.learning import credit
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.crowd import Corrected, correct
from basiltamer.learning.deep_targets import Targets, steps_of
from basiltamer.learning.deep_view import deep_view, is_attentive, is_sparse
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.exploration import explore_deeply, hopes
from basiltamer.learning.feedback import Feedback, Floats, Ints
from basiltamer.learning.mean_offsets import REACTIONS, offset_of
from basiltamer.learning.network import Network, Terms
from basiltamer.learning.relevance import Evidence, rechoose
from basiltamer.learning.recall import correct_replay
from basiltamer.learning.replay import Replay, View
from basiltamer_client.sdk.policy import Policy

_BATCH = 128
_MOST_UPDATES_OWED = 3000
_LEAD_UP_SECONDS, _LEAD_UP_SHARE = 0.09, 0.3
"""With attention, this share of a press goes to the steps that led up to the one it is about."""
_FLOOR_SECONDS, _FLOOR_WEIGHT = 0.1, 3.0
_FLOOR_COST, _FLOOR_COST_A_SECOND = 0.35, 0.4
"""A step that led up to a rated one is worth at least as much, less this cost. So the agent passes
by what is fair on the way to what is good, and does not put off what is about as good now."""
_UNRATED_VALUE, _UNRATED_WEIGHT = -0.9, 0.07
"""Every step is pulled to this value, all together with this share of the presses' weight. An
action that never draws a press then loses to one that leads to praise."""
_UNRATED_BATCH = 32
_ENOUGH_PRAISE = 0.25
_MOST_DRAWS_TO_COUNT, _DRAWS_IN_ALL = 16, 16_000
_PRESSES_AT_ONCE = 256
_RECHOOSING = range(60, 1500)
"""With so many presses, grids choose their features anew whenever there are a share more."""
_GROWTH_TO_RECHOOSE = 1.15
_UPDATES_TO_SETTLE = 30
_UPDATES_OF_A_REPLAY = 1000
"""With tiles, updates thin out so that a replay that doubles brings about this many at most."""


class DeepLearner:
    def __init__(self, algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> None:
        self._algorithm, self._replay, self._rng = algorithm, replay, rng
        self._network = Network.new(algorithm, replay.shape, rng)
        self._crowd = algorithm.bias == "crowd"
        self._estimate: Estimate | None = None
        self._view = View()
        self._targets = Targets()
        self._zero, self._unit = 0.0, 1.0
        """A corrected press is gain * (zero + unit * Q)."""
        self._learned_presses = self._counted_presses = self._counted_steps = 0
        self._owed = 0.0
        self._rechoose_at: float = _RECHOOSING.start
        self._wariness = 0.0
        """From 0 to 1, how much it counts against a step that no press was about."""

    def adopt(self, estimate: Estimate) -> None:
        self._estimate, self._targets = estimate, Targets()
        if self._crowd:
            self._view = deep_view(self._algorithm, self._replay, self.policy())
            corrected = correct_replay(estimate, self._replay, self._view)
        else:
            corrected = self._correct(self._replay.feedback(self._current_view()))
        if self._crowd or self._algorithm.grids:
            centred, gain, weight = corrected.centred, corrected.gain, corrected.weight + 1e-12
            self._zero = float((weight * gain) @ centred / (weight @ gain**2 + 1e-300))
            self._unit = (
                np.average((centred - gain * self._zero) ** 2, weights=weight) ** 0.5 or 1.0
            )
        self._extend_targets(corrected)

    def resume(self, policy: Policy) -> None:
        self._network = Network.of(self._algorithm, policy)
        self._learned_presses, self._counted_steps = self._replay.presses, self._replay.steps
        self._rechoose_at = max(self._rechoose_at, _GROWTH_TO_RECHOOSE * self._replay.presses)
        self._judge_silence()

    def step(self) -> bool:
        replay = self._replay
        thinned = replay.steps / _UPDATES_OF_A_REPLAY if self._algorithm.grids else 0
        self._owed += (replay.steps - self._counted_steps) / max(self._algorithm.replay_every, thinned)
        self._owed, self._counted_steps = min(self._owed, _MOST_UPDATES_OWED), replay.steps
        if not replay.presses or (self._crowd and self._estimate is None):
            return False
        if (known := len(self._targets)) < replay.presses:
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
        self._update(presses)
        return True

    def policy(self) -> Policy:
        algorithm, optimistic = self._algorithm, self._algorithm.exploration == "optimistic"
        policy = replace(
            self._network.policy(hopes(self._wariness, optimistic, self._replay.shape)),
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
        attentive = is_attentive(self._algorithm, self._replay)
        return View(lambda _, actions: actions[:, None], attentive)

    def _extend_targets(self, corrected: Corrected) -> None:
        self._targets.extend(corrected)
        self._judge_silence()
        if not (tiling := self._network.tiling):
            return
        if self._rechoose_at <= (known := len(self._targets)) < _RECHOOSING.stop:
            self._network.move_grids(
                rechoose(tiling.grids, [self._evidence(), self._evidence()], self._rng)
            )
            self._rechoose_at, self._counted_presses = _GROWTH_TO_RECHOOSE * known, 0
            self._owed += _UPDATES_TO_SETTLE
        draws = int(np.clip(_DRAWS_IN_ALL / max(known, 1), 1, _MOST_DRAWS_TO_COUNT))
        while self._counted_presses < known:
            end = min(self._counted_presses + _PRESSES_AT_ONCE, known)
            presses = np.repeat(np.arange(self._counted_presses, end), draws)
            steps = self._one_step(presses)
            worth = self._targets.weight.data[presses] * self._targets.gain.data[presses] ** 2
            tiling.count(self._replay.features[steps], self._replay.actions[steps], worth / draws)
            self._counted_presses = end

    def _evidence(self) -> Evidence:
        presses = np.arange(len(self._targets))
        steps, gain = self._one_step(presses), self._targets.gain.data
        values = self._values(presses) * gain / (gain**2 + 1e-6)
        weights = self._targets.weight.data * gain**2
        return Evidence(self._replay.features[steps], self._replay.actions[steps], values, weights)

    def _values(self, presses: Ints) -> Floats:
        targets = self._targets
        return (targets.centred.data[presses] - targets.gain.data[presses] * self._zero) / self._unit

    def _correct(self, feedback: Feedback) -> Corrected:
        if self._crowd and self._estimate:
            return correct(self._estimate, feedback)
        offsets = np.array(
            [offset_of(s, self._estimate, self._algorithm) for s in feedback.sources]
        )
        ones = np.ones(len(feedback.values))
        shares = credit.credit(feedback.windows, REACTIONS[self._algorithm.credit])
        return Corrected(feedback.values - offsets[feedback.press_sources], ones, ones, shares)

    def _judge_silence(self) -> None:
        """Where trainers hardly ever praise, their silence may well be content."""
        replay = self._replay
        if self._algorithm.silence != "ignored" and replay.presses:
            praise = min(replay.praises / replay.presses / _ENOUGH_PRAISE, 1)
            self._wariness = praise * max(1 - replay.presses / replay.steps, 0)

    def _one_step(self, presses: Ints) -> Ints:
        """Drawing a step by its credit gives the credit-weighted loss, on average."""
        rng, count, earlier = self._rng, len(presses), np.zeros(len(presses), int)
        if self._algorithm.attention:
            lead_up = rng.exponential(_LEAD_UP_SECONDS * self._replay.steps_per_second(), count)
            earlier = lead_up.astype(int) * (rng.random(count) < _LEAD_UP_SHARE)
        entries = self._targets.one_entry(presses, rng.random(count))
        return steps_of(self._replay.windows, presses, entries + earlier)

    def _floors(self, presses: Ints) -> tuple[Ints, Floats, Floats]:
        """Steps that led up to rated ones, followed by those; and each pair's cost and weight."""
        replay, targets, pace = self._replay, self._targets, self._replay.steps_per_second()
        if not (pace and is_attentive(self._algorithm, replay)):
            return presses[:0], np.empty(0), np.empty(0)
        entries = targets.one_entry(presses, self._rng.random(len(presses)))
        back = 1 + self._rng.exponential(_FLOOR_SECONDS * pace, len(presses)).astype(int)
        steps = steps_of(replay.windows, presses, np.stack([entries + back, entries]))
        weights = _FLOOR_WEIGHT * targets.weight.data[presses] * targets.gain.data[presses] ** 2
        return steps.ravel(), _FLOOR_COST + _FLOOR_COST_A_SECOND * back / pace, weights

    def _update(self, presses: Ints) -> None:
        replay, targets = self._replay, self._targets
        shares: Floats
        if self._algorithm.loss == "sum":
            steps, shares = targets.all_steps(replay.windows, presses)
        else:
            steps, shares = self._one_step(presses)[:, None], np.ones((len(presses), 1))
        shares = shares * targets.gain.data[presses, None]
        values, weights = self._values(presses), targets.weight.data[presses]
        if self._wariness:
            unrated, width = self._rng.integers(replay.steps, size=_UNRATED_BATCH), steps.shape[1]
            steps = np.vstack([steps, np.repeat(unrated[:, None], width, 1)])
            shares = np.vstack([shares, np.full((_UNRATED_BATCH, width), 1 / width)])
            values = np.append(values, np.full(_UNRATED_BATCH, _UNRATED_VALUE))
            pull = self._wariness * _UNRATED_WEIGHT * _BATCH / _UNRATED_BATCH
            weights = np.append(weights, np.full(_UNRATED_BATCH, pull)) * len(values) / _BATCH
        pairs, *floors = self._floors(presses[: _BATCH // 2])
        rows, terms = np.append(steps, pairs), Terms(shares, values, weights, *floors)
        self._network.update(replay.features[rows], replay.actions[rows], terms, replay.presses)
