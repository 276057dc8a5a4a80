"""`LocationClusterer`: amounts by location, summed by cluster."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hedgerow.core.arrays import Floats, Indices
from hedgerow.core.errors import InputError
from hedgerow.fraud.places import Map


def sum_by_cluster(amounts: Any, labels: Indices) -> Floats:
    membership = sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
    sums = amounts @ membership
    return np.ascontiguousarray(sums.toarray() if sparse.issparse(sums) else sums)


class LocationClusterer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Sums each row's amounts over clusters of locations: the parts of their spanning tree, less its longest edges.

    Args:
        locations: One for each column of X: pairs, or a table with `x` and `y` or `latitude` and `longitude`.
            If the table also has the names of X's columns, they are matched by name.
        n_clusters: From 1 to the number of locations.
        geographic: Whether the pairs are latitude and longitude. By default, only if the table's columns say so.
        even: Keep the clusters of similar sizes. There may then be a few more than `n_clusters`.

    Attributes:
        labels_: Each location's cluster. Clusters are numbered by their lowest locations.
        edges_, lengths_: The spanning tree, shortest edge first. On the globe, lengths are in kilometres.

    >>> LocationClusterer([(0, 0), (9, 9), (1, 0)], 2).fit_transform([[1, 20, 300]]).tolist()
    [[301.0, 20.0]]
    """

    def __init__(self, locations: Any, n_clusters: int, *, geographic: bool | None = None, even: bool = False) -> None:
        self.locations = locations
        self.n_clusters = n_clusters
        self.geographic = geographic
        self.even = even

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """The clusters depend on the locations alone, so X may be left out."""
        area = Map(self.locations, self.geographic)
        self.__dict__.pop("feature_names_in_", None)
        if X is not None and (width := self._amounts(X, reset=True).shape[1]) != len(area):
            raise InputError(f"X has {width} columns, but there are {len(area)} locations")
        self.area_ = area = area.in_order_of(list(getattr(self, "feature_names_in_", [])))
        self.labels_ = area.clusters(self.n_clusters, even=self.even)
        self.edges_, self.lengths_, self.n_features_in_ = area.edges, area.lengths, len(area)
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self, "labels_")
        return sum_by_cluster(self._amounts(X, reset=False), self.labels_)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        check_is_fitted(self, "labels_")
        return np.array([f"cluster_{number}" for number in range(self.labels_.max() + 1)], dtype=object)

    def _amounts(self, X: Any, reset: bool) -> Any:
        try:
            return validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(str(error)) from None
