"""Compute kernel entries from points in floating point, tile by tile."""

from .layout import layout_costs, make_points
from .linear_kernel import LinearKernel
from .points import Points
from .tiled_kernel import TiledKernel
from .tiles import Layout, Tiler
from .whole_matrix import whole_matrix

__all__ = [
    "Layout", "LinearKernel", "Points", "TiledKernel", "Tiler", "layout_costs", "make_points",
    "whole_matrix",
]  # fmt: skip
