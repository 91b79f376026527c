"""Saves capped.pt2, a model with an operator that pt2c has no rule for."""

import torch


@torch.library.custom_op("example::soft_cap", mutates_args=())
def soft_cap(x: torch.Tensor, limit: float) -> torch.Tensor:
    return limit * torch.tanh(x / limit)


@soft_cap.register_fake
def _(x: torch.Tensor, limit: float) -> torch.Tensor:
    return torch.empty_like(x)


class Capped(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return soft_cap(x * 10, 3.0)


if __name__ == "__main__":
    torch.export.save(torch.export.export(Capped(), (torch.randn(2, 4),)), "capped.pt2")
