"""Tune an SVM on digits, test it, and save the model and a heat map of the search.

The files go to the folder given as an argument, or else to the current one. The heat map needs
matplotlib.
"""

import sys
from pathlib import Path

import joblib
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from mltk.model_selection import SVMSearchCV
from mltk.plot import SearchHeatMapDisplay
from mltk.svm import SVC


def main(folder: Path) -> None:
    X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
    model = make_pipeline(MinMaxScaler((-1, 1)), SVC())
    search = SVMSearchCV(model, strategy="adaptive", n_jobs=-1, random_state=0, verbose=1)
    search.fit(X, y)
    print(f"Best: {search.best_params_}, with {search.best_score_:.2%} in cross-validation.")
    print(f"On the test rows: {search.score(X_test, y_test):.2%}.")

    joblib.dump(search.best_estimator_, folder / "digits.joblib")
    SearchHeatMapDisplay.from_search(search).figure_.savefig(folder / "heat-map.png")
    print(f"Wrote digits.joblib and heat-map.png to {folder.resolve()}.")


if __name__ == "__main__":
    main(Path(*sys.argv[1:2]))
