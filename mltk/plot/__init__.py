"""Pictures of a search and of a fitted SVM, in the manner of scikit-learn's Display classes.

Drawing needs matplotlib, which comes with the `plot` extra.
"""

from ._boundary import SVMBoundaryDisplay
from ._heat_map import SearchHeatMapDisplay
from ._matplotlib import imported as imported

__all__ = ["SVMBoundaryDisplay", "SearchHeatMapDisplay"]

for _display in (SVMBoundaryDisplay, SearchHeatMapDisplay):
    _display.__module__ = __name__  # pickles then name this module, not a private one
