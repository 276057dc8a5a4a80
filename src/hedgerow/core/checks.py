"""Comparisons that the `verify` methods share. No solver uses them."""

from typing import Any

import numpy as np


def agrees(claimed: float, computed: float, size: float) -> bool:
    """Whether two sums are equal but for rounding, if their terms are of this total size."""
    return bool(abs(claimed - computed) <= 1e-12 * size)


def is_vector(point: Any, size: int) -> bool:
    return np.shape(point) == (size,) and bool(np.isfinite(point).all())


def is_mix(point: Any, size: int) -> bool:
    return is_vector(point, size) and bool((point >= 0).all()) and agrees(1.0, point.sum(), 1.0)


def is_integral(numbers: Any) -> bool:
    return bool((numbers == np.rint(numbers)).all())
