"""A lesson that takes many steps at a go, where nobody will rate them and the task can."""

import numpy as np

from basiltamer_client.sdk.lesson import Lesson
from basiltamer_client.sdk.segment import Segment
from basiltamer_client.tasks.core import Outcome, QuickRun


class QuickLesson(Lesson):
    """Records what `act` and `reward` would have, less the steps' origins and policy versions."""

    def advance(self, run: QuickRun, most: int, step_seconds: float) -> tuple[int, Outcome] | None:
        """How many steps were taken and what came of them; None unless the policy is linear."""
        if self.policy.epsilon or self.policy.samples:
            return None
        policy = self._explorer.played(self.policy)
        if (weights := policy.linear_weights) is None:
            return None
        taken = run.advance(
            weights, most, policy.temperature, self._explorer.rng, policy.wants_candidates
        )
        steps, paid = len(taken.actions), taken.rewards.nonzero()[0]
        times = self.clock() + np.arange(steps) * step_seconds
        if self._draft:
            self._seal()
        columns = {
            "step_times": times,
            "features": taken.features,
            "actions": taken.actions,
            "rejected_counts": taken.rejected_counts,
            "rejected_features": taken.rejected,
            "reward_steps": self.steps + paid,
            "rewards": taken.rewards[paid],
        }
        self._latest = times.item(-1)
        self._sealed.append(Segment.of(columns, self._latest))
        self.steps += steps
        return steps, taken.outcome
