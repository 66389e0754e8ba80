"""The models behind tests/stored/nn. Run this file with a new folder's path to store them there.

Stored files are never rewritten: every later version must read them. When a format changes, add a
folder beside the old ones.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np

from mltk import nn

X = np.sin(np.arange(12 * 16.0) ** 2).reshape(12, 16).astype(np.float32)
y = np.arange(12) % 3
LABELS = np.c_[y == 0, y < 2]


class Reader(nn.Module):
    def __init__(self):
        self.scale = nn.Tensor(np.float32(0.5))
        self.cell = nn.GRUCell(2, 2)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(2, 3))

    def forward(self, x):
        return self.head(self.cell.unroll(self.scale * x.reshape(len(x), -1, 2))[1][0])


def new_run():
    network = Reader()
    optimizer = nn.optim.Adam(network.parameters(), lr=0.05)
    return network, optimizer, nn.BatchIterator(X, y, 5, True, "roll_over", rng=0)


def store(folder):
    folder.mkdir()
    convolutional = nn.Sequential(
        *(nn.Reshape(1, 4, 4), nn.Conv2d(1, 3, 2), nn.relu, nn.LRN(3, alpha=1)),
        *(nn.MaxPool2d(2, 1), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(3, 3)),
    )
    options = {"epochs": 20, "learning_rate": 0.05, "random_state": 0}
    classifier = nn.NeuralClassifier(network=convolutional, **options).fit(X, y)
    regressor = nn.NeuralRegressor(3, "tanh", **options).fit(X, 10 * y)
    expected = {"classifier": classifier.predict_proba(X), "regressor": regressor.predict(X)}
    multilabel = nn.NeuralClassifier(3, alpha=0.1, class_weight=[{1: 2}, {}], **options)
    expected["multilabel"] = multilabel.fit(X, LABELS).predict_proba(X)
    models = {"classifier": classifier, "regressor": regressor, "multilabel": multilabel}
    for name, model in models.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
    expected["continued"] = multilabel.partial_fit(X, LABELS).predict_proba(X)

    network, optimizer, batches = new_run()
    nn.fit(network, batches, 1, optimizer=optimizer, initializer=nn.init.xavier, rng=0)
    nn.save_checkpoint(folder / "run", 1, network, optimizer, batches)
    expected["checkpoint"] = nn.predict(network, X)
    nn.fit(network, batches, 2, optimizer=optimizer, begin_epoch=1)
    expected["resumed"] = nn.predict(network, X)
    rounded = {name: values.astype(float).round(7).tolist() for name, values in expected.items()}
    (folder / "expected.json").write_text(json.dumps(rounded) + "\n")


if __name__ == "__main__":
    store(Path(sys.argv[1]))
