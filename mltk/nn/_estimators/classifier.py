"""The classifier."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from .._checks import Array
from .._operations.losses import softmax_cross_entropy
from .._tensor import Tensor
from .base import NeuralEstimator


class NeuralClassifier(ClassifierMixin, NeuralEstimator):
    """A neural network classifier, trained on the cross-entropy. Scale the features first.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(100,)
        The widths of the default network, a perceptron in the precision of X.
    activation : str, default="relu"
        Its activation: "relu", "leaky_relu", "elu", "gelu", "sigmoid", "tanh" or "softplus".
    dropout : float, default=0
        Its dropout after each hidden layer.
    network : Module or callable, optional
        A network to use instead, with one output for each class, or a function that builds one
        from ``(n_features, n_outputs)``. A copy is trained. Layers that are already initialized
        start from their weights, and the others from Xavier's. X may then have more dimensions.
    optimizer : str, default="adam"
        The name, in lower case, of any optimizer in `mltk.nn.optim`. With "lbfgs", an epoch is one
        step, with a line search, on all the rows.
    learning_rate : float, optional
        By default the optimizer's own, and 0.01 for "sgd".
    weight_decay : float, default=1e-4
        Applies to weights, not to biases.
    optimizer_params : dict, optional
        Further arguments of the optimizer, such as ``momentum`` or ``schedule``.
    batch_size : int, default=200
        The rows are shuffled for each epoch, and the last batch may be short.
    epochs : int, default=200
    early_stopping : bool, default=False
        Hold out some rows, stop when their loss no longer falls, and keep the best weights.
    validation_fraction : float, default=0.1
        The share of rows to hold out.
    n_iter_no_change : int, default=10
        The epochs to wait for a lower loss.
    verbose : bool, default=False
        Show a progress bar.
    random_state : int or RandomState, optional
        Decides the initial weights, the order of the rows, dropout and the held-out rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    network_ : Module
        The trained network, in inference mode.
    loss_curve_ : list of float
        The mean training loss of each epoch.
    validation_loss_curve_ : list of float, or None
        With early stopping, the held-out loss after each epoch.
    n_iter_ : int
        The epochs that were run.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X had column names.

    Examples
    --------
    >>> X, y = [[-2.0], [-1.0], [1.0], [2.0]], ["low", "low", "high", "high"]
    >>> NeuralClassifier(random_state=0).fit(X, y).predict([[-3.0], [3.0]]).tolist()
    ['low', 'high']
    """

    def _fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        samples = self._samples(X, y, sample_weight)
        check_classification_targets(samples.targets)
        self.classes_, labels = np.unique(samples.targets, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Training needs two classes or more with weight; got one class.")
        self._train(samples._replace(targets=labels), len(self.classes_), strata=labels)

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row."""
        best = self._outputs(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probabilities, in the order of `classes_`."""
        return np.asarray(softmax(self._outputs(X), axis=1))

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`, without its underflow."""
        return np.asarray(log_softmax(self._outputs(X), axis=1))

    def _row_losses(self, output: Tensor, targets: Array) -> Tensor:
        return softmax_cross_entropy(output, targets)
