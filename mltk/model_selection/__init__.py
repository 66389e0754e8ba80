"""Tune an SVM's parameters by cross-validation, sharing work between the candidates.

A search goes through these modules in order:

- `_search`, `_arguments`: the estimator. It checks its arguments, picks the best and refits it.
- `_plan`: groups the candidates by their preprocessing, and each group into paths of rising C.
- `_run`: runs a task per group and split, on threads or on a joblib backend such as Dask.
- `_data`, `_pipelines`: cut out one split's rows, and fit the steps before the last on them.
- `_fit`: fits the last step. `_path` trains a kernel SVM along C, on wide rows from kernel values
  in a `_distance_cache`.
- `_score`: applies the scorers to each fit.
- `_report`: turns the records of all fits into `cv_results_` and warnings.

The grid and the random search plan and run once. `_adaptive/` does so many times.
"""

from ._search import SVMSearchCV

__all__ = ["SVMSearchCV"]

SVMSearchCV.__module__ = __name__  # so that pickles outlive the private modules
