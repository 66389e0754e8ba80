"""The objectives of the linear estimators in NumPy, and their optima by SciPy's general solvers."""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize
from sklearn.utils import compute_class_weight
from threadpoolctl import threadpool_limits
from twins import task

from mltk import svm

VARIANTS = {
    "squared hinge": ("LinearSVC", {}),
    "hinge": ("LinearSVC", {"loss": "hinge"}),
    "l1": ("LinearSVC", {"penalty": "l1"}),
    "crammer-singer": ("LinearSVC", {"multi_class": "crammer_singer"}),
    "absolute": ("LinearSVR", {}),
    "tube": ("LinearSVR", {"epsilon": 0.3}),
    "squared tube": ("LinearSVR", {"epsilon": 0.3, "loss": "squared_epsilon_insensitive"}),
}


def build(variant, **params):
    name, own = VARIANTS[variant]
    return getattr(svm, name)(**own | params)


def data(variant, n_rows, n_features=5, n_classes=3, density=1.0, seed=0):
    return task(VARIANTS[variant][0], n_rows, n_features, n_classes, density, seed)


def weights_of(model):
    """A row per output, with the weight of the constant feature last."""
    coef = np.atleast_2d(model.coef_)
    return np.c_[coef, np.broadcast_to(model.intercept_ / model.intercept_scaling, len(coef))]


def problems(model, X, y, sample_weight=None):
    """Each as (A, b, costs), where row i's slack is the largest of 0 and b[:, i] - A[:, i] @ w."""
    X = X.toarray() if sp.issparse(X) else X
    X = np.c_[X, np.full(len(X), model.intercept_scaling * model.fit_intercept)]
    costs = model.C * (np.ones(len(X)) if sample_weight is None else sample_weight)
    if hasattr(model, "epsilon"):
        return [(np.stack([X, -X]), np.stack([y, -y]) - model.epsilon, costs)]
    classes, labels = np.unique(y, return_inverse=True)
    factors = compute_class_weight(model.class_weight, classes=classes, y=y, sample_weight=costs)
    one_hot = np.eye(len(classes))[labels]
    if model.multi_class == "crammer_singer":
        rivals = one_hot - np.eye(len(classes))[:, None]
        A = (rivals[..., None] * X[:, None]).reshape(len(classes), len(X), -1)
        return [(A, 1 - one_hot.T, costs * factors[labels])]
    signs, margins = 2 * one_hot.T[..., None] - 1, np.ones((1, len(X)))
    if len(classes) == 2:
        return [((signs[1] * X)[None], margins, costs * factors[labels])]
    return [
        ((signs[k] * X)[None], margins, costs * np.where(labels == k, factors[k], 1))
        for k in range(len(classes))
    ]


def form_of(model):
    """Whether the penalty is L1, and the power of the loss."""
    if getattr(model, "multi_class", None) == "crammer_singer":
        return False, 1
    return getattr(model, "penalty", None) == "l1", 1 + model.loss.startswith("squared")


def objectives(model, X, y, sample_weight=None):
    """Of a fitted model, one per problem."""
    (is_l1, power), W = form_of(model), weights_of(model)
    if getattr(model, "multi_class", None) == "crammer_singer":
        W = [(W if len(W) > 1 else np.r_[-W, W] / 2).ravel()]
    return np.array(
        [
            (abs(w).sum() if is_l1 else w @ w / 2)
            + costs @ (b - A @ w).max(axis=0, initial=0) ** power
            for w, (A, b, costs) in zip(W, problems(model, X, y, sample_weight), strict=True)
        ]
    )


def optima(model, X, y, sample_weight=None):
    """The least objectives. For a few dozen rows and features."""
    each_problem = problems(model, X, y, sample_weight)
    with threadpool_limits(1):  # BLAS threads make such small solves far slower
        return np.array([optimum(*each, *form_of(model)) for each in each_problem])


def optimum(A, b, costs, is_l1, power):
    """By SLSQP, over the weights and a slack per row. An L1 weight is split by its sign."""
    A = np.concatenate([A, -A], axis=2) if is_l1 else A
    n_bounds, n_rows, n_weights = A.shape
    G = np.c_[A.reshape(-1, n_weights), np.tile(np.eye(n_rows), (n_bounds, 1))]

    def value_and_gradient(x):
        w, slack = x[:n_weights], x[n_weights:]
        penalty, slope = (w.sum(), np.ones_like(w)) if is_l1 else (w @ w / 2, w)
        return penalty + costs @ slack**power, np.r_[slope, power * costs * slack ** (power - 1)]

    return minimize(
        value_and_gradient,
        np.r_[np.zeros(n_weights), b.max(axis=0, initial=0)],
        jac=True,
        method="SLSQP",
        bounds=[(0 if is_l1 else None, None)] * n_weights + [(0, None)] * n_rows,
        constraints={"type": "ineq", "fun": lambda x: G @ x - b.ravel(), "jac": lambda x: G},
        options={"ftol": 1e-12, "maxiter": 1000},
    ).fun
