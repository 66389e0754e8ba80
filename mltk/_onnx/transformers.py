"""scikit-learn's preprocessing of tables, which skl2onnx lacks or computes only in float32."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline

from .columns import Column, by_skl2onnx, columns_of, interpolated, matrix, positions
from .graph import DOUBLE, STRING


def transformed(step: Any, X: list[Column]) -> list[Column]:
    """The columns that `step.transform` gives."""
    if step in (None, "passthrough") or hasattr(step, "fit_resample"):
        return X
    match step:
        case object(onnx_columns=own_rule):  # the command's steps translate themselves
            return own_rule(X)  # type: ignore[no-any-return]
        case FrozenEstimator():
            return transformed(step.estimator, X)
        case Pipeline():
            for _, each in step.steps:
                X = transformed(each, X)
            return X
        case ColumnTransformer():
            chosen = step._transformer_to_input_indices
            parts = [(*each[:2], [X[j] for j in chosen[each[0]]]) for each in step.transformers_]
            return _side_by_side(parts, step.transformer_weights or {})
        case FeatureUnion():
            parts = [(*each, X) for each in step.transformer_list]
            return _side_by_side(parts, step.transformer_weights or {})
        case SimpleImputer():
            return _imputed(step, X)
        case preprocessing.OneHotEncoder():
            return [each for j, column in enumerate(X) for each in _one_hot(step, j, column)]
        case preprocessing.OrdinalEncoder():
            return [_ordinal(step, j, column) for j, column in enumerate(X)]
        case preprocessing.QuantileTransformer(output_distribution="uniform"):
            return [_quantile(step, j, column) for j, column in enumerate(X)]
        case preprocessing.FunctionTransformer():
            return (
                columns_of(_called(step.func, matrix(X), step.kw_args), len(X)) if step.func else X
            )
    return by_skl2onnx(step, X)[0]


def inverse_transformed(step: Any, y: Any) -> Any:
    """What a target's transformer makes of (n_targets, n_rows) predictions."""
    if isinstance(step, preprocessing.FunctionTransformer):
        return _called(step.inverse_func, y.T, step.inv_kw_args).T if step.inverse_func else y
    if type(step).__name__ not in (
        "StandardScaler",
        "MinMaxScaler",
        "MaxAbsScaler",
        "RobustScaler",
    ):
        raise ValueError(f"The inverse of {type(step).__name__} cannot be exported to ONNX.")
    slope = 1 / step.scale_ if isinstance(step, preprocessing.MinMaxScaler) else step.scale_
    offset = step.inverse_transform(np.zeros((1, step.n_features_in_))).T
    return y * np.reshape(1 if slope is None else slope, (-1, 1)) + offset


def _called(function: Any, X: Any, arguments: dict[str, Any] | None) -> Any:
    try:
        return function(X, **arguments or {}).astype(DOUBLE)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{function!r} is Python code, which ONNX cannot hold.") from error


def _side_by_side(parts: list[Any], weights: dict[str, float]) -> list[Column]:
    result = []
    for name, step, X in parts:
        if step != "drop" and X:
            X = transformed(step, X)
            result += columns_of(matrix(X) * weights[name], len(X)) if name in weights else X
    return result


def _imputed(step: Any, X: list[Column]) -> list[Column]:
    fills, blank = step.statistics_, step.missing_values
    filled, flags = [], []
    # Only a table with text has fills of type object, and its columns go one by one.
    for part in np.arange(len(X)).reshape(len(X) if fills.dtype == object else 1, -1):
        if is_text := fills.dtype == object and X[part[0]].is_text:
            x, fill = matrix([X[part[0]]], STRING), np.array(str(fills[part[0]]), object)
            is_missing = (positions(X[part[0]], [blank]).astype(DOUBLE) < 1).apply("Flatten")
        else:
            x, fill = matrix([X[j] for j in part]), fills[part].astype(float)
            is_missing = x == blank if isinstance(blank, Real) and blank == blank else x != x
        filled += columns_of(is_missing.apply("Where", fill, x), len(part), is_text)
        flags += columns_of(is_missing, len(part))
    kept = [each for each, fill in zip(filled, fills, strict=True) if fill == fill]
    return kept + [flags[j] for j in (step.indicator_.features_ if step.add_indicator else [])]


def _quantile(step: Any, j: int, column: Column) -> Column:
    """A value's rank, in the middle of its ties. skl2onnx takes minutes to build this graph."""
    x, quantiles, ranks = matrix([column]), step.quantiles_[:, j], step.references_
    rank = interpolated(x, quantiles, ranks) + interpolated(-x, -quantiles[::-1], ranks[::-1])
    rank = (x == quantiles[-1]).apply("Where", 1.0, rank / 2)
    return Column((x == quantiles[0]).apply("Where", 0.0, rank), 0)


def _codes(step: Any, j: int, categories: Any) -> Any:
    """The number of each category of column j. The infrequent ones share the last number."""
    rare = getattr(step, "infrequent_categories_", [None] * (j + 1))[j]
    rare = set() if rare is None else set(map(str, rare))  # as text, NaN equals itself
    is_common = np.array([str(each) not in rare for each in categories], bool)
    return np.where(is_common, is_common.cumsum() - 1, is_common.sum()).astype(float), bool(rare)


def _looked_up(step: Any, j: int, column: Column, codes: Any, unknown: Any) -> Any:
    """The column's codes. Where the step refuses an unknown value, the graph fails too."""
    table = codes if step.handle_unknown == "error" else np.append(codes, unknown)
    return column.source.graph.constant(table[:, None]).take(positions(column, step.categories_[j]))


def _one_hot(step: Any, j: int, column: Column) -> list[Column]:
    codes, has_rare = _codes(step, j, step.categories_[j])
    kept = np.unique(codes)
    unknown = kept[-1] if has_rare and step.handle_unknown != "ignore" else -1
    if step.drop_idx_ is not None and step.drop_idx_[j] is not None:
        kept = kept[kept != codes[step.drop_idx_[j]]]
    return columns_of(_looked_up(step, j, column, codes, unknown) == kept, len(kept))


def _ordinal(step: Any, j: int, column: Column) -> Column:
    categories = step.categories_[j]
    codes, is_given = (
        np.full(len(categories), step.encoded_missing_value, float),
        categories == categories,
    )
    codes[is_given], _ = _codes(step, j, categories[is_given])
    return Column(_looked_up(step, j, column, codes, step.unknown_value), 0)
