"""Group candidates by the work that they can share."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, TypeAlias

from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from .._solvers import KERNELS
from ..svm import ESTIMATORS, KernelSVM, LinearSVM
from ._pipelines import innermost, last_step, nested_name

Parameters: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class CPath:
    """Candidates that differ only in the SVM's C, in rising order. Often there is one."""

    estimator: Any  # the first candidate's last step
    candidates: list[int]
    Cs: list[Any]  # [None] for a single candidate that is fitted as it stands

    def tail(self, position: int) -> Self:
        """The path from this position on."""
        return replace(self, candidates=self.candidates[position:], Cs=self.Cs[position:])

    def estimator_with(self, C: Any) -> Any:
        """An unfitted last step for one of the `Cs`."""
        name = nested_name(innermost(self.estimator)[0], "C")
        return with_parameters(self.estimator, {} if C is None else {name: C})

    @property
    def gamma(self) -> float:
        """The SVM's gamma if it is a number, and otherwise zero."""
        gamma = getattr(innermost(self.estimator)[1], "gamma", 0)
        return float(gamma) if isinstance(gamma, Real) else 0


@dataclass(frozen=True)
class CandidateGroup:
    """The candidates that have the same preprocessing: everything around the last step."""

    key: Hashable  # equal for groups with the same preprocessing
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


def find_svm(estimator: Any) -> tuple[str, Any]:
    """The SVM whose parameters are searched by default, and the name that reaches it."""
    name, svm = innermost(estimator)
    if not isinstance(svm, KernelSVM | LinearSVM):
        raise TypeError(
            "Without a param_grid, SVMSearchCV needs an estimator from mltk.svm: bare, at the end "
            f"of a Pipeline, or in a wrapper. Got {type(svm).__module__}.{type(svm).__name__}."
        )
    return name, svm


def tunable(svm: Any) -> list[str]:
    """The parameters that matter most. NuSVR's nu changes its size more than its score."""
    names = ["C" if hasattr(svm, "C") else "nu", *["epsilon"] * hasattr(svm, "epsilon")]
    kernel = getattr(svm, "kernel", None)
    if isinstance(kernel, str) and kernel in KERNELS and "gamma" in KERNELS[kernel].parameters:
        names.append("gamma")
    return names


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
        parameters = candidates[indices[0]]
        whole = with_parameters(estimator, parameters)
        name, last = last_step(whole)
        inside = f"{name}__" if name else ""
        preprocessing = {k: value for k, value in parameters.items() if not k.startswith(inside)}
        if not is_routing:
            preprocessing.pop(name, None)
        is_pairwise = isinstance(whole, BaseEstimator) and get_tags(whole).input_tags.pairwise
        key = _identity(preprocessing), name, is_pairwise
        group = groups.setdefault(key, CandidateGroup(key, whole, name, is_pairwise, []))
        group.paths.append(CPath(last, indices, Cs))
    for group in groups.values():  # the slowest paths go first, so that workers finish together
        group.paths.sort(key=lambda path: -path.gamma)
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
            C_names[key] = nested_name(innermost(with_parameters(estimator, steps))[0], "C")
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
    """A key that only equal parameters share. 1 and 1.0 differ, as they do to many estimators."""
    return frozenset(
        (key, type(value), value if isinstance(value, str | Real) else id(value))
        for key, value in parameters.items()
    )
