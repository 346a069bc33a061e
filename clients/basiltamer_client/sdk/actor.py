"""Choosing actions: what a lesson and a shared run have in common."""

import abc
import operator

import numpy as np
from numpy.typing import ArrayLike

from basiltamer_client.sdk.chooser import Chooser
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.policy import Origin, Policy, check_mask
from basiltamer_client.sdk.segment import MOST_BYTES
from basiltamer_client.sdk.shape import LARGEST, Features, Shape

MOST_STEP_BYTES = MOST_BYTES // 2


class Actor(abc.ABC):
    def __init__(self, shape: Shape, rng: np.random.Generator) -> None:
        self.shape, self.steps = shape, 0
        self._explorer = Chooser(rng)
        self._pinned: Policy | None = None

    @property
    def policy(self) -> Policy:
        """The policy that `act` uses: the newest, unless one is pinned."""
        return self._pinned or self._newest_policy()

    def pin(self, policy: Policy | None) -> None:
        """Acts on this policy from now on, or with None on the newest again."""
        self._pinned = policy

    def act(
        self, features: ArrayLike, *, mask: ArrayLike | None = None, explore: bool = True
    ) -> int:
        """Chooses an action, or the row of a candidate, and records the step.

        Args:
            mask: true for each action that may be taken.
            explore: with False, always the action that the policy values most.
        """
        rows, policy = self.shape.check(features), self.policy
        allowed = check_mask(mask, self.shape.actions or len(rows))
        action, origin = self._explorer.choose(policy, rows, allowed, explore)
        self._add_step(rows, action, origin, policy.version)
        return action

    def record(
        self,
        features: ArrayLike,
        action: int,
        *,
        origin: Origin = Origin.SCRIPTED,
        policy_version: int = 0,
    ) -> None:
        """Records a step whose action was chosen elsewhere."""
        rows = self.shape.check(features)
        check_action(action, self.shape.actions or len(rows))
        self._add_step(rows, int(action), origin, policy_version)

    def reward(self, value: float) -> None:
        """Adds to the environment's reward for the last step."""
        check_reward(value)
        if not self.steps:
            raise InvalidInput("a reward needs a step: call act or record first")
        if value:
            self._add_reward(float(value))

    @abc.abstractmethod
    def _newest_policy(self) -> Policy: ...

    @abc.abstractmethod
    def _add_step(self, rows: Features, action: int, origin: Origin, version: int) -> None: ...

    @abc.abstractmethod
    def _add_reward(self, value: float) -> None: ...


def check_action(action: int, choices: int) -> None:
    if not 0 <= operator.index(action) < choices:
        raise InvalidInput(f"the action must be from 0 to {choices - 1}, not {action}")


def check_reward(value: float) -> None:
    if not abs(value) <= LARGEST:
        raise InvalidInput(f"a reward must be finite and within ±{LARGEST:g}, not {value}")


def check_step_size(size: int) -> None:
    if size > MOST_STEP_BYTES:
        raise InvalidInput(f"a step may hold {MOST_STEP_BYTES} bytes of features, not {size}")
