"""Against the recorded outputs of MXNet 1.9.1."""

from functools import partial

import numpy as np
import pytest
from nn_cases import CELLS
from nn_support import assert_same_arrays, leaf, mxnet, shared_file
from numpy.testing import assert_allclose, assert_array_equal

from mltk import nn
from mltk.nn import optim

KEYWORDS = {"learning_rate": "lr", "wd": "weight_decay", "lamda1": "l1"}
KINDS = {
    "sgd": optim.SGD,
    "nag": partial(optim.SGD, nesterov=True),
    "adam": optim.Adam,
    "adagrad": partial(optim.Adagrad, eps=0, initial_accumulator_value=1e-7),
    "adadelta": partial(optim.Adadelta, eps=1e-5),
    "rmsprop": partial(optim.RMSprop, alpha=0.9),
    "nadam": optim.NAdam,
    "ftml": optim.FTML,
    "ftrl": optim.FTRL,
    "dcasgd": optim.DCASGD,
    "lbsgd": optim.LBSGD,
}

# Left out, because PyTorch's formula rules: decay in Adagrad, Adadelta and stock NAG, and
# RMSProp's clip_weights. MXNet also puts the eps of Adam and RMSProp elsewhere. That moves the
# plain centered RMSProp case by 3e-5, so it is left out too, and the others by less than 1e-5.
SINGLE = ["nag", "nag_rescale_clip", "nag_decay_before_update", "adagrad", "adadelta"]
SINGLE += ["lbsgd_power2", "lbsgd_sqrt", "lbsgd_begin_epoch", "rmsprop_centered_wd_rescale_clip"]
ALSO_WITH_DECAY = ["sgd", "sgd_momentum", "adam", "rmsprop", "nadam", "ftml"]
ALSO_WITH_DECAY += ["ftrl", "dcasgd", "dcasgd_momentum", "lbsgd_linear", "lbsgd_lars"]
LARGE_BATCH = {"momentum": 0.9, "batch_scale": 2, "warmup_epochs": 2, "updates_per_epoch": 4}


def trajectory(case, start, gradients):
    options = {KEYWORDS.get(name, name): value for name, value in case["kwargs"].items()}
    if options.get("centered"):
        options["momentum"] = 0.9
    w, weights = leaf(start), []
    optimizer = KINDS[case["optimizer"]]([w], **options)
    for w.grad in gradients:
        optimizer.step()
        weights.append(w.data.copy())
    return weights, optimizer


def start_and_gradients(dtype):
    return (np.array(mxnet()["optimizers"][key], dtype) for key in ("w0", "grads"))


@pytest.mark.parametrize(
    "name", [*SINGLE, *ALSO_WITH_DECAY, *(f"{name}_wd_rescale_clip" for name in ALSO_WITH_DECAY)]
)
def test_optimizer(name):
    case = mxnet()["optimizers"]["cases"][name]
    weights, _ = trajectory(case, *start_and_gradients(np.float64))
    assert_allclose(weights, case["weights"], rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        ("ftml", {}, [0.3888925, -1.0872547, 1.8412497]),
        ("ftrl", {"lr": 0.25, "l1": 0.5}, [0, 0, -0.0550177]),
        ("dcasgd", {"momentum": 0.9, "lamda": 0.5}, [0.2874748, -0.9432507, 1.7332092]),
        ("lbsgd", LARGE_BATCH, [0.3880343, -1.0699291, 1.8534544]),
    ],
)
def test_quoted_results_of_the_optimizers_that_pytorch_lacks(kind, options, expected):
    common = {"lr": 0.0625, "weight_decay": 0.125, "rescale_grad": 0.5, "clip_gradient": 0.625}
    gradients = np.array([[130, -36, 3], [0, -135, 78], [39, -20, -19], [21, -117, 127]]) / 64
    case = {"optimizer": kind, "kwargs": common | options}
    assert_allclose(trajectory(case, [0.5, -1.25, 2], gradients)[0][-1], expected, atol=1e-5)


