"""How a study's trainer page behaves."""

from typing import Annotated, Literal

from pydantic import Field

from basiltamer_client.sdk.shape import LARGEST
from basiltamer_client.strict import Finite

Label = Annotated[str, Field(min_length=1, max_length=100)]

SHORTEST_STEP_SECONDS = 0.01

_BUTTONS = {
    "Very bad": -0.9,
    "Bad": -0.6,
    "A little bad": -0.3,
    "Neutral": 0.0,
    "A little good": 0.3,
    "Good": 0.6,
    "Very good": 0.9,
}
"""The values of Watson (2023, section 4.1), on a scale of -1 to 1."""


class Page(Finite):
    """The `[page]` table of a study file."""

    mode: Literal["real-time", "turn-based"] = "real-time"
    shared: bool = False
    """All trainers watch one run, instead of one each."""
    step_seconds: float | None = Field(None, ge=SHORTEST_STEP_SECONDS, le=60)
    """How long a step stays on screen in real time. By default, what the task says."""
    idle_seconds: float = Field(120, ge=1)
    """A trainer who does nothing for this long is paused."""
    turn_seconds: float = Field(10, ge=0)
    """How long a shared turn waits for the others, once one trainer has answered."""
    buttons: dict[Label, float] | None = Field(None, min_length=2, max_length=9)
    """Each label's value."""
    actions: list[Label] = Field([])
    """What the page calls each action."""

    @property
    def turn_based(self) -> bool:
        return self.mode == "turn-based"

    def scale(self, low: float, high: float) -> tuple[float, float]:
        """The study's scale or, where that is unbounded, one that holds the buttons."""
        if low > -LARGEST and high < LARGEST:
            return low, high
        reach = max(1.0, *map(abs, (self.buttons or _BUTTONS).values()))
        if low > -LARGEST:
            return low, max(reach, low + 1)
        return (min(-reach, high - 1), high) if high < LARGEST else (-reach, reach)

    def labelled_values(self, low: float, high: float) -> list[tuple[str, float]]:
        """The buttons from worst to best, on the page's scale."""
        middle, reach = (low + high) / 2, (high - low) / 2
        buttons = self.buttons or {
            label: float(f"{middle + reach * value:.12g}") for label, value in _BUTTONS.items()
        }
        return sorted(buttons.items(), key=lambda button: button[1])
