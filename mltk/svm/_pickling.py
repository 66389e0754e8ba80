"""Mark pickles with a format version, so that later releases can migrate them."""

from typing import Any

from sklearn.base import BaseEstimator

PICKLE_VERSION = 1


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
        super().__setstate__(state)
