"""The L2 penalty: dual coordinate descent and Newton's method, for one class or all at once."""

from .crammer_singer import JointProblem, joint_steps
from .single import l2_steps

__all__ = ["JointProblem", "joint_steps", "l2_steps"]
