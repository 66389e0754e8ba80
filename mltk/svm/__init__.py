"""Support vector machines with scikit-learn's interface."""

from ._svc import SVC

__all__ = ["SVC"]
