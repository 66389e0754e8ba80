"""Support vector machines with scikit-learn's interface.

Only the names in `__all__` are public. The other imports are for mltk's own packages.
"""

import numpy as np

from .._solvers import Model
from ._base import KernelSVM as KernelSVM
from ._base import fit_kernel_svm as fit_kernel_svm
from ._classification import SVC, NuSVC
from ._compression import compress
from ._fitted import fitted_copy as fitted_copy
from ._fitted import model_of as model_of
from ._fitted import publish
from ._input import check_new_rows as check_new_rows
from ._input import check_training as check_training
from ._linear import LinearSVC, LinearSVR, l1_min_c
from ._linear_base import LinearSVM as LinearSVM
from ._linear_base import linear_path as linear_path
from ._one_class import OneClassSVM
from ._parameters import Rule as Rule
from ._parameters import check_parameters as check_parameters
from ._pickling import VersionedEstimator as VersionedEstimator
from ._regression import SVR, NuSVR
from ._reporting import ProgressBar as ProgressBar
from ._reporting import convergence_log as convergence_log
from ._reporting import progress_bar as progress_bar
from ._sklearn import sklearn_class as sklearn_class
from ._task import MOST_CLASSES as MOST_CLASSES
from ._task import trainer_for as trainer_for

__all__ = [
    "SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM", "compress", "l1_min_c",
]  # fmt: skip

ESTIMATORS: dict[str, type[KernelSVM]] = {
    kind._mltk_type: kind for kind in (SVC, NuSVC, OneClassSVM, SVR, NuSVR)
}

for _name in __all__:
    globals()[_name].__module__ = __name__  # pickles then outlive the private modules

# Other libraries test `isinstance` with scikit-learn's classes. A virtual subclass passes that
# test, and inherits nothing.
for _kind in (*ESTIMATORS.values(), LinearSVR):
    sklearn_class(_kind.__name__).register(_kind)


def estimator_from(model: Model) -> KernelSVM:
    """A fitted estimator that predicts as the model does, without the record of a training run."""
    function, estimator = model.function, ESTIMATORS[model.svm_type]()
    estimator.set_params(kernel=function.name, degree=function.degree, coef0=function.coef0)
    if function.gamma or "gamma" in function.definition.parameters:
        estimator.gamma = function.gamma
    publish(estimator, model)
    if len(model.support) != model.coef.shape[1]:  # a model file does not number its vectors
        del estimator.support_
    if model.classes is not None:
        estimator.probability = model.sigmoids is not None
        estimator.class_weight_ = np.ones(model.n_classes)
    estimator.fit_status_ = 0
    return estimator
