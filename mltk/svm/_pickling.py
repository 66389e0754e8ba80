"""Mark pickles with a format version, so that later releases can migrate them."""

from inspect import signature
from typing import Any

from sklearn.base import BaseEstimator

PICKLE_VERSION = 3


class VersionedEstimator(BaseEstimator):
    """An estimator that refuses the pickles of a newer mltk."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_pickle_version": PICKLE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_pickle_version")
        if version > PICKLE_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was pickled in format version {version}, but this "
                f"mltk reads only up to version {PICKLE_VERSION}. Upgrade mltk."
            )
        if version < PICKLE_VERSION:  # parameters added since then take their defaults
            for name, parameter in signature(type(self)).parameters.items():
                if parameter.default is not parameter.empty:
                    state.setdefault(name, parameter.default)
        super().__setstate__(state)
