"""Tune an SVM's parameters by cross-validation, sharing work between the candidates.

A search goes through these modules in order:

- `_search`: the estimator. It checks the arguments, picks the best candidate and refits it.
- `_plan`: groups the candidates by their preprocessing, and each group into paths of rising C.
- `_run`: runs a task per group and split, on threads or on a joblib backend such as Dask.
- `_data`: cuts out one split's rows, and fits the preprocessing on its training rows.
- `_fit`: trains along a path of C, from stored kernel values where that is faster.
- `_score`: applies the scorers to each fit.
- `_report`: turns the records of all fits into `cv_results_` and warnings.
"""

from ._search import SVMSearchCV

__all__ = ["SVMSearchCV"]

SVMSearchCV.__module__ = __name__  # so that pickles outlive the private modules
