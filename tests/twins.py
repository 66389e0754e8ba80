"""Plain NumPy twins of the compiled code, and seeded problems to compare them on."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import chi2_kernel, laplacian_kernel

from mltk._solvers import kernels
from mltk._solvers.dual import Options
from mltk._solvers.dual.decomposition import Solver
from mltk._solvers.dual.problem import Resources
from mltk._solvers.dual.state.starts import start_cold, start_warm
from mltk._solvers.dual.state.variables import Variables
from mltk._solvers.parallel import MemoryBudget

SECOND_GROUP = 4  # as in variables.pxd


class KernelFunction(kernels.KernelFunction):
    """A kernel function that chooses a plan and builds it in one call."""

    def gram(self, X, usage=None):
        usage = usage or kernels.Usage(spare_bytes=np.inf if self.call else 0)
        return kernels.Gram.of(kernels.choose(self, X, usage), X)

    def cross(self, X, Z):
        return kernels.choose(self, X, kernels.FOR_VALUES, Z).build(X, Z)


@dataclass(frozen=True)
class Problem:
    """Any problem of the solver's form, with any boxes and with variables that may share rows."""

    rows: np.ndarray
    linear: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    sums: tuple = (0.0,)
    groups: np.ndarray | None = None
    start: np.ndarray | None = None
    is_support_known: bool = False


def load(problem, variables):
    variables.n_groups, variables.sums = 1 + (problem.groups is not None), (*problem.sums, 0)[:2]
    for name in ("rows", "lower", "upper"):
        np.asarray(getattr(variables, name))[:] = getattr(problem, name)
    np.asarray(variables.gradient)[:] = problem.linear
    np.asarray(variables.state)[:] = SECOND_GROUP * groups_of(problem)
    for v in range(len(problem.rows)):
        variables.move(v, 0 if problem.start is None else problem.start[v])
    return variables


def solver_of(problem, kernel, worker, budget=None, max_block_size=2048, **options):
    resources = Resources(budget or MemoryBudget(0), max_block_size)
    solver = Solver(len(problem.rows), kernel, Options(**options), resources, worker)
    load(problem, solver.variables)
    solver.is_support_known = problem.is_support_known
    solver.reset(1, 1)
    return solver


KERNELS = {
    "linear": KernelFunction("linear"),
    "poly": KernelFunction("poly", gamma=0.2, degree=3, coef0=0.7),
    "rbf": KernelFunction("rbf", gamma=0.3),
    "sigmoid": KernelFunction("sigmoid", gamma=0.02, coef0=-0.4),
    "laplacian": KernelFunction("laplacian", gamma=0.2),
    "chi2": KernelFunction("chi2", gamma=0.25),
    "tanimoto": KernelFunction("tanimoto"),
}


def dense(A):
    return A.toarray() if sp.issparse(A) else np.asarray(A)


def in_domain(name, X):
    """Rows on which the kernel of this name is defined."""
    return abs(X) if name == "chi2" else X


def kernel_matrix(function, X, Z):
    X, Z = dense(X), dense(Z)
    if function.name == "rbf":
        return np.exp(-function.gamma * np.array([((x - Z) ** 2).sum(axis=1) for x in X]))
    if function.name == "laplacian":
        return laplacian_kernel(X, Z, gamma=function.gamma)
    if function.name == "chi2":
        return chi2_kernel(X, Z, gamma=function.gamma)
    if function.name == "tanimoto":
        unions = (X * X).sum(axis=1)[:, None] + (Z * Z).sum(axis=1) - X @ Z.T
        return np.divide(X @ Z.T, unions, out=np.ones_like(unions), where=unions > 0)
    if function.name == "linear":
        return X @ Z.T
    argument = function.gamma * (X @ Z.T) + function.coef0
    return np.tanh(argument) if function.name == "sigmoid" else argument**function.degree


def groups_of(problem):
    return np.zeros(len(problem.rows), int) if problem.groups is None else problem.groups


def gradient_at(problem, K, beta):
    return problem.linear - K[np.ix_(problem.rows, problem.rows)] @ beta


def violation_at(problem, K, beta):
    gradient, groups = gradient_at(problem, K, beta), groups_of(problem)
    return max(
        gradient[(groups == group) & (beta < problem.upper)].max(initial=-np.inf)
        - gradient[(groups == group) & (beta > problem.lower)].min(initial=np.inf)
        for group in (0, 1)
    )


