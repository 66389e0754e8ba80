"""Compute kernel entries from points in floating point, tile by tile."""

from .layout import layout_costs, make_points
from .linear_kernel import LinearKernel
from .points import Points
from .tiled_kernel import TiledKernel
from .tiles import Layout, Tiler, sum_roundings
from .whole_matrix import compute_matrix

__all__ = [
    "Layout", "LinearKernel", "Points", "TiledKernel", "Tiler", "compute_matrix", "layout_costs",
    "make_points", "sum_roundings",
]  # fmt: skip
