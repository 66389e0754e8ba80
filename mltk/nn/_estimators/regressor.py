"""The regressor."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array

from .._checks import Array
from .._operations.losses import mse_loss
from .._tensor import Tensor
from .base import NeuralEstimator


class NeuralRegressor(RegressorMixin, NeuralEstimator):
    """A neural network regressor, trained on the squared error. Scale the features first.

    The network learns standardized targets, so their units do not matter.

    Parameters
    ----------
    hidden_layer_sizes, activation, dropout, network
        As for `NeuralClassifier`. The network has one output for each target.
    optimizer, learning_rate, weight_decay, optimizer_params, batch_size, epochs
        As for `NeuralClassifier`.
    early_stopping, validation_fraction, n_iter_no_change, verbose, random_state
        As for `NeuralClassifier`.

    Attributes
    ----------
    target_mean_, target_scale_ : ndarray of shape (n_targets,)
        A prediction is the network's output times the scale, plus the mean.
    network_, loss_curve_, validation_loss_curve_, n_iter_, n_features_in_, feature_names_in_
        As for `NeuralClassifier`. The losses are those of the standardized targets.
    """

    def _fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        samples = self._samples(X, y, sample_weight, multi_output=True, y_numeric=True)
        targets = check_array(samples.targets, ensure_2d=False, dtype=np.float64, input_name="y")
        targets = targets.reshape(len(targets), -1)
        scaler = StandardScaler().fit(targets, sample_weight=samples.weights)
        self.target_mean_, self.target_scale_ = scaler.mean_, scaler.scale_
        standardized = (targets - self.target_mean_) / self.target_scale_
        self._train(samples._replace(targets=standardized), targets.shape[1])

    def predict(self, X: Any) -> Array:
        """Return the targets of each row, as a vector if there is just one target."""
        predictions: Array = self._outputs(X) * self.target_scale_ + self.target_mean_
        return predictions[:, 0] if predictions.shape[1] == 1 else predictions

    def _row_losses(self, output: Tensor, targets: Array) -> Tensor:
        return mse_loss(output, targets, reduction="none").mean(1)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
