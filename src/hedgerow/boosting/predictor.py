"""What any fitted classifier knows: its classes, and how to read its features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.boosting.examples import read_features
from hedgerow.boosting.features import Features
from hedgerow.boosting.model import Schema
from hedgerow.core.errors import InputError


class Predictor:
    classes_: NDArray[Any]
    _schema: Schema

    def _adopt(self, schema: Schema) -> None:
        self._schema, self.classes_, self.n_features_in_ = schema, schema.classes, schema.count
        self.__dict__.pop("feature_names_in_", None)
        if schema.names:
            self.feature_names_in_ = np.array(schema.names, dtype=object)

    def _check_fitted(self) -> None:
        if "_schema" not in vars(self):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")

    def features_of(self, X: Any) -> Features:
        self._check_fitted()
        return self._features_like(X, self._schema.count, self._schema.names, self._schema.text)

    def _features_like(self, X: Any, count: int, names: list[str] | None, text: set[int]) -> Features:
        features = read_features(X, names, text)
        if features.count != count:
            raise InputError(
                f"X has {features.count} features, but {type(self).__name__} is expecting {count} features as input"
            )
        if set(features.levels) != text:
            raise InputError("the model has text features, which a sparse matrix cannot hold")
        return features


def require_classes(classes: NDArray[Any], binary_only: str | None = None) -> None:
    if len(classes) < 2:
        raise InputError(f"there is only one class, {classes.tolist()[0]!r}; a classifier needs two or more")
    if binary_only and len(classes) > 2:
        raise InputError(f"Only binary classification is supported by {binary_only}, but y has {len(classes)} classes")
