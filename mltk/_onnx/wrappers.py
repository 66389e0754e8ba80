"""scikit-learn's meta-estimators, whose graphs from skl2onnx often give other labels."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble, model_selection, multiclass, multioutput
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from .columns import Column, by_skl2onnx, columns_of, interpolated, joined, matrix, positions
from .decision import decision_values
from .graph import DOUBLE
from .multiclass import one_vs_rest_scores
from .outputs import BINARY_SIGNS, output_tensors, scores_of, winners_of
from .transformers import inverse_transformed, transformed


class Answers(NamedTuple):
    """An estimator's results, as float64 matrices with the rows of X along the last axis.

    A classifier predicts positions in its `classes`. Two classes get the scores -d and d.
    """

    predicted: Any
    classes: Any = None
    scores: Any = None
    probabilities: Any = None

    @property
    def confidence(self) -> Any:
        """The scores or, failing those, the probabilities, as scikit-learn's wrappers choose."""
        return self.probabilities if self.scores is None else self.scores


def answers(model: Any, X: list[Column]) -> Answers:
    """What a fitted estimator makes of these columns."""
    match model:
        case FrozenEstimator():
            return answers(model.estimator, X)
        case object(best_estimator_=best):
            return answers(best, X)
        case Pipeline():
            return answers(model[-1], transformed(model[:-1], X))
        case object(onnx_predictor=describe):
            return _svm(describe(), X)
        case TransformedTargetRegressor():
            predicted = answers(model.regressor_, X).predicted
            return Answers(inverse_transformed(model.transformer_, predicted))
    return RULES.get(type(model), _other)(model, X)


def _svm(svm: Any, X: list[Column]) -> Answers:
    values = decision_values(svm.model, matrix(X), len(X))
    if svm.is_one_class:
        return Answers(output_tensors(svm, {}, values)[0].T.astype(DOUBLE), scores=values)
    if svm.model.classes is None:
        return Answers(values)
    probabilities = scores_of(svm, values, True) if svm.has_probabilities else None
    predicted = _as_row(winners_of(svm, values))
    return Answers(predicted, svm.model.classes, scores_of(svm, values, False), probabilities)


def _other(model: Any, X: list[Column]) -> Answers:
    if type(model).__name__ == "_ConstantPredictor":  # a label can be the same in every row
        y = 0 * matrix(X[:1]).T + model.y_
        return Answers(y, np.arange(2), y * BINARY_SIGNS, joined([1 - y, y]))
    if not is_classifier(model):
        return Answers(*(matrix(each).T for each in by_skl2onnx(model, X)[:1]))
    options = {} if type(model).__name__ == "LinearSVC" else {"zipmap": False}
    [label], rest = by_skl2onnx(model, X, options)
    shares, scores = matrix(rest).T if hasattr(model, "predict_proba") else None, None
    if hasattr(model, "decision_function"):
        with suppress(ValueError):  # skl2onnx lacks the scores of some classifiers
            _, rest = by_skl2onnx(model, X, options | {"raw_scores": True})
            scores = rest[0].source.astype(DOUBLE).T  # two classes come in one column or in two
            scores = scores.take([-1]) * BINARY_SIGNS if len(model.classes_) == 2 else scores
    return Answers(_as_row(positions(label, model.classes_)), model.classes_, scores, shares)


def _as_row(vector: Any) -> Any:
    return vector.astype(DOUBLE).apply("Flatten", axis=0)


def _most_likely(model: Any, probabilities: Any) -> Answers:
    return Answers(_as_row(probabilities.argmax()), model.classes_, None, probabilities)


def _softmax(logits: Any) -> Any:
    return logits.apply("Softmax", axis=0)


def _one_vs_rest(model: Any, X: list[Column]) -> Answers:
    parts, first = [answers(each, X) for each in model.estimators_], model.estimators_[0]
    scores = joined([p.predicted if p.classes is None else p.confidence.take([1]) for p in parts])
    has_scores, shares = hasattr(first, "decision_function"), None
    if hasattr(model, "predict_proba"):
        shares = joined([each.probabilities.take([1]) for each in parts])
    predicted = (scores > (0 if has_scores else 0.5)).astype(DOUBLE)
    if model.multilabel_:
        return Answers(predicted, np.arange(2), scores if has_scores else None, shares)
    if len(parts) == 1:
        scores = scores * BINARY_SIGNS
        shares = None if shares is None else joined([1 - shares, shares])
    else:
        predicted = _as_row(scores.argmax())
        shares = None if shares is None else shares / shares.sum(axis=0)
    return Answers(predicted, model.classes_, scores if has_scores else None, shares)


def _one_vs_one(model: Any, X: list[Column]) -> Answers:
    subsets = model.pairwise_indices_ or [range(len(X))] * len(model.estimators_)
    parts = [answers(e, [X[j] for j in s]) for e, s in zip(model.estimators_, subsets, strict=True)]
    first_wins = joined([each.predicted for each in parts]) < 1
    values = joined([-each.confidence.take([1]) for each in parts])
    scores = one_vs_rest_scores(values, model.n_classes_, first_wins)
    return Answers(_as_row(scores.argmax()), model.classes_, scores)


def _calibrated(model: Any, X: list[Column]) -> Answers:
    folds = [_calibrated_fold(each, X) for each in model.calibrated_classifiers_]
    return _most_likely(model, sum(folds) / len(folds))


