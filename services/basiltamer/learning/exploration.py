"""How `crowd-basil` explores: it follows one hopeful model at a time, for long enough to be rated.

A linear model's are posterior draws. A deep model's add some of its tiles' doubt to each value.
Values are in units of the presses' own spread.
"""

from dataclasses import replace

from basiltamer_client.sdk.policy import Policy
from basiltamer_client.sdk.shape import Shape

SAMPLES = 8
_HOLD_SECONDS, _DEEP_HOLD_SECONDS = 0.5, 0.8
_FASTEST_WATCHED = 150
"""Steps a second. A faster run is rated by a program, which needs no time to see."""
_CAUTION, _MOST_HOPE = 0.25, 2.3
_MOST_SAMPLED_OUTPUTS = 256
"""Keeps a policy small, as each sample grows with the square of the number of actions."""
_EPSILON, _EPSILON_WITH_JITTER = 0.1, 0.008
_REST_SECONDS = 1.0
_INERTIA = 0.05
_JITTER = 0.13


def hold_steps(steps_per_second: float, seconds: float = _HOLD_SECONDS) -> int:
    """The most steps for which one draw is followed."""
    if steps_per_second > _FASTEST_WATCHED:
        return 1
    return max(1, round(seconds * steps_per_second))


def hopes(wariness: float, optimistic: bool, shape: Shape) -> list[float]:
    """What a unit of doubt is worth to the greedy policy, and then to each sample."""
    count = min(SAMPLES, _MOST_SAMPLED_OUTPUTS // shape.outputs) if optimistic else 0
    shares = [(n + 0.5) / count for n in range(count)]
    return [share * _MOST_HOPE - _CAUTION * wariness for share in (0, *shares)]


def explore_deeply(policy: Policy, steps_per_second: float, shape: Shape) -> Policy:
    """Where people watch steps go by, the agent also acts steadily, and a little early or late."""
    hold = hold_steps(steps_per_second, _DEEP_HOLD_SECONDS)
    if hold == 1 or not shape.actions:
        return replace(policy, epsilon=policy.epsilon or _EPSILON, hold_steps=hold)
    return replace(
        policy,
        epsilon=policy.epsilon or _EPSILON_WITH_JITTER,
        hold_steps=hold,
        rest_steps=round(_REST_SECONDS * steps_per_second),
        inertia=_INERTIA,
        jitter=_JITTER,
    )
