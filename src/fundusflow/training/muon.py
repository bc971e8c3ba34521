"""Muon (Jordan et al. 2024) for convolutions. Torch's own takes only matrices."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from fundusflow.inference.hardware import has_bfloat16

MOMENTUM = 0.9
LEAST_CHANNELS = 32  # a network's first and last layers do better with AdamW
STEP_SIZE = 0.25  # the root mean square of a step, in rates: about that of AdamW's
NEWTON_SCHULZ, ITERATIONS = (3.4445, -4.775, 2.0315), 4


class Muon(torch.optim.AdamW):
    """Moves each wide kernel equally far in all directions of its gradient. The rest is AdamW."""

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            for weights in group["params"]:
                is_wide = weights.ndim == 4 and min(weights.shape[:2]) >= LEAST_CHANNELS
                if is_wide and weights.grad is not None:
                    self._move(weights, weights.grad, group["lr"], group["weight_decay"])
                    weights.grad = None  # so AdamW passes over it
        super().step()
        return loss

    @torch.no_grad()
    def _move(self, kernel: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        if not (state := self.state[kernel]):  # AdamW resumes only states that have a step
            state.update(momentum=torch.zeros_like(kernel), step=torch.zeros(()))
        ahead = gradient.lerp(state["momentum"].lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
        rows = ahead.permute(0, 2, 3, 1)  # as a channels-last kernel lies in memory
        matrix = orthogonalised(rows.flatten(1))
        length = rate * STEP_SIZE * max(matrix.shape) ** 0.5
        kernel.mul_(1 - rate * decay)
        kernel.sub_(matrix.reshape(rows.shape).permute(0, 3, 1, 2), alpha=length)


def orthogonalised(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and all but the least singular values moved close to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x = matrix.bfloat16() if has_bfloat16(matrix.device) else matrix
    x = x / (x.norm() + 1e-9)
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(ITERATIONS):
        gram = x @ x.T
        x = linear * x + (cubic * gram + quintic * gram @ gram) @ x
    return x
