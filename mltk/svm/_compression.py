"""Replace a fitted SVM's support vectors with far fewer."""

from copy import copy, deepcopy
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._solvers import Matrix, canonical, count_rows
from .._solvers.compression import Compressor, sampled_rows
from ._base import KernelSVM
from ._fitted import kernel_model_of, public_sparse, publish
from ._input import check_new_rows
from ._parameters import COMPRESS_RULES, check_parameters
from ._reporting import progress_bar

Fitted = TypeVar("Fitted")

RECORD_OF_FIT = "objective_", "kkt_violation_", "fit_status_", "n_iter_", "_mltk_fitted_C"


def compress(
    model: Fitted,
    X: Matrix,
    *,
    n_vectors: int | None = None,
    max_change: float = 0.01,
    random_state: int | np.random.RandomState | None = None,
    verbose: bool = False,
) -> Fitted:
    """Make a model with far fewer vectors, which answers nearly as this one does.

    The vectors are moved to where they imitate the model best, so they are not training rows.

    Parameters
    ----------
    model : SVC, NuSVC, OneClassSVM, SVR, NuSVR, or a pipeline or search that holds one
        A fitted model with the RBF kernel. It is not changed.
    X : array-like or sparse matrix
        Rows like those that the model will be given, such as its training rows. Up to 40,000 are
        used, and some of those are held out to measure the change.
    n_vectors : int, default=None
        The most vectors to keep. Each class needs one, and a decision function gets at most
        2,048. By default, the size follows from `max_change`.
    max_change : float, default=0.01
        The share of labels that may change or, for regression, the mean squared change over the
        predictions' variance. No class may lose over five times that share of its rows. If
        nothing smaller is that good, the model's own vectors stay. `n_vectors` overrides it.
    random_state : int, RandomState instance or None, default=None
        Draws the rows and the first vectors.
    verbose : bool, default=False
        Whether to show a progress bar. The SVM's own `verbose` also does.

    Returns
    -------
    small : estimator
        A copy of `model`. Its SVM has no certificate and no `support_`. The dict ``compression_``
        holds "n_vectors_before", and the "change" and "worst_class_change" on "n_rows" held-out
        rows. A search's scores still describe the full model.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from mltk.svm import SVC, compress
    >>> X, y = make_moons(2000, noise=0.3, random_state=0)
    >>> small = compress(SVC().fit(X, y), X, n_vectors=8, random_state=0)
    >>> small.n_support_.tolist(), small.compression_["change"] < 0.02
    ([4, 4], True)
    """
    check_parameters("compress", {"n_vectors": n_vectors, "max_change": max_change}, COMPRESS_RULES)
    (svm, steps), rng = _svm_and_steps(model), check_random_state(random_state)
    full, breaks_ties = kernel_model_of(svm), getattr(svm, "break_ties", False)
    with progress_bar("compress", "size", bool(verbose or svm.verbose)) as bar:
        compressor = Compressor(full, n_vectors, max_change, rng, breaks_ties, svm.n_threads, bar)
        X = _safe_indexing(canonical(X), sampled_rows(count_rows(X), rng))
        for step in steps:
            X = step.transform(X)
        reduced, record = compressor.run(check_new_rows(svm, X))
    small = copy(svm)
    publish(small, reduced)
    if sp.issparse(svm.dual_coef_):
        small.dual_coef_ = public_sparse(small.dual_coef_)
    for name in ("support_", *RECORD_OF_FIT):
        vars(small).pop(name, None)
    small.compression_ = record
    return deepcopy(model, {id(svm): deepcopy(small)})


def _svm_and_steps(model: Any) -> tuple[Any, list[Any]]:
    """The SVM that answers for a model, and the transformers before it."""
    if isinstance(model, KernelSVM):
        return model, []
    if isinstance(model, Pipeline):
        svm, later = _svm_and_steps(model.steps[-1][1])
        # This leaves out "passthrough", and the samplers of imbalanced-learn.
        return svm, [step for _, step in model.steps[:-1] if hasattr(step, "transform")] + later
    if hasattr(model, "refit"):
        message = "This %(name)s has no best estimator. Fit it, with refit=True."
        check_is_fitted(model, "best_estimator_", msg=message)
        return _svm_and_steps(model.best_estimator_)
    raise TypeError(
        f"compress needs an SVC, NuSVC, OneClassSVM, SVR or NuSVR of mltk.svm, or a pipeline or "
        f"search that holds one, not a {type(model).__module__}.{type(model).__name__}."
    )
