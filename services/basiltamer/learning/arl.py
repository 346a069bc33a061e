"""Augmented reinforcement learning: a reward learner, guided by a model of people's feedback."""

import heapq
from collections import deque
from dataclasses import replace

import numpy as np

from basiltamer.learning.algorithms import Algorithm
from basiltamer.learning.choices import Choices, rms
from basiltamer.learning.estimate import Estimate
from basiltamer.learning.feedback import Floats
from basiltamer.learning.learner import Learner
from basiltamer.learning.reward_learner import RewardLearner
from basiltamer.learning.rewards import Episode, Steps, Stretch
from basiltamer_client.sdk.policy import Combination, Guide, Policy
from basiltamer_client.sdk.shape import Shape

_MOST_TRIAL_SHARE = 0.25
_MOST_UNWEIGHED = 32


def match(choices: Choices, own: Floats, human: Floats, episodes: list[Episode]) -> Floats:
    """Per episode, how often the human model thinks a policy's choice best, less how often worst.

    So chance gives 0, and turning the model upside down turns the sign.

    Args:
        own: (N,) the policy's chance of each option.
        human: (N,) the human model's values.
    """
    lengths = np.array([episode.opening.length for episode in episodes])
    favour = own * (choices.shares_of_best(human) - choices.shares_of_best(-human))
    return np.asarray(np.add.reduceat(favour, choices.starts[lengths.cumsum() - lengths]) / lengths)


class Weigher:
    """Stands between an experience and its reward learner, and weighs the human model.

    An episode's performance is its score less the worst so far, so that none is negative. Until
    reward has told two episodes apart, the weight is 1.
    """

    def __init__(self, algorithm: Algorithm, shape: Shape, learner: RewardLearner) -> None:
        self._algorithm, self._shape, self.learner = algorithm, shape, learner
        self.stretch_steps = learner.stretch_steps
        self._best: list[tuple[float, int, Episode]] = []
        self._choices: Choices | None = None
        self._unweighed: deque[Episode] = deque(maxlen=_MOST_UNWEIGHED)
        self._episodes = self._known = 0
        self._worst, self._performance, self._weight = np.inf, 0.0, 1.0

    def learn(self, stretch: Stretch) -> None:
        self.learner.learn(stretch)
        if not (episode := stretch.episode):
            return
        self._episodes += 1
        self._worst = min(self._worst, episode.score)
        if self._algorithm.weighting == "incremental":
            self._unweighed.append(episode)
        entry = episode.score, self._episodes, episode
        full = len(self._best) == self._algorithm.best_episodes
        if not (full and entry < self._best[0]):
            (heapq.heapreplace if full else heapq.heappush)(self._best, entry)
            self._choices = None

    def step(self) -> bool:
        known, self._known = self._known, self._episodes
        return self.learner.step() or known < self._episodes

    def resume(self, policy: Policy) -> None:
        self.learner.resume(policy)
        if policy.guide and not self.learner.guide:
            self.learner.guide, self._weight = policy.guide, policy.guide.weight

    def guide(self, model: Policy, own: Policy) -> Guide:
        """The human model's values are scaled to differ by about 1 at the best episodes' steps."""
        algorithm, best = self._algorithm, [episode for *_, episode in self._best]
        guide = Guide(model, combination=Combination[algorithm.combination.upper()])
        if not best:
            return guide
        choices = self._choices = self._choices or self._choices_of(best)
        values = choices.values(model)
        if not (spread := rms(choices.centred(values))) > 1e-12:
            return guide
        unit, share = algorithm.human_scale * self.learner.unit(choices), 0.0
        if algorithm.weighting == "annealed":
            self._weight = algorithm.annealing**self._episodes
        else:
            share = min(algorithm.trials / self._episodes, _MOST_TRIAL_SHARE)
            if algorithm.weighting == "incremental":
                self._follow(model, own)
            else:
                matches = match(choices, self.learner.preferred(choices, own), values, best)
                self._bootstrap(best, matches)
        weight = max(self._weight, 0.0)
        return replace(guide, weight=weight, scale=1 / spread, unit=unit, trial_share=share)

    def _bootstrap(self, best: list[Episode], matches: Floats) -> None:
        """Equation 4: the mean match of the best episodes, each in proportion to performance."""
        performances = np.array([episode.score for episode in best]) - self._worst
        if total := performances.sum():
            self._weight = float(performances @ matches / total)

    def _follow(self, model: Policy, own: Policy) -> None:
        """Equation 5: between the last weight and this episode's match, by their performances."""
        while self._unweighed:
            choices = self._choices_of([episode := self._unweighed.popleft()])
            preferred = self.learner.preferred(choices, own)
            matched = match(choices, preferred, choices.values(model), [episode]).item()
            before, self._performance = self._performance, episode.score - self._worst
            if total := before + self._performance:
                self._weight = (before * self._weight + self._performance * matched) / total

    def _choices_of(self, episodes: list[Episode]) -> Choices:
        return Choices(Steps.join([episode.opening for episode in episodes]), self._shape)


class Augmented:
    """Its policy is the reward learner's, with the human model as the guide."""

    def __init__(self, human: Learner, weigher: Weigher) -> None:
        self._human, self._weigher = human, weigher

    def step(self) -> bool:
        return self._human.step() | self._weigher.step()

    def adopt(self, estimate: Estimate) -> None:
        self._human.adopt(estimate)

    def policy(self) -> Policy:
        learner = self._weigher.learner
        own = learner.policy()
        learner.guide = self._weigher.guide(self._human.policy(), own)
        return replace(own, guide=learner.guide, wants_candidates=True)

    def resume(self, policy: Policy) -> None:
        self._human.resume(policy.human_model)
        self._weigher.resume(policy)
