"""The training loop that every network shares: seeded by step, so resuming changes nothing."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional

from detector.kernels import Floats
from detector.training.default.networks import orthogonalised

MUON_RATE, MUON_DECAY, MOMENTUM = 0.012, 0.06, 0.9
ADAM_RATE = 0.003
BOX_WEIGHT = 2.0
STEPS_PER_CHECKPOINT = 500


class Batch(NamedTuple):
    pixels: Floats
    answers: Floats  # (..., 5), as `samples` gives them
    learn: Callable[[Floats], None] | None = None  # is told each sample's score


def fit(
    network: Any,
    draw: Callable[[Generator], Batch],
    hardness: Floats,
    *,
    steps: int,
    seed: int,
    checkpoint: Path,
    advance: Callable[[int], None],
) -> None:
    """Trains in place. `hardness` is the state by which `draw` picks, and is checkpointed too."""
    kernels = [p for p in list(network.parameters())[:-2] if p.ndim > 1]
    adam = torch.optim.Adam([p for p in network.parameters() if all(p is not k for k in kernels)])
    velocities, done = [torch.zeros_like(kernel) for kernel in kernels], 0
    if checkpoint.exists():
        done, weights, moments, velocities, saved = torch.load(checkpoint)
        network.load_state_dict(weights)
        adam.load_state_dict(moments)
        hardness[:] = saved.numpy()
    for step in range(done, steps):
        network.zero_grad()
        _loss(network, draw(np.random.default_rng([seed, step]))).backward()
        pace = min((step + 1) / 50, 1.0, 1.25 * (1 - step / steps))
        adam.param_groups[0]["lr"] = ADAM_RATE * pace
        adam.step()
        _muon_step(kernels, velocities, MUON_RATE * pace)
        if (done := step + 1) % STEPS_PER_CHECKPOINT == 0 or done == steps:
            state = network.state_dict(), adam.state_dict(), velocities, torch.from_numpy(hardness)
            torch.save((done, *state), partial := checkpoint.with_suffix(".partial"))
            partial.replace(checkpoint)
        advance(done)


def _loss(network: Any, batch: Batch) -> Any:
    pixels = torch.from_numpy(batch.pixels).contiguous(memory_format=torch.channels_last)
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        given = network(pixels)
    given = given.float().permute(0, 2, 3, 1).reshape(-1, 5)
    wanted = torch.from_numpy(batch.answers).reshape(-1, 5)
    if batch.learn:
        batch.learn(given[:, 0].detach().sigmoid().numpy())
    faces, counted = wanted[:, 0] == 1, wanted[:, 0] >= 0
    scoring = functional.binary_cross_entropy_with_logits(
        given[counted, 0], wanted[counted, 0], reduction="sum"
    )
    boxing = functional.smooth_l1_loss(
        given[faces, 1:], wanted[faces, 1:], beta=0.08, reduction="sum"
    )
    return (scoring + BOX_WEIGHT * boxing) / max(1, int(faces.sum()))


@torch.no_grad()
def _muon_step(kernels: list[Any], velocities: list[Any], rate: float) -> None:
    for kernel, velocity in zip(kernels, velocities, strict=True):
        velocity.mul_(MOMENTUM).add_(kernel.grad)
        update = orthogonalised(kernel.grad.add(velocity, alpha=MOMENTUM))
        kernel.mul_(1 - rate * MUON_DECAY).add_(update, alpha=-rate)
