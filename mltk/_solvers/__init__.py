"""Train SVMs and evaluate them, on plain arrays. It uses NumPy and SciPy, and never scikit-learn.

::

    task = Task("c_svc", labels, weights, classes)
    fit = KernelTrainer(KernelFunction("rbf", gamma=0.1), X, task, Options()).fit()
    values = decision_values(fit.model, X_new)

This module has the names that most callers need, and each part has a door of its own. From the top:

training/         Trains a kernel SVM: once, along a path of C, or on folds.
linear/           The solvers of `LinearSVC` and `LinearSVR`, which need no kernel matrix.
compression/      Replaces a trained model's support vectors with far fewer.
models/           What training produces, and its predictions.
dual/             Solves the quadratic programs. `decomposition.pyx` is the outer loop.
kernels/          Chooses how to compute a kernel matrix, and gives its blocks and products.
linalg/, rows/    Cholesky factors; the rows of dense and sparse matrices.
parallel/, simd/  The thread pool; the vector loops in C.
costs, reporting  What each operation costs; how solvers report progress and failure.

Glossary:

task           One SVM to train: its type, targets, weights and C or nu.
problem        One quadratic program. A classification task has one per pair of classes.
batch          The problems of one task, which share their variables' rows and bounds.
run            Neighbours that go together: the problems that one thread solves in one call, the
               SMO steps between two line searches, or the support vectors of one class.
beta           A problem's signed variables, y * alpha in the usual notation.
group          Variables whose sum is fixed. The nu forms have two groups, the others one.
free           Strictly between its bounds.
violation      The KKT violation: the largest gradient that can rise minus the least that can fall.
certificate    The violation over all variables, with every gradient in float64 that could matter.
active set     The variables that shrinking has not dropped.
working set    The variables that one round optimises. A block holds their kernel matrix.
target, source A row and a column of a kernel matrix.
measure        What a kernel is a function of: the dot product of two rows, or a distance.
argument       The number to which a tile applies the kernel function: a scaled measure.
overlap        The part of an argument to which only the features that both rows have contribute.
strip, panel   A few targets, as rows; a few sources, transposed so that a vector holds several.
tile           The kernel entries of a strip and a panel, sized for L1 cache.
slab           A run of panels, packed once and read by every thread.
sweep          One pass of all the targets, strip by strip, against a slab.
work           A cost in the unit of `costs`. Choices use it in place of time, so they repeat.
effort         A count of kernel entries and steps, by which a fit that stalls gives up.
"""

from .arrays import Floats, Indices, Matrix, as_float64, count_bytes, count_rows
from .dual import Options
from .kernels import KERNELS, KernelFunction
from .models import (
    LinearModel,
    Model,
    Origin,
    decision_values,
    error_of_weight_form,
    map_values,
    one_vs_rest_scores,
    pairs_in_order,
    pairs_of_classes,
    probabilities,
    rounding_in_plain_form,
    weight_vectors,
    winners,
)
from .reporting import Failure, ProgressMeter
from .rows import canonical
from .training import Backend, Fit, KernelTrainer, Report, Task, warm_start_from

__all__ = [
    "KERNELS", "Backend", "Failure", "Fit", "Floats", "Indices", "KernelFunction", "KernelTrainer",
    "LinearModel", "Matrix", "Model", "Options", "Origin", "ProgressMeter", "Report", "Task",
    "as_float64", "canonical", "count_bytes", "count_rows", "decision_values",
    "error_of_weight_form", "map_values", "one_vs_rest_scores", "pairs_in_order",
    "pairs_of_classes", "probabilities", "rounding_in_plain_form", "warm_start_from",
    "weight_vectors", "winners",
]  # fmt: skip
