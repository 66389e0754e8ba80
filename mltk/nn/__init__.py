"""Small neural networks on NumPy: tensors, layers, optimizers, training and estimators.

The parts build on one another in this order: the graph, the tensor, operations, layers and
optimizers, training, estimators. Nothing here uses the rest of mltk.
"""

from . import init, metrics, optim
from ._estimators.classifier import NeuralClassifier
from ._estimators.regressor import NeuralRegressor
from ._grad import grad
from ._graph import no_grad
from ._layers.convolution import Conv2d
from ._layers.dropout import Dropout
from ._layers.linear import Linear
from ._layers.module import Module
from ._layers.packing import pack_fused, pack_gates, unpack_fused, unpack_gates
from ._layers.pooling import AvgPool2d, MaxPool2d
from ._layers.recurrent import GRUCell, LSTMCell, RNNCell
from ._layers.sequential import Sequential
from ._layers.stateless import LRN, Flatten, Repeat, Reshape
from ._operations.activations import (
    elu,
    gelu,
    greater_equal,
    leaky_relu,
    log_softmax,
    relu,
    sigmoid,
    softmax,
    softplus,
    tanh,
)
from ._operations.joining import broadcast_tensors, cat, dstack, repeat, stack
from ._operations.losses import cross_entropy, mse_loss
from ._operations.lrn import lrn
from ._operations.multi_dot import multi_dot
from ._params_file import load_arrays, save_arrays
from ._row_sparse import RowSparse
from ._tensor import Tensor
from ._training.batches import Batch, BatchIterator
from ._training.checkpoints import Checkpoint, load_checkpoint, load_params, save_checkpoint
from ._training.fit import Progress, fit
from ._training.inference import predict

__all__ = [
    "LRN",
    "AvgPool2d",
    "Batch",
    "BatchIterator",
    "Checkpoint",
    "Conv2d",
    "Dropout",
    "Flatten",
    "GRUCell",
    "LSTMCell",
    "Linear",
    "MaxPool2d",
    "Module",
    "NeuralClassifier",
    "NeuralRegressor",
    "Progress",
    "RNNCell",
    "Repeat",
    "Reshape",
    "RowSparse",
    "Sequential",
    "Tensor",
    "broadcast_tensors",
    "cat",
    "cross_entropy",
    "dstack",
    "elu",
    "fit",
    "gelu",
    "grad",
    "greater_equal",
    "init",
    "leaky_relu",
    "load_arrays",
    "load_checkpoint",
    "load_params",
    "log_softmax",
    "lrn",
    "metrics",
    "mse_loss",
    "multi_dot",
    "no_grad",
    "optim",
    "pack_fused",
    "pack_gates",
    "predict",
    "relu",
    "repeat",
    "save_arrays",
    "save_checkpoint",
    "sigmoid",
    "softmax",
    "softplus",
    "stack",
    "tanh",
    "unpack_fused",
    "unpack_gates",
]
