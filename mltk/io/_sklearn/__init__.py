"""Convert fitted SVMs to scikit-learn's and back.

conversion   Finds the SVMs inside any estimator, and swaps them.
state        Writes one SVM's fitted state in scikit-learn's form.
check        Runs both SVMs, and compares their results.
"""

from .conversion import from_sklearn, to_sklearn

__all__ = ["from_sklearn", "to_sklearn"]
