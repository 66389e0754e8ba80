"""Decision values as ONNX nodes: from (n_rows, n_features) to (n_functions, n_rows), in float64."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._solvers import Floats, LinearModel, Matrix, Model, pairs_of_classes, weight_vectors
from .._solvers.rows import centre_of, features_in_use, renumbered
from .graph import DOUBLE, Graph, GraphValue

MOST_BYTES = 2**31 - 2**24  # a protocol buffer holds less than 2 GiB
# |x|^2 + |z|^2 - 2 x.z is off by about 1e-16 |z|^2. Up to this gamma |z|^2, float32 hides that.
LARGEST_EXPANDED = 1e7
BLOCK_VALUES = 1 << 18  # a block of rows has about this many kernel values
TINY = 1e-300  # two rows whose squares add up to less count as zero
LEAST_BLOCK = 64  # fewer rows would slow the matrix product


def _chi2_terms(x: Any, z: Any) -> Any:
    x = x.graph.apply("Where", x < 0, np.nan, x)  # a graph cannot raise an error
    # 0 / 0 must be 0. onnxruntime would optimise the addition of so small a number away.
    return (x - z) * (x - z) / (x + z).apply("Max", 1e-300)


# Each feature's share of a distance, by the kernel's `measure`.
DISTANCE_TERMS: dict[str, Callable[[Any, Any], Any]] = {
    "distance": lambda x, z: (x - z) * (x - z),
    "manhattan": lambda x, z: abs(x - z),
    "chi2": _chi2_terms,
}


def decision_values(model: Model | LinearModel, X: Any, width: int | None) -> Any:
    """The values in LIBSVM's signs. `width` is that of X, where skl2onnx knows it."""
    if isinstance(model, Model) and width is not None:  # a model from a file takes wider rows too
        vectors = model.vectors
        least = model.support.max(initial=-1) + 1 if vectors is None else vectors.shape[1]
        if width < least:
            raise ValueError(f"The input has {width} columns, but the SVM needs {least}.")

    def block_values(rows: Any) -> Any:
        # A graph cannot raise an error, so a row with NaN or infinity anywhere gets NaN.
        return (_values(model, rows, width) + (0 * rows).sum(axis=1)).T

    n_terms = model.coef.shape[1] if isinstance(model, Model) else 0
    return X.graph.map_blocks(block_values, X, max(LEAST_BLOCK, BLOCK_VALUES // (n_terms + 1))).T


def _values(model: Model | LinearModel, X: GraphValue, width: int | None) -> Any:
    if isinstance(model, LinearModel):
        return _linear_values(model, X)
    if not model.coef.size:
        zeros = np.zeros((len(model.intercept), 1))
        return _linear_values(LinearModel(zeros, model.intercept), X)
    if model.function.name == "linear":
        point, intercept = model.origin or (None, model.intercept)
        return _linear_values(LinearModel(weight_vectors(model), intercept), X, point)
    return _weighted_sums(model, _kernel_values(model, X, width)) + model.intercept[:, None]


def _linear_values(model: LinearModel, X: Any, point: Matrix | None = None) -> Any:
    """(x - point) @ weights.T + intercept."""
    used, weights = _dense_columns(model.weights)
    X = X.take(used, axis=1)
    if point is not None:
        X = X - sp.csr_array(point)[:, used].toarray()
    return _stored(X.graph, weights) @ X.T + model.intercept[:, None]


def _kernel_values(model: Model, X: Any, width: int | None) -> Any:
    """The (n_support, n_rows) kernel matrix."""
    function, vectors = model.function, model.vectors
    if vectors is None:
        return X.take(model.support, axis=1).T
    used, Z = _dense_columns(vectors)
    measure, narrow = function.definition.measure, X.take(used, axis=1)
    if measure == "product":
        return function.evaluate(_stored(X.graph, Z) @ narrow.T)
    if measure == "tanimoto":
        products = _stored(X.graph, Z) @ narrow.T
        norms = (Z * Z).sum(axis=1, keepdims=True) + (X * X).sum(axis=1)
        return X.graph.apply("Where", norms < TINY, 1.0, products / (norms - products))
    distances = _distances(narrow, Z, measure, function.gamma)
    # In the other columns, every support vector is zero.
    if len(others := np.setdiff1d(np.arange(width or vectors.shape[1]), used)):
        distances = distances + DISTANCE_TERMS[measure](X.take(others, axis=1), 0).sum(axis=1)
    return function.evaluate(distances)


def _distances(X: Any, Z: Floats, measure: str, gamma: float) -> Any:
    vectors = _stored(X.graph, Z)
    if measure == "distance":
        centre = centre_of(Z)
        norms = ((Z - centre) ** 2).sum(axis=1, keepdims=True)
        if gamma * norms.max() <= LARGEST_EXPANDED:
            X = X - centre
            return norms + (X * X).sum(axis=1) - 2 * ((vectors - centre) @ X.T)
    # Rows go one by one, since all the differences would take n_features times the memory.
    return X.graph.map_rows(lambda x: DISTANCE_TERMS[measure](x, vectors).sum(axis=1), X).T


def _weighted_sums(model: Model, K: Any) -> Any:
    """Each class's sums against the other classes, added up by pair."""
    if len(model.intercept) == 1:
        return model.coef @ K
    sums = [
        model.coef[:, run] @ K.apply("Slice", *np.array([[run.start], [run.stop]], np.int64))
        if run.stop > run.start
        else np.zeros((len(model.coef), 1)) @ K.take([0])
        for run in model.runs
    ]
    places = np.argsort(pairs_of_classes(model.n_classes), axis=None).reshape(-1, 2)
    return K.graph.apply("Concat", *sums, axis=0).take(places).sum(axis=1)


def _dense_columns(A: Matrix) -> tuple[Any, Floats]:
    """The columns to keep, and A on those. A sparse matrix loses the ones that it does not use."""
    used = np.arange(A.shape[1])
    if sp.issparse(A):
        used = features_in_use(A := sp.csr_array(A))
        A = renumbered(A, used)
    if 8 * A.shape[0] * A.shape[1] > MOST_BYTES:
        raise ValueError(
            f"This model is too large for ONNX: as a dense matrix, its {A.shape[0]:,} vectors of "
            f"{A.shape[1]:,} features exceed the format's 2 GiB."
        )
    return used, A.toarray() if sp.issparse(A) else A


def _stored(graph: Graph, A: Floats) -> Any:
    """A float64 constant, which the file holds as float32 if that loses nothing."""
    with np.errstate(over="ignore"):
        single = A.astype(np.float32)
    return graph.constant(single if (single == A).all() else A).astype(DOUBLE)
