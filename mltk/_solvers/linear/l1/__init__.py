"""The L1 penalty: proximal Newton steps, and an interior-point method where those crawl."""

from .proximal import l1_steps

__all__ = ["l1_steps"]
