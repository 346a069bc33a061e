"""How `crowd-basil` explores: it follows posterior draws, each for long enough to be rated."""

SAMPLES = 8
_HOLD_SECONDS = 0.5
_FASTEST_WATCHED = 150
"""Steps a second. A faster run is rated by a program, which needs no time to see."""


def hold_steps(steps_per_second: float) -> int:
    """The most steps for which one draw is followed."""
    if steps_per_second > _FASTEST_WATCHED:
        return 1
    return max(1, round(_HOLD_SECONDS * steps_per_second))
