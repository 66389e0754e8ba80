"""Every operation, layer and optimizer with arguments to try, for the tests that cover them all."""

from functools import partial

import numpy as np

from mltk import nn
from mltk.nn import optim

LABELS = np.array([2, 0, 2])
LRN = {"alpha": 0.5, "beta": 0.75, "k": 2}

# Name -> (function, shapes of the inputs). These are spelled alike for PyTorch's tensors.
OPERATORS = {
    "add": (lambda a, b: a + b, [(2, 1, 3), (4, 1)]),
    "subtract": (lambda a, b: a - b, [(3,), (2, 3)]),
    "multiply": (lambda a, b: a * b, [(2, 3), ()]),
    "divide": (lambda a, b: a / (b * b + 1), [(2, 3), (2, 1)]),
    "power": (lambda a, b: (a * a + 1) ** b, [(2, 3), (3,)]),
    "scalars": (lambda a: 1 - 2 * a + 3 / (2 + a**2) + 2**a, [(3,)]),
    "negate_abs": (lambda a: -abs(a), [(4,)]),
    "exp_log_sqrt": (lambda a: (a.exp() + 1).log().sqrt(), [(4,)]),
    "square": (lambda a: a @ a * a, [(2, 2)]),
    "matrix_matrix": (lambda a, b: a @ b, [(2, 3), (3, 2)]),
    "vector_matrix": (lambda a, b: a @ b, [(3,), (2, 3, 2)]),
    "matrix_vector": (lambda a, b: a @ b, [(2, 3), (3,)]),
    "vector_vector": (lambda a, b: a @ b, [(3,), (3,)]),
    "stacked_matrices": (lambda a, b: a @ b, [(2, 1, 2, 3), (2, 3, 1)]),
    "sum": (lambda a: a.sum((0, -1)) + a.sum(), [(2, 3, 2)]),
    "mean": (lambda a: a.mean(1, True) + a.mean(), [(2, 3)]),
    "extremes": (lambda a: a.max() - a.min(), [(2, 3)]),
    "reshape": (lambda a: a.reshape(3, -1).T.swapaxes(0, 1), [(2, 3)]),
    "slices": (lambda a: a[1:, None, ..., ::2], [(3, 3)]),
    "repeated_index": (lambda a: a[[0, 0, 2], [1, 1, 0]], [(3, 2)]),
    "mask": (lambda a: a[a > 0], [(6,)]),
}

OPERATIONS = OPERATORS | {
    "max_axis": (lambda a: a.max(1), [(2, 3)]),
    "transpose": (lambda a: a.transpose(1, -1, 0), [(2, 3, 2)]),
    **{
        name: (getattr(nn, name), [(2, 3)])
        for name in ("relu", "leaky_relu", "elu", "gelu", "sigmoid", "tanh", "softplus")
    },
    "softmax": (partial(nn.softmax, axis=0), [(2, 3)]),
    "log_softmax": (nn.log_softmax, [(2, 3)]),
    "cross_entropy": (partial(nn.cross_entropy, labels=LABELS), [(3, 4)]),
    "cross_entropy_map": (lambda a: nn.cross_entropy(a, LABELS[None], "none"), [(1, 4, 3)]),
    "mse_loss": (partial(nn.mse_loss, reduction="sum"), [(3, 2), (3, 2)]),
    "cat": (lambda a, b: nn.cat([a, b, a], -1), [(2, 1), (2, 3)]),
    "stack": (lambda a, b: nn.stack([a, b, a], 1), [(2, 2), (2, 2)]),
    "dstack": (lambda a, b: nn.dstack([a, b]), [(3,), (1, 3, 2)]),
    "broadcast": (lambda a, b: nn.stack(nn.broadcast_tensors(a, b)), [(2, 1), (3,)]),
    "multi_dot": (lambda *chain: nn.multi_dot(chain), [(2,), (2, 3), (3, 1), (1, 2), (2,)]),
    "repeat": (lambda a: nn.stack(nn.repeat(a, 3)), [(2,)]),
    **{f"lrn_{n}": (partial(nn.lrn, size=n, **LRN), [(2, 5, 2)]) for n in (1, 2, 3, 4, 12)},
    "lrn_last": (partial(nn.lrn, size=4, axis=-1, **LRN), [(1, 2, 5)]),
}

IMAGES = (2, 2, 4, 3)

# Name -> (function of the dtype that builds the layer, shape of the input)
LAYERS = {
    "linear": (partial(nn.Linear, 3, 2), (4, 3)),
    "linear_no_bias": (partial(nn.Linear, 3, 2, bias=False), (2, 2, 3)),
    "conv": (partial(nn.Conv2d, 2, 2, (2, 3), stride=(2, 1), padding=1), IMAGES),
    "conv_groups": (partial(nn.Conv2d, 2, 4, 2, dilation=2, groups=2, bias=False), IMAGES),
    "max_pool": (lambda dtype: nn.MaxPool2d(3, 2, 1), IMAGES),
    "avg_pool": (lambda dtype: nn.AvgPool2d(2, 1, 1), IMAGES),
    "lrn": (lambda dtype: nn.LRN(2, **LRN), (1, 3, 2, 2)),
    "shapes": (lambda dtype: nn.Sequential(nn.Reshape(3, 2), nn.Flatten()), (2, 6)),
    "repeat": (lambda dtype: nn.Sequential(nn.Repeat(2), nn.cat), (2, 2)),
}

CELLS = {
    "rnn": nn.RNNCell,
    "rnn_relu": partial(nn.RNNCell, activation="relu"),
    "lstm": nn.LSTMCell,
    "gru": nn.GRUCell,
}

FIRST_ORDER = {
    "SGD": partial(optim.SGD, lr=0.05, momentum=0.9, nesterov=True),
    "Adam": partial(optim.Adam, lr=0.05, amsgrad=True),
    "AdamW": partial(optim.AdamW, lr=0.05),
    "Adagrad": partial(optim.Adagrad, lr=0.5),
    "Adadelta": partial(optim.Adadelta, eps=1e-2),
    "RMSprop": partial(optim.RMSprop, momentum=0.5, centered=True),
    "NAdam": partial(optim.NAdam, lr=0.05),
    "FTML": partial(optim.FTML, lr=0.1),
    "FTRL": partial(optim.FTRL, lr=1),
    "DCASGD": partial(optim.DCASGD, lr=0.05, momentum=0.5),
    "SGLD": partial(optim.SGLD, lr=0.002, rescale_grad=100, rng=0),
    "LBSGD": partial(optim.LBSGD, lr=0.05, momentum=0.5, batch_scale=3),
}
OPTIMIZERS = FIRST_ORDER | {"LBFGS": partial(optim.LBFGS, lr=0.5, max_iter=2, history_size=3)}
