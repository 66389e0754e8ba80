"""The classifier."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import unique_labels

from .._checks import Array
from .._layers.module import Module
from .._operations.activations import softplus
from .._operations.losses import softmax_cross_entropy
from .._tensor import Tensor, scaled
from .base import NeuralEstimator, supports_partial_fit
from .labels import check_labels, class_numbers, with_class_weights
from .samples import Samples

ClassWeight: TypeAlias = str | Mapping[Any, float] | Sequence[Mapping[int, float]] | None


class NeuralClassifier(ClassifierMixin, NeuralEstimator):
    """A neural network classifier, trained on the cross-entropy. Scale the features first.

    A `y` of 0 and 1 with several columns is multilabel: each column gets a logistic output.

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
        The optimizer's decay. It applies to weights, not to biases.
    alpha : float, default=0
        The L2 penalty, as in ``MLPClassifier``: ``alpha / 2`` times the squared weights is added to
        each batch's summed loss. It acts on top of `weight_decay`.
    optimizer_params : dict, optional
        Further arguments of the optimizer, such as ``momentum`` or ``schedule``.
    class_weight : dict, "balanced" or list of dict, optional
        Factors on the sample weights, by class. "balanced" gives all classes the same total. A
        multilabel `y` takes one dict for each column, and a row gets the product of its factors.
    batch_size : int, default=200
        The rows are shuffled for each epoch, and the last batch may be short.
    epochs : int, default=200
    early_stopping : bool, default=False
        Hold out some rows, stop when their loss no longer falls, and keep the best weights.
    validation_fraction : float, default=0.1
        The share of rows to hold out.
    n_iter_no_change : int, default=10
        The epochs to wait for a lower loss.
    warm_start : bool, default=False
        Make `fit` continue from `network_`, with a new optimizer. The classes must be the same.
    verbose : bool, default=False
        Show a progress bar.
    random_state : int or RandomState, optional
        Decides the initial weights, the order of the rows, dropout and the held-out rows.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        For a multilabel `y`, its column numbers.
    network_ : Module
        The trained network, in inference mode.
    loss_curve_ : list of float
        The mean training loss of each epoch, with the penalty, since the network was new.
    validation_loss_curve_ : list of float, or None
        With early stopping, the held-out loss after each epoch.
    n_iter_ : int
        The epochs that the last call ran.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X had column names.

    Examples
    --------
    >>> X, y = [[-2.0], [-1.0], [1.0], [2.0]], ["low", "low", "high", "high"]
    >>> NeuralClassifier(random_state=0).fit(X, y).predict([[-3.0], [3.0]]).tolist()
    ['low', 'high']
    """

    classes_: Array
    _multilabel: bool

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str = "relu",
        *,
        dropout: float = 0.0,
        network: Module | Callable[[int, int], Module] | None = None,
        optimizer: str = "adam",
        learning_rate: float | None = None,
        weight_decay: float = 1e-4,
        alpha: float = 0.0,
        optimizer_params: Mapping[str, Any] | None = None,
        class_weight: ClassWeight = None,
        batch_size: int = 200,
        epochs: int = 200,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        warm_start: bool = False,
        verbose: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        super().__init__(
            hidden_layer_sizes=hidden_layer_sizes,
            activation=activation,
            dropout=dropout,
            network=network,
            optimizer=optimizer,
            learning_rate=learning_rate,
            weight_decay=weight_decay,
            alpha=alpha,
            optimizer_params=optimizer_params,
            batch_size=batch_size,
            epochs=epochs,
            early_stopping=early_stopping,
            validation_fraction=validation_fraction,
            n_iter_no_change=n_iter_no_change,
            warm_start=warm_start,
            verbose=verbose,
            random_state=random_state,
        )
        self.class_weight = class_weight

    @available_if(supports_partial_fit)
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Train for one more epoch, on these rows. An error changes nothing.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        classes : array-like of shape (n_classes,), optional
            All the classes, of which `y` may hold only some. The first call requires them. For a
            multilabel `y` they are its column numbers.

        Returns
        -------
        self
        """
        if classes is None and not self.__sklearn_is_fitted__():
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if isinstance(self.class_weight, str) and self.class_weight == "balanced":
            raise ValueError(
                "partial_fit does not support class_weight='balanced', which needs all of y. "
                "Pass a dict, such as one made with sklearn.utils.compute_class_weight."
            )
        return self._fit(X, y, sample_weight, incremental=True, classes=classes)

    def _encoded(
        self, samples: Samples, incremental: bool, classes: ArrayLike | None = None
    ) -> tuple[Samples, int]:
        y = samples.targets
        check_labels(y)
        self._set_classes(y, incremental, classes)
        targets = y.astype(np.int8) if self._multilabel else class_numbers(y, self.classes_)
        samples = samples._replace(targets=targets)
        return with_class_weights(samples, self.class_weight, self.classes_), len(self.classes_)

    def _set_classes(self, y: Array, incremental: bool, declared: ArrayLike | None) -> None:
        """Set `classes_` for a new network. For a fitted one, check that they are the same."""
        multilabel, fitted = y.ndim == 2, self.__sklearn_is_fitted__()
        if fitted and multilabel != self._multilabel:
            raise ValueError(
                "y must be multilabel in every call that trains one network, or in none."
            )
        if multilabel:
            classes = np.arange(y.shape[1])
            if declared is not None and len(unique_labels(declared)) != len(classes):
                raise ValueError(f"y has {len(classes)} columns, but classes is {declared!r}.")
        elif declared is not None:
            classes = unique_labels(declared)
        else:
            classes = self.classes_ if incremental else np.unique(y)

        if not fitted:
            if len(classes) < 2:
                raise ValueError("Training needs two classes or more with weight; got one class.")
            self.classes_, self._multilabel = classes, multilabel
        elif classes.tolist() != self.classes_.tolist():
            raise ValueError(
                f"{'partial_fit' if incremental else 'warm_start'} needs the same classes as "
                f"before, {self.classes_.tolist()}; got {classes.tolist()}."
            )

    def predict(self, X: Any) -> Array:
        """Return each row's most probable class or, if multilabel, its 0 or 1 for each label."""
        outputs = self._outputs(X)
        if self._multilabel:
            return (outputs > 0).astype(int)
        return np.asarray(self.classes_[outputs.argmax(axis=1)])

    def predict_proba(self, X: Any) -> Array:
        """Return each row's probabilities, in the order of `classes_`.

        They sum to 1, unless the targets are multilabel.
        """
        outputs = self._outputs(X)
        return np.asarray(expit(outputs) if self._multilabel else softmax(outputs, axis=1))

    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`, without its underflow."""
        outputs = self._outputs(X)
        return np.asarray(log_expit(outputs) if self._multilabel else log_softmax(outputs, axis=1))

    def _row_losses(self, output: Tensor, targets: Array) -> Tensor:
        if self._multilabel:  # the logistic loss is softplus(z) for a 0, and softplus(-z) for a 1
            return softplus(scaled(output, 1 - 2 * targets)).sum(1)
        return softmax_cross_entropy(output, targets)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _added_in_version_2(self) -> dict[str, Any]:
        return super()._added_in_version_2() | {"class_weight": None, "_multilabel": False}
