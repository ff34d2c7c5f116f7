"""The autoencoder's training on `reviews16`, beside a plain dense torch loop on the same device.

python -m benchmarks.autoencoder [EPOCHS]

Both train the same network from the same weights, with the same batch size and fused Adam, and an
epoch is one pass over the same rows. The baseline is handed its dense matrix. Ours is timed with
Lightning's set-up, for as many epochs as it needs to reach the baseline's loss on held-out rows.
"""

import sys
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from benchmarks.pools import data_folder
from benchmarks.timing import machine, measure
from domainsift import defaults
from domainsift.corpus.columns import Columns
from domainsift.corpus.inputs import open_sources
from domainsift.corpus.pool import Texts, read_pool
from domainsift.corpus.stop_lists import english_stop_words
from domainsift.corpus.terms import TermRule
from domainsift.kernels import Rows
from domainsift.kernels.devices import choose_device, torch_workers
from domainsift.models.denoising import BATCH_ROWS, EPOCH_ROWS, INPUT_LENGTH, MASKING, Denoising
from domainsift.models.representations import fit_terms
from domainsift.models.training import train
from domainsift.workers import unreported

HIDDEN = 1000
HELD_OUT_ROWS = 2000


def masked(present: Tensor) -> Tensor:
    return INPUT_LENGTH * normalize(present * (torch.rand_like(present) >= MASKING))


def dense_loss(parameters: list[Tensor], inputs: Tensor, present: Tensor) -> Tensor:
    weights, bias, output_bias = parameters
    logits = ((inputs @ weights + bias).sigmoid() - 0.5) @ weights.T + output_bias
    return binary_cross_entropy_with_logits(logits, present, reduction="sum")


def dense_epoch(
    parameters: list[Tensor], optimiser: torch.optim.Optimizer, present: Tensor
) -> None:
    for batch in torch.randperm(len(present)).tensor_split(-(-len(present) // BATCH_ROWS)):
        rows = present[batch]
        optimiser.zero_grad()
        dense_loss(parameters, masked(rows), rows).backward()
        optimiser.step()


def read_counts() -> tuple[Rows, Rows]:
    """The rows to train on, and others."""
    device, rule = choose_device("auto"), TermRule(english_stop_words())
    with torch_workers() as workers:
        sources = open_sources(data_folder() / "reviews16", "The pool", Columns())
        texts = Texts.filled(read_pool(sources, workers))
        counts = fit_terms([texts], rule, defaults.VOCABULARY_SIZE, device, workers)(texts)
    order = torch.randperm(len(counts)).to(device)
    return counts.take(order[:EPOCH_ROWS]), counts.take(order[-HELD_OUT_ROWS:])


def held_out_loss(counts: Rows) -> Callable[[list[Tensor]], float]:
    """In nats a row, over every term, and always under the same mask."""
    present = counts.to_dense().sign().float()
    inputs = masked(present)
    return torch.no_grad()(lambda model: float(dense_loss(model, inputs, present)) / len(present))


def main(epochs: int) -> None:
    print(machine())
    torch.manual_seed(0)
    counts, held_out = read_counts()
    loss = held_out_loss(held_out)

    def untrained() -> Denoising:
        return Denoising(counts, HIDDEN, np.random.default_rng(0))

    parameters = [tensor.requires_grad_() for tensor in untrained().parameters]
    print(f"Untrained: loss {loss(parameters):.2f}")
    optimiser = torch.optim.Adam(parameters, Denoising.learning_rate, fused=True)
    present = counts.to_dense().sign().float()
    dense = measure(lambda: dense_epoch(parameters, optimiser, present), epochs - 1)
    goal = loss(parameters)
    print(f"Dense: loss {goal:.2f} after {epochs} epochs, each {dense}")

    task, losses = untrained(), []
    task.end_epoch = lambda: losses.append(loss(task.parameters)) or losses[-1] <= goal
    train(task, 4 * epochs, unreported)
    if losses[-1] > goal:
        sys.exit(f"Ours: the loss is still {losses[-1]:.2f} after {len(losses)} epochs.")
    ours = measure(lambda: train(untrained(), len(losses), unreported), runs=3, warm_up=0)
    print(f"Ours: loss {losses[-1]:.2f} after {len(losses)} epochs, in all {ours}")
    print(f"An epoch: {dense.seconds * len(losses) / ours.seconds:.1f}x")
    print(f"To the same loss: {dense.seconds * epochs / ours.seconds:.1f}x")


if __name__ == "__main__":
    main(max(int(sys.argv[1]), 2) if sys.argv[1:] else 10)
