"""`AdaBoostClassifier`: the booster's face towards scikit-learn."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score

from hedgerow.boosting.booster import Booster
from hedgerow.boosting.estimator import Classifier
from hedgerow.boosting.model import Committee, Model
from hedgerow.core.arrays import Floats


class AdaBoostClassifier(Booster, Classifier):
    """Boosted trees with calibrated probabilities, and a bound on the training error.

    It takes missing values, text and categorical columns, and labels of any type. A setting left as None is
    chosen for the algorithm and the table; docs/boosting.md says how.

    Args:
        estimator: A scikit-learn classifier to boost by "samme", in place of the built-in trees.
        algorithm: "real", "samme", "pairwise" or "doubling". "auto" is "samme" given an estimator, else "real".
        n_estimators: The number of rounds; with early stopping, the most.
        max_leaf_nodes: The leaves of a tree; 2 is a stump.
        learning_rate: What each round's scores are multiplied by.
        max_bins: How finely each feature is cut, up to 255.
        max_features: The share of the features that each tree may use.
        subsample: About what share of the rows each tree is grown on. Heavy rows are chosen more often.
        early_stopping: "auto" stops early given `X_val`, and for "real" if `n_estimators` is None.
        validation_fraction: The share of the rows held out for stopping and calibration.
        n_iter_no_change: Stop after this many rounds without improvement.
        calibrate: Whether to fit the map from scores to probabilities.
        class_weight: "balanced", or a dict from class to weight.
        n_jobs: Threads; all by default. The model does not depend on it.
        random_state: The seed. None is the same as 0, except that an `estimator` is then seeded at random.
        verbose: Show a progress bar.

    Attributes:
        guarantee_: The training error beside its bound.
        edges_, log_bounds_: Each round's edge, and the logarithm of the bound after it.
        margins_: Each training row's lead of its true class, from -1 to 1; NaN for a row without weight.

    >>> X, y = [[0.0, "red"], [1.0, "blue"], [None, "blue"], [3.0, "red"]] * 10, ["a", "b", "b", "a"] * 10
    >>> model = AdaBoostClassifier().fit(X, y)
    >>> model.predict([[2.0, "blue"]]).tolist(), model.guarantee_.holds
    (['b'], True)
    """

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        return (accuracy_score(y, labels, sample_weight=sample_weight) for labels in self.staged_predict(X))

    @property
    def estimators_(self) -> list[Any]:
        """Each round's member, with its own `predict`."""
        model = self.model_
        if isinstance(model.ensemble, Committee):
            return model.ensemble.estimators
        zeros = np.zeros_like(model.base)
        return [Member(self, Model(model.schema, tree, zeros, 1.0, zeros)) for tree in model.ensemble.members()]

    @property
    def estimator_(self) -> Any:
        self._check_fitted()
        return self.estimator

    def __len__(self) -> int:
        return len(self.model_.ensemble)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)


@dataclass(frozen=True, eq=False, repr=False)
class Member:
    """One built-in tree of a fitted classifier."""

    _owner: AdaBoostClassifier
    _model: Model

    @property
    def feature_importances_(self) -> Floats:
        return self._model.importances

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))

    def predict(self, X: Any) -> NDArray[Any]:
        return self._model.winners(self._model.decisions(self._owner.features_of(X)))
