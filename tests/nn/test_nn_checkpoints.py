import pickle
import random
import shutil

import numpy as np
import pytest
from fuzzing import fuzz_rounds, mutated, with_an_odd_value
from nn_cases import OPTIMIZERS
from nn_stored import Reader
from nn_support import assert_same_arrays, blobs

from mltk import nn
from mltk.nn._training import state_file

X, y = blobs(10)


def new_run(name="Adam", seed=0):
    network = Reader()
    batches = nn.BatchIterator(X, y, 4, True, "roll_over", rng=seed)
    return network, OPTIMIZERS[name](network.parameters()), batches


def train(run, epochs, **options):
    network, optimizer, batches = run
    return nn.fit(network, batches, epochs, optimizer=optimizer, **options)


@pytest.fixture
def prefix(tmp_path):
    train(new_run(), 2, rng=0, epoch_callbacks=nn.Checkpoint(tmp_path / "run"))
    return tmp_path / "run"


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_resumed_training_equals_unbroken_training(tmp_path, name):
    unbroken, resumed = new_run(name), new_run(name, seed=1)
    history = train(unbroken, 3, rng=0, epoch_callbacks=nn.Checkpoint(tmp_path / "run"))
    nn.load_checkpoint(tmp_path / "run", 1, *resumed)
    assert train(resumed, 3, begin_epoch=1)["loss"] == history["loss"][1:]
    assert_same_arrays(resumed[0].state_dict(), unbroken[0].state_dict())


@pytest.mark.parametrize(("period", "saved"), [(0, [1, 2, 3]), (2, [2])])
def test_the_period_counts_finished_epochs(tmp_path, period, saved):
    train(new_run(), 3, rng=0, epoch_callbacks=nn.Checkpoint(tmp_path / "run", period))
    expected = [f"run-{epoch:04d}.{kind}" for epoch in saved for kind in ("params", "states")]
    assert sorted(path.name for path in tmp_path.iterdir()) == expected


def test_cells_are_saved_by_gate_and_the_weights_load_alone(prefix):
    parameters, auxiliary = nn.load_params(prefix, 1)
    assert parameters["cell.i2h_z_weight"].shape == (2, 2)
    assert auxiliary == {"scale": 0.5}
    prefix.with_name("run-0001.states").unlink()
    network = Reader()
    nn.load_checkpoint(prefix, 1, network)
    assert (network.cell.i2h_weight[2:4] == parameters["cell.i2h_z_weight"]).all()


@pytest.mark.parametrize("name", ["weight", "other:weight"])
def test_a_key_needs_a_known_prefix(tmp_path, name):
    nn.save_arrays(tmp_path / "run-0001.params", {name: np.ones(1)})
    with pytest.raises(ValueError, match="arg: or aux:"):
        nn.load_params(tmp_path / "run", 1)


def test_a_newer_format_is_refused(prefix, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(state_file, "VERSION", state_file.VERSION + 1)
        nn.save_checkpoint(prefix, 1, Reader().initialize(0))
    with pytest.raises(ValueError, match=r"format version 2.*Upgrade"):
        nn.load_checkpoint(prefix, 1, *new_run())


@pytest.mark.parametrize(
    ("source", "message"), [("0002.states", "other weights"), ("0001.params", "no training state")]
)
def test_a_foreign_state_file_is_refused(prefix, source, message):
    shutil.copy(f"{prefix}-{source}", f"{prefix}-0001.states")
    with pytest.raises(ValueError, match=message):
        nn.load_checkpoint(prefix, 1, *new_run())


def damaged(state):
    """Yield the state with each part in turn replaced by things that do not belong there."""
    yield from (None, -1, "text", [[]], np.ones((2, 1)), nn.RowSparse([], [], (2**50,)))
    if isinstance(state, dict):
        for key in state:
            yield from (state | {key: part} for part in damaged(state[key]))
    elif isinstance(state, list) and state:
        yield from ([part, *state[1:]] for part in damaged(state[0]))


@pytest.mark.parametrize("name", ["NAdam", "LBFGS"])
def test_a_damaged_state_raises_only_value_errors(tmp_path, name):
    run, path, refused = new_run(name), tmp_path / "run-0001.states", 0
    train(run, 1, rng=0, epoch_callbacks=nn.Checkpoint(tmp_path / "run"))
    for state in damaged(state_file.load_state(path)):
        state_file.save_state(path, state)
        try:
            nn.load_checkpoint(tmp_path / "run", 1, *run)
        except ValueError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("name", ["NAdam", "SGLD", "LBSGD", "LBFGS"])
@pytest.mark.fuzz
def test_a_mutated_state_changes_nothing_or_trains_on(tmp_path, name):
    path = tmp_path / "run-0001.states"
    train(new_run(name), 1, rng=0, epoch_callbacks=nn.Checkpoint(tmp_path / "run"))
    original, arrays = path.read_bytes(), nn.load_arrays(path)
    rounds = fuzz_rounds(80)
    rng, refused = random.Random(f"{name} {rounds}"), 0
    for _ in range(rounds):
        if rng.random() < 0.5:
            path.write_bytes(mutated(original, rng))
        else:
            nn.save_arrays(path, arrays | {"header": with_an_odd_value(arrays["header"], rng)})
        run = new_run(name)
        before = pickle.dumps(run)
        try:
            nn.load_checkpoint(tmp_path / "run", 1, *run)
        except ValueError:
            refused += 1
            assert pickle.dumps(run) == before
            continue
        try:
            train(run, 2, begin_epoch=1, rng=0)
        except ValueError as error:  # damaged moments may well make the weights diverge
            if "lower the learning rate" not in str(error):
                raise
    assert 0 < refused < rounds


def test_a_failed_load_changes_nothing(prefix):
    network, optimizer, _ = new_run()
    before = network.initialize(1).state_dict()
    with pytest.raises(ValueError, match="9 rows"):
        nn.load_checkpoint(prefix, 1, network, optimizer, nn.BatchIterator(X[1:], y[1:]))
    assert_same_arrays(network.state_dict(), before)
    assert optimizer.state_dict()["steps"] == 0


def test_a_missing_folder_is_reported_before_training(tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        nn.Checkpoint(tmp_path / "missing" / "run")


def test_a_network_without_weights_is_not_saved(tmp_path):
    with pytest.raises(RuntimeError, match="no weights yet"):
        nn.save_checkpoint(tmp_path / "run", 0, Reader())
    with pytest.raises(RuntimeError, match="no weights yet"):
        Reader().save_parameters(tmp_path / "run.params")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("function", [nn.save_checkpoint, nn.load_checkpoint])
def test_misplaced_arguments_are_named(prefix, function):
    network, optimizer, batches = new_run()
    with pytest.raises(TypeError, match="optimizer must be"):
        function(prefix, 1, network, batches)
    with pytest.raises(TypeError, match="batches must be"):
        function(prefix, 1, network, optimizer, X)
