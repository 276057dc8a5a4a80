"""Fraud from location summaries: cluster, then boost, with the settings that are left open cross-validated."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline

from hedgerow.boosting.classifier import AdaBoostClassifier
from hedgerow.boosting.options import LARGEST_SEED
from hedgerow.core import progress
from hedgerow.core.errors import InputError, whole_number
from hedgerow.core.inputs import as_column, factorise
from hedgerow.fraud.clusterer import LocationClusterer, sum_by_cluster
from hedgerow.fraud.places import Map

_FOLDS = 5
_ROUNDS = (100, 400, 1600)
# The sums are a dense table, with a column for each cluster.
_MOST_CLUSTERS_TRIED = 1024


class _Choice(NamedTuple):
    clusters: int
    rounds: int
    algorithm: str


def fit_summaries(
    amounts: Any,
    labels: Any,
    locations: Any,
    *,
    clusters: int | None = None,
    rounds: int | None = None,
    algorithm: str | None = None,
    geographic: bool | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Pipeline:
    """A fitted pipeline of a `LocationClusterer` and an `AdaBoostClassifier` of stumps.

    Given `clusters` and `rounds`, the algorithm is "doubling" unless another is named. Otherwise whatever is left
    as None is chosen by the log loss of five-fold cross-validation.
    """
    seed = whole_number("seed", seed, most=LARGEST_SEED)
    if clusters is not None and rounds is not None:
        choice = _Choice(clusters, rounds, algorithm or "doubling")
    else:
        probe = LocationClusterer(locations, 1, geographic=geographic).fit(amounts)
        search = _Search(probe._amounts(amounts, reset=False), as_column(labels, "labels"), probe.area_, seed, n_jobs)
        choice = search.run(clusters, rounds, algorithm)
    clusterer = LocationClusterer(locations, choice.clusters, geographic=geographic)
    return Pipeline([("clusters", clusterer), ("boosting", _booster(choice, seed, n_jobs))]).fit(amounts, labels)


def _booster(choice: _Choice, seed: int, n_jobs: int | None) -> AdaBoostClassifier:
    return AdaBoostClassifier(
        algorithm=choice.algorithm, n_estimators=choice.rounds, max_leaf_nodes=2, random_state=seed, n_jobs=n_jobs
    )


class _Search:
    """Changes one setting at a time, since the whole grid would take minutes."""

    def __init__(self, amounts: Any, labels: Any, area: Map, seed: int, n_jobs: int | None) -> None:
        classes, self._labels = factorise(labels)
        if len(labels) != amounts.shape[0]:
            raise InputError(f"unequal lengths: {amounts.shape[0]} rows, but {len(labels)} labels")
        if len(classes) < 2 or np.bincount(self._labels).min() < _FOLDS:
            raise InputError(
                f"cross-validation needs {_FOLDS} rows of each of two labels; give the clusters and rounds"
            )
        self._folds = list(StratifiedKFold(_FOLDS, shuffle=True, random_state=seed).split(labels, self._labels))
        self._amounts, self._area, self._seed, self._n_jobs = amounts, area, seed, n_jobs
        self._losses: dict[_Choice, float] = {}

    def run(self, clusters: int | None, rounds: int | None, algorithm: str | None) -> _Choice:
        most = min(len(self._area), _MOST_CLUSTERS_TRIED)
        algorithms = [algorithm] if algorithm else ["real", "samme", *["doubling"] * bool(self._labels.max() == 1)]
        lengths = _ROUNDS if rounds is None else (rounds,)
        best = _Choice(most if clusters is None else clusters, lengths[len(lengths) // 2], algorithms[0])

        def near(choice: _Choice, factors: Iterable[float]) -> _Choice:
            counts = sorted({min(max(round(choice.clusters * factor), 1), most) for factor in factors})
            return self._best(choice._replace(clusters=count) for count in counts) if clusters is None else choice

        best = near(best, 0.5 ** np.arange(most.bit_length()))
        best = near(best, (2**-0.5, 1, 2**0.5))
        best = self._best(_Choice(best.clusters, length, name) for length in lengths for name in algorithms)
        return near(best, (2**-0.25, 1, 2**0.25))

    def _best(self, choices: Iterable[_Choice]) -> _Choice:
        return min(choices, key=self._loss)

    def _loss(self, choice: _Choice) -> float:
        if choice not in self._losses:
            sums, total = sum_by_cluster(self._amounts, self._area.clusters(choice.clusters)), 0.0
            with progress.watching(lambda *_: None):
                for train, test in self._folds:
                    model = _booster(choice, self._seed, self._n_jobs).fit(sums[train], self._labels[train])
                    given = model.predict_proba(sums[test])[np.arange(len(test)), self._labels[test]]
                    total -= np.log(np.maximum(given, 1e-15)).sum()
            self._losses[choice] = total
            progress.report("Cross-validating", min(len(self._losses) / 24, 1))
        return self._losses[choice]
