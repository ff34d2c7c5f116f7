"""The teacher: the best quick guess at the target's labels, from the pool's."""

import torch
from torch import Tensor

from domainsift.kernels import Rows
from domainsift.models.linear import Ridge

_PENALTY = 2.0
_SELF_TRAINING_WEIGHT = 0.5


def nearest_class(outputs: Tensor, codes: Tensor) -> Tensor:
    return torch.cat([(block @ codes.T).argmax(1) for block in outputs.split(4096)])


def teach(rows: Rows, classes: Tensor, codes: Tensor, target_rows: int) -> Tensor:
    """Soft labels for all `rows`, in the space of `codes`.

    The first rows have `classes`, and the next `target_rows` are the target. Classes weigh alike.
    Terms are scaled by how much they say of the class, and the model is then fitted once more
    with its own guesses at the target, which teaches it the words that only the target has.
    """
    labelled, known = len(classes), len(classes) + target_rows
    sizes = classes.bincount(minlength=len(codes)).float()
    weights, outputs = rows.values.new_zeros(len(rows)), codes.new_zeros(len(rows), codes.shape[1])
    weights[:labelled] = (labelled / (sizes > 0).sum() / sizes)[classes]
    outputs[:labelled] = codes[classes]

    ridge = Ridge(rows, _PENALTY, weights)
    holding = ridge.columns.with_values(torch.ones_like(rows.values))
    sums = holding @ (torch.cat([outputs, outputs.new_ones(len(rows), 1)], 1) * weights[:, None])
    evidence = sums[:, :-1].norm(dim=1) / (sums[:, -1] + 2)
    ridge.rescale((evidence + 0.01).sqrt())

    coefficients = ridge.fit(outputs, steps=16)
    guesses = ridge.model(coefficients)(ridge.rows)[labelled:known]
    outputs[labelled:known] = codes[nearest_class(guesses, codes)]
    ridge.row_weights[labelled:known] = _SELF_TRAINING_WEIGHT
    return ridge.model(ridge.fit(outputs, steps=8, start=coefficients))(ridge.rows)