@pytest.mark.parametrize(
    "name", ["sgd_lazy", "sgd_not_lazy", "adam_lazy", "adam_not_lazy", "adagrad", "ftrl"]
)
def test_row_sparse(name):
    reference = mxnet()["row_sparse"]
    start, gradients = start_and_gradients(np.float32)
    sparse = [
        nn.RowSparse(rows, gradient.reshape(3, 2)[rows], (3, 2))
        for rows, gradient in zip(reference["rows"], gradients, strict=True)
    ]
    weights, _ = trajectory(reference["cases"][name], start.reshape(3, 2), sparse)
    assert_allclose(weights[-1], reference["cases"][name]["final"], rtol=0, atol=1e-5)


@pytest.mark.parametrize("name", ["sgd", "nag", "lbsgd"])
def test_multi_precision(name):
    case = mxnet()["multi_precision"]["cases"][name]
    weights, optimizer = trajectory(case, *start_and_gradients(np.float16))
    [slots] = optimizer.state_dict()["slots"]
    assert_array_equal(weights[-1], np.array(case["final"], np.float16), strict=True)
    assert_allclose(slots["master"], case["final_master"], rtol=0, atol=1e-5)
    assert slots["velocity"].dtype == np.float32


def test_lrn():
    reference, names = mxnet()["lrn"], {"nsize": "size", "knorm": "k"}
    x = leaf(np.array(reference["x"], np.float32))
    for case in reference["cases"]:
        y = nn.lrn(x, **{names.get(name, name): value for name, value in case["kwargs"].items()})
        assert_allclose(y, case["y"], rtol=0, atol=1e-5)
        assert_allclose(nn.grad(y, x, [reference["dy"]])[0], case["dx"], rtol=0, atol=1e-5)


@pytest.mark.parametrize("width", [4, 5])
def test_bilinear(width):
    expected = mxnet()["bilinear"]["kernels"][f"{width}x{width}"]
    assert_allclose(nn.init.bilinear((1, 1, width, width))[0, 0], expected, rtol=1e-6)


def test_batches():
    for case in mxnet()["ndarray_iter"]["cases"]:
        rows, handle = np.arange(case["num_data"]), case["last_batch_handle"]
        batches = nn.BatchIterator(rows, None, case["batch_size"], last_batch_handle=handle)
        for epoch, pads in zip(case["epochs"], case["pad"], strict=True):
            found = [(batch.data["data"].tolist(), batch.pad) for batch in batches]
            assert found == list(zip(epoch, pads, strict=True))
            batches.reset()


@pytest.mark.parametrize("mode", ["lstm", "gru"])
def test_fused_weights(mode):
    case = mxnet()["fused_rnn"]["cases"][mode]
    layout = (mode, case["num_hidden"], case["num_layers"], case["bidirectional"], case["prefix"])
    fused = {f"{case['prefix']}parameters": np.arange(case["size"])}
    assert_same_arrays(nn.unpack_fused(fused, *layout), case["unpacked"])
    assert_same_arrays(nn.pack_fused(case["unpacked"], *layout), fused)


@pytest.mark.parametrize("mode", ["lstm", "gru"])
def test_per_gate_weights(mode):
    case = mxnet()["per_gate_rnn"]["cases"][mode]
    cells = {case["prefix"]: CELLS[mode](3, case["num_hidden"])}
    assert_same_arrays(nn.unpack_gates(case["packed"], cells), case["unpacked"])
    assert_same_arrays(nn.pack_gates(case["unpacked"], cells), case["packed"])


def test_accuracy():
    """MXNet's cross-entropy has another floor, and its MSE weighs batches instead of samples."""
    reference, accuracy = mxnet()["metrics"], nn.metrics.Accuracy()
    accuracy.update(reference["labels"], reference["probs"])
    assert accuracy.get() == reference["results"]["accuracy"]


def test_the_sample_file_loads_and_is_written_back_byte_for_byte(tmp_path):
    sample, entries = shared_file("mxnet_sample.params"), mxnet()["params_file"]["entries"]
    arrays = nn.load_arrays(sample)
    assert list(arrays) == [entry["name"] for entry in entries]
    for entry in entries:
        expected = np.array(entry["values"], entry["dtype"])
        assert_array_equal(arrays[entry["name"]], expected, strict=True)
    nn.save_arrays(tmp_path / "sample-0001.params", arrays)
    assert (tmp_path / "sample-0001.params").read_bytes() == sample.read_bytes()
    assert "block:0_weight" in nn.load_params(tmp_path / "sample", 1)[0]
