"""Differentiable functions of tensors, each forward beside its backward."""
