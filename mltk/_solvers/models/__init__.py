"""Trained SVMs as plain arrays, and their decision values, votes and probabilities."""

from .model import (
    LinearModel,
    Model,
    Origin,
    class_pairs,
    error_of_weight_form,
    pairs_of_classes,
    rounding_in_plain_form,
    weight_vectors,
)
from .multiclass import one_vs_rest_scores, pairs_in_order, probabilities, winners
from .prediction import decision_values, map_values

__all__ = [
    "LinearModel", "Model", "Origin", "class_pairs", "decision_values", "error_of_weight_form",
    "map_values", "one_vs_rest_scores", "pairs_in_order", "pairs_of_classes", "probabilities",
    "rounding_in_plain_form", "weight_vectors", "winners",
]  # fmt: skip