def _calibrated_fold(fold: Any, X: list[Column]) -> Any:
    found, n_classes = answers(fold.estimator, X), len(fold.classes)
    if fold.method == "temperature":
        logits = np.log(found.probabilities + 1e-12) if found.scores is None else found.scores
        return _softmax(logits * fold.calibrators[0].beta_)
    rows = [
        _calibrator(each, found.confidence.take([c + (n_classes == 2)]))
        for c, each in enumerate(fold.calibrators)
    ]
    if n_classes == 2:
        return joined([1 - rows[0], rows[0]])
    shares = (fold.classes[:, None] == found.classes) @ joined(rows)
    is_void = (shares.sum(axis=0) == 0).astype(DOUBLE)  # such a row gets equal probabilities
    return (shares + is_void) / (shares + is_void).sum(axis=0)


def _calibrator(curve: Any, t: Any) -> Any:
    """A sigmoid, or straight lines between an isotonic regression's points."""
    if hasattr(curve, "a_"):
        return 1 / (1 + np.exp(curve.a_ * t + curve.b_))
    return interpolated(t.T, curve.X_thresholds_, curve.y_thresholds_).T


def _thresholded(model: Any, X: list[Column]) -> Answers:
    found = answers(getattr(model, "estimator_", model.estimator), X)
    uses_scores = model.response_method == "decision_function" or found.probabilities is None
    if hasattr(model, "best_threshold_"):
        threshold, positive = model.best_threshold_, model._curve_scorer._get_pos_label()
    else:
        threshold, positive = model.threshold, model.pos_label
    place = int(positive != found.classes[0])
    values = (found.scores if uses_scores else found.probabilities).take([place])
    is_below = values < (0.5 * (not uses_scores) if threshold == "auto" else threshold)
    return found._replace(predicted=abs(place - is_below.astype(DOUBLE)))


def _stacked(model: Any, X: list[Column]) -> Answers:
    features = []
    members = zip(model.estimators_, model.stack_method_, model._n_feature_outs, strict=True)
    for each, method, width in members:
        found = answers(each, X)
        rows = {"predict_proba": found.probabilities, "decision_function": found.scores}.get(method)
        if rows is None:
            features += columns_of(found.predicted.T, 1)
        elif len(found.classes) == 2:
            features.append(Column(rows.T, 1))
        else:
            features += columns_of(rows.T, width)
    final = answers(model.final_estimator_, features + X * model.passthrough)
    return final._replace(classes=getattr(model, "classes_", None))


def _votes(model: Any, parts: list[Answers], weights: Any, is_soft: bool) -> Any:
    """The weighted mean of predictions, or each class's share of the members' votes."""
    total = 0
    for part, weight in zip(parts, weights, strict=False):
        vote = part.predicted
        if part.classes is not None:
            is_chosen = vote == np.arange(len(part.classes))[:, None]
            vote = part.probabilities if is_soft else is_chosen.astype(DOUBLE)
            if len(part.classes) < len(model.classes_):  # a bag's sample can miss a class
                vote = np.eye(len(model.classes_))[:, part.classes] @ vote
        total = total + vote * weight
    return total / np.sum(weights)


def _voting(model: Any, X: list[Column]) -> Answers:
    weights = np.ones(len(model.estimators)) if model.weights is None else np.array(model.weights)
    weights = weights[[each != "drop" for _, each in model.estimators]]
    is_soft = hasattr(model, "predict_proba")
    mean = _votes(model, [answers(each, X) for each in model.estimators_], weights, is_soft)
    if not is_classifier(model):
        return Answers(mean)
    return _most_likely(model, mean)._replace(probabilities=mean if is_soft else None)


def _bagging(model: Any, X: list[Column]) -> Answers:
    members = zip(model.estimators_, model.estimators_features_, strict=True)
    parts = [answers(each, [X[j] for j in subset]) for each, subset in members]
    mean = _votes(model, parts, np.ones(len(parts)), parts[0].probabilities is not None)
    if not is_classifier(model):
        return Answers(mean)
    has_scores = all(p.scores is not None and len(p.classes) == model.n_classes_ for p in parts)
    scores = sum(each.scores for each in parts) / len(parts) if has_scores else None
    return _most_likely(model, mean)._replace(scores=scores)


def _boosted(model: Any, X: list[Column]) -> Answers:
    parts, others = [answers(each, X) for each in model.estimators_], model.n_classes_ - 1
    shares = _votes(model, parts, model.estimator_weights_, is_soft=False)
    scores = shares - (1 - shares) / others
    found = _most_likely(model, _softmax(scores / others))
    return found._replace(scores=2 * scores if others == 1 else scores)


def _per_target(model: Any, X: list[Column]) -> Answers:
    predicted = joined([answers(each, X).predicted for each in model.estimators_])
    if not is_classifier(model):
        return Answers(predicted)
    starts = np.cumsum([0, *map(len, model.classes_[:-1])])
    return Answers(predicted + starts[:, None], np.concatenate(model.classes_))


RULES = {
    multiclass.OneVsRestClassifier: _one_vs_rest,
    multiclass.OneVsOneClassifier: _one_vs_one,
    CalibratedClassifierCV: _calibrated,
    model_selection.FixedThresholdClassifier: _thresholded,
    model_selection.TunedThresholdClassifierCV: _thresholded,
    ensemble.StackingClassifier: _stacked,
    ensemble.StackingRegressor: _stacked,
    ensemble.VotingClassifier: _voting,
    ensemble.VotingRegressor: _voting,
    ensemble.BaggingClassifier: _bagging,
    ensemble.BaggingRegressor: _bagging,
    ensemble.AdaBoostClassifier: _boosted,
    multioutput.MultiOutputClassifier: _per_target,
    multioutput.MultiOutputRegressor: _per_target,
}
