"""Fitting and using boosted trees, without scikit-learn, whose import would double the time of a short command."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from inspect import signature
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from hedgerow.boosting import fitting
from hedgerow.boosting.examples import Examples, as_frequencies, read_examples, read_features
from hedgerow.boosting.explanation import BASE_COLUMN, Explainer, Scorecard
from hedgerow.boosting.features import Features
from hedgerow.boosting.model import Model, probabilities
from hedgerow.boosting.options import read_options
from hedgerow.boosting.portion import Portion, Rows
from hedgerow.boosting.predictor import Predictor, require_classes
from hedgerow.core import progress
from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError
from hedgerow.core.inputs import as_frame, frame_like
from hedgerow.core.threads import thread_count

if TYPE_CHECKING:
    from hedgerow.boosting.classifier import AdaBoostClassifier


class Booster(Predictor):
    """`AdaBoostClassifier` adds scikit-learn's protocol to this, and describes the options."""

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

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in sorted(signature(Booster).parameters)}

    def as_estimator(self) -> "AdaBoostClassifier":
        """The same model, not a copy: a change to either is one to both."""
        from hedgerow.boosting.classifier import AdaBoostClassifier

        estimator = AdaBoostClassifier()
        estimator.__dict__ = self.__dict__
        return estimator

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
        options, threads = read_options(self.settings(), X_val is not None), thread_count(self.n_jobs)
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


def _flattened(decisions: Floats) -> Floats:
    return decisions[:, 0] if decisions.shape[1] == 1 else decisions