def smo_steps(problem, K, n_steps):
    """Second-order SMO steps in whichever group violates most."""
    beta, groups = problem.start.copy(), groups_of(problem)
    Q = K[np.ix_(problem.rows, problem.rows)]
    for _ in range(n_steps):
        g = problem.linear - Q @ beta
        rising = np.where((groups == [[0], [1]]) & (beta < problem.upper), g, -np.inf)
        falling = np.where((groups == [[0], [1]]) & (beta > problem.lower), g, np.inf)
        group = np.argmax(rising.max(axis=1) - falling.min(axis=1))
        i = rising[group].argmax()
        slope = np.maximum(g[i] - falling[group], 0)
        curvature = np.maximum(Q[i, i] + Q.diagonal() - 2 * Q[i], 1e-12)
        fraction, exponent = np.frexp(curvature)  # the reciprocal is linear between powers of two
        j = np.argmax(slope**2 * np.ldexp(3 - 2 * fraction, -exponent))
        step = min(slope[j] / curvature[j], problem.upper[i] - beta[i], beta[j] - problem.lower[j])
        beta[i] += step
        beta[j] -= step
        for bound in (problem.lower, problem.upper):
            beta = np.where(abs(beta - bound) < 1e-14, bound, beta)
    return beta


def classes(n_rows, n_features=5, n_classes=2, density=1.0, seed=0):
    """Overlapping classes, of unequal size and in no order."""
    rng = np.random.default_rng(seed)
    y = np.r_[
        np.arange(n_classes), rng.integers(n_classes + 1, size=n_rows - n_classes) % n_classes
    ]
    X = rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_classes, n_features))[y]
    return X * (rng.random(X.shape) < density), y


def classification(n_rows, seed=0, C=1.0):
    """Rows, and a C-SVC problem on them with a different bound on each variable."""
    X, y = classes(n_rows, seed=seed)
    signs = 1.0 - 2 * y
    reach = signs * C * np.random.default_rng(seed).uniform(0.2, 3, n_rows)
    return X, Problem(np.arange(n_rows), signs, np.minimum(reach, 0), np.maximum(reach, 0))


def general(n_variables, n_groups=1, seed=0):
    """Rows, and a problem with any boxes, linear term and start, whose variables share rows."""
    rng = np.random.default_rng(seed)
    n_rows = max(2, 3 * n_variables // 4)
    lower = rng.normal(size=n_variables) / 4 - 0.5
    upper = lower + rng.uniform(0.1, 2, n_variables)
    X, problem = (
        rng.normal(size=(n_rows, 4)),
        Problem(
            rows=rng.permutation(n_variables) % n_rows,
            linear=2 * rng.normal(size=n_variables),
            lower=lower,
            upper=upper,
            start=np.clip(rng.normal(size=n_variables), lower, upper),
            groups=rng.permutation(n_variables).astype(np.uint8) % 2 if n_groups == 2 else None,
        ),
    )
    return X, replace(problem, sums=tuple(np.bincount(groups_of(problem), problem.start)))


def first_problem(batch):
    """The problem of a batch that has only two classes."""
    signs = np.repeat([1.0, -1.0], np.diff(batch.starts))
    bound = signs * batch.C[0] * batch.bounds
    return Problem(
        batch.rows,
        signs * batch.linear,
        np.minimum(bound, 0),
        np.maximum(bound, 0),
        sums=tuple(batch.sums[0]),
        groups=(bound < 0).astype(np.uint8) if batch.sums.shape[1] == 2 else None,
    )


def started(problem, guess=None, growth=1.0):
    """The problem with a cold start, or with a warm one near the guess."""
    variables = load(problem, Variables(len(problem.rows)))
    if guess is None:
        start_cold(variables)
    else:
        np.asarray(variables.beta)[:] = guess
        start_warm(variables, growth)
    return replace(problem, start=np.array(variables.beta))


ESTIMATORS = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"]


def task(name, n_rows, n_features=5, n_classes=2, density=1.0, seed=0):
    """Rows and targets that suit the estimator of this name."""
    X, y = classes(n_rows, n_features, n_classes, density, seed)
    return X, y + np.sin(X[:, 0]) if name.endswith("SVR") else y


def values_of(model, X):
    """Any estimator's real-valued output."""
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)
