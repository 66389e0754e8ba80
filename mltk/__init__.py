"""Fast, exact support vector machines with scikit-learn's interface."""

from ._patch import patch_sklearn, unpatch_sklearn

__all__ = ["patch_sklearn", "unpatch_sklearn"]
__version__ = "0.3.0"
