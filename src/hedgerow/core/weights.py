"""The exponential-weights step, on which every multiplicative update is built."""

import math

import numpy as np

from hedgerow.core.arrays import Floats
from hedgerow.core.jit import dense_step, jit

_LOG2_E = math.log2(math.e)
# Taylor's series for 2^f, highest power first. It is exact to rounding for |f| <= 1/2.
_SERIES = tuple(math.log(2) ** power / math.factorial(power) for power in range(12, -1, -1))
# Below 2^-900 a weight counts as zero, which keeps slow subnormal numbers out of later sums.
_LEAST_EXPONENT = -900.0


@dense_step
def decay(x: float) -> float:
    """exp(x) for x below 700, as a polynomial: unlike a call to the C library, it vectorises."""
    exponent = max(x * _LOG2_E, _LEAST_EXPONENT)
    whole = np.rint(exponent)
    value = 0.0
    for coefficient in _SERIES:
        value = value * (exponent - whole) + coefficient
    power: float = np.int64((np.int64(whole) + 1023) << 52).view(np.float64)
    return value * power if exponent > _LEAST_EXPONENT else 0.0


@dense_step
def exponential_weights(scores: Floats, prior: Floats, temperature: float, weights: Floats) -> float:
    """Fill `weights` in proportion to prior * exp(score / temperature), summing to 1.

    The temperature is 1 / eta; at zero the leaders share all the weight. A zero prior leaves an entry
    out, but one must be positive. Scores are kept rather than weights, so nothing underflows for good.

    Returns the soft maximum, temperature * ln(the prior's mean of exp(score / temperature)).
    """
    top = -math.inf
    for i in range(len(scores)):
        candidate = scores[i] if prior[i] > 0 else -math.inf
        top = candidate if candidate > top else top
    rate = 1 / max(temperature, 1e-300)
    total = prior_total = 0.0
    for i in range(len(scores)):
        weights[i] = prior[i] * decay(min(scores[i] - top, 0.0) * rate)
        total += weights[i]
        prior_total += prior[i]
    normalise(weights, total)
    return top + temperature * math.log(total / prior_total)


@jit
def hedge_mix(scores: Floats, prior: Floats, weights: Floats) -> float:
    """`exponential_weights` at the temperature 1, for Python to call."""
    return exponential_weights(scores, prior, 1.0, weights)


@dense_step
def normalise(weights: Floats, total: float) -> None:
    scale = 1 / total
    for i in range(len(weights)):
        weights[i] *= scale


@dense_step
def largest(values: Floats) -> float:
    top = -math.inf
    for i in range(len(values)):
        top = values[i] if values[i] > top else top
    return top


@dense_step
def dot(left: Floats, right: Floats) -> float:
    """The inner product, without the cost of calling BLAS for a few numbers."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total
