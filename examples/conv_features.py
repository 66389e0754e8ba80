"""Train a small convolutional network with LRN on digits, then give its features to an SVC."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from mltk import nn
from mltk.svm import SVC


def trained_network(images: np.ndarray, labels: np.ndarray) -> nn.Sequential:
    rng = np.random.default_rng(0)
    network = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.relu,
        nn.LRN(5, alpha=1.0),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.relu,
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 2 * 2, 10),
    ).initialize(rng)
    batches = nn.BatchIterator(images, labels, batch_size=32, shuffle=True, rng=rng)
    optimizer = nn.optim.Adam(network.parameters(), lr=0.01)
    nn.fit(network, batches, num_epoch=10, optimizer=optimizer, progress_bar=True)
    return network


def main() -> None:
    digits = load_digits()
    images = (digits.images[:, None] / 16).astype(np.float32)  # (samples, channels, height, width)
    train, test, y, y_test = train_test_split(images, digits.target, random_state=0)

    network = trained_network(train, y)
    guesses = nn.predict(network, test).argmax(axis=1)
    print(f"Accuracy of the network: {np.mean(guesses == y_test):.2%}")

    extractor = network[:-1]  # everything before the last layer
    svc = SVC(C=10).fit(nn.predict(extractor, train), y)
    print(
        f"Accuracy of an SVC on its features: {svc.score(nn.predict(extractor, test), y_test):.2%}"
    )


if __name__ == "__main__":
    main()
