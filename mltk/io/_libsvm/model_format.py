"""How a LIBSVM model file spells a `Model`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._solvers import (
    KERNELS,
    Indices,
    Model,
    decision_values,
    pairs_in_order,
    rounding_in_plain_form,
    weight_vectors,
)
from .rows import format_numbers, format_rows

CLASSIFIER_TYPES = ("c_svc", "nu_svc")
REGRESSOR_TYPES = ("epsilon_svr", "nu_svr")
KERNEL_OF_TYPE = {each.libsvm_name: name for name, each in KERNELS.items() if each.libsvm_name}
LIST_FIELDS = ("rho", "label", "probA", "probB", "prob_density_marks", "nr_sv")
JUDGED_VECTORS = 100


def loss_in_file(model: Model) -> float:
    """The error that a file adds to the decision values, as a share of their spread or of 1.

    A file has no place for `Model.origin`, on which a linear model far from zero depends.
    """
    if model.origin is None or model.vectors is None or not model.coef.size:
        return 0.0
    step = 1 + model.vectors.shape[0] // JUDGED_VECTORS
    spread = np.ptp(decision_values(model, model.vectors[::step]), axis=1).min()
    return rounding_in_plain_form(model) / max(1.0, float(spread))


def in_weight_form(model: Model) -> Model:
    """A linear model with each decision function's weights as its only vector.

    Far from zero, the terms of a sum over support vectors cancel. A single term cannot.
    """
    weights, coef, sizes = weight_vectors(model), np.ones((1, 1)), np.ones(1, dtype=np.intp)
    if model.classes is not None:  # a pair's vector belongs to the first of its classes
        _, second = np.triu_indices(model.n_classes, 1)
        coef = (np.arange(1, model.n_classes)[:, None] == second).astype(float)
        sizes = np.arange(model.n_classes)[::-1]
    return replace(
        model, support=np.arange(0), vectors=weights, coef=coef, class_sizes=sizes, origin=None
    )


def model_lines(model: Model) -> Iterator[str]:
    """The file's text. Column j of the vectors is index j."""
    if model.classes is not None:  # a single class has no pairs, so this drops its zero function
        order = np.arange(model.n_classes) if model.class_order is None else model.class_order
        model = reordered(model, order)
    kernel, n_classes = model.function.definition, 2 if model.classes is None else model.n_classes
    yield f"svm_type {model.svm_type}\nkernel_type {kernel.libsvm_name}\n"
    for name in ("degree", "gamma", "coef0"):
        if name in kernel.parameters:
            yield f"{name} {format_numbers(getattr(model.function, name))}\n"
    yield f"nr_class {n_classes}\ntotal_sv {model.coef.shape[1]}\n"
    for name, numbers in zip(LIST_FIELDS, _lists(model), strict=True):
        if numbers is not None:  # adding zero turns -0 into 0
            yield f"{name} {format_numbers(*(np.ravel(numbers) + 0.0).tolist())}".rstrip() + "\n"
    yield "SV\n"
    yield from format_rows(model.coef.T + 0.0, _vector_rows(model), digits=17)


def _lists(model: Model) -> tuple[Any, ...]:
    """The values of `LIST_FIELDS`."""
    if model.classes is None:
        return -model.intercept, None, model.laplace_scale, None, model.density_marks, None
    A, B = (None, None) if model.sigmoids is None else model.sigmoids
    return -model.intercept, model.classes, A, B, None, model.class_sizes


def _vector_rows(model: Model) -> sp.csr_array:
    """A precomputed kernel's vector is its serial number, at index 0."""
    if model.vectors is not None:
        return sp.csr_array(model.vectors)
    n_vectors = len(model.support)
    arrays = model.support.astype(float), np.zeros(n_vectors, int), np.arange(n_vectors + 1)
    return sp.csr_array(arrays, shape=(n_vectors, 1))


def reordered(model: Model, order: Indices) -> Model:
    """The same classifier with the classes `classes[order]`, which need not be sorted."""
    assert model.classes is not None
    members, blocks = [np.arange(run.start, run.stop) for run in model.runs], []
    vectors = np.concatenate([members[own] for own in order])
    for place, own in enumerate(order):
        others = np.delete(order, place)
        is_reversed = (np.arange(len(others)) >= place) != (others > own)
        block = model.coef[np.ix_(others - (others > own), members[own])]
        blocks.append(np.where(is_reversed[:, None], -block, block))
    pairs, signs = pairs_in_order(order, len(order))
    # Reversing a pair negates B alone: 1 - 1 / (1 + exp(A v + B)) = 1 / (1 + exp(A (-v) - B)).
    factors = np.array([abs(signs), signs])
    return replace(
        model,
        support=model.support[vectors] if len(model.support) else model.support,
        vectors=None if model.vectors is None else model.vectors[vectors],
        class_sizes=model.class_sizes[order],
        coef=np.hstack(blocks),
        intercept=signs * model.intercept[pairs],
        classes=model.classes[order],
        class_order=None,
        sigmoids=None if model.sigmoids is None else factors * model.sigmoids[:, pairs],
    )
