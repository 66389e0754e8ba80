"""Convert fitted SVMs to scikit-learn's and back, wherever they sit inside another estimator."""

import io
import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from ... import svm
from .check import check_same_predictions
from .state import as_mltk, as_sklearn, with_parameters

NAMES = [name for name in svm.__all__ if isinstance(getattr(svm, name), type)]


def to_sklearn(model: BaseEstimator) -> Any:
    """Convert a fitted SVM of mltk to scikit-learn's class of the same name, without refitting.

    The result predicts the same, and its pickle opens where mltk is not installed.

    Parameters
    ----------
    model : estimator
        An estimator of `mltk.svm`, or one that holds some, such as a pipeline. It is not changed.
        A fitted `SVMSearchCV` stands for its best estimator.

    Returns
    -------
    converted : estimator
        A copy in which every SVM is scikit-learn's.

    Raises
    ------
    ValueError
        If scikit-learn would predict differently. Each SVM is checked on its support vectors.
    TypeError
        If the model holds no SVM of mltk, or another part of mltk that scikit-learn lacks.

    See Also
    --------
    from_sklearn : The other direction.

    Examples
    --------
    >>> from mltk.io import to_sklearn
    >>> from mltk.svm import SVC
    >>> converted = to_sklearn(SVC().fit([[0], [1], [3], [4]], ["a", "a", "b", "b"]))
    >>> type(converted).__module__, converted.predict([[5]]).tolist()
    ('sklearn.svm._classes', ['b'])
    """
    twins = {getattr(svm, name): svm.sklearn_class(name) for name in NAMES}
    return _Conversion(twins, as_sklearn, "mltk").run(model)


def from_sklearn(model: BaseEstimator) -> Any:
    """Convert a fitted SVM of scikit-learn to mltk's class of the same name, without refitting.

    The result has no certificate, since mltk did not train it.

    Parameters
    ----------
    model : estimator
        An estimator of `sklearn.svm`, or one that holds some, such as a pipeline. It is not
        changed.

    Returns
    -------
    converted : estimator
        A copy in which every SVM is mltk's.

    Raises
    ------
    ValueError
        If mltk would predict differently. Each SVM is checked on its support vectors.
    TypeError
        If the model holds no SVM of scikit-learn.

    See Also
    --------
    to_sklearn : The other direction.
    """
    twins = {svm.sklearn_class(name): getattr(svm, name) for name in NAMES}
    return _Conversion(twins, as_mltk, "scikit-learn").run(model)


class _Conversion:
    """A deep copy that swaps the SVMs. It goes through pickle, which visits every part."""

    def __init__(
        self, twins: dict[type, type], convert: Callable[[Any, Any], Any], source: str
    ) -> None:
        self._twins, self._convert, self._source = twins, convert, source
        # Each original is kept beside its replacement, so that its id stays taken.
        self._swapped: dict[int, tuple[Any, Any]] = {}
        self._n_found = self._n_fitted = 0

    def run(self, model: Any) -> Any:
        """The converted copy of a model that holds at least one fitted SVM."""
        converted, name = self._copy(model), type(model).__name__
        if not self._n_found:
            raise TypeError(f"This {name} is not an SVM of {self._source}, and holds none.")
        if not self._n_fitted:
            raise NotFittedError(f"This {name} is not fitted yet. Call fit before converting it.")
        return converted

    def _copy(self, model: Any) -> Any:
        swap, swapped = self._swap, self._swapped

        class Pickler(pickle.Pickler):
            def persistent_id(self, part: Any) -> int | None:
                return swap(part)

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, key: int) -> Any:
                return swapped[key][1]

        Pickler(stream := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(model)
        stream.seek(0)
        return Unpickler(stream).load()

    def _swap(self, part: Any) -> int | None:
        """The key of the part's replacement, or None if pickle is to copy it."""
        if id(part) not in self._swapped:
            replacement = self._replacement(part)
            if replacement is None:
                return None
            self._swapped[id(part)] = part, replacement
        return id(part)

    def _replacement(self, part: Any) -> Any:
        # mltk's estimators are also instances of scikit-learn's classes.
        is_ours = isinstance(part, svm.KernelSVM | svm.LinearSVM)
        if isinstance(part, tuple(self._twins)) and is_ours == (self._source == "mltk"):
            return self._twin_of(part)
        is_code = isinstance(part, type | FunctionType)
        code = part if is_code else type(part)
        if self._source == "mltk" and str(code.__module__).partition(".")[0] == "mltk":
            if not is_code and hasattr(part, "best_estimator_"):
                return self._copy(part.best_estimator_)
            raise TypeError(
                f"scikit-learn has no counterpart of this {code.__name__}. Only mltk's SVMs, and "
                "searches that were refitted, can be converted."
            )
        return part if is_code else None  # code is shared, since pickle refuses lambdas

    def _twin_of(self, estimator: Any) -> Any:
        if type(estimator) not in self._twins:
            raise TypeError(
                f"{type(estimator).__name__} is a subclass, whose own behaviour would be lost."
            )
        self._n_found += 1
        twin = with_parameters(self._twins[type(estimator)], estimator)
        if "intercept_" not in vars(estimator):  # a search or an ensemble keeps a template
            return twin
        self._n_fitted += 1
        twin = self._convert(estimator, twin)
        ours, theirs = (estimator, twin) if self._source == "mltk" else (twin, estimator)
        check_same_predictions(ours, theirs)
        return twin
