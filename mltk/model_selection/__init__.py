"""Tune an SVM's parameters by cross-validation, sharing work between the candidates.

`_plan` sorts the candidates by what they can share, `_tasks` cuts that into units of work and
`_dispatch` runs those through joblib, on `_threads` or a `_cluster`. A unit prepares a `_fold` and
takes each `_walk` along C on it, with `_shared_kernels` or running `_predictions`. The `_judge`
applies the `_scoring` to each fit, and `_results` puts the records together.
"""

from ._search import SVMSearchCV

__all__ = ["SVMSearchCV"]

SVMSearchCV.__module__ = __name__  # so that pickles outlive the private modules
