"""What the classifier and the regressor share: building a network and training it."""

import copy
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import optim
from .._checks import (
    ArgumentError,
    Array,
    check_choice,
    check_flag,
    check_if_sparse,
    check_integer,
    check_number,
    check_positive,
    check_version,
)
from .._layers.dropout import Dropout
from .._layers.linear import Linear
from .._layers.module import Module, initialize_missing
from .._layers.sequential import Sequential
from .._operations.activations import elu, gelu, leaky_relu, relu, sigmoid, softplus, tanh
from .._random import restored_generator
from .._tensor import Tensor
from .._training.inference import predict
from ..init import xavier
from .early_stopping import EarlyStopping
from .samples import Samples, weighted_samples
from .trainer import Trainer, TrainingState, new_training_state, resume

STATE_VERSION = 2
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    function.__name__: function
    for function in (relu, leaky_relu, elu, gelu, sigmoid, tanh, softplus)
}
OPTIMIZERS = {
    name.lower(): kind
    for name, kind in vars(optim).items()
    if isinstance(kind, type) and issubclass(kind, optim.Optimizer) and kind is not optim.Optimizer
}


def supports_partial_fit(estimator: "NeuralEstimator") -> bool:
    if estimator.optimizer == "lbfgs":
        raise AttributeError('partial_fit needs a stochastic optimizer, which "lbfgs" is not.')
    return True


