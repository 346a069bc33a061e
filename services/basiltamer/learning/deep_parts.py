"""The parts of an algorithm that only a deep model has."""

from typing import Annotated, Any, Literal

from pydantic import Field

from basiltamer_client.strict import Strict

PUBLISHED_NETWORK: dict[str, Any] = {
    "hidden": [64, 64],
    "grids": 0,
    "attention": False,
    "exploration": "epsilon",
    "smoothing": 1,
    "replay_every": 10,
}
"""What the published algorithms have in place of the defaults, which are `crowd-basil`'s."""


class DeepParts(Strict):
    hidden: list[Annotated[int, Field(ge=1, le=512)]] = Field([32], max_length=8)
    """The widths of a deep model's layers."""
    grids: int = Field(192, ge=0, le=256)
    """Of tiles, whose sums join the inputs of the last layer."""
    attention: bool = True
    """Whether more than its time says which step a press is about."""
    exploration: Literal["optimistic", "epsilon"] = "optimistic"
    smoothing: int = Field(200, ge=1)
    """A deep policy is the moving average of the network over about this many updates."""
    typical_delay: float = Field(0.7, ge=0, le=3)
    """What deep `crowd-basil` expects of reaction times at first, in seconds.

    With 0 they are learned from the presses' values, as with a linear model.
    """
    replay_every: int = Field(20, ge=1)
    """Steps between a deep model's updates from replay."""
