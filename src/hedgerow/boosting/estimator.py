"""What makes a predictor one of scikit-learn's."""

from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin

from hedgerow.boosting.predictor import Predictor


class Classifier(Predictor, ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
