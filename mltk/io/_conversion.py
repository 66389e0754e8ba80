"""Between fitted estimators and the contents of model files."""

from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from .._solvers.arrays import Indices
from ..svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from ..svm._classifier import BaseClassifier
from ..svm._data import public_sparse
from ..svm._fitted import support_of
from ._model_file import KERNEL_FIELDS, SVM_TYPES, ModelFile
from ._rows import LARGEST_INT

Estimator: TypeAlias = SVC | NuSVC | OneClassSVM | SVR | NuSVR

ESTIMATORS: dict[str, type[Estimator]] = dict(
    zip(SVM_TYPES, (SVC, NuSVC, OneClassSVM, SVR, NuSVR), strict=True)
)
KERNELS = {name: "poly" if name == "polynomial" else name for name in KERNEL_FIELDS}
KERNEL_TYPES = {kernel: name for name, kernel in KERNELS.items()}


def to_estimator(file: ModelFile, first_index: int) -> Estimator:
    """A fitted estimator whose column 0 is `first_index`, below which the file has no index."""
    kernel = KERNELS[file.kernel_type]
    model = ESTIMATORS[file.svm_type](kernel=kernel, degree=file.degree, coef0=file.coef0)
    if file.gamma or "gamma" in KERNEL_FIELDS[file.kernel_type]:
        model.gamma = file.gamma
    if isinstance(model, BaseClassifier):
        file = _take_classes(model, file)
    elif isinstance(model, OneClassSVM):
        model.offset_ = file.rho.copy()
        model._boundary_is_inside, model._density_marks = False, file.prob_density_marks
    else:
        model._laplace_scale = file.probA
    model.gamma_ = file.gamma
    model._kernel = (kernel, file.gamma, file.degree, file.coef0)
    if kernel == "precomputed":
        model.support_ = (file.serials - first_index).astype(np.int32)
        model.support_vectors_ = np.empty((0, 0))
    else:
        model.support_vectors_ = public_sparse(_shifted(file.vectors, -first_index))
    sizes = [file.coef.shape[1]] if file.nr_sv is None else file.nr_sv
    model.n_support_ = np.array(sizes, dtype=np.int32)
    model.dual_coef_, model.intercept_ = model._sign * file.coef, -model._sign * file.rho
    model.fit_status_ = 0
    return model


def _take_classes(model: BaseClassifier, file: ModelFile) -> ModelFile:
    """Set what only classifiers have, and return the file with its labels sorted, as theirs are."""
    assert file.label is not None
    model.classes_, model._label_order = np.unique(file.label, return_inverse=True)
    model.class_weight_ = np.ones(len(file.label))
    model._has_weight = np.ones(len(file.label), dtype=bool)
    model.probability = file.has_probabilities
    file = file.reordered(np.argsort(file.label))
    if len(model.classes_) == 1:  # an estimator always has a decision function; this one is zero
        zero = np.zeros(1)
        file = replace(file, rho=zero, coef=np.zeros((1, 0)), probA=zero, probB=zero)
    model.probA_, model.probB_ = (file.probA, file.probB) if model.probability else np.empty((2, 0))
    return file


def to_file(model: Estimator, first_index: int) -> ModelFile:
    """The file of a fitted estimator whose column 0 is `first_index`."""
    svm_type = svm_type_of(model)
    model._check_fitted()
    kernel, gamma, degree, coef0 = model._kernel
    if callable(kernel):
        raise ValueError(
            "A LIBSVM model file cannot hold a callable kernel. Fit on its matrix with "
            "kernel='precomputed', or pickle the model."
        )
    functions, support = model._coefficients(), support_of(model)
    rho, no_vectors = -functions.intercept, sp.csr_array((0, 1))
    file = ModelFile(
        svm_type, KERNEL_TYPES[kernel], rho, functions.coef, no_vectors, degree, gamma, coef0
    )
    if kernel == "precomputed":
        file = file.with_serials(support.astype(np.int64) + first_index)
    else:
        file = replace(file, vectors=_shifted(sp.csr_array(support), first_index))
    if not all(np.isfinite(each).all() for each in (file.rho, file.coef, file.vectors.data)):
        raise ValueError("The model has NaN or infinity among its fitted attributes.")
    if isinstance(model, BaseClassifier):
        return _with_classes(file, model)
    if not isinstance(model, OneClassSVM):
        return replace(file, probA=model._laplace_scale)
    if model._boundary_is_inside and rho[0] == 0:
        # LIBSVM counts the boundary as outside. A fit moves any other rho clear of it.
        rho = -np.full(1, np.finfo(float).tiny)
    return replace(file, rho=rho, prob_density_marks=model._density_marks)


def svm_type_of(model: object) -> str:
    """LIBSVM's name for the type of this estimator."""
    for svm_type, kind in ESTIMATORS.items():
        if isinstance(model, kind):
            return svm_type
    raise TypeError(
        f"A LIBSVM model file holds one estimator of mltk.svm, not a "
        f"{type(model).__module__}.{type(model).__name__}. Of a search or a pipeline, save the "
        f"best estimator or the last step."
    )


def _with_classes(file: ModelFile, model: BaseClassifier) -> ModelFile:
    n_classes = len(model.classes_)
    if model.break_ties and n_classes > 2:
        raise ValueError(
            "A LIBSVM model file cannot hold break_ties=True: LIBSVM gives a tie to the earliest "
            "label. Call set_params(break_ties=False) to accept that."
        )
    file = replace(file, label=_integer_labels(model.classes_), nr_sv=np.ravel(model.n_support_))
    if len(model.probA_):
        if not model._has_weight.all():
            raise ValueError(
                "A LIBSVM model file cannot hold probabilities for a class without weight. "
                "Fit without its rows."
            )
        file = replace(file, probA=model.probA_, probB=model.probB_)
    if n_classes == 1:
        file = replace(file, coef=file.coef[:0])
    return file if model._label_order is None else file.reordered(model._label_order)


def _integer_labels(classes: Any) -> Indices:
    for label in classes.tolist():
        if not (isinstance(label, Real) and -LARGEST_INT - 1 <= float(label) <= LARGEST_INT):
            raise ValueError(
                f"A LIBSVM model file cannot hold the label {label!r}, only 32-bit integers. "
                f"Encode the labels first, for example with sklearn.preprocessing.LabelEncoder."
            )
    return np.array(classes, dtype=np.intp)  # a fit takes no fractions


def _shifted(vectors: sp.csr_array, shift: int) -> sp.csr_array:
    indices = vectors.indices.astype(np.int64) + shift
    if indices.max(initial=0) > LARGEST_INT:
        raise ValueError(
            f"A LIBSVM model file cannot hold the feature index {indices.max()}; "
            f"the largest is {LARGEST_INT}."
        )
    shape = vectors.shape[0], max(1, vectors.shape[1] + shift)
    return sp.csr_array((vectors.data, indices, vectors.indptr), shape=shape)
