"""The grid and random strategies: score a list of candidates on every split."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ._data import Split
from ._pipelines import nested_name
from ._plan import Parameters, find_svm, plan, tunable
from ._report import Record, Trials
from ._run import Runner
from ._score import Scoring
from ._task import SplitTask

# From "A Practical Guide to Support Vector Classification" (Hsu, Chang and Lin).
GUIDE = {
    "C": [2.0**power for power in range(-5, 16, 2)],
    "gamma": [2.0**power for power in range(-15, 4, 2)],
}


def default_grid(estimator: Any) -> dict[str, list[float]]:
    """The guide's values for C and gamma, as far as the SVM has them."""
    name, svm = find_svm(estimator)
    if not (names := [each for each in tunable(svm) if each in GUIDE]):
        raise ValueError(
            f"The default grid is over C and gamma, and {type(svm).__name__} with "
            f"kernel={svm.kernel!r} has neither. Pass a param_grid."
        )
    return {nested_name(name, each): GUIDE[each] for each in names}


def grid_search(
    estimator: Any,
    candidates: Sequence[Parameters],
    splits: Sequence[Split],
    scoring: Scoring,
    runner: Runner,
) -> Trials:
    """Score the candidates. If time runs out, all that are listed have had the same splits."""
    groups = plan(estimator, dict(enumerate(candidates)))
    n_rows = max(len(split.train) for split in splits)
    runner.progress.expect([(n_rows, len(candidates) * len(splits))], is_exact=True)
    runner.progress.start_stage(0)
    if runner.deadline is None:
        tasks = [SplitTask(g, split, g.paths, scoring) for g in groups for split in splits]
        return Trials(candidates, runner.run(tasks))
    for group in groups:  # the middle of a range of gamma is likelier to win than its ends
        middle = group.paths[len(group.paths) // 2].gamma or 1
        group.paths.sort(key=lambda path: max(path.gamma / middle, middle / (path.gamma or middle)))
    records: list[Record] = []
    for split in splits:
        found = runner.run([SplitTask(group, split, group.paths, scoring) for group in groups])
        if len(found) < len(candidates):
            records = records or found
            tried = {old: new for new, old in enumerate(sorted({r.candidate for r in records}))}
            records = [replace(record, candidate=tried[record.candidate]) for record in records]
            return Trials([candidates[k] for k in tried], records, n_rows=[n_rows] * len(tried))
        records += found
    return Trials(candidates, records)
