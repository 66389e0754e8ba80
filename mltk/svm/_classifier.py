"""What the two classifiers share: one-vs-one training, votes and probabilities."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from .._solvers.arrays import Floats, Indices, Matrix
from .._solvers.dual.formulations import with_unit_margin
from .._solvers.dual.problem import Problem, Solution
from .._solvers.dual.solve import Trainer
from ._base import BaseSVM, Trained
from ._calibration import Pair, assign_folds, calibrate
from ._classes import Classes, encode_classes
from ._docstrings import documented
from ._label_order import pairs_in_order
from ._one_vs_one import count_votes, gather_support, one_vs_rest_scores
from ._sigmoids import class_probabilities
from ._warm_start import WarmStart


def _offers_probabilities(estimator: "BaseClassifier") -> bool:
    if not estimator._wants_probabilities:
        raise AttributeError("predict_proba is not available when probability=False.")
    return True


class BaseClassifier(ClassifierMixin, BaseSVM):
    """A machine per pair of classes."""

    probability: bool | str
    class_weight: dict[Any, float] | str | None
    decision_function_shape: str
    break_ties: bool
    random_state: int | np.random.RandomState | None

    _problem_noun = "pair"
    # A loaded model's classes in the order of its file, by which LIBSVM settles ties.
    _label_order: Indices | None = None

    @abstractmethod
    def _formulation(self, classes: Classes, cost: Floats) -> Callable[[Indices, Indices], Problem]:
        """What makes the problem between the rows of two classes."""

    @documented
    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        {training_rows}
        y : array-like of shape (n_samples,)
            Their labels.
        {sample_weight}

        {fit_results}
        """
        return self._fit(X, y, sample_weight)

    def _train(
        self, trainer: Trainer, y: NDArray[Any], weights: Floats, previous: WarmStart | None
    ) -> Trained:
        classes = encode_classes(y, weights, self.class_weight)
        self.classes_, self.class_weight_ = classes.names, classes.weights
        self._has_weight, self._label_order = classes.has_weight, None
        cost = self._costs(weights * classes.weights[classes.labels])
        pairs = self._solve_pairs(trainer, classes, cost, previous)
        sigmoids: Floats = np.empty((2, 0))
        folds: list[Solution] = []
        if self._wants_probabilities:
            fold_of = assign_folds(classes.members, len(y), check_random_state(self.random_state))
            sigmoids, folds = calibrate(trainer, pairs, fold_of, cost, weights)
        self.probA_, self.probB_ = sigmoids
        solutions = [pair.solution for pair in pairs]
        support, coef = gather_support(solutions, classes.labels, len(classes.names))
        class_sizes = np.bincount(classes.labels[support], minlength=len(classes.names))
        return Trained(support, class_sizes, coef, solutions, folds)

    def _solve_pairs(
        self, trainer: Trainer, classes: Classes, cost: Floats, previous: WarmStart | None
    ) -> list[Pair]:
        members, between = classes.members, self._formulation(classes, cost)
        if previous and len(previous.coef) != len(members) - 1:
            previous = None

        def formulate(first: int, second: int) -> Problem:
            problem = between(members[first], members[second])
            return previous.apply(problem, first, second) if previous else problem

        labels = list(combinations(range(len(members)), 2))
        solutions = self._solve_all(
            trainer,
            [partial(formulate, first, second) for first, second in labels],
            [len(members[first]) + len(members[second]) for first, second in labels],
        )
        return [
            Pair(members[first], members[second], *with_unit_margin(solution))
            for (first, second), solution in zip(labels, solutions, strict=True)
        ]

    @staticmethod
    def _count_steps(solutions: Sequence[Solution]) -> NDArray[np.int32]:
        return np.array([min(each.n_steps, 2**31 - 1) for each in solutions], dtype=np.int32)

    @property
    def _sign(self) -> float:
        """With two classes, scikit-learn's positive one is the second."""
        return -1.0 if len(self.classes_) == 2 else 1.0

    @property
    def _wants_probabilities(self) -> bool:
        return bool(self.probability) and self.probability != "deprecated"

    @documented
    def decision_function(self, X: Matrix) -> Floats:
        """Compute the decision values, in float64.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        values : ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            With two classes, positive for ``classes_[1]``. With more, "ovo" gives each pair's
            value, positive for its first class, and "ovr" each class's votes, with ties ordered
            by its summed margins.
        """
        self._check_fitted()
        if len(self.classes_) == 2:
            return self._map_values(X, lambda values: -values[0])
        if self.decision_function_shape == "ovo":
            return self._map_values(X, lambda values: values.T.copy())
        return self._map_values(X, lambda values: one_vs_rest_scores(values, len(self.classes_)))

    @documented
    def predict(self, X: Matrix) -> NDArray[Any]:
        """Predict the class that wins the most pairs, whatever the probabilities say.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Members of `classes_`.
        """
        self._check_fitted()
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        return self.classes_.take(self._map_values(X, self._winners))

    def _winners(self, values: Floats) -> Indices:
        n_classes, order = len(self.classes_), self._label_order
        if self.break_ties and n_classes > 2:
            return np.asarray(one_vs_rest_scores(values, n_classes).argmax(axis=1))
        if order is not None:
            pairs, signs = pairs_in_order(order, n_classes)
            votes = count_votes(signs[:, None] * values[pairs] > 0, n_classes)
            return np.asarray(order[votes.argmax(axis=1)])
        if n_classes == 2:
            return np.asarray(values[0] <= 0, dtype=np.intp)
        return np.asarray(count_votes(values > 0, n_classes).argmax(axis=1))

    @available_if(_offers_probabilities)
    @documented
    def predict_proba(self, X: Matrix) -> Floats:
        """Estimate each class's probability. Needs ``probability=True`` at the fit.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        self._check_fitted()
        if not len(self.probA_):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False."
            )
        return self._map_values(X, self._probabilities)

    def _probabilities(self, values: Floats) -> Floats:
        """Couple the pairs of the classes that have weight. The others get zero."""
        # Coupling stops early, so even its result depends on the order of the classes.
        order = np.flatnonzero(self._has_weight) if self._label_order is None else self._label_order
        pairs, signs = pairs_in_order(order, len(self.classes_))
        values = signs[:, None] * values[pairs]
        A, B = self.probA_[pairs], signs * self.probB_[pairs]
        probabilities = np.zeros((values.shape[1], len(self.classes_)))
        probabilities[:, order] = class_probabilities(values, A, B, len(order))
        return probabilities

    @available_if(_offers_probabilities)
    @documented
    def predict_log_proba(self, X: Matrix) -> Floats:
        """Estimate the logarithm of each class's probability. Needs ``probability=True``.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))
