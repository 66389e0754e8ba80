"""Kernel functions, and their matrices on given rows.

functions, error_bounds   Each kernel's declaration, and the bounds on its rounding.
choice, plan, gram        `choose` makes a plan, which builds a `Kernel` or, to train on, a `Gram`.
kernel, python_kernel     What the solver asks of a matrix: blocks and products.
tiled/, compact/, held/   Its entries from floats; from bits or integers; from memory or the user.
"""

from .choice import FOR_LABELS, FOR_VALUES, Usage, choose
from .error_bounds import FLOAT32_ROUNDOFF, FLOAT64_SIZE, RelativeBounds
from .functions import KERNELS, KernelFunction
from .gram import Gram
from .held import CachedKernel, cache_bytes_for
from .kernel import Kernel
from .plan import KernelPlan
from .python_kernel import PythonKernel

__all__ = [
    "FLOAT32_ROUNDOFF", "FLOAT64_SIZE", "FOR_LABELS", "FOR_VALUES", "KERNELS", "CachedKernel",
    "Gram", "Kernel", "KernelFunction", "KernelPlan", "PythonKernel", "RelativeBounds", "Usage",
    "cache_bytes_for", "choose",
]  # fmt: skip
