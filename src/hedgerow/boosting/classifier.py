"""`AdaBoostClassifier`: its options, and its face towards scikit-learn."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import accuracy_score

from hedgerow.boosting import fitting
from hedgerow.boosting.estimator import Classifier, require_classes
from hedgerow.boosting.examples import Examples, as_frequencies, read_examples, read_features
from hedgerow.boosting.explanation import BASE_COLUMN, Explainer, Scorecard
from hedgerow.boosting.features import Features
from hedgerow.boosting.model import Committee, Model, probabilities
from hedgerow.boosting.options import read_options
from hedgerow.boosting.portion import Portion, Rows
from hedgerow.core import progress
from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError
from hedgerow.core.inputs import as_frame, frame_like
from hedgerow.core.threads import thread_count


class AdaBoostClassifier(Classifier):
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

    def __init__(
        self,
        estimator: Any = None,
        *,
        algorithm: str = "auto",
        n_estimators: int | None = None,
        max_leaf_nodes: int | None = None,
        learning_rate: float | None = None,
        max_bins: int | None = None,
        max_features: float | None = None,
        subsample: float | None = None,
        early_stopping: bool | str = "auto",
        validation_fraction: float | None = None,
        n_iter_no_change: int = 30,
        calibrate: bool = True,
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.algorithm = algorithm
        self.n_estimators = n_estimators
        self.max_leaf_nodes = max_leaf_nodes
        self.learning_rate = learning_rate
        self.max_bins = max_bins
        self.max_features = max_features
        self.subsample = subsample
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.calibrate = calibrate
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Fit to X and y. A validation set takes the place of the holdout, for early stopping and calibration."""
        options, threads = read_options(self.get_params(deep=False), X_val is not None), thread_count(self.n_jobs)
        examples = read_examples(read_features(X), y, sample_weight, self.class_weight)
        require_classes(examples.classes, binary_only="doubling" if options.algorithm == "doubling" else None)
        examples = replace(examples, weights=as_frequencies(examples.weights))
        validation = self._validation(examples.features, examples.classes, X_val, y_val, sample_weight_val)
        with progress.bar() if self.verbose else nullcontext(), Portion(examples, threads) as portion:
            fit = fitting.fit(Rows(portion), validation, options, threads)
        self.margins_ = np.full(len(examples.kept), np.nan)
        self.margins_[examples.kept] = fit.margins
        return self._take(fit, options.algorithm)

    def _validation(self, own: Features, classes: NDArray[Any], X: Any, y: Any, weights: Any) -> Examples | None:
        if (X is None) != (y is None):
            raise InputError("X_val and y_val go together")
        if X is None:
            return None
        features = self._features_like(X, own.count, own.names, set(own.levels))
        validation = read_examples(features, y, weights, self.class_weight, classes)
        return replace(validation, weights=as_frequencies(validation.weights))

    def _take(self, fit: fitting.Fit, algorithm: str) -> Self:
        self._adopt(fit.model.schema)
        self._model, self.algorithm_, self.guarantee_ = fit.model, algorithm, fit.guarantee
        self.n_classes_, self.n_estimators_ = len(self.classes_), len(fit.edges)
        self.edges_, self.estimator_weights_, self.log_bounds_ = fit.edges, fit.weights, fit.log_bounds
        rivals = self.n_classes_ - 1 if algorithm == "samme" else 1
        self.estimator_errors_ = (1 - fit.edges) * rivals / (rivals + 1)
        return self

    @property
    def model_(self) -> Model:
        self._check_fitted()
        return self._model

    def _decisions(self, X: Any) -> Floats:
        return self.model_.decisions(self.features_of(X), self.n_jobs)

    def decision_function(self, X: Any) -> Floats:
        """The calibrated scores: the second class's log odds or, with more classes, one logit for each."""
        return _flattened(self._decisions(X))

    def predict_proba(self, X: Any) -> Floats:
        return probabilities(self._decisions(X))

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        return self.model_.winners(self._decisions(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """The decisions after each round, all under the final calibration."""
        return map(_flattened, self.model_.staged_decisions(self.features_of(X)))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        return map(probabilities, self.model_.staged_decisions(self.features_of(X)))

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        return map(self.model_.winners, self.model_.staged_decisions(self.features_of(X)))

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        return (accuracy_score(y, labels, sample_weight=sample_weight) for labels in self.staged_predict(X))

    def explain(self, X: Any) -> Any:
        """Each feature's contribution, and last the base. Along axis 1 they sum to `decision_function`.

        With two classes that is rows x (features + 1), as a data frame if X is one. With more, a third axis
        runs over the classes.
        """
        credits = Explainer(self.model_).contributions(self.features_of(X), self.n_jobs)
        if credits.shape[2] > 1:
            return credits
        frame = as_frame(X)
        return (
            credits[..., 0]
            if frame is None
            else frame_like(frame, [*self._schema.titles, BASE_COLUMN], credits[..., 0])
        )

    def scorecard(self) -> Scorecard:
        """A model of stumps as a table of points, which add up to `decision_function`."""
        return Explainer(self.model_).scorecard()

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of what the splits gained or, with an `estimator`, of the members' importances."""
        return self.model_.importances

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


def _flattened(decisions: Floats) -> Floats:
    return decisions[:, 0] if decisions.shape[1] == 1 else decisions
