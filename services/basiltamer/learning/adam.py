"""Torch's fused Adam without `torch.optim.Adam`, which loads a compiler: 70 MB and a second."""

from typing import Any

import torch
from torch.optim.adam import adam

_DEFAULTS: dict[str, Any] = {"betas": (0.9, 0.999), "eps": 1e-8, "weight_decay": 0.0}


class Adam:
    """Takes groups of parameters as torch's does, and makes the very same steps."""

    def __init__(self, groups: list[dict[str, Any]], rate: float) -> None:
        self.param_groups: list[dict[str, Any]] = [
            {"lr": rate, **_DEFAULTS, **group} for group in groups
        ]
        self._moments = {
            weights: (torch.zeros_like(weights), torch.zeros_like(weights), torch.zeros(()))
            for group in groups
            for weights in group["params"]
        }

    def zero_grad(self) -> None:
        for weights in self._moments:
            weights.grad = None

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            if not (moved := [weights for weights in group["params"] if weights.grad is not None]):
                continue
            means, squares, steps = map(list, zip(*(self._moments[w] for w in moved), strict=True))
            adam(
                moved,
                [weights.grad for weights in moved],
                means,
                squares,
                [],
                steps,
                fused=True,
                amsgrad=False,
                maximize=False,
                beta1=group["betas"][0],
                beta2=group["betas"][1],
                lr=group["lr"],
                weight_decay=group["weight_decay"],
                eps=group["eps"],
            )
