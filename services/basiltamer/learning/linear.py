"""Learners of a linear value model."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from basiltamer.learning import credit, last_layer
from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.arrivals import Arrivals, Rating, ratings
from basiltamer.learning.crowd import condense, posterior
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.exploration import SAMPLES, hold_steps
from basiltamer.learning.feedback import Feedback, Floats, Windows
from basiltamer.learning.mean_offsets import REACTIONS, offset_of, rate_of, silence_of
from basiltamer.learning.replay import Replay
from basiltamer_client.sdk.policy import Policy
from basiltamer_client.sdk.shape import LARGEST

_PRESSES_AT_ONCE = 512


class _LinearLearner:
    def __init__(self, algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> None:
        self._algorithm, self._replay, self._rng = algorithm, replay, rng
        self._weights: Floats = np.zeros(last_layer.width(replay.shape.features, replay.shape))
        self._estimate: Estimate | None = None
        self._unseen: list[int] = []
        self._known = 0
        self._adopted = False
        self._hold_steps = 1

    def adopt(self, estimate: Estimate) -> None:
        if self._algorithm.bias != "none":
            self._estimate, self._weights = estimate, estimate.weights.astype(np.float64)
            self._unseen = self._replay.unseen(estimate).tolist()
            self._known, self._adopted = self._replay.presses, True

    def resume(self, policy: Policy) -> None:
        self._weights = last_layer.to_vector(policy.layers[-1], self._replay.shape)
        self._known = self._replay.presses

    def _note_arrivals(self) -> bool:
        """Adds new presses to `_unseen`, and says whether anything has changed."""
        presses = self._replay.presses
        changed = self._adopted or self._known < presses
        self._unseen.extend(range(self._known, presses))
        self._known, self._adopted = presses, False
        return changed

    def _policy(self, samples: Iterable[Floats]) -> Policy:
        shape = self._replay.shape
        return Policy(
            [last_layer.to_layer(self._weights, shape)],
            [last_layer.to_layer(sample, shape) for sample in samples],
            self._algorithm.epsilon,
            self._hold_steps,
            self._algorithm.record_candidates,
        )


class SgdLearner(_LinearLearner):
    """TAMER, and BASILTAMER with its extensions (Watson, 2023, Algorithms 3, 5, 7 and 8).

    One gradient step per corrected press, and per silence where that counts. An estimate brings
    the least-squares weights of the whole corrected history, which replace ours.
    """

    def __init__(self, algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> None:
        super().__init__(algorithm, replay, rng)
        self._arrivals = None if algorithm.silence == "ignored" else Arrivals(replay, True)
        self._rate = algorithm.rate

    def adopt(self, estimate: Estimate) -> None:
        super().adopt(estimate)
        self._rate = rate_of(self._estimate, self._algorithm)
        if self._adopted:
            self._silences()  # Those that the estimate has not seen wait for the next one.

    def resume(self, policy: Policy) -> None:
        super().resume(policy)
        self._silences()

    def step(self) -> bool:
        silences = self._silences()
        if not (self._note_arrivals() or silences):
            return False
        for rating in silences:
            self._learn_step(rating)
        if self._algorithm.credit == "instant":
            for rating in ratings(self._replay, self._unseen):
                self._learn_step(rating)
        elif self._unseen:
            self._learn_windows(self._replay.excerpt(np.array(self._unseen)))
        self._unseen.clear()
        return True

    def policy(self) -> Policy:
        return self._policy(())

    def _silences(self) -> list[Rating]:
        return [r for r in self._arrivals.take() if r.value is None] if self._arrivals else []

    def _learn_step(self, rating: Rating) -> None:
        step, source, value = rating
        if value is None:
            target = silence_of(source, self._estimate, self._algorithm)
        else:
            target = value - offset_of(source, self._estimate, self._algorithm)
        replay = self._replay
        row = last_layer.row(replay.features[step], replay.actions[step], replay.shape)
        self._move(row * (self._rate * (target - row.dot(self._weights))))

    def _learn_windows(self, fresh: Feedback) -> None:
        algorithm, starts = self._algorithm, fresh.windows.starts.tolist()
        shares = credit.credit(fresh.windows, REACTIONS[algorithm.credit])
        for n, (source, value) in enumerate(zip(fresh.press_sources, fresh.values, strict=True)):
            rows, share = fresh.rows[starts[n] : starts[n + 1]], shares[starts[n] : starts[n + 1]]
            predicted = rows @ self._weights
            if algorithm.loss == "sum":
                predicted = share @ predicted
            target = value - offset_of(fresh.sources[source], self._estimate, algorithm)
            self._move(self._rate * (rows.T @ (share * (target - predicted))))

    def _move(self, change: Floats) -> None:
        self._weights += change
        if self._weights.dot(self._weights) > LARGEST**2:  # A fixed rate can diverge.
            self._weights.clip(-LARGEST, LARGEST, out=self._weights)


class PosteriorLearner(_LinearLearner):
    """Linear crowd-basil: the estimate's posterior, updated in closed form with newer presses."""

    def __init__(self, algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> None:
        super().__init__(algorithm, replay, rng)
        self._factor: Floats | None = None
        self._condensed: Any = None
        """A row for each of the first presses of `_unseen`."""

    def adopt(self, estimate: Estimate) -> None:
        super().adopt(estimate)
        self._condensed = None

    def step(self) -> bool:
        held, self._hold_steps = self._hold_steps, hold_steps(self._replay.steps_per_second())
        if self._estimate is None or not self._note_arrivals():
            return held != self._hold_steps
        fresh = self._fresh(self._estimate) if self._unseen else None
        self._weights, self._factor = posterior(self._estimate, fresh)
        return True

    def policy(self) -> Policy:
        if self._factor is None:
            return self._policy(self._rng.standard_normal((SAMPLES, len(self._weights))))
        draws = self._rng.standard_normal((SAMPLES, self._factor.shape[1]))
        return self._policy(self._weights + draws @ self._factor.T)

    def _fresh(self, estimate: Estimate) -> Feedback:
        """The unseen presses. Each one's window is weighed once, not at every step."""
        replay, unseen = self._replay, np.array(self._unseen)
        parts = [] if self._condensed is None else [self._condensed]
        for start in range(parts[0].shape[0] if parts else 0, len(unseen), _PRESSES_AT_ONCE):
            parts.append(
                condense(estimate, replay.excerpt(unseen[start : start + _PRESSES_AT_ONCE]))
            )
        self._condensed, none = last_layer.stack(parts), unseen[:0]
        values, sources = replay.values[unseen], replay.press_sources[unseen]
        windows = Windows.single(np.arange(len(unseen)))
        return Feedback(replay.sources, self._condensed, values, sources, windows, none, none)
