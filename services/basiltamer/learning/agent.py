"""Puts an algorithm's parts together. The service and experiments run the same objects."""

import pkgutil
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.arl import Augmented, Weigher
from basiltamer.learning.crowd import fit_crowd
from basiltamer.learning.deep_view import deep_view, is_sparse
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.learner import Learner
from basiltamer.learning.linear import PosteriorLearner, SgdLearner
from basiltamer.learning.mean_offsets import fit_mean_offsets
from basiltamer.learning.recall import with_utilities
from basiltamer.learning.replay import Replay, View
from basiltamer.learning.reward_learner import RewardLearner
from basiltamer.learning.rewards import Experience
from basiltamer.learning.tables import AverageLearner, StrategyLearner
from basiltamer_client.sdk.policy import Policy
from basiltamer_client.sdk.shape import Shape

Maker = Callable[[Algorithm, Replay, np.random.Generator], Learner]

_FROM_REWARD = {
    "q-learning": "basiltamer.learning.tables:QLearner",
    "cross-entropy": "basiltamer.learning.policy_search:CrossEntropy",
    "policy-gradient": "basiltamer.learning.policy_search:PolicyGradient",
    "sarsa-lambda": "basiltamer.learning.sarsa:Sarsa",
}
"""Imported when needed, as numba is slow to import."""
_TABLES: dict[str, Maker] = {"average": AverageLearner, "strategy": StrategyLearner}


def make_replay(algorithm: Algorithm, shape: Shape) -> Replay:
    return Replay(shape) if algorithm.reward == "ignored" else Experience(shape)


def make_learner(algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> Learner:
    """What learns from reward stays with its replay, so a second call goes on with it."""
    if not isinstance(replay, Experience):
        return _from_presses(algorithm, replay, rng)
    if not replay.listener:
        algorithm.check_search(replay.shape)
        learner = pkgutil.resolve_name(_FROM_REWARD[algorithm.reward])(algorithm, replay.shape, rng)
        alone = algorithm.presses == "ignored"
        replay.listener = learner if alone else Weigher(algorithm, replay.shape, learner)
    if isinstance(replay.listener, Weigher):
        return Augmented(_from_presses(algorithm, replay, rng), replay.listener)
    assert isinstance(replay.listener, RewardLearner)
    return replay.listener


def _from_presses(algorithm: Algorithm, replay: Replay, rng: np.random.Generator) -> Learner:
    if make := _TABLES.get(algorithm.presses):
        return make(algorithm, replay, rng)
    if algorithm.model == "deep":
        from basiltamer.learning.deep import DeepLearner  # torch takes seconds to import.

        return DeepLearner(algorithm, replay, rng)
    linear = PosteriorLearner if algorithm.bias == "crowd" else SgdLearner
    return linear(algorithm, replay, rng)


def estimate_sources(
    algorithm: Algorithm, replay: Replay, policy: Policy, previous: Estimate | None
) -> Estimate:
    """One run of EM over a replay with presses, against a copy of the policy's model."""
    view = deep_view(algorithm, replay, policy.human_model) if algorithm.model == "deep" else View()
    feedback = replay.feedback(view)
    if algorithm.silence == "ignored":
        none = feedback.silent_steps[:0]
        feedback = replace(feedback, silent_steps=none, silent_sources=none)
    if algorithm.bias != "crowd":
        return replay.stamp(fit_mean_offsets(feedback, algorithm))
    by_timing = algorithm.model == "deep" and is_sparse(replay)
    delay = algorithm.typical_delay if by_timing else None
    estimate = replay.stamp(fit_crowd(feedback, previous, delay))
    return with_utilities(estimate, replay, feedback) if view.rows else estimate
