"""Measure one library on one workload. Only that library is imported."""

import importlib
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from optimality import kkt_violations
from workloads import Split

# Library -> (the module with its SVM, the package that provides it)
LIBRARIES = {
    "mltk": ("mltk.svm", "mltk"),
    "intelex": ("sklearnex.svm", "scikit-learn-intelex"),
    "libsvm": ("libsvm.svmutil", "libsvm-official"),
    "sklearn": ("sklearn.svm", "scikit-learn"),
}
LONG_RUN_SECONDS = 5

Figures = dict[str, float]


def measure(library: str, data: Split, params: dict[str, Any], repeat: int) -> Figures:
    module = importlib.import_module(LIBRARIES[library][0])
    X, y, X_test, y_test = data
    if library == "libsvm":
        fit, model = fastest(libsvm_trainer(module, X, y, params), repeat)
        return {"fit": fit, "n_sv": model.get_nr_sv()}
    fit, model = fastest(lambda: module.SVC(**params).fit(X, y), repeat)
    predict, predicted = fastest(lambda: model.predict(X_test), repeat)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # before the check below adds to it
    return {
        "fit": fit,
        "predict": predict,
        "peak_mb": peak / (2**20 if sys.platform == "darwin" else 2**10),
        "score": np.mean(predicted == y_test),
        "n_sv": len(model.support_),
        "kkt": kkt_violations(model, X, y).max(),
    }


def fastest(call: Callable[[], Any], repeat: int) -> tuple[float, Any]:
    """The best time of `repeat` runs, and the result. A long run is not repeated."""
    best = np.inf
    for _ in range(repeat):
        start = time.perf_counter()
        result = call()
        best = min(best, time.perf_counter() - start)
        if best > LONG_RUN_SECONDS:
            break
    return best, result


def libsvm_trainer(svmutil: Any, X: Any, y: np.ndarray, params: dict[str, Any]) -> Callable:
    """LIBSVM's training alone: converting the data to its form is left out of the time."""
    kernel = ["linear", "poly", "rbf", "sigmoid"].index(params.get("kernel", "rbf"))
    options = f"-q -m 200 -t {kernel} -c {params['C']} -g {params.get('gamma', 0)}"
    problem = svmutil.svm_problem(y.astype(float), sp.csr_matrix(X))
    return lambda: svmutil.svm_train(problem, svmutil.svm_parameter(options))
