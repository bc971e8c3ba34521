import copy

import pytest
import torch
from torch import nn

from fundusflow.training.muon import STEP_SIZE, Muon, orthogonalised


@pytest.mark.parametrize("shape", [(32, 288), (128, 64)])
def test_it_comes_close_to_the_singular_value_decomposition(shape):
    torch.manual_seed(0)
    matrix = torch.randn(shape)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalised(matrix).float() @ right.T
    assert ((core.diag() > 0.65) & (core.diag() < 1.25)).all()
    assert (core - core.diag().diag()).abs().max() < 0.05


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 32, 3), nn.ReLU(), nn.Conv2d(32, 40, 3))


def step(layers, optimiser, seed):
    torch.manual_seed(seed)
    optimiser.zero_grad()
    loss = (layers(torch.randn(4, 3, 16, 16)) - torch.randn(4, 40, 12, 12)).square().mean()
    loss.backward()
    optimiser.step()


def test_only_wide_kernels_leave_adamws_path():
    ours, plain = network(), network()
    step(ours, Muon(ours.parameters(), lr=0.01, weight_decay=0), 1)
    step(plain, torch.optim.AdamW(plain.parameters(), lr=0.01, weight_decay=0), 1)
    assert torch.equal(ours[0].weight, plain[0].weight)
    assert torch.equal(ours[2].bias, plain[2].bias)
    assert not torch.equal(ours[2].weight, plain[2].weight)


def test_a_kernel_moves_against_its_orthogonalised_gradient():
    torch.manual_seed(0)
    kernel = nn.Parameter(torch.zeros(40, 32, 3, 3))
    kernel.grad = torch.randn_like(kernel) * torch.linspace(1, 5, 40).view(-1, 1, 1, 1)
    left, _, right = torch.linalg.svd(kernel.grad.flatten(1), full_matrices=False)
    Muon([kernel], lr=0.01).step()
    moved = kernel.detach().flatten()
    assert moved.square().mean().sqrt() == pytest.approx(0.01 * STEP_SIZE, rel=0.2)
    assert torch.cosine_similarity(moved, (left @ right).flatten(), dim=0) < -0.97


def test_it_resumes_exactly():
    unbroken = network()
    optimiser = Muon(unbroken.parameters())
    step(unbroken, optimiser, 1)
    resumed = copy.deepcopy(unbroken)
    again = Muon(resumed.parameters())
    again.load_state_dict(copy.deepcopy(optimiser.state_dict()))
    step(unbroken, optimiser, 2)
    step(resumed, again, 2)
    assert all(map(torch.equal, unbroken.parameters(), resumed.parameters()))
