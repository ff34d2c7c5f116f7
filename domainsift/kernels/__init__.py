"""Tensors in, tensors out, on whichever device they are on."""

from domainsift.kernels.dense import DenseRows
from domainsift.kernels.distances import (
    ChiSquare,
    Cosine,
    Distance,
    JensenShannon,
    KullbackLeibler,
    chi_square,
    cosine_distance,
    jensen_shannon,
    kullback_leibler,
    smoothed,
)
from domainsift.kernels.nearest import nearest_rows
from domainsift.kernels.ranking import lowest
from domainsift.kernels.rows import Rows
from domainsift.kernels.subsets import SubsetSearch

__all__ = [
    "ChiSquare",
    "Cosine",
    "DenseRows",
    "Distance",
    "JensenShannon",
    "KullbackLeibler",
    "Rows",
    "SubsetSearch",
    "chi_square",
    "cosine_distance",
    "jensen_shannon",
    "kullback_leibler",
    "lowest",
    "nearest_rows",
    "smoothed",
]
