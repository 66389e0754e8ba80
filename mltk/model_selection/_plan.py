"""Sort a grid's candidates by the work that they can share."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

from sklearn import get_config
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from ..svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from ..svm._base import BaseSVM

Parameters: TypeAlias = Mapping[str, Any]

# From "A Practical Guide to Support Vector Classification" (Hsu, Chang and Lin).
GUIDE_C = [2.0**power for power in range(-5, 16, 2)]
GUIDE_GAMMA = [2.0**power for power in range(-15, 4, 2)]


@dataclass(frozen=True)
class Walk:
    """Candidates whose last steps differ only in C, which rises. Often there is just one."""

    estimator: BaseEstimator  # the first one's last step
    candidates: list[int]
    later_C: list[float]

    @property
    def kernel(self) -> tuple[Any, ...]:
        """Sorts the walks by kernel, with the largest gamma, usually the slowest, first."""
        kind, gamma, *others = (
            getattr(self.estimator, name, "") for name in ("kernel", "gamma", "degree", "coef0")
        )
        return str(kind), -gamma if isinstance(gamma, Real) else 0, str(gamma), str(others)


@dataclass(frozen=True)
class Setting:
    """The candidates that agree on everything before the last step."""

    estimator: BaseEstimator  # the whole, with those parameters set
    has_earlier_steps: bool
    walks: list[Walk]

    @property
    def n_candidates(self) -> int:
        return sum(len(walk.candidates) for walk in self.walks)


def is_own_svm(estimator: object) -> bool:
    """Whether the search may go round `fit`, which a subclass could have changed."""
    return type(estimator) in (SVC, NuSVC, SVR, NuSVR, OneClassSVM)


def last_step(estimator: Any) -> tuple[str, Any]:
    """The innermost last step, and what the names of its parameters start with."""
    prefix = ""
    while isinstance(estimator, Pipeline) and estimator.steps:
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def default_grid(estimator: BaseEstimator) -> dict[str, list[float]]:
    """The guide's values for C and gamma, as far as the SVM has them."""
    prefix, svm = last_step(estimator)
    _require_svm([svm])
    grid = {}
    if hasattr(svm, "C"):
        grid[f"{prefix}C"] = GUIDE_C
    if svm.kernel in ("poly", "rbf", "sigmoid"):
        grid[f"{prefix}gamma"] = GUIDE_GAMMA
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


def plan(estimator: BaseEstimator, candidates: Sequence[Parameters]) -> list[Setting]:
    """Group the candidates. Unknown parameter names raise here, before any work is done."""
    # A subclass of Pipeline may pass its data on differently, as those with resampling steps do.
    if type(estimator) is Pipeline and not any("steps" in each for each in candidates):
        settings = _pipeline_settings(estimator, candidates)
    else:
        settings = [Setting(estimator, False, _walks(estimator, dict(enumerate(candidates))))]
    _require_svm([last_step(walk.estimator)[1] for each in settings for walk in each.walks])
    return settings


def _pipeline_settings(pipeline: Pipeline, candidates: Sequence[Parameters]) -> list[Setting]:
    name = pipeline.steps[-1][0]
    # With routing, the last step's requests decide what the pipeline does with its metadata.
    is_routing = get_config()["enable_metadata_routing"]
    earlier: dict[Hashable, Parameters] = {}
    last: dict[Hashable, dict[int, Parameters]] = defaultdict(dict)
    for index, candidate in enumerate(candidates):
        own = {
            key: value
            for key, value in candidate.items()
            if key.startswith(f"{name}__") or (key == name and not is_routing)
        }
        others = {key: value for key, value in candidate.items() if key not in own}
        earlier[_identity(others)] = others
        last[_identity(others)][index] = own
    settings = []
    for key, parameters in earlier.items():
        whole = with_parameters(pipeline, parameters)
        walks = _walks(Pipeline(whole.steps[-1:]), last[key], step=name)
        settings.append(Setting(whole, True, walks))
    return settings


def _walks(
    estimator: BaseEstimator, candidates: Mapping[int, Parameters], step: str | None = None
) -> list[Walk]:
    """The walks of the estimator itself or, if it is a pipeline, of its only `step`."""
    C = f"{step}__C" if step else "C"
    alike = defaultdict(list)
    for index, candidate in candidates.items():
        is_step = isinstance(candidate.get(C), Real) and candidate[C] > 0
        others = {key: value for key, value in candidate.items() if key != C}
        alike[_identity(others) if is_step else index].append(index)

    def build(index: int) -> BaseEstimator:
        built = with_parameters(estimator, candidates[index])
        return built.steps[-1][1] if step else built

    walks = []
    for indices in alike.values():
        indices.sort(key=lambda index: candidates[index].get(C, 0))
        first = build(indices[0])
        if is_own_svm(first):
            walks.append(Walk(first, indices, [candidates[index][C] for index in indices[1:]]))
        else:
            walks += [Walk(build(index), [index], []) for index in indices]
    return sorted(walks, key=lambda walk: walk.kernel)


def _identity(parameters: Parameters) -> Hashable:
    """Equal only if the parameters surely are. 1 and 1.0 differ, as they do to many estimators."""
    return frozenset(
        (key, type(value), value if isinstance(value, str | Real) else id(value))
        for key, value in parameters.items()
    )


def _require_svm(last_steps: Sequence[object]) -> None:
    if not any(isinstance(step, BaseSVM) for step in last_steps):
        kinds = sorted({f"{type(step).__module__}.{type(step).__name__}" for step in last_steps})
        raise TypeError(
            "SVMSearchCV needs an estimator from mltk.svm, bare or as the last step of a Pipeline. "
            f"Got {', '.join(kinds)}. For other estimators, use scikit-learn's GridSearchCV."
        )
