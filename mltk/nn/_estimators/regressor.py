"""The regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if

from .._checks import Array
from .._operations.losses import mse_loss
from .._tensor import Tensor
from .base import NeuralEstimator, supports_partial_fit
from .samples import Samples

ROWS_TO_STANDARDIZE = 30  # fewer rows give too rough an estimate of the targets' scale


class NeuralRegressor(RegressorMixin, NeuralEstimator):
    """A neural network regressor, trained on the squared error. Scale the features first.

    The network learns standardized targets, so their units do not matter.

    Parameters
    ----------
    hidden_layer_sizes, activation, dropout, network
        As for `NeuralClassifier`. The network has one output for each target.
    optimizer, learning_rate, weight_decay, optimizer_params, batch_size, epochs
        As for `NeuralClassifier`.
    alpha : float, default=0
        The L2 penalty, as in an ``MLPRegressor`` that is given the standardized targets.
    early_stopping, validation_fraction, n_iter_no_change, warm_start, verbose, random_state
        As for `NeuralClassifier`.

    Attributes
    ----------
    target_mean_, target_scale_ : ndarray of shape (n_targets,)
        A prediction is the network's output times the scale, plus the mean.
    network_, loss_curve_, validation_loss_curve_, n_iter_, n_features_in_, feature_names_in_
        As for `NeuralClassifier`. The losses are those of the standardized targets.
    """

    target_mean_: Array
    target_scale_: Array
    _first_targets: Array | None  # those seen by partial_fit, until the standardization is fixed

    @available_if(supports_partial_fit)
    def partial_fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train for one more epoch, on these rows. An error changes nothing.

        The standardization of the targets is fixed by `fit`, or once 30 rows have been seen.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, incremental=True)

    def _encoded(self, samples: Samples, incremental: bool) -> tuple[Samples, int]:
        targets = check_array(samples.targets, ensure_2d=False, dtype=np.float64, input_name="y")
        targets = targets.reshape(len(targets), -1)
        if not self.__sklearn_is_fitted__():
            self._set_standardization(targets, samples.weights, incremental)
        elif targets.shape[1] != len(self.target_mean_):
            raise ValueError(
                f"y has {targets.shape[1]} targets, but the network was trained on "
                f"{len(self.target_mean_)}."
            )
        elif self._first_targets is not None:
            self._set_standardization(np.vstack([self._first_targets, targets]), None, incremental)
        standardized = (targets - self.target_mean_) / self.target_scale_
        return samples._replace(targets=standardized), targets.shape[1]

    def _set_standardization(
        self, targets: Array, weights: Array | None, incremental: bool
    ) -> None:
        scaler = StandardScaler().fit(targets, sample_weight=weights)
        self.target_mean_, self.target_scale_ = scaler.mean_, scaler.scale_
        is_provisional = incremental and len(targets) < ROWS_TO_STANDARDIZE
        self._first_targets = targets.copy() if is_provisional else None

    def predict(self, X: Any) -> Array:
        """Return the targets of each row, as a vector if there is just one target."""
        predictions: Array = self._outputs(X) * self.target_scale_ + self.target_mean_
        return predictions[:, 0] if predictions.shape[1] == 1 else predictions

    def _row_losses(self, output: Tensor, targets: Array) -> Tensor:
        return mse_loss(output, targets, reduction="none").mean(1)

    def _loss_scale(self, n_outputs: int) -> float:
        return 2 / n_outputs  # MLPRegressor descends half the sum over the targets, not the mean

    def _added_in_version_2(self) -> dict[str, Any]:
        return super()._added_in_version_2() | {"_first_targets": None}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
