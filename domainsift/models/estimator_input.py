"""Checking what DANN and mSDA are given."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np

from domainsift.errors import InputError

_BLOCK_ROWS = 1024


def checked_matrix(estimator: Any, matrix: Any, name: str = "X", *, reset: bool = False) -> Any:
    """In float32, as an array or in CSR form. With `reset`, the estimator learns its width."""
    from sklearn.utils.validation import validate_data

    try:
        matrix = validate_data(
            estimator,
            matrix,
            reset=reset,
            accept_sparse="csr",
            dtype=np.float32,
            ensure_all_finite=False,
        )
    except ValueError as error:
        raise InputError(f"`{name}` must be a matrix with a row for each text. {error}") from None
    dense = isinstance(matrix, np.ndarray)
    wrong = ~np.isfinite(matrix).all(1) if dense else ~np.isfinite(matrix.data)
    if wrong.any():
        row = wrong.argmax() if dense else matrix.indptr.searchsorted(wrong.argmax(), "right") - 1
        raise InputError(f"`{name}` has a NaN or inf in row {row}. Fill it in, or drop the row.")
    return matrix


def with_target(estimator: Any, source: Any, target: Any) -> Any:
    """The checked source's rows and then any target's, sparse if both are."""
    from scipy import sparse

    if target is None:
        return source
    both = [source, checked_matrix(estimator, target, "target")]
    if all(map(sparse.issparse, both)):
        return sparse.vstack(both, "csr")
    return np.vstack([part.toarray() if sparse.issparse(part) else part for part in both])


def row_blocks(matrix: Any) -> Iterator[Any]:
    return (matrix[start : start + _BLOCK_ROWS] for start in range(0, matrix.shape[0], _BLOCK_ROWS))


def number_below(name: str, value: Any, limit: float, *, or_zero: bool = False) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not (0 < value < limit or (or_zero and value == 0)):
        least = "of at least 0" if or_zero else "above 0"
        most = f" and below {limit}" if limit < np.inf else ""
        raise InputError(f"`{name}` must be a number {least}{most}. Got {value!r}.")
    return float(value)
