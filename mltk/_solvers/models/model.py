"""A trained kernel SVM or linear SVM, as plain arrays."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Matrix, as_float64
from ..kernels import KernelFunction
from ..rows import (
    centre_of,
    distances_from_constant,
    features_in_use,
    is_far_from_origin,
    renumbered,
    sample_of,
    subtract,
)

BALANCE = 1e-9  # a sum this small, relative to its terms, is rounding


class Origin(NamedTuple):
    """A point among a linear model's rows, and the decision values there.

    Far from zero, x.w and the intercept cancel. (x - point).w + values does not.
    """

    point: Matrix  # one row, dense or sparse like the support vectors
    values: Floats


@dataclass(frozen=True)
class Model:
    """Decision functions K(x, vectors) @ coef + intercept, in LIBSVM's layout and signs.

    A classifier has a function per pair of classes (see `multiclass`). The other types have one.

    Attributes
    ----------
    support
        The support vectors' training rows. For a precomputed kernel, the columns to read.
    vectors
        Those rows, or None for a precomputed kernel. They are grouped by class.
    class_sizes
        The support vectors of each class. A model without classes has one entry.
    coef
        Each support vector's coefficient against each other class, in class order.
    classes, has_weight
        The sorted labels, and which of them had rows with weight. None means all.
    class_order
        A model file's order of the classes, which settles tied votes.
    sigmoids
        Platt's A and B, of shape (2, n_pairs).
    laplace_scale, density_marks
        The probability data that a file holds for regression and for one class.
    boundary_is_inside
        Whether a one-class decision value of zero is an inlier. In LIBSVM it is not.
    origin
        Set for a linear kernel if `intercept` alone would lose accuracy.
    """

    svm_type: str
    function: KernelFunction
    support: Indices
    vectors: Matrix | None
    class_sizes: Indices
    coef: Floats
    intercept: Floats
    classes: NDArray[Any] | None = None
    class_order: Indices | None = None
    has_weight: NDArray[np.bool_] | None = None
    sigmoids: Floats | None = None
    laplace_scale: Floats | None = None
    density_marks: Floats | None = None
    boundary_is_inside: bool = True
    origin: Origin | None = None

    @property
    def n_classes(self) -> int:
        """1 unless this is a classifier."""
        return len(self.class_sizes)

    @property
    def runs(self) -> list[slice]:
        """The support vectors of each class."""
        return [slice(*ends) for ends in pairwise([0, *accumulate(self.class_sizes.tolist())])]

    def coef_by_function(self) -> sp.csr_array:
        """The (n_functions, n_support) coefficients."""
        if len(self.intercept) == 1:
            return sp.csr_array(self.coef)
        labels = np.arange(self.n_classes).repeat(self.class_sizes)
        against, columns = self.coef.nonzero()
        pairs = pairs_of_classes(self.n_classes)[labels[columns], against]
        shape = len(self.intercept), self.coef.shape[1]
        return sp.csr_array((self.coef[against, columns], (pairs, columns)), shape=shape)


class LinearModel(NamedTuple):
    """Decision functions x @ weights.T + intercept. A classifier's are one-vs-rest."""

    weights: Matrix
    intercept: Floats
    classes: NDArray[Any] | None = None


@lru_cache(maxsize=4)
def class_pairs(n_classes: int) -> Indices:
    """The (n_pairs, 2) classes of each pair: (0, 1), (0, 2), ..., (1, 2), ..."""
    return np.column_stack(np.triu_indices(n_classes, 1))


@lru_cache(maxsize=4)
def pairs_of_classes(n_classes: int) -> Indices:
    """Row c numbers the pairs of class c with each other class, in class order."""
    table = np.zeros((n_classes, n_classes), dtype=np.intp)
    table[np.triu_indices(n_classes, 1)] = np.arange(n_classes * (n_classes - 1) // 2)
    return (table + table.T)[~np.eye(n_classes, dtype=bool)].reshape(n_classes, -1)


def weight_vectors(model: Model) -> Matrix:
    """A linear model's (n_functions, n_features) weights; sparse if the support vectors are."""
    vectors: Matrix = model.vectors
    point = None if model.origin is None else model.origin.point
    if not sp.issparse(vectors):
        return model.coef_by_function() @ without_offset(model, vectors, point)
    used = features_in_use(vectors, *([] if point is None else [point]))
    point = None if point is None else renumbered(point, used)
    narrow = model.coef_by_function() @ without_offset(model, renumbered(vectors, used), point)
    arrays = narrow.data, used[narrow.indices], narrow.indptr
    return sp.csr_array(arrays, shape=(narrow.shape[0], vectors.shape[1])).sorted_indices()


def without_offset(model: Model, vectors: Matrix, point: Matrix | None) -> Matrix:
    """Centre the support vectors where that changes only the rounding of their weighted sums.

    That needs coefficients that sum to zero, which all but a one-class model's do.
    """
    if point is not None and model.svm_type != "one_class":
        return subtract(vectors, centre_of(point))
    if is_far_from_origin(vectors):
        coef = model.coef_by_function()
        if (abs(coef.sum(axis=1)) <= BALANCE * abs(coef).sum(axis=1)).all():
            return subtract(vectors, centre_of(vectors))
    return vectors


def error_of_weight_form(model: Model, weights: Matrix, tol: float) -> float:
    """The error of x @ weights.T + intercept in float64, over the spread of the decision values.

    Both are judged on some of the support vectors, and the result is the worst function's.
    The spread counts as at least `tol`, so that a constant function has no error to speak of.
    """
    if model.origin is None:
        return 0.0
    rows, (point, at_point) = sample_of(model.vectors), model.origin

    def times(X: Matrix, weights: Matrix) -> Floats:
        products = X @ weights.T
        return np.asarray(products.toarray() if sp.issparse(products) else products)

    if sp.issparse(rows):
        used = features_in_use(rows, point, weights)
        rows, point, weights = (renumbered(each, used) for each in (rows, point, weights))
    changes = times(rows - point[np.zeros(rows.shape[0], dtype=int)], weights)
    measured = abs(times(rows, weights) + model.intercept - (at_point + changes)).max(axis=0)
    # A few rows may be rounded well by chance.
    error = np.maximum(measured, np.finfo(float).eps * times(abs(point), abs(weights))[0])
    return float(np.max(error / np.maximum(abs(changes).max(axis=0), tol)))


def rounding_in_plain_form(model: Model, X: Matrix | None = None) -> float:
    """The likely error of a linear model that is evaluated without its origin, as LIBSVM does.

    Each term coef * (x.z) of the sum is rounded once, and the errors add like random ones.
    A model without its `vectors` needs the training rows X.
    """
    if not model.function.definition.is_linear or not model.coef.size:
        return 0.0
    rows, chosen = (model.vectors, slice(None)) if X is None else (X, model.support)
    largest_product = distances_from_constant(as_float64(rows), 0, "distance")[chosen].max()
    coef_norm = np.sqrt(model.coef_by_function().power(2).sum(axis=1).max())
    return float(np.finfo(float).eps * largest_product * coef_norm)
