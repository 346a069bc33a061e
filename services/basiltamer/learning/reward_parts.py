"""The parts of an algorithm that learns from reward, and of one that also listens to people."""

from typing import Any, Literal

from pydantic import Field

from basiltamer_client.strict import Strict

REWARD_LEARNERS: dict[str, dict[str, Any]] = {
    "cross-entropy": {"human_scale": 1.0},
    "policy-gradient": {"batch": 4, "reward_rate": 0.1, "discount": 0.9},
    "sarsa-lambda": {"reward_rate": 0.125, "discount": 1.0, "epsilon": 0.01},
}
"""Each one's settings, alone or with people."""


class RewardParts(Strict):
    reward: Literal["ignored", "q-learning", "cross-entropy", "policy-gradient", "sarsa-lambda"] = (
        "ignored"
    )
    """What learns from the environment's reward."""
    discount: float = Field(0.1, ge=0, le=1)
    """Of the next step's value."""
    reward_rate: float = Field(0.1, gt=0, le=1)
    """Sarsa's step size, or how far a step of policy gradient moves the choices, in nats."""
    batch: int = Field(100, ge=2, le=1000)
    """Episodes in a generation of cross-entropy, or in a step of policy gradient."""
    elite: float = Field(0.1, gt=0, le=0.5)
    """The share of a generation that the next is drawn around."""
    search_noise: float = Field(4.0, gt=0, le=1e4)
    """Added to each weight's variance in each generation. The first generation's is 100."""
    trace: float = Field(0.85, ge=0, le=1)
    """Sarsa's lambda."""
    tilings: int = Field(32, ge=1, le=64)
    """Of each feature alone."""
    tile_width: float = Field(0.5, ge=1e-6, le=1e9)

    human: str | None = None
    """With reward, the algorithm whose parts learn from presses, in place of `crowd-basil`."""
    combination: Literal["linear", "exponential"] = "linear"
    weighting: Literal["bootstrapped", "incremental", "annealed"] = "bootstrapped"
    """Of human feedback: by the ARL paper's equation 4, by its equation 5, or by time alone."""
    best_episodes: int = Field(10, ge=1, le=100)
    """How many equation 4 goes by."""
    annealing: float = Field(0.98, ge=0, le=1)
    """The share of an annealed weight that is left after each episode."""
    human_scale: float = Field(4.0, gt=0, le=1e4)
    """How much human feedback counts at a weight of 1, in the reward learner's own unit."""
    trials: float = Field(25.0, ge=0, le=1e6)
    """After n episodes, the share trials / n, and a quarter at most, is played at a weight of 1."""
