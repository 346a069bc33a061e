"""An algorithm is a choice of parts, and a named algorithm is one row of a table."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from basiltamer.learning.deep_parts import PUBLISHED_NETWORK, DeepParts
from basiltamer.learning.reward_parts import REWARD_LEARNERS, RewardParts
from basiltamer_client.sdk.errors import InvalidInput
from basiltamer_client.sdk.shape import Shape

_TAMER = {
    "model": "linear",
    "bias": "none",
    "credit": "instant",
    "loss": "sum",
    "silence": "ignored",
    "rate": 0.01,
} | PUBLISHED_NETWORK
_BASILTAMER = _TAMER | {"bias": "global"}
_SHELL = {"epsilon": 0.05}
_TABLE = _TAMER | _SHELL
_DEEP_TAMER = _TAMER | {"model": "deep", "credit": "uniform", "loss": "per-step", "rate": 0.001}

ALGORITHMS: dict[str, dict[str, Any]] = {
    "crowd-basil": {},
    "tamer": _TAMER,
    "basiltamer": _BASILTAMER,
    "adaptive-variance": _BASILTAMER | {"beta": 0.5},
    "zero-silence": _BASILTAMER | {"silence": "zero"},
    "average-silence": _BASILTAMER | {"silence": "average"},
    "basil": _TABLE | {"presses": "average", "bias": "global"},
    "sabl": _TABLE | {"presses": "strategy", "silence": "stated"},
    "isabl": _TABLE | {"presses": "strategy", "silence": "learned"},
    "q-learning": _TABLE | {"presses": "ignored", "reward": "q-learning", "rate": 0.1},
    "deep-tamer": _DEEP_TAMER,
    "deep-basiltamer": _DEEP_TAMER | {"bias": "global", "epsilon": 0.2},
    "multi-circumstance": _DEEP_TAMER | {"bias": "circumstance", "epsilon": 0.2},
}
_WITH_PEOPLE: dict[str, dict[str, Any]] = {
    "": _TAMER | {"presses": "ignored"},
    "arl-": {},
    "annealed-": {"weighting": "annealed"},
}
ALGORITHMS |= {
    prefix + name: people | {"reward": name} | settings
    for name, settings in REWARD_LEARNERS.items()
    for prefix, people in _WITH_PEOPLE.items()
}

_EIGHT_FEATURES = _SHELL | {"rate": 0.1, "task_options": {"features": "changes"}}
_AS_PUBLISHED_ON: dict[str, dict[str, dict[str, Any]]] = {
    "gridworld": dict.fromkeys(
        ["tamer", "basiltamer", "adaptive-variance", "zero-silence", "average-silence"],
        _EIGHT_FEATURES,
    )
}
"""Where the published experiments on a task depart from an algorithm's row."""
_SILENCES = {
    "regression": ("ignored", "zero", "average", "unbiased-average"),
    "average": ("ignored", "zero"),
    "strategy": ("ignored", "stated", "learned"),
    "ignored": ("ignored",),
}
"""What each use of presses can make of silence, outside the source model."""


