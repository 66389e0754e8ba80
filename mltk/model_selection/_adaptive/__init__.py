"""The adaptive strategy.

`search` takes the cells of a `space` through a series of `stage`s, each on `samples` of one size.
`ranges` adds axes for C and gamma, from the `scales` of the data, where the user gives none.
"""

from .search import adaptive_search

__all__ = ["adaptive_search"]
