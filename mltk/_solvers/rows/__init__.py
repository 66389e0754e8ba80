"""Read the rows of a dense or CSR matrix: their features, centre, measures and copies."""

from .centring import WIDE, centre_of, centre_row, sample_of, subtract
from .copies import first_copies, row_hashes
from .measures import measures_between
from .sparse import (
    canonical,
    densified_if_full,
    features_in_use,
    few_features_in_use,
    renumbered,
    widened,
    without_unused_features,
)
from .views import distances_from_constant, is_far_from_origin, row_moments

__all__ = [
    "WIDE", "canonical", "centre_of", "centre_row", "densified_if_full", "distances_from_constant",
    "features_in_use", "few_features_in_use", "first_copies", "is_far_from_origin",
    "measures_between", "renumbered", "row_hashes", "row_moments", "sample_of", "subtract",
    "widened", "without_unused_features",
]  # fmt: skip
