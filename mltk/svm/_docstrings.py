"""The passages that the estimators' docstrings share."""

import inspect
from typing import TypeVar

Documented = TypeVar("Documented")

PASSAGES = {
    "linear_parameters": """
C : float, default=1.0
    The weight of the losses against the penalty.
tol : float, default=1e-4
    The largest duality gap to accept, as a share of the objective.
fit_intercept : bool, default=True
    Whether to append a constant feature.
intercept_scaling : float, default=1
    The value of that feature. A larger one weakens the penalty on the intercept.
dual : "auto" or bool, default="auto"
    Checked as in scikit-learn. It has no effect: the method follows from the data.
max_iter : int, default=1000
    The most iterations per problem. One is a Newton step or a round of coordinate sweeps.
verbose : int, default=0
    Whether to show a progress bar.
random_state : int, RandomState or None, default=None
    Has no effect: the same data always gives the same model.
n_threads : int, default=None
    The default is every available core. The model is the same for any number.
warm_start : bool, default=False
    Whether to start from the last fit, which saves time along a path of C.
""",
    "linear_attributes": """
duality_gap_ : ndarray of shape (n_problems,)
    Each problem's objective is above its optimum by at most this share of itself. One-vs-rest
    with three classes or more has a problem per class; everything else has one.
fit_status_ : int
    0 if every gap is within `tol`. Otherwise 1, and `fit` has warned.
n_iter_ : int
    The most iterations that a problem took.
n_features_in_ : int
    The number of features.
feature_names_in_ : ndarray of shape (n_features,)
    If X had string column names.
""",
    "kernel_parameters": """
kernel : str or callable, default="rbf"
    "linear" is ``x.z``, "poly" ``(gamma x.z + coef0)^degree``, "rbf" ``exp(-gamma |x - z|^2)``,
    "sigmoid" ``tanh(gamma x.z + coef0)``, "laplacian" ``exp(-gamma sum(|x - z|))``, "chi2", for
    non-negative data, ``exp(-gamma sum((x - z)^2 / (x + z)))`` and "tanimoto", for fingerprints,
    ``x.z / (x.x + z.z - x.z)``. With "precomputed", X holds kernel values, a column per training
    row. A callable takes two sequences of any objects and returns their kernel matrix. It is
    called on blocks if the whole would exceed `cache_size`.
degree : int, default=3
    Of the polynomial kernel.
gamma : {"scale", "auto"} or float, default="scale"
    "scale" is ``1 / (n_features * X.var())``, and "auto" is ``1 / n_features``. For "laplacian"
    and "chi2", "scale" is one over the mean distance of the rows from ``X.mean()``.
coef0 : float, default=0.0
    Of the polynomial and sigmoid kernels.
""",
    "solver_parameters": """
tol : float, default=1e-3
    The largest KKT violation to accept.
shrinking : bool, default=True
    Whether to set settled variables aside. It changes the time, not the optimum.
cache_size : float, default=200
    The most memory to spend on kernel values and their factors, in MB.
verbose : bool or int, default=False
    Whether to show a progress bar. At 2, the time of each phase is printed too.
max_iter : int, default=-1
    The most SMO steps and interior-point iterations per sub-problem, or -1 for no limit.
n_threads : int, default=None
    The most threads to use. By default, the cores that the process may use, up to
    ``OMP_NUM_THREADS``. The model is the same for any number.
warm_start : bool, default=False
    Whether to start from the previous fit's support vectors, which are found in the new rows by
    their values. It changes the time, not the optimum.
""",
    "classifier_parameters": """
probability : bool, default=False
    Whether to fit `predict_proba` too, by Platt scaling on five-fold cross-validated decision
    values. scikit-learn's default, "deprecated", means False.
class_weight : dict or "balanced", default=None
    Multiplies the weight of each class's rows. "balanced" gives every class the same total.
decision_function_shape : {"ovr", "ovo"}, default="ovr"
    Whether `decision_function` has a column per class or per class pair.
break_ties : bool, default=False
    Whether tied votes go to the highest "ovr" score instead of the first class.
random_state : int, RandomState instance or None, default=None
    Draws the folds for `probability`. Nothing else is random.
""",
    "classifier_attributes": """
classes_ : ndarray of shape (n_classes,)
    The sorted labels.
class_weight_ : ndarray of shape (n_classes,)
    Each class's multiplier.
n_support_ : ndarray of shape (n_classes,)
    How many support vectors each class has. They are grouped by class.
dual_coef_ : {ndarray, sparse matrix} of shape (n_classes - 1, n_SV)
    Each support vector's coefficient against each other class; sparse if X was.
probA_, probB_ : ndarray of shape (n_pairs,)
    A pair's first class has probability ``1 / (1 + exp(A * value + B))``, where the value is
    positive for that class. Empty unless `probability` is True.
n_iter_ : ndarray of shape (n_pairs,)
    The steps taken, as `max_iter` counts them.
""",
    "single_attributes": """
n_support_ : ndarray of shape (1,)
    The number of support vectors.
dual_coef_ : {ndarray, sparse matrix} of shape (1, n_SV)
    Their coefficients; sparse if X was.
n_iter_ : int
    The steps taken, as `max_iter` counts them.
""",
    "common_attributes": """
support_ : ndarray of shape (n_SV,)
    The rows of X that are support vectors.
support_vectors_ : {ndarray, sparse matrix} of shape (n_SV, n_features)
    Those rows; sparse if X was, and empty for a precomputed or callable kernel.
intercept_ : ndarray of shape (n_problems,)
    The constant of each decision function. A classifier has one per class pair.
coef_ : {ndarray, sparse matrix} of shape (n_problems, n_features)
    The weights of each decision function. Only for the linear kernel. Reading it warns if the
    features are too far from zero for float64 to evaluate ``X @ coef_.T + intercept_``.
gamma_ : float
    The number that `gamma` stood for, or 0 for a kernel that has none.
objective_ : ndarray of shape (n_problems,)
    The dual objectives, as LIBSVM's ``obj``, to five or six digits. Lower is better.
kkt_violation_ : ndarray of shape (n_problems,)
    The certificate: the largest KKT violation over all of a sub-problem's variables.
fit_status_ : int
    0 if every sub-problem is certified, else 1.
shape_fit_ : tuple of int
    The shape of X.
n_features_in_ : int
    The number of features, unless the kernel is a callable.
feature_names_in_ : ndarray of shape (n_features,)
    The column names, if X had them and all were strings.
""",
    "training_rows": """
X : {array-like, sparse matrix} of shape (n_samples, n_features)
    The training rows, or their (n_samples, n_samples) kernel matrix if it is precomputed.
""",
    "new_rows": """
X : {array-like, sparse matrix} of shape (n_samples, n_features)
    The rows, or their precomputed kernel values against all the training rows.
""",
    "sample_weight": """
sample_weight : array-like of shape (n_samples,), default=None
    A weight of k counts as k copies of the row, and zero or less as its absence.
""",
    "fit_results": """
Returns
-------
self : object
    The fitted estimator. If the fit raises, the estimator stays as it was.

Warns
-----
ConvergenceWarning
    If the solver stopped without certifying a KKT violation of at most `tol`.
""",
}


def documented(item: Documented) -> Documented:
    """Replace each {name} in the docstring with that passage."""
    text = inspect.cleandoc(item.__doc__ or "")
    for name, passage in PASSAGES.items():
        text = text.replace(f"{{{name}}}", passage.strip())
    item.__doc__ = text
    return item
