"""What the final scores of the training rows show: their margins, and the error that the guarantee bounds."""

import math

import numpy as np
from scipy.special import logsumexp

from hedgerow.boosting.algorithms import Algorithm
from hedgerow.core.arrays import Bytes, Floats, Mask
from hedgerow.core.guarantee import Guarantee


def leads(scores: Floats, labels: Bytes) -> Floats:
    """How far each row's true class is ahead of the best other one."""
    if scores.shape[1] == 1:
        return np.where(labels, scores[:, 0], -scores[:, 0])
    is_true = labels[:, None] == np.arange(scores.shape[1])
    lead: Floats = scores[is_true] - np.where(is_true, -np.inf, scores).max(axis=1)
    return lead


def log_total_weight(scores: Floats, labels: Bytes, weights: Floats) -> float:
    """The logarithm of the rows' weight under `real`, straight from its definition."""
    classes = np.arange(scores.shape[1]) + (scores.shape[1] == 1)
    exponents = np.where(labels[:, None] == classes, -scores, scores)
    return float(logsumexp(exponents, b=weights[:, None])) if weights.any() else -math.inf


def are_wrong(scores: Floats, labels: Bytes) -> Mask:
    wrong: Mask = (scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1)) != labels
    return wrong


def guarantee(algorithm: Algorithm, log_bound: float, error: float, held_out: bool) -> Guarantee:
    rows = "the rows that were boosted (all but the holdout)" if held_out else "the training rows"
    statement = f"The uncalibrated vote's weighted error on {rows} is at most {algorithm.bound}."
    bound = math.exp(min(log_bound, 700.0))
    return Guarantee(statement, error, bound, rounding=1e-9 * bound)
