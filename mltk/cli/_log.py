"""The lines in which svm-train reports each problem that it solved."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np

from .._solvers.arrays import Floats, Matrix
from ..io._conversion import to_estimator
from ..io._model_file import ModelFile
from ..svm._label_order import pairs_in_order
from ._answers import laplace_lines

AT_BOUND = 1 - 1e-9


def training_log(file: ModelFile, fitted: Any, X: Matrix, y: Floats) -> Iterator[str]:
    """The report on a model file, and on the estimator that it was made from."""
    if file.label is not None:
        if len(file.label) > 1:
            yield from _of_pairs(file, fitted, y)
        yield f"Total nSV = {file.coef.shape[1]}"
        return
    alpha, bound, derived = abs(file.coef[0]), getattr(fitted, "C", 1.0), []
    if file.svm_type == "epsilon_svr":
        derived = [f"nu = {alpha.sum() / (bound * len(y)):f}"]
    elif file.svm_type == "nu_svr":
        derived = [f"epsilon = {_tube_width(file, fitted, X, y):f}"]
    yield from _of_problem(fitted.n_iter_, derived, fitted.objective_[0], file.rho[0], alpha, bound)
    if file.probA is not None:
        yield laplace_lines(file.probA[0], gap=" ")


def _of_pairs(file: ModelFile, fitted: Any, y: Floats) -> Iterator[str]:
    order = np.searchsorted(fitted.classes_, np.asarray(file.label))
    counts = np.unique(y, return_counts=True)[1][order]
    members, weights = file.class_vectors(), fitted.class_weight_[order]
    pairs, (own_numbers, _) = combinations(range(len(order)), 2), pairs_in_order(order, len(order))
    for (first, second), own, rho in zip(pairs, own_numbers, file.rho, strict=True):
        sides = file.coef[second - 1, members[first]], file.coef[first, members[second]]
        alpha: Floats = np.abs(np.concatenate(sides))
        n_rows = counts[first] + counts[second]
        if file.svm_type == "nu_svc":
            C = alpha.sum() / (fitted.nu * n_rows)
            bounds, derived = C, [f"C = {C:f}"]
        else:
            costs = [fitted.C * float(weights[label]) for label in (first, second)]
            bounds = np.repeat(costs, [len(side) for side in sides])
            nu = alpha.sum() / costs[0] / n_rows
            derived = [f"nu = {nu:f}"] if costs[0] == costs[1] else []
        steps, objective = fitted.n_iter_[own], fitted.objective_[own]
        yield from _of_problem(steps, derived, objective, rho, alpha, bounds)


def _of_problem(
    n_steps: int, derived: list[str], objective: float, rho: float, alpha: Floats, bounds: Any
) -> Iterator[str]:
    yield f"optimization finished, #iter = {n_steps}"
    yield from derived
    yield f"obj = {objective:f}, rho = {rho:f}"
    yield f"nSV = {np.count_nonzero(alpha)}, nBSV = {np.sum(alpha >= AT_BOUND * bounds)}"


def _tube_width(file: ModelFile, fitted: Any, X: Matrix, y: Floats) -> float:
    """The epsilon that nu-SVR found: on each side, the residual of the rows on the tube's edge."""
    model = to_estimator(file, first_index=0).set_params(n_threads=fitted.n_threads)
    residuals, beta, edges = y - model.predict(X), np.zeros(len(y)), []
    beta[fitted.support_] = file.coef[0]
    for sign in (1, -1):
        excess, alpha = sign * residuals, sign * beta
        is_out, is_in = alpha >= AT_BOUND * fitted.C, alpha <= 0
        on_edge = excess[~is_out & ~is_in]
        if not len(on_edge):  # then it lies midway between the nearest rows inside and outside
            on_edge = np.concatenate([np.sort(excess[is_in])[-1:], np.sort(excess[is_out])[:1]])
        edges.append(on_edge.mean())
    return max(0.0, float(np.mean(edges)))
