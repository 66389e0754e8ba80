"""Tune an SVM's parameters by cross-validation, sharing work between the candidates.

A search goes through these modules in order:

- `_search`, `_arguments`: the estimator. It checks its arguments, picks the best and refits it.
- `_grid`, `_adaptive/`: the strategies, which say what to score.
- `_plan`: groups the candidates by their preprocessing, and each group into paths of rising C.
- `_run`: runs the tasks on threads or a joblib backend, until `max_time`. `_progress` counts them.
- `_task`: one group on one split. It fits the pipeline's earlier steps (`_data`, `_pipelines`),
  trains the last step along each path (`_path`), and scores each fit (`_score`).
- `_report`: turns the records of all fits into `cv_results_` and warnings.
"""

from ._search import SVMSearchCV

__all__ = ["SVMSearchCV"]

SVMSearchCV.__module__ = __name__  # so that pickles outlive the private modules
