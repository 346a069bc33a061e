import torch

from basiltamer.learning.adam import Adam


def test_it_makes_the_steps_of_torchs_own():
    def trained(make):
        one, other = (torch.arange(4.0, requires_grad=True) for _ in range(2))
        own = {"lr": 0.3, "weight_decay": 0.8, "betas": (0.9, 0.99), "eps": 0.01}
        optimiser = make([{"params": [one]}, {"params": [other], **own}], 0.1)
        for _ in range(5):
            optimiser.zero_grad()
            (one * other - 3).square().sum().backward()
            optimiser.step()
        return one.tolist(), other.tolist()

    assert trained(Adam) == trained(lambda *given: torch.optim.Adam(*given, fused=True))
