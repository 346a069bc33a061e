"""What a deep learner's presses ask of its values. Sizes are in units of the presses' spread."""

import numpy as np

from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.deep_targets import Targets, steps_of
from basiltamer.learning.deep_view import is_attentive
from basiltamer.learning.feedback import Floats, Ints
from basiltamer.learning.network import Terms
from basiltamer.learning.relevance import Evidence
from basiltamer.learning.replay import Replay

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


class Losses:
    def __init__(self, algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> None:
        self._algorithm, self._replay, self._rng = algorithm, replay, rng
        self.targets = Targets()
        self.wariness = 0.0
        """From 0 to 1, how much it counts against a step that no press was about."""

    def judge_silence(self) -> None:
        """Where trainers hardly ever praise, their silence may well be content."""
        replay = self._replay
        if self._algorithm.silence != "ignored" and replay.presses:
            praise = min(replay.praises / replay.presses / _ENOUGH_PRAISE, 1)
            self.wariness = praise * max(1 - replay.presses / replay.steps, 0)

    def terms(self, presses: Ints) -> tuple[Ints, Terms]:
        """The loss of a batch, and the steps that it is over."""
        replay, targets, count = self._replay, self.targets, len(presses)
        shares: Floats
        if self._algorithm.loss == "sum":
            steps, shares = targets.all_steps(replay.windows, presses)
        else:
            steps, shares = self._one_step(presses)[:, None], np.ones((count, 1))
        shares = shares * targets.gain.data[presses, None]
        values, weights = targets.values(presses), targets.weight.data[presses]
        if self.wariness:
            unrated, width = self._rng.integers(replay.steps, size=_UNRATED_BATCH), steps.shape[1]
            steps = np.vstack([steps, np.repeat(unrated[:, None], width, 1)])
            shares = np.vstack([shares, np.full((_UNRATED_BATCH, width), 1 / width)])
            values = np.append(values, np.full(_UNRATED_BATCH, _UNRATED_VALUE))
            pull = self.wariness * _UNRATED_WEIGHT * count / _UNRATED_BATCH
            weights = np.append(weights, np.full(_UNRATED_BATCH, pull)) * len(values) / count
        pairs, *floors = self._floors(presses[: count // 2])
        return np.append(steps, pairs), Terms(shares, values, weights, *floors)

    def evidence(self, presses: Ints) -> Evidence:
        steps, gain = self._one_step(presses), self.targets.gain.data[presses]
        return Evidence(
            self._replay.features[steps],
            self._replay.actions[steps],
            self.targets.values(presses) * gain / (gain**2 + 1e-6),
            self.targets.worth(presses),
        )

    def _one_step(self, presses: Ints) -> Ints:
        """Drawing a step by its credit gives the credit-weighted loss, on average."""
        rng, count, earlier = self._rng, len(presses), np.zeros(len(presses), int)
        if self._algorithm.attention:
            lead_up = rng.exponential(_LEAD_UP_SECONDS * self._replay.steps_per_second(), count)
            earlier = lead_up.astype(int) * (rng.random(count) < _LEAD_UP_SHARE)
        entries = self.targets.one_entry(presses, rng.random(count))
        return steps_of(self._replay.windows, presses, entries + earlier)

    def _floors(self, presses: Ints) -> tuple[Ints, Floats, Floats]:
        """Steps that led up to rated ones, followed by those; and each pair's cost and weight."""
        replay, pace = self._replay, self._replay.steps_per_second()
        if not (pace and is_attentive(self._algorithm, replay)):
            return presses[:0], np.empty(0), np.empty(0)
        entries = self.targets.one_entry(presses, self._rng.random(len(presses)))
        back = 1 + self._rng.exponential(_FLOOR_SECONDS * pace, len(presses)).astype(int)
        steps = steps_of(replay.windows, presses, np.stack([entries + back, entries]))
        costs = _FLOOR_COST + _FLOOR_COST_A_SECOND * back / pace
        return steps.ravel(), costs, _FLOOR_WEIGHT * self.targets.worth(presses)
