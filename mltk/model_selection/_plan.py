"""Group a search's candidates by the work that they can share."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._solvers import KERNELS
from ..svm import ESTIMATORS, KernelSVM

Parameters: TypeAlias = Mapping[str, Any]

# From "A Practical Guide to Support Vector Classification" (Hsu, Chang and Lin).
GUIDE_C = [2.0**power for power in range(-5, 16, 2)]
GUIDE_GAMMA = [2.0**power for power in range(-15, 4, 2)]


@dataclass(frozen=True)
class CPath:
    """Candidates that differ only in the last step's C, in rising order. Often there is one."""

    estimator: Any  # the first candidate's last step
    candidates: list[int]
    Cs: list[Any]  # [None] for a single candidate that is fitted as it stands

    @property
    def kernel(self) -> tuple[Any, ...]:
        """Sorts paths by kernel, with the largest gamma, usually the slowest, first."""
        kind, gamma, *others = (
            getattr(self.estimator, name, "") for name in ("kernel", "gamma", "degree", "coef0")
        )
        return str(kind), -gamma if isinstance(gamma, Real) else 0, str(gamma), str(others)


@dataclass(frozen=True)
class CandidateGroup:
    """The candidates that have the same preprocessing: everything around the last step."""

    estimator: Any  # one of the candidates, whole
    last_name: str  # the parameter that holds the last step; empty if there is no preprocessing
    is_pairwise: bool  # whether X is a kernel matrix
    paths: list[CPath]

    @property
    def n_candidates(self) -> int:
        return sum(len(path.candidates) for path in self.paths)


def is_own_svm(estimator: object) -> bool:
    """Whether the search may train without calling `fit`, which a subclass may have changed."""
    return type(estimator) in ESTIMATORS.values()


def last_step(estimator: Any, in_subclasses: bool = False) -> tuple[str, Any]:
    """The innermost last step of nested pipelines, and the parameter name that reaches it.

    By default a subclass of Pipeline counts as a step, as it may pass its data on differently.
    """
    names = []
    while type(estimator) is Pipeline or (in_subclasses and isinstance(estimator, Pipeline)):
        if not estimator.steps or not hasattr(estimator.steps[-1][1], "fit"):
            break
        name, estimator = estimator.steps[-1]
        names.append(name)
    return "__".join(names), estimator


def nested_name(*names: str) -> str:
    """The name of a parameter of a parameter, as `set_params` takes it."""
    return "__".join(filter(None, names))


def default_grid(estimator: BaseEstimator) -> dict[str, list[float]]:
    """The guide's values for C and gamma, as far as the SVM has them."""
    name, svm = last_step(estimator, in_subclasses=True)
    _require_svm([svm])
    grid = {}
    if hasattr(svm, "C"):
        grid[nested_name(name, "C")] = GUIDE_C
    if svm.kernel in KERNELS and "gamma" in KERNELS[svm.kernel].parameters:
        grid[nested_name(name, "gamma")] = GUIDE_GAMMA
    if not grid:
        raise ValueError(
            f"The default grid is over C and gamma, and {type(svm).__name__} with "
            f"kernel={svm.kernel!r} has neither. Pass a param_grid."
        )
    return grid


def with_parameters(estimator: Any, parameters: Parameters) -> Any:
    """An unfitted copy. Parameters may be estimators themselves, so they are copied too."""
    estimator = clone(estimator, safe=False)
    return estimator.set_params(**clone(dict(parameters), safe=False)) if parameters else estimator


def plan(estimator: BaseEstimator, candidates: Mapping[int, Parameters]) -> list[CandidateGroup]:
    """Group numbered candidates. Unknown parameter names raise here, before any work is done."""
    # With metadata routing, the last step's requests decide what the other steps receive.
    is_routing = get_config()["enable_metadata_routing"]
    groups: dict[Hashable, CandidateGroup] = {}
    for indices, Cs in _paths(estimator, candidates):
        whole = with_parameters(estimator, candidates[indices[0]])
        name, last = last_step(whole)
        preprocessing = {
            key: value
            for key, value in candidates[indices[0]].items()
            if name and not key.startswith(f"{name}__") and (key != name or is_routing)
        }
        is_pairwise = isinstance(whole, BaseEstimator) and get_tags(whole).input_tags.pairwise
        group = CandidateGroup(whole, name, is_pairwise, [])
        group = groups.setdefault((_identity(preprocessing), name, is_pairwise), group)
        group.paths.append(CPath(last, indices, Cs))
    for group in groups.values():
        group.paths.sort(key=lambda path: path.kernel)
    paths = [path for group in groups.values() for path in group.paths]
    _require_svm([last_step(path.estimator, in_subclasses=True)[1] for path in paths])
    return list(groups.values())


def _paths(
    estimator: BaseEstimator, candidates: Mapping[int, Parameters]
) -> list[tuple[list[int], list[Any]]]:
    """The candidates of each path, and their values of C."""
    C_names: dict[Hashable, str] = {}
    paths = defaultdict(list)
    for index, candidate in candidates.items():
        # Building an estimator is slow, and only values that are not numbers can replace a step.
        steps = {key: value for key, value in candidate.items() if not isinstance(value, Real)}
        if (key := _identity(steps)) not in C_names:
            name, last = last_step(with_parameters(estimator, steps))
            C_names[key] = nested_name(name, "C") if is_own_svm(last) else ""
        others = dict(candidate)
        C = others.pop(C_names[key], None)
        paths[_identity(others) if isinstance(C, Real) and float(C) > 0 else index].append(
            (C, index)
        )
    return [
        ([index for _, index in path], [None] if isinstance(key, int) else [C for C, _ in path])
        for key, path in zip(paths, map(sorted, paths.values()), strict=True)
    ]


def _identity(parameters: Parameters) -> Hashable:
    """Equal only if the parameters surely are. 1 and 1.0 differ, as they do to many estimators."""
    return frozenset(
        (key, type(value), value if isinstance(value, str | Real) else id(value))
        for key, value in parameters.items()
    )


def _require_svm(last_steps: Sequence[object]) -> None:
    if not any(isinstance(step, KernelSVM) for step in last_steps):
        kinds = sorted({f"{type(step).__module__}.{type(step).__name__}" for step in last_steps})
        raise TypeError(
            "SVMSearchCV needs an estimator from mltk.svm, bare or as the last step of a Pipeline. "
            f"Got {', '.join(kinds)}. For other estimators, use scikit-learn's GridSearchCV."
        )
