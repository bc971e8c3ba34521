"""Costs of one decoder. `truth` and `counted` are batch x its lesion classes x height x width."""

import torch
from torch import Tensor

SMOOTHING = 1.0  # pixels; with it, a batch without lesions still costs its false ones


def likelihood_cost(logits: Tensor, truth: Tensor, counted: Tensor) -> Tensor:
    """The mean negative log-likelihood of the counted pixels."""
    target = _one_hot(truth, counted)
    return -(logits.log_softmax(dim=1) * target).sum() / target.sum().clamp(min=1)


def kappa_cost(logits: Tensor, truth: Tensor, counted: Tensor) -> Tensor:
    """One minus Cohen's kappa, with the softmax's outputs in place of predicted labels."""
    target = _one_hot(truth, counted)
    probabilities = logits.softmax(dim=1)
    confusion = (target[:, :, None] * probabilities[:, None]).sum(dim=(0, 3, 4))
    chance = confusion.sum(dim=1).outer(confusion.sum(dim=0)) / confusion.sum().clamp(min=1)
    # 1 - kappa is observed over expected disagreement, which keeps its precision at rare lesions.
    wrong = 1 - torch.eye(len(confusion), device=logits.device)
    observed, expected = (confusion * wrong).sum(), (chance * wrong).sum()
    return observed / (expected + SMOOTHING)


def _one_hot(truth: Tensor, counted: Tensor) -> Tensor:
    """Background first, and all zero where a pixel does not count. Overlaps are shared."""
    classes = torch.cat([~truth.any(dim=1, keepdim=True), truth], dim=1).float()
    return classes / classes.sum(dim=1, keepdim=True) * counted.all(dim=1, keepdim=True)