class Algorithm(DeepParts, RewardParts):
    """Written as a name, or as a table of `name` and the parts to override.

    The defaults are those of `crowd-basil`. The other rows follow Knox and Stone (2008), Warnell
    et al. (2018) and Watson (2023), who give no rate or size for the network: those are ours.
    """

    name: str = "crowd-basil"
    label: str = ""
    """What tables and plots call it."""
    model: Literal["linear", "deep"] | None = None
    """By default, what the task needs."""
    presses: Literal["regression", "average", "strategy", "ignored"] = "regression"
    """What learns from presses: the model, BASIL's table of averages, or SABL's of log odds."""
    bias: Literal["none", "global", "circumstance", "source", "crowd"] = "crowd"
    """One mean offset per what, or `crowd` for the whole source model."""
    credit: Literal["instant", "uniform", "gamma", "learned"] = "learned"
    loss: Literal["sum", "per-step"] | None = None
    """A press against the credited sum of its steps, or each step against the whole press. By
    default the sum for a linear model and per step for a deep one."""
    rate: float = Field(0.0003, gt=0, le=1)
    """SGD's step size. Linear `crowd-basil` is solved in closed form and needs none."""
    beta: float | None = Field(None, gt=0, le=1e9)
    """If given, the rate falls with the estimated noise by exp(-noise^2 / (2 beta^2))."""
    silence: Literal["ignored", "zero", "average", "unbiased-average", "stated", "learned"] = (
        "learned"
    )
    """What a step with no press is taken for."""
    withheld_positive: float = Field(0.0, ge=0, le=1)
    """With `silence = "stated"`, the share of praise that trainers are believed to hold back."""
    withheld_negative: float = Field(0.0, ge=0, le=1)
    error_rate: float = Field(0.2, gt=0, lt=0.5)
    """SABL's chance that a trainer takes a right action for wrong, or a wrong one for right."""
    epsilon: float = Field(0.0, ge=0, le=1)
    """The share of steps that take a random action."""
    estimate_every: int = Field(20, ge=1)
    """In experiments, steps between estimates of a mean offset; for a deep model, presses."""
    record_candidates: bool = False
    """Whether the log also keeps the candidates that were not chosen."""

    @model_validator(mode="before")
    @classmethod
    def _from_table(cls, given: Any) -> Any:
        if not isinstance(given, str | dict):
            return given
        given = _labelled(given)
        row = ALGORITHMS[given["name"]].copy()
        if (human := given.get("human")) is not None:
            row = _human_side(human, row) | row
        if given.get("bias", row.get("bias", "crowd")) != "crowd":
            row.setdefault("silence", "ignored")
        return row | given

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if (self.bias == "crowd") != (self.credit == "learned"):
            raise ValueError('bias = "crowd" and credit = "learned" go together')
        if self.presses == self.reward == "ignored":
            raise ValueError('presses and reward cannot both be "ignored"')
        if self.reward == "q-learning" and self.presses != "ignored":
            raise ValueError('reward = "q-learning" needs presses = "ignored"')
        if self.searches and self.epsilon:
            raise ValueError(f"{self.reward} explores in its own way, and takes no epsilon")
        if self.is_table and (self.model, self.credit) != ("linear", "instant"):
            raise ValueError('a table needs model = "linear" and credit = "instant"')
        if self.presses in ("strategy", "ignored") and self.bias != "none":
            raise ValueError(f'presses = "{self.presses}" needs bias = "none"')
        by_sgd = (self.model, self.presses) == ("linear", "regression") and self.bias != "crowd"
        if self.beta and not (by_sgd and self.bias != "none"):
            raise ValueError("beta needs a linear model with mean offsets, as in basiltamer")
        silences = _SILENCES[self.presses if by_sgd or self.is_table else "ignored"]
        silences += ("learned",) * (self.bias == "crowd")
        if self.silence not in silences:
            raise ValueError(f"with these parts, silence must be {' or '.join(silences)}")
        if (self.withheld_positive or self.withheld_negative) and self.silence != "stated":
            raise ValueError('withheld_positive and withheld_negative need silence = "stated"')
        if self.silence.endswith("average") and self.bias == "none":
            raise ValueError(f'silence = "{self.silence}" needs a bias to estimate it with')
        return self

    @property
    def is_table(self) -> bool:
        return self.presses in ("average", "strategy") or self.reward == "q-learning"

    @property
    def searches(self) -> bool:
        """Whether it learns from reward by searching a linear policy's weights."""
        return self.reward in ("cross-entropy", "policy-gradient")

    def check_search(self, shape: Shape) -> None:
        if self.searches and shape.too_wide_to_be_linear:
            raise InvalidInput(
                f"{self.reward} cannot search the {shape.features * shape.outputs:,} weights that "
                "this task needs: choose sarsa-lambda, or fewer features"
            )

    def for_task(self, deep: bool) -> "Algorithm":
        """With the parts that were left to the task filled in."""
        model = self.model or ("deep" if deep else "linear")
        loss = self.loss or ("per-step" if model == "deep" else "sum")
        return self.model_copy(update={"model": model, "loss": loss})


def _human_side(name: Any, row: dict[str, Any]) -> dict[str, Any]:
    if "reward" not in row or "presses" in row:
        raise ValueError("human needs an algorithm whose name begins with arl- or annealed-")
    if name not in (names := [one for one, parts in ALGORITHMS.items() if "reward" not in parts]):
        raise ValueError(f"human must be one of {', '.join(names)}")
    return ALGORITHMS[name] | {"epsilon": 0.0}


def with_settings_for(task: str, given: Any) -> Any:
    """An algorithm as a file gives it, over what was published for it on this task."""
    try:
        table = _labelled(given) if isinstance(given, str | dict) else None
    except ValueError:
        return given  # Its own validation says where in the file it stands.
    return _AS_PUBLISHED_ON.get(task, {}).get(table["name"], {}) | table if table else given


def _labelled(given: str | dict[str, Any]) -> dict[str, Any]:
    table = {"name": given} if isinstance(given, str) else given
    name = str(table.get("name", "crowd-basil")).strip().lower()
    if name not in ALGORITHMS:
        raise ValueError(f"unknown algorithm {name!r}; they are {', '.join(ALGORITHMS)}")
    overrides = [f"{part}={value}" for part, value in table.items() if part != "name"]
    return {"label": " ".join([name, *overrides])} | table | {"name": name}
