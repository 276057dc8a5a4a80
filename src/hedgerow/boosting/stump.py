"""The exact decision stump."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hedgerow.boosting.estimator import Classifier
from hedgerow.boosting.exact import ExactStumps
from hedgerow.boosting.examples import as_frequencies, read_examples, read_features
from hedgerow.boosting.portion import Portion, Rows
from hedgerow.boosting.predictor import require_classes
from hedgerow.boosting.preparation import encode
from hedgerow.core.arrays import totals_by


class DecisionStump(Classifier):
    """Predicts class number s where x[d] <= v, and else the other class, as it does where x[d] is missing.

    It takes the (d, v, s) that gets the most weight right, with v among the observed values. Ties go to the
    lowest d, then to s = 0, then to the lowest v.

    Attributes:
        feature_, threshold_, sign_: d, v and s.

    >>> stump = DecisionStump().fit([[1, 5], [2, 6], [3, 4]], ["yes", "yes", "no"])
    >>> stump.feature_, stump.threshold_, stump.sign_
    (0, 2.0, 1)
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class, tags.classifier_tags.poor_score = False, True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        examples = read_examples(read_features(X), y, sample_weight)
        require_classes(examples.classes, binary_only="a stump")
        features, rows = (
            examples.features,
            Rows(Portion(replace(examples, weights=as_frequencies(examples.weights)), 1)),
        )
        schema = encode(rows, features, examples.classes, None, cross_fit=False).schema
        stumps = ExactStumps(features.block(0, features.rows, schema.lookups(features)), examples.labels)
        self.feature_, self.threshold_, self.sign_ = stumps.best(examples.weights)
        self._adopt(schema)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        features = self.features_of(X)
        blocks = features.blocks(range(features.rows), self._schema.lookups(features))
        below = np.concatenate([block[self.feature_] <= self.threshold_ for _, block in blocks])
        return self.classes_[np.where(below, self.sign_, 1 - self.sign_)]

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        self._check_fitted()
        return totals_by(np.array([self.feature_]), np.ones(1), self.n_features_in_)