class NeuralEstimator(BaseEstimator):
    """The base of the estimators. A subclass encodes the targets and defines the loss per row."""

    network_: Module
    loss_curve_: list[float]
    validation_loss_curve_: list[float] | None
    _training_state: TrainingState | None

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
        batch_size: int = 200,
        epochs: int = 200,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
        warm_start: bool = False,
        verbose: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.dropout = dropout
        self.network = network
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.alpha = alpha
        self.optimizer_params = optimizer_params
        self.batch_size = batch_size
        self.epochs = epochs
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.warm_start = warm_start
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train a new network or, with `warm_start`, the fitted one. An error changes nothing.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Or (n_samples, n_outputs): the regressor's targets, or the classifier's 0/1 labels.
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, incremental=False)

    def _fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, incremental: bool, **options: Any
    ) -> Self:
        """Train a shallow copy, and take over its attributes only if that succeeds."""
        self._check_parameters()
        if incremental and self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True.")
        draft = copy.copy(self)
        if self.__sklearn_is_fitted__() and not (incremental or self.warm_start):
            del draft.network_  # so that the draft counts as not fitted
        X, y = draft._validated_with_targets(X, y)
        samples, n_outputs = draft._encoded(
            weighted_samples(X, y, sample_weight), incremental, **options
        )
        draft._train(samples, n_outputs, incremental)
        self.__dict__ = draft.__dict__
        return self

    def _encoded(self, samples: Samples, incremental: bool) -> tuple[Samples, int]:
        """Return the samples with the targets that the loss takes, and the number of outputs."""
        raise NotImplementedError

    def _loss_scale(self, n_outputs: int) -> float:
        """Return the ratio of `_row_losses` to the loss that scikit-learn's perceptron descends."""
        return 1

    def _row_losses(self, output: Tensor, targets: Array) -> Tensor:
        raise NotImplementedError

    # Input

    def _validated(self, X: Any, y: Any = "no_validation", **options: Any) -> Any:
        return validate_data(
            self,
            check_if_sparse("X", X),
            check_if_sparse("y", y),
            accept_sparse="csr",
            dtype=[np.float64, np.float32],
            allow_nd=self.network is not None,
            **options,
        )

    def _validated_with_targets(self, X: Any, y: Any) -> tuple[Any, Array]:
        X, y = self._validated(X, y, multi_output=True, reset=not self.__sklearn_is_fitted__())
        if sparse.issparse(y):
            y = y.toarray()
        if is_classifier(self) and y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        return X, y

    def _check_parameters(self) -> None:
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("optimizer", self.optimizer, OPTIMIZERS)
        check_number("dropout", self.dropout, below=1)
        check_number("weight_decay", self.weight_decay)
        check_number("alpha", self.alpha)
        if self.learning_rate is not None:
            check_positive("learning_rate", self.learning_rate)
        if not isinstance(self.optimizer_params, Mapping | None):
            raise ArgumentError("optimizer_params", "a dict or None", self.optimizer_params)
        for name in ("batch_size", "epochs", "n_iter_no_change"):
            check_integer(name, getattr(self, name))
        check_flag("early_stopping", self.early_stopping)
        check_flag("warm_start", self.warm_start)
        if not isinstance(self.verbose, bool | np.bool_):  # scikit-learn also accepts integers
            check_integer("verbose", self.verbose, least=0)
        check_positive("validation_fraction", self.validation_fraction)
        check_number("validation_fraction", self.validation_fraction, below=1)

    # Building

    def _new_network(self, X: Any, n_outputs: int, rng: np.random.Generator) -> Module:
        if self.network is None:
            network: object = self._default_network(X.shape[1], n_outputs, X.dtype)
        elif isinstance(self.network, Module) or not callable(self.network):
            network = copy.deepcopy(self.network)
        else:
            network = copy.deepcopy(self.network(X.shape[1], n_outputs))
        if not isinstance(network, Module):
            raise ArgumentError("network", "a Module, or a function that returns one", network)
        initialize_missing(network, rng, xavier)
        with np.errstate(all="ignore"):
            shape = predict(network, X[:1]).shape
        if shape != (1, n_outputs):
            raise ValueError(
                f"The network must give {n_outputs} outputs for each sample; got shape {shape[1:]}."
            )
        return network

    def _default_network(self, n_features: int, n_outputs: int, dtype: np.dtype[Any]) -> Sequential:
        sizes: Any = self.hidden_layer_sizes
        hidden = sizes if np.iterable(sizes) else [sizes]
        widths = [n_features, *(check_integer("hidden_layer_sizes", width) for width in hidden)]
        layers: list[Callable[[Any], Any]] = []
        for inputs, outputs in pairwise(widths):
            layers += [Linear(inputs, outputs, dtype=dtype), ACTIVATIONS[self.activation]]
            layers += [Dropout(self.dropout)] if self.dropout else []
        return Sequential(*layers, Linear(widths[-1], n_outputs, dtype=dtype))

    def _new_optimizer(self, network: Module, rng: np.random.Generator) -> optim.Optimizer:
        defaults: dict[str, dict[str, Any]] = {
            "lbfgs": {"line_search_fn": "strong_wolfe"},
            "sgd": {"lr": 0.01},
            "sgld": {"rng": rng},
        }
        options = defaults.get(self.optimizer, {})
        if self.optimizer != "lbfgs":
            options["weight_decay"] = self.weight_decay
        if self.learning_rate is not None:
            options["lr"] = self.learning_rate
        options.update(self.optimizer_params or {})
        return OPTIMIZERS[self.optimizer](network.named_parameters(), **options)

    # Training

    def _train(self, samples: Samples, n_outputs: int, incremental: bool) -> None:
        is_new = not self.__sklearn_is_fitted__()
        state = (None if is_new else self._training_state) or new_training_state(self.random_state)
        rng = restored_generator(state["generator"])
        if is_new:
            network = self._new_network(samples.X, n_outputs, rng)
            self.loss_curve_, self.validation_loss_curve_ = [], None
        else:
            network = copy.deepcopy(self.network_)
        optimizer = self._new_optimizer(network.train(), rng)
        if incremental:
            resume(optimizer, state["optimizer"])
        stopping = None
        if self.early_stopping:
            strata = samples.targets if is_classifier(self) and samples.targets.ndim == 1 else None
            samples, held_out = samples.split(self.validation_fraction, strata, state["seed"])
            stopping = EarlyStopping(network, held_out, self._row_losses, self.n_iter_no_change)
        rows_before = state["rows_seen"] if incremental else 0
        samples = samples.normalized(rows_before, state["mean_weight"])

        trainer = Trainer(
            network,
            optimizer,
            self._row_losses,
            batch_size=self.batch_size,
            alpha=self.alpha * self._loss_scale(n_outputs),
            weight_decay=self.weight_decay,
        )
        losses = trainer.run(
            samples, 1 if incremental else self.epochs, rng, stopping, self.verbose
        )
        self.loss_curve_, self.n_iter_ = self.loss_curve_ + losses, len(losses)
        earlier = self.validation_loss_curve_ or []
        self.validation_loss_curve_ = earlier + stopping.losses if stopping else None
        self.network_ = network.eval()
        # After early stopping, the optimizer's state belongs to other weights than those kept.
        is_resumable = not stopping and self.optimizer != "lbfgs"
        self._training_state = TrainingState(
            seed=state["seed"],
            generator=rng.bit_generator.state,
            optimizer=optimizer.state_dict() if is_resumable else None,
            rows_seen=rows_before + len(samples.targets),
            mean_weight=samples.weight_unit,
        )

    # Prediction and pickling

    def _outputs(self, X: Any) -> Array:
        check_is_fitted(self)
        return predict(self.network_, self._validated(X, reset=False), max(self.batch_size, 256))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_state_version": STATE_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        name = f"the pickled {type(self).__name__}"
        version = state.pop("_state_version", None)
        check_version(name, version, STATE_VERSION)
        super().__setstate__(self._added_in_version_2() | state if version == 1 else state)

    def _added_in_version_2(self) -> dict[str, Any]:
        """Return the attributes that a pickle of mltk 0.1.0 lacks."""
        return {"alpha": 0.0, "warm_start": False, "_training_state": None}
