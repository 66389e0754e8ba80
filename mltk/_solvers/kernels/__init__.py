"""Kernel functions, and the ways to compute blocks and products of their matrices."""
