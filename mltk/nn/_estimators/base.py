"""What the classifier and the regressor share: building a network and training it."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, gen_batches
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
from .._tensor import Tensor, record, scaled
from .._training.batches import take_rows
from .._training.inference import predict
from .._training.progress_bar import ProgressBar
from .._training.step import check_weights, train_step
from ..init import xavier
from ..optim._first_order import DECAYED_NAME
from .early_stopping import EarlyStopping
from .samples import Samples, weighted_samples

STATE_VERSION = 1
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    function.__name__: function
    for function in (relu, leaky_relu, elu, gelu, sigmoid, tanh, softplus)
}
OPTIMIZERS = {
    name.lower(): kind
    for name, kind in vars(optim).items()
    if isinstance(kind, type) and issubclass(kind, optim.Optimizer) and kind is not optim.Optimizer
}


class NeuralEstimator(BaseEstimator):
    """The base of the estimators. A subclass encodes the targets and defines the loss per row."""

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
        optimizer_params: Mapping[str, Any] | None = None,
        batch_size: int = 200,
        epochs: int = 200,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 10,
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
        self.optimizer_params = optimizer_params
        self.batch_size = batch_size
        self.epochs = epochs
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train a new network. If that raises, the estimator stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            The regressor also takes (n_samples, n_targets).
        sample_weight : array-like of shape (n_samples,), optional

        Returns
        -------
        self
        """
        draft = copy.copy(self)
        draft._fit(X, y, sample_weight)
        self.__dict__ = draft.__dict__
        return self

    def _fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        raise NotImplementedError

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

    def _samples(self, X: Any, y: Any, sample_weight: ArrayLike | None, **options: Any) -> Samples:
        """Check the parameters and the data."""
        self._check_parameters()
        X, y = self._validated(X, y, **options)
        return weighted_samples(X, y, sample_weight)

    def _check_parameters(self) -> None:
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("optimizer", self.optimizer, OPTIMIZERS)
        check_number("dropout", self.dropout, below=1)
        check_number("weight_decay", self.weight_decay)
        if self.learning_rate is not None:
            check_positive("learning_rate", self.learning_rate)
        if not isinstance(self.optimizer_params, Mapping | None):
            raise ArgumentError("optimizer_params", "a dict or None", self.optimizer_params)
        for name in ("batch_size", "epochs", "n_iter_no_change"):
            check_integer(name, getattr(self, name))
        check_flag("early_stopping", self.early_stopping)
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

    def _train(self, samples: Samples, n_outputs: int, strata: Array | None = None) -> None:
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        rng = np.random.default_rng(seed)
        network = self._new_network(samples.X, n_outputs, rng).train()
        optimizer = self._new_optimizer(network, rng)
        stopping = None
        if self.early_stopping:
            samples, held_out = samples.split(self.validation_fraction, strata, seed)
            stopping = EarlyStopping(network, held_out, self._row_losses)
        samples = samples._replace(weights=samples.weights / samples.weights.mean())

        self.loss_curve_: list[float] = []
        with ProgressBar(range(self.epochs), unit="epoch", disable=not self.verbose) as epochs:
            for _ in epochs:
                self.loss_curve_.append(self._train_epoch(network, optimizer, samples, rng))
                epochs.set_postfix_str(f"loss={self.loss_curve_[-1]:.4g}", refresh=False)
                if stopping and stopping.epochs_since_best() >= self.n_iter_no_change:
                    break
        check_weights(optimizer)
        optimizer.zero_grad()
        if stopping:
            network.load_state_dict(stopping.best_weights)
        self.validation_loss_curve_ = stopping.losses if stopping else None
        self.n_iter_ = len(self.loss_curve_)
        self.network_ = network.eval()

    def _train_epoch(
        self,
        network: Module,
        optimizer: optim.Optimizer,
        samples: Samples,
        rng: np.random.Generator,
    ) -> float:
        """Return the mean loss. L-BFGS needs a fixed objective, so it gets all rows at once."""
        order, total = rng.permutation(len(samples.targets)), 0.0
        full_batch = isinstance(optimizer, optim.LBFGS)
        for batch in gen_batches(len(order), len(order) if full_batch else self.batch_size):
            rows = order[batch]
            forward = partial(self._batch_loss, network, samples, rows, full_batch)
            total += train_step(optimizer, forward)[1] * len(rows)
        return total / len(order)

    def _batch_loss(
        self, network: Module, samples: Samples, rows: Array, penalize: bool
    ) -> tuple[Tensor, Tensor]:
        output = network(take_rows(samples.X, rows))
        row_weights = (samples.weights[rows] / len(rows)).astype(output.dtype)
        losses = self._row_losses(output, samples.targets[rows])
        loss = record(losses.data @ row_weights, (losses, lambda g, y: scaled(g, row_weights)))
        if penalize:  # L-BFGS has no decay of its own
            for name, weight in network.named_parameters().items():
                if DECAYED_NAME.search(name):
                    loss = loss + self.weight_decay / 2 * (weight * weight).sum()
        return output, loss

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
        check_version(name, state.pop("_state_version", None), STATE_VERSION)
        super().__setstate__(state)
