"""Measure one library on one workload. No other library is imported before its peak memory."""

import importlib
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import accuracy_score, r2_score
from workloads import Split, Workload

# Library -> (the module with its SVM, the package that provides it)
LIBRARIES = {
    "mltk": ("mltk.svm", "mltk-svm"),
    "intelex": ("sklearnex.svm", "scikit-learn-intelex"),
    "libsvm": ("libsvm.svmutil", "libsvm-official"),
    "sklearn": ("sklearn.svm", "scikit-learn"),
}
LIBSVM_TYPES = ["SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR"]
LIBSVM_FLAGS = {"C": "-c", "gamma": "-g", "nu": "-n"}
SCORES = {"SVR": r2_score, "OneClassSVM": lambda _, predicted: np.mean(predicted == 1)}
LONG_RUN_SECONDS = 5
AT_BOUND = 1e-6  # some libraries round their coefficients to float32

Figures = dict[str, float]


def measure(library: str, workload: Workload, data: Split, repeat: int) -> Figures:
    module = importlib.import_module(LIBRARIES[library][0])
    X, y, X_test, y_test = data
    if library == "libsvm":
        fit, model = fastest(libsvm_trainer(module, workload, X, y), repeat)
        return {"fit": fit, "n_sv": model.get_nr_sv()}
    if not (estimator := getattr(module, workload.estimator, None)):
        return {}
    fit, model = fastest(lambda: estimator(**workload.params).fit(X, y), repeat)
    predict, predicted = fastest(lambda: model.predict(X_test), repeat)
    peak = peak_megabytes()  # before the checker adds to it
    from mltk.compare import kkt_violations

    return {
        "fit": fit,
        "predict": predict,
        "peak_mb": peak,
        "score": SCORES.get(workload.estimator, accuracy_score)(y_test, predicted),
        "n_sv": len(model.support_),
        "kkt": kkt_violations(model, X, y, at_bound=AT_BOUND).max(),
    }


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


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


def libsvm_trainer(svmutil: Any, workload: Workload, X: Any, y: np.ndarray) -> Callable:
    """LIBSVM's training alone: converting the data to its form is left out of the time."""
    params = dict(workload.params)
    kernel = ["linear", "poly", "rbf", "sigmoid"].index(params.pop("kernel", "rbf"))
    options = f"-q -m 200 -s {LIBSVM_TYPES.index(workload.estimator)} -t {kernel}"
    options += "".join(f" {LIBSVM_FLAGS[name]} {value}" for name, value in params.items())
    problem = svmutil.svm_problem(y.astype(float), sp.csr_matrix(X))
    return lambda: svmutil.svm_train(problem, svmutil.svm_parameter(options))
