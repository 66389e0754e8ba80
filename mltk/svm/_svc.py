"""C-support vector classification."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from .._solvers.kernel_functions import KernelFunction
from .._solvers.problem import Floats, Matrix, Outcome, Settings, Solution
from ._classes import encode_classes
from ._data import MATRIX_FORM, canonical, public_sparse, resolve_gamma, row_weights
from ._one_vs_one import PairModels, count_votes, gather_support, one_vs_rest_scores, solve_pairs
from ._parameters import check_parameters
from ._reporting import summary, warn_if_uncertified

BATCH_VALUES = 1 << 21  # pairwise decision values alive at once


class SVC(ClassifierMixin, BaseEstimator):
    """C-support vector classifier, one-vs-one for more than two classes.

    It finds LIBSVM's optimum, and certifies it in float64 or warns.

    Parameters
    ----------
    C : float, default=1.0
        The cost of violating the margin. Lower values regularise more.
    kernel : {"linear", "poly", "rbf", "sigmoid"}, default="rbf"
        ``x.z``, ``(gamma x.z + coef0)^degree``, ``exp(-gamma |x - z|^2)`` or
        ``tanh(gamma x.z + coef0)``.
    degree : int, default=3
        Of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        "scale" is ``1 / (n_features * X.var())``, and "auto" is ``1 / n_features``.
    coef0 : float, default=0.0
        Of the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        Whether to set settled variables aside. It changes the time, not the optimum.
    probability : bool, default=False
        Must be False. For probabilities, use `sklearn.calibration.CalibratedClassifierCV`.
    tol : float, default=1e-3
        The largest KKT violation to accept.
    cache_size : float, default=200
        The most memory to spend on kernel values, in MB.
    class_weight : dict or "balanced", default=None
        Multiplies C per class. "balanced" gives every class the same total weight.
    verbose : bool, default=False
        Whether to print a summary of each fit.
    max_iter : int, default=-1
        The most pair steps per class pair, or -1 for no limit.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column per class or per class pair.
    break_ties : bool, default=False
        Whether tied votes go to the highest "ovr" score instead of the first class.
    random_state : int, RandomState instance or None, default=None
        Has no effect: the solver is deterministic.
    n_threads : int, default=None
        The most threads to use. By default, the cores that the process may use, up to
        ``OMP_NUM_THREADS``. The model is the same for any number.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    class_weight_ : ndarray of shape (n_classes,)
        Each class's multiplier of C.
    support_ : ndarray of shape (n_SV,)
        The rows of X that are support vectors, grouped by class.
    support_vectors_ : {ndarray, sparse matrix} of shape (n_SV, n_features)
        Those rows; sparse if X was.
    n_support_ : ndarray of shape (n_classes,)
        How many of them each class has.
    dual_coef_ : {ndarray, sparse matrix} of shape (n_classes - 1, n_SV)
        Each support vector's coefficient against each other class; sparse if X was.
    intercept_ : ndarray of shape (n_pairs,)
        The constant of each pair's decision function.
    coef_ : {ndarray, sparse matrix} of shape (n_pairs, n_features)
        Each pair's weights. Only for the linear kernel.
    gamma_ : float
        The number that `gamma` stood for.
    objective_ : ndarray of shape (n_pairs,)
        The dual objectives, with the sign of LIBSVM's ``obj``: lower is better.
    kkt_violation_ : ndarray of shape (n_pairs,)
        The certificate: the largest KKT violation over all of a pair's variables.
    n_iter_ : ndarray of shape (n_pairs,)
        The pair steps taken.
    fit_status_ : int
        0 if every pair is certified, else 1.
    shape_fit_ : tuple of int
        The shape of X.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features,)
        The column names, if X had them and all were strings.

    Examples
    --------
    >>> from mltk.svm import SVC
    >>> SVC().fit([[0, 0], [0, 1], [3, 3], [3, 4]], ["a", "a", "b", "b"]).predict([[3, 2]])
    array(['b'], dtype='<U1')
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of k counts as k copies of the row, and zero or less as its absence.

        Returns
        -------
        self : SVC
            The fitted estimator. If the fit raises, the estimator stays as it was.

        Warns
        -----
        ConvergenceWarning
            If the solver stopped without certifying a KKT violation of at most `tol`.
        """
        check_parameters(type(self).__name__, vars(self))
        draft = copy(self)
        X, labels = validate_data(draft, canonical(X), y, **MATRIX_FORM)
        solutions = draft._fit_checked(X, labels, row_weights(sample_weight, X.shape[0]))
        self.__dict__ = draft.__dict__
        if self.verbose:
            print(summary(solutions, len(self.support_)))
        warn_if_uncertified(solutions, self.tol)
        return self

    def _fit_checked(self, X: Matrix, y: NDArray[Any], weights: Floats) -> list[Solution]:
        classes = encode_classes(y, weights, self.class_weight)
        self.classes_, self.class_weight_ = classes.names, classes.weights
        self.gamma_ = resolve_gamma(self.gamma, X, weights)
        # Plain values: a pickle must not depend on the solver's classes.
        self._kernel = (self.kernel, self.gamma_, int(self.degree), float(self.coef0))
        solutions = solve_pairs(
            classes.members,
            classes.costs(self.C, weights),
            KernelFunction(*self._kernel).among(X),
            Settings(self.tol, self.shrinking, self.max_iter),
            cache_bytes=self.cache_size * 2**20,
            n_threads=self.n_threads,
        )
        support, coef = gather_support(solutions, classes.labels, len(self.classes_))
        self.support_ = support.astype(np.int32)
        public_form = public_sparse if sp.issparse(X) else np.asarray
        self.support_vectors_: Matrix = public_form(X[support])
        self.dual_coef_: Matrix = public_form(self._sign * coef)
        class_sizes = np.bincount(classes.labels[support], minlength=len(self.classes_))
        self.n_support_ = class_sizes.astype(np.int32)
        self.intercept_ = self._sign * np.array([each.thresholds[0] for each in solutions])
        self.objective_ = np.array([-each.objective for each in solutions])
        self.kkt_violation_ = np.array([each.violation for each in solutions])
        self.n_iter_ = np.array([min(each.n_steps, 2**31 - 1) for each in solutions], np.int32)
        self.fit_status_ = int(any(each.outcome is not Outcome.CERTIFIED for each in solutions))
        self.shape_fit_ = X.shape
        return solutions

    def decision_function(self, X: Matrix) -> Floats:
        """Compute the decision values, in float64.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to judge.

        Returns
        -------
        values : ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            With two classes, positive for ``classes_[1]``. With more, "ovo" gives each pair's
            value, positive for its first class, and "ovr" each class's votes, with ties ordered
            by its summed margins.
        """
        check_is_fitted(self)
        if len(self.classes_) == 2:
            return self._map_pair_values(X, lambda values, _: -values[0])
        if self.decision_function_shape == "ovo":
            return self._map_pair_values(X, lambda values, _: values.T)
        return self._map_pair_values(X, one_vs_rest_scores)

    def predict(self, X: Matrix) -> NDArray[Any]:
        """Predict the class that wins the most pairs.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Members of `classes_`.
        """
        check_is_fitted(self)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        tally = one_vs_rest_scores if self.break_ties else count_votes
        winners = self._map_pair_values(X, lambda *pairs: tally(*pairs).argmax(axis=1))
        return self.classes_.take(winners)

    @property
    def coef_(self) -> Matrix:
        """Each class pair's weights, read-only. Only the linear kernel has them."""
        check_is_fitted(self)
        if KernelFunction(*self._kernel).name != "linear":
            raise AttributeError("coef_ is only available with a linear kernel.")
        coef = self._sign * self._pair_models().weight_vectors()
        if sp.issparse(coef):
            coef = public_sparse(coef).sorted_indices()
        (coef.data if sp.issparse(coef) else coef).flags.writeable = False
        return coef

    @property
    def _sign(self) -> float:
        """Public values over LIBSVM's: with two classes, scikit-learn's positive is the second."""
        return -1.0 if len(self.classes_) == 2 else 1.0

    def _pair_models(self) -> PairModels:
        coef = self.dual_coef_.toarray() if sp.issparse(self.dual_coef_) else self.dual_coef_
        return PairModels(
            KernelFunction(*self._kernel),
            canonical(self.support_vectors_),
            self.n_support_,
            self._sign * coef,
            self._sign * self.intercept_,
        )

    def _map_pair_values(
        self, X: Matrix, function: Callable[[Floats, int], NDArray[Any]]
    ) -> NDArray[Any]:
        """Join function(pair values, n_classes) over batches of rows, which bounds the memory."""
        X = validate_data(self, canonical(X), reset=False, **MATRIX_FORM)
        models = self._pair_models()
        batches = gen_batches(X.shape[0], max(64, BATCH_VALUES // len(self.intercept_)))
        return np.concatenate(
            [
                function(models.values(X[rows], self.n_threads), len(self.classes_))
                for rows in batches
            ]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
