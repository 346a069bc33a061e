"""What an oracle truly thinks of a step, before its habits colour that."""

from typing import Any, NamedTuple, Protocol


class Verdict(NamedTuple):
    utility: float
    salience: float = 1.0
    """The chance that this moment draws a press from a trainer who is never silent on purpose."""


class Judge(Protocol):
    """Knows one task, and may read its hidden state."""

    delay: float
    """The mean reaction time in seconds, where a crowd gives none."""

    def rate(self, run: Any, action: int) -> Verdict:
        """Called once a step, before the run takes the action."""

    def best(self, run: Any) -> int:
        """The action that the judge itself would take."""
