"""Layers: callable objects that hold parameters."""
