"""The role that every learner fills."""

from typing import Protocol

from basiltamer.learning.estimate import Estimate
from basiltamer_client.sdk.policy import Policy


class Learner(Protocol):
    """Follows a replay as it grows."""

    def step(self) -> bool:
        """Does a bounded piece of the work that is due; False if none was."""

    def adopt(self, estimate: Estimate) -> None:
        """Corrects all of the replay with this estimate from now on."""

    def policy(self) -> Policy: ...

    def resume(self, policy: Policy) -> None:
        """Goes on from a policy of its own making that had learned all now in the replay."""
