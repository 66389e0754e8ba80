"""Train SVMs and evaluate them, on plain arrays. Other packages import from this module alone.

::

    gram = KernelFunction("rbf", gamma=0.1).gram(X)
    fit = train(gram, Task("c_svc", labels, weights, classes), Options())
    values = decision_values(fit.model, X_new)

From the top down:

task, report, model   What to train; how training ended; what it produced.
training              Turns tasks into dual problems, and their solutions into models.
folds, calibration    The cross-validation loop; Platt scaling by way of it, with loops in `platt`.
prediction            Decision values.
multiclass            Turns those into votes and probabilities, with loops in `one_vs_one`.
screening             Finds the rows whose label is certain without float64.
linear/               The solvers of `LinearSVC` and `LinearSVR`, which need no kernel matrix.
dual/                 Solves a batch of problems, one by one. `decomposition.pyx` is the outer loop.
interior/, linalg/    The interior-point method for badly conditioned problems; its factorisations.
kernels/              Computes blocks and products of a kernel matrix, tile by tile.
parallel/, simd/      The thread pool; the vector loops in C.

Glossary:

task           One SVM to train: its type, targets, weights and C or nu.
problem        One quadratic program. A classification task has one per pair of classes.
batch          The problems of one task, which share their variables' rows and bounds.
run            Some of a batch's problems, which one thread solves in one call.
beta           A problem's signed variables, y * alpha in the usual notation.
group          Variables whose sum is fixed. The nu forms have two groups, the others one.
free           Strictly between its bounds.
violation      The KKT violation: the largest gradient that can rise minus the least that can fall.
certificate    The violation over all variables, from gradients that are accurate to float64.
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
work           A count of multiply-adds. Decisions use it in place of time, so they are repeatable.
"""

from .arrays import Floats, Indices, Matrix, as_float64, canonical, count_bytes, count_rows, widened
from .calibration import calibrate
from .dual.formulations import largest_feasible_nu
from .dual.parts import Part, PartSolutions
from .dual.problem import Batch, Outcome, Progress, Settings, Solutions
from .dual.solve import problem_costs, runs_of, solve_all
from .folds import Fold, cross_validate, stratified_folds
from .kernels.few_rows import distances_or_products, measures_between
from .kernels.functions import KERNELS, Gram, KernelDefinition, KernelFunction
from .kernels.layout import centre_of, features_in_use, renumbered
from .kernels.remote_kernel import RemoteKernel
from .kernels.rows import distances_from_constant, row_moments
from .kernels.shards import Shard
from .kernels.storing import Usage
from .linear.task import LinearOptions, LinearTask
from .linear.training import LinearFit, LinearStart, LinearTrainer
from .model import (
    Model,
    Origin,
    error_of_weight_form,
    pairs_of_classes,
    rounding_in_plain_form,
    weight_vectors,
)
from .multiclass import one_vs_rest_scores, pairs_in_order, probabilities, winners
from .parallel.pool import Cancelled, CancelToken
from .parallel.threads import default_thread_count, thread_scope
from .prediction import PathValues, decision_values, map_values
from .report import Failure, Report
from .task import Options, Task, WarmStart
from .trainer import KernelTrainer
from .training import Fit, train, train_batch, train_path

__all__ = [  # noqa: RUF022
    "Batch", "CancelToken", "Cancelled", "Failure", "Fit", "Floats", "Fold", "Gram", "Indices",
    "KERNELS", "KernelDefinition", "KernelFunction", "LinearFit", "LinearOptions", "LinearStart",
    "LinearTask", "LinearTrainer", "Matrix", "Model", "Options", "Origin", "Outcome", "Part",
    "PartSolutions", "PathValues", "Progress", "RemoteKernel", "Report", "Settings", "Shard",
    "Solutions", "Task", "Usage", "WarmStart", "as_float64", "calibrate", "canonical", "centre_of",
    "count_bytes", "count_rows", "cross_validate", "decision_values", "default_thread_count",
    "distances_from_constant", "distances_or_products", "error_of_weight_form", "features_in_use",
    "largest_feasible_nu", "map_values", "measures_between", "one_vs_rest_scores", "pairs_in_order",
    "pairs_of_classes", "probabilities", "problem_costs", "renumbered", "rounding_in_plain_form",
    "row_moments", "runs_of", "solve_all", "stratified_folds", "thread_scope", "train",
    "train_batch", "train_path", "weight_vectors", "widened", "winners", "KernelTrainer",
]  # fmt: skip
