"""Checking a classifier's options."""

import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from hedgerow.boosting.algorithms import ALGORITHMS
from hedgerow.boosting.binning import MOST_BINS
from hedgerow.boosting.trees import MOST_LEAVES
from hedgerow.core.errors import InputError, fraction, unknown, whole_number

MOST_ROUNDS, LARGEST_SEED = 10**7, 2**32 - 1
_TREE_OPTIONS = ("max_leaf_nodes", "max_bins", "max_features", "subsample")


@dataclass(frozen=True)
class Options:
    """None leaves a setting to `choose_recipe`. `random` seeds the clones of `estimator`, and `seed` all else."""

    algorithm: str
    estimator: Any
    rounds: int | None
    leaves: int | None
    learning_rate: float | None
    bins: int | None
    feature_share: float | None
    row_share: float | None
    holdout: float | None
    patience: int
    stops_early: bool
    calibrate: bool
    seed: int
    random: Any


def read_options(given: dict[str, Any], has_validation: bool) -> Options:
    def count(name: str, least: int, most: int) -> int | None:
        return None if given[name] is None else whole_number(name, given[name], least, most)

    def positive(name: str, most: float) -> float | None:
        value = given[name]
        if value is not None and not (isinstance(value, Real) and 0 < float(value) <= most):
            raise InputError(f"{name} must be above 0 and at most {most:g}, not {value!r}")
        return None if value is None else float(value)

    algorithm, stopping, state = _algorithm(given), given["early_stopping"], given["random_state"]
    if stopping not in ("auto", True, False):
        raise InputError(f'early_stopping must be "auto", True or False, not {stopping!r}')
    if given["calibrate"] not in (True, False):
        raise InputError(f"calibrate must be True or False, not {given['calibrate']!r}")
    if stopping is True and algorithm != "real" and not has_validation:
        raise InputError(f"{algorithm} boosts on all rows, so to stop early it needs X_val and y_val")
    automatic = has_validation or (algorithm == "real" and given["n_estimators"] is None)
    if not (state is None or isinstance(state, np.random.RandomState)):
        whole_number("random_state", state, most=LARGEST_SEED)
    random = None if given["estimator"] is None else _own_copy(state)
    holdout = given["validation_fraction"]
    return Options(
        algorithm,
        given["estimator"],
        count("n_estimators", 1, MOST_ROUNDS),
        count("max_leaf_nodes", 2, MOST_LEAVES),
        positive("learning_rate", 1000),
        count("max_bins", 2, MOST_BINS),
        positive("max_features", 1),
        positive("subsample", 1),
        None if holdout is None else fraction("validation_fraction", holdout),
        whole_number("n_iter_no_change", given["n_iter_no_change"], least=1),
        automatic if stopping == "auto" else bool(stopping),
        bool(given["calibrate"]),
        int(state.randint(2**31) if isinstance(state, np.random.RandomState) else state or 0),
        random,
    )


def _own_copy(state: Any) -> Any:
    from sklearn.utils import check_random_state

    return copy.deepcopy(check_random_state(state))


def _algorithm(given: dict[str, Any]) -> str:
    estimator, name = given["estimator"], str(given["algorithm"]).lower()
    if name == "auto":
        name = "real" if estimator is None else "samme"
    if name not in ALGORITHMS:
        raise unknown("algorithm", given["algorithm"], ALGORITHMS)
    if estimator is not None:
        from sklearn.base import is_classifier
        from sklearn.utils.validation import has_fit_parameter

        if name != "samme":
            raise InputError(f"an estimator can be boosted only by samme, not by {name}")
        if isinstance(estimator, type) or not hasattr(estimator, "__sklearn_tags__") or not is_classifier(estimator):
            raise InputError(f"estimator must be an instance of a scikit-learn classifier, not {estimator!r}")
        if not has_fit_parameter(estimator, "sample_weight"):
            raise InputError(f"{type(estimator).__name__} doesn't support sample_weight, so it cannot be boosted")
    fixed = {"max_leaf_nodes": 2, "learning_rate": 1} if name == "doubling" else {}
    if estimator is not None or fixed:
        for option in (*_TREE_OPTIONS, *fixed):
            if given[option] not in (None, fixed.get(option)):
                raise InputError(f"{option} does not apply to {'doubling' if fixed else 'an estimator'}")
    return name
