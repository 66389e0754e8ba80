"""Differentiable functions of tensors, each with its forward and backward pass."""
