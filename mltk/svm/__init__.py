"""Support vector machines with scikit-learn's interface."""

from typing import TYPE_CHECKING, NoReturn

from ._classification import SVC, NuSVC
from ._one_class import OneClassSVM
from ._regression import SVR, NuSVR

__all__ = ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"]

for _estimator in (SVC, SVR, NuSVC, NuSVR, OneClassSVM):
    _estimator.__module__ = __name__  # so that pickles outlive the private modules

if not TYPE_CHECKING:

    def __getattr__(name: str) -> NoReturn:
        if name in ("LinearSVC", "LinearSVR", "l1_min_c"):
            # `from ... import` would replace the message of an AttributeError with its own.
            raise ImportError(
                f"mltk has no {name}, which needs another solver. "
                f"Use scikit-learn's: from sklearn.svm import {name}"
            )
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
