"""What all learners from reward have in common."""

import abc

import numpy as np

from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.choices import Choices
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.feedback import Floats
from basiltamer.learning.rewards import STRETCH_STEPS, Stretch
from basiltamer_client.sdk.policy import Guide, Policy
from basiltamer_client.sdk.shape import Shape


class RewardLearner(abc.ABC):
    """Learns as an `Experience` tells it of each stretch, so reading the log again restores it.

    Attributes:
        guide: what people's feedback now adds to its policy, if anything.
    """

    stretch_steps = STRETCH_STEPS

    def __init__(self, algorithm: Algorithm, shape: Shape, rng: np.random.Generator) -> None:
        self._algorithm, self._shape = algorithm, shape
        self.guide: Guide | None = None
        self._changed = False

    @abc.abstractmethod
    def learn(self, stretch: Stretch) -> None: ...

    @abc.abstractmethod
    def policy(self) -> Policy: ...

    def unit(self, choices: Choices) -> float:
        """A difference in its values that matters at such steps."""
        return 1.0

    def preferred(self, choices: Choices, policy: Policy) -> Floats:
        """(N,) what its policies choose at the steps of these episodes: by default, as they did."""
        return np.bincount(choices.taken, minlength=choices.counts.sum()).astype(np.float32)

    def step(self) -> bool:
        changed, self._changed = self._changed, False
        return changed

    def adopt(self, estimate: Estimate) -> None:  # noqa: B027
        pass

    def resume(self, policy: Policy) -> None:  # noqa: B027
        pass
