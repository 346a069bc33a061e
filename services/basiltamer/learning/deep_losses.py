"""What a deep learner's presses ask of its values. Sizes are in units of the presses' spread."""

import numpy as np

from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.attribution import Attribution, Values
from basiltamer.learning.crowd import Corrected
from basiltamer.learning.deep_targets import Targets, steps_of
from basiltamer.learning.deep_view import is_attentive
from basiltamer.learning.feedback import Floats, Ints
from basiltamer.learning.network import Batch
from basiltamer.learning.relevance import Evidence
from basiltamer.learning.replay import Replay
from basiltamer_client.sdk.policy import Mask
from basiltamer_client.sdk.shape import Features

_LEAD_UP_SECONDS, _LEAD_UP_SHARE = 0.09, 0.25
"""With attention, this share of a press goes to the steps that led up to the one it is about."""
_FLOOR_SECONDS, _FLOOR_WEIGHT = 0.1, 3.0
_FLOOR_COSTS, _FLOOR_COST_A_SECOND = (0.38, 0.7), 0.4
"""A step that led up to a rated one is worth at least as much, less this cost. So the agent passes
by what is fair on the way to what is good, and does not put off what is about as good now."""
_FLOOR_PRESSES = 400, 4000
"""Over which the cost rises, as the steps' own ratings come to be known."""
_UNRATED_VALUE, _UNRATED_WEIGHT = -0.9, 0.1
"""Every step is pulled to this value, all together with this share of the presses' weight. An
action that never draws a press then loses to one that leads to praise."""
_UNRATED_BATCH = 32
_ENOUGH_PRAISE = 0.25
_KNOWN_SHARE = 0.9
"""Of the values, taken off the evidence for grids, or all would go after the plainest rule."""


class Losses:
    def __init__(
        self, algorithm: Algorithm, replay: Replay, values: Values, rng: np.random.Generator
    ) -> None:
        self._algorithm, self._replay, self._values, self._rng = algorithm, replay, values, rng
        self._attribution = Attribution(replay, values, rng) if algorithm.attention else None
        self.targets = Targets()
        self.wariness = 0.0
        """From 0 to 1, how much it counts against a step that no press was about."""

    def extend(self, corrected: Corrected) -> None:
        self.targets.extend(corrected)
        self.judge_silence()
        if self._attribution and self._is_watched():
            self._attribution.catch_up(self.targets)

    def judge_silence(self) -> None:
        """Where trainers hardly ever praise, their silence may well be content."""
        replay = self._replay
        if self._algorithm.silence != "ignored" and replay.presses:
            praise = min(replay.praises / replay.presses / _ENOUGH_PRAISE, 1)
            self.wariness = praise * max(1 - replay.presses / replay.steps, 0)

    def batch(self, presses: Ints) -> tuple[Ints, Batch]:
        """The steps that these presses bear on, and their loss."""
        replay, targets, count = self._replay, self.targets, len(presses)
        entries = self._entries(presses)
        shares: Floats
        if self._algorithm.loss == "sum":
            steps, shares = targets.all_steps(replay.windows, presses)
        else:
            steps, shares = self._one_step(presses, entries)[:, None], np.ones((count, 1))
        shares = shares * targets.gain.data[presses, None]
        values, weights = targets.values(presses), targets.weight.data[presses]
        if self.wariness:
            unrated, width = self._rng.integers(replay.steps, size=_UNRATED_BATCH), steps.shape[1]
            steps = np.vstack([steps, np.repeat(unrated[:, None], width, 1)])
            shares = np.vstack([shares, np.full((_UNRATED_BATCH, width), 1 / width)])
            values = np.append(values, np.full(_UNRATED_BATCH, _UNRATED_VALUE))
            pull = self.wariness * _UNRATED_WEIGHT * count / _UNRATED_BATCH
            weights = np.append(weights, np.full(_UNRATED_BATCH, pull)) * len(values) / count
        pairs, *floors = self._floors(presses[: count // 2], entries[: count // 2])
        return np.append(steps, pairs), Batch(shares, values, weights, *floors)

    def rated(self, presses: Ints, draws: int = 1) -> tuple[Features, Ints]:
        """The features and actions of so many steps that each press may be about, in a row."""
        steps = self._one_step(presses.repeat(draws), self._entries(presses, draws))
        return self._replay.features[steps], self._replay.actions[steps]

    def evidence(self, presses: Ints) -> Evidence:
        (features, actions), gain = self.rated(presses), self.targets.gain.data[presses]
        values = self.targets.values(presses) * gain / (gain**2 + 1e-6)
        left = values - _KNOWN_SHARE * self._values(features, actions)
        return Evidence(features, actions, left, self.targets.worth(presses))

    def _is_watched(self) -> bool:
        """Whether trainers pick out a few moments as the steps go by."""
        return bool(self._replay.steps_per_second()) and is_attentive(self._algorithm, self._replay)

    def _entries(self, presses: Ints, draws: int = 1) -> Ints:
        """Drawing a step by its chance gives the loss over all of a press's steps, on average."""
        if self._attribution and self._is_watched():
            return self._attribution.draw(self.targets, presses, draws).ravel()
        return self.targets.one_entry(presses.repeat(draws), self._rng.random(len(presses) * draws))

    def _one_step(self, presses: Ints, entries: Ints) -> Ints:
        """That of each entry or, now and then, one that led up to it."""
        rng, count = self._rng, len(presses)
        if self._algorithm.attention:
            lead_up = rng.exponential(_LEAD_UP_SECONDS * self._replay.steps_per_second(), count)
            earlier = entries + lead_up.astype(int) * (rng.random(count) < _LEAD_UP_SHARE)
            entries = np.where(self._moves(presses, earlier), earlier, entries)
        return steps_of(self._replay.windows, presses, entries)

    def _floors(self, presses: Ints, entries: Ints) -> tuple[Ints, Floats, Floats]:
        """Steps that led up to rated ones, followed by those; and each pair's cost and weight."""
        if not self._is_watched():
            return presses[:0], np.empty(0), np.empty(0)
        replay, pace = self._replay, self._replay.steps_per_second()
        back = 1 + self._rng.exponential(_FLOOR_SECONDS * pace, len(presses)).astype(int)
        steps = steps_of(replay.windows, presses, np.stack([entries + back, entries]))
        cost = np.interp(np.log(replay.presses), np.log(_FLOOR_PRESSES), _FLOOR_COSTS)
        weights = _FLOOR_WEIGHT * self.targets.worth(presses) * self._moves(presses, entries + back)
        return steps.ravel(), cost + _FLOOR_COST_A_SECOND * back / pace, weights

    def _moves(self, presses: Ints, entries: Ints) -> Mask:
        """A step that changes nothing leads up to nothing: an agent would repeat it for ever."""
        steps = steps_of(self._replay.windows, presses, np.stack([entries, entries - 1]))
        before, after = self._replay.features[steps]
        return np.asarray((before != after).any(1))
