"""Export a model to ONNX. The libraries for that are optional, and imported at the first call."""

from typing import Any

from sklearn.base import BaseEstimator


def to_onnx(model: BaseEstimator, X: Any) -> Any:
    """Export a fitted model to ONNX, and check the graph against the model on X.

    Parameters
    ----------
    model : estimator
        An SVM, or a pipeline, search or other meta-estimator around one.
    X : array-like, sparse matrix or data frame
        Rows that the model takes. An array gives the graph one input, "X", of its type. A data
        frame gives one input of shape (n_rows, 1) per column, with that column's name and type.

    Returns
    -------
    graph : onnx.ModelProto
        A classifier's outputs are "label" and, where it has them, "probabilities" or else
        "scores". A regressor's output is "variable", with a column per target.

    Raises
    ------
    ValueError
        If a step cannot be exported, or onnxruntime's results on X are not the model's.

    See Also
    --------
    to_sklearn : Convert to scikit-learn's classes.
    """
    try:
        from .._onnx import checked_graph
    except ImportError as error:  # also from a skl2onnx that does not suit this scikit-learn
        error.add_note("The export needs an extra. In mltk's folder, run: pip install '.[onnx]'")
        raise
    return checked_graph(model, X)
