"""LIBSVM itself, through its Python package, and files for it to work on."""

from ctypes import c_double
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController
from twins import classes

svm = pytest.importorskip("libsvm.svm")
svmutil = pytest.importorskip("libsvm.svmutil")
# LIBSVM's threads spin while they wait, which takes seconds on a busy machine.
on_one_thread = ThreadpoolController().wrap(limits=1, user_api="openmp")

TYPES = ["SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR"]  # in the order of -s
KERNELS = ["linear", "poly", "rbf", "sigmoid", "precomputed"]  # in the order of -t


def problem(name, kernel, labels=(7, -3, 2), n_rows=60):
    """Training rows, their targets, and test rows. The labels first appear in the given order."""
    X, y = classes(2 * n_rows, 4, len(labels), density=0.8)
    X[:, :2] += 2 * np.c_[y % 2, y // 2] * (name == "NuSVC")  # leaves it a margin
    X = X.round(4) + (name == "OneClassSVM")  # LIBSVM's model files keep eight digits
    y = (y + np.sin(X[:, 0])).round(4) if name.endswith("SVR") else np.array(labels)[y]
    if kernel == "precomputed":
        X = np.exp(-0.2 * ((X[:, None] - X[:n_rows]) ** 2).sum(axis=2))
    return X[:n_rows], y[:n_rows], X[n_rows:]


def as_rows(X, is_kernel=False, first_index=1):
    """A dict of index to value per row. A kernel's rows have serial numbers, and their zeros."""
    rows = [dict(enumerate(row.tolist(), first_index)) for row in X]
    if is_kernel:
        return [{0: serial, **row} for serial, row in enumerate(rows, 1)]
    return [{index: value for index, value in row.items() if value} for row in rows]


def write_data(path, rows, y=None):
    labels = [0] * len(rows) if y is None else np.asarray(y).tolist()
    pairs = (" ".join(f"{index}:{value!r}" for index, value in row.items()) for row in rows)
    Path(path).write_text("".join(f"{a} {b}\n" for a, b in zip(labels, pairs, strict=True)))


@on_one_thread
def train(path, rows, y, options):
    """Write a model file, and return the training log."""
    data = svm.svm_problem(np.asarray(y, float).tolist(), rows, isKernel="-t 4" in options)
    parameters, log = svm.svm_parameter(options), []
    parameters.print_func = svm.PRINT_STRING_FUN(log.append)
    svmutil.svm_save_model(str(path), svmutil.svm_train(data, parameters))
    svm.libsvm.svm_set_print_string_function(svm.PRINT_STRING_FUN())  # ours is about to be freed
    return b"".join(log).decode()


class Model:
    """A model file, as LIBSVM reads it. `svmutil.svm_predict` overruns a buffer on nu-SVC."""

    def __init__(self, path):
        self.model = svmutil.svm_load_model(str(path))
        self.n_classes, self.labels = self.model.get_nr_class(), self.model.get_labels()

    def predict(self, rows):
        """The predictions, and each pair's decision value."""
        n_pairs = self.n_classes * (self.n_classes - 1) // 2
        return self._each(svm.libsvm.svm_predict_values, rows, n_pairs)

    def probabilities(self, rows):
        """The predictions under -b 1, and each class's probability."""
        return self._each(svm.libsvm.svm_predict_probability, rows, self.n_classes)

    @on_one_thread
    def _each(self, function, rows, n_values):
        is_kernel, table = self.model.param.kernel_type == 4, []
        for row in rows:
            nodes, _ = svm.gen_svm_nodearray(row, isKernel=is_kernel)
            values = (c_double * n_values)()
            table.append([function(self.model, nodes, values), *values])
        return np.array(table)[:, 0], np.array(table)[:, 1:]
