"""Race mltk.nn against its peers: LRN against PyTorch, NeuralClassifier against MLPClassifier.

The contestants take turns, and each one's best time counts. Run nothing else meanwhile.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mltk import nn

EPOCHS = 200


def race(title: str, contestants: dict[str, Callable[[], object]], repeat: int) -> list:
    """Print the times, with the peer's as a multiple of mltk's, and return the last results."""
    best, results = dict.fromkeys(contestants, np.inf), {}
    for _ in range(repeat):
        for name, run in contestants.items():
            start = time.perf_counter()
            results[name] = run()
            best[name] = min(best[name], time.perf_counter() - start)
    ours, theirs = best.values()
    times = ", ".join(f"{name} {seconds:.3f} s" for name, seconds in best.items())
    print(f"{title}: {times}, ratio {theirs / ours:.2f}")
    return list(results.values())


def race_lrn(repeat: int) -> None:
    if find_spec("torch") is None:
        print("Skipping LRN: PyTorch is not installed. Run: pip install '.[torch]'")
        return
    import torch

    x, dy = np.random.default_rng(0).standard_normal((2, 32, 96, 55, 55), np.float32)
    ours, theirs = nn.Tensor(x, requires_grad=True), torch.tensor(x, requires_grad=True)

    def with_mltk() -> np.ndarray:
        ours.grad = None
        nn.lrn(ours, 5).backward(dy)
        return ours.grad.data

    def with_torch() -> np.ndarray:
        theirs.grad = None
        torch.nn.functional.local_response_norm(theirs, 5, k=2).backward(torch.from_numpy(dy))
        return theirs.grad.numpy()

    title = f"LRN forward and backward, {x.shape} float32"
    peer = f"PyTorch on {torch.get_num_threads()} threads"
    gradients = race(title, {"mltk": with_mltk, peer: with_torch}, repeat)
    print(f"  The gradients differ by at most {abs(np.subtract(*gradients)).max():.1e}.")


def race_perceptron(repeat: int) -> None:
    X, y = load_digits(return_X_y=True)
    models = {
        "NeuralClassifier": nn.NeuralClassifier(epochs=EPOCHS, random_state=0),
        "MLPClassifier": MLPClassifier(max_iter=EPOCHS, n_iter_no_change=EPOCHS, random_state=0),
    }
    warnings.simplefilter("ignore", ConvergenceWarning)  # running every epoch is the point
    for dtype in ("float64", "float32"):
        scaled = StandardScaler().fit_transform(X).astype(dtype)
        fits = {name: lambda m=model, X=scaled: m.fit(X, y) for name, model in models.items()}
        fitted = race(f"Digits, 100 hidden units, {EPOCHS} epochs, {dtype}", fits, repeat)
        assert all(model.n_iter_ == EPOCHS for model in fitted)
    for name, model in models.items():
        score = cross_val_score(make_pipeline(StandardScaler(), model), X, y, cv=3).mean()
        print(f"  {name} scores {score:.4f} with cv=3.")


if __name__ == "__main__":
    races = {"lrn": race_lrn, "perceptron": race_perceptron}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=races)
    parser.add_argument("--repeat", type=int, default=3, help="runs, of which the best counts")
    args = parser.parse_args()
    for name in [args.only] if args.only else races:
        races[name](args.repeat)
