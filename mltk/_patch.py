"""Put mltk's estimators in `sklearn.svm`, for code that cannot change its import.

Only the package's own names change. Pickles name the module that defines a class, so
scikit-learn's still open as scikit-learn's. Nothing is imported before the first call.
"""

import sys
from collections.abc import Iterable
from typing import Any

_originals: dict[str, Any] = {}


def patch_sklearn(name: str | Iterable[str] | None = None, verbose: bool = False) -> None:
    """Make `sklearn.svm` give mltk's estimators, in the whole process.

    Call it before the code that imports them: a name that is already imported keeps its class.

    Parameters
    ----------
    name : str or list of str, optional
        The names to replace, in any case, such as "SVC". By default, all that both modules have.
    verbose : bool, default=False
        Whether to list the names on standard error.

    See Also
    --------
    unpatch_sklearn : Undo this.

    Examples
    --------
    >>> import mltk
    >>> mltk.patch_sklearn()
    >>> from sklearn.svm import SVC
    >>> SVC
    <class 'mltk.svm.SVC'>
    >>> mltk.unpatch_sklearn()
    """
    import sklearn.svm

    chosen = _replacements(name)
    for each, replacement in chosen.items():
        _originals.setdefault(each, getattr(sklearn.svm, each))
        setattr(sklearn.svm, each, replacement)
    if verbose:
        print(f"sklearn.svm now gives mltk's {', '.join(chosen)}.", file=sys.stderr)


def unpatch_sklearn(name: str | Iterable[str] | None = None) -> None:
    """Give `sklearn.svm` its own estimators back. A name that is not patched stays as it is.

    Parameters
    ----------
    name : str or list of str, optional
        The names to restore. By default, all.

    See Also
    --------
    patch_sklearn : Replace them.
    """
    import sklearn.svm

    for each in _replacements(name).keys() & _originals.keys():
        setattr(sklearn.svm, each, _originals[each])
        del _originals[each]


def _replacements(name: str | Iterable[str] | None) -> dict[str, Any]:
    from . import svm

    known = {each.lower(): each for each in svm.__all__ if each != "compress"}
    wanted = list(known if name is None else [name] if isinstance(name, str) else name)
    if unknown := [each for each in wanted if str(each).lower() not in known]:
        raise ValueError(f"mltk has no {unknown[0]!r}. It has {', '.join(known.values())}.")
    return {known[each.lower()]: getattr(svm, known[each.lower()]) for each in wanted}
