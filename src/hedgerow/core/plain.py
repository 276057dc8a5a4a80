"""Names, keys and labels in a form from which JSON gives back an equal value."""

import base64
import math
import zlib
from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError


def to_plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, tuple):
        return [to_plain(part) for part in value]
    if isinstance(value, date):
        return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}
    raise InputError(f"cannot save {value!r}: names, keys and labels must be text, numbers, dates or tuples of those")


def from_plain(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(from_plain(part) for part in value)
    if isinstance(value, dict):
        return date.fromisoformat(value["date"]) if "date" in value else datetime.fromisoformat(value["datetime"])
    return value


def to_packed(array: NDArray[Any], dtype: str) -> str:
    """A long array as text: its bytes, deflated, in Base64."""
    return base64.b64encode(zlib.compress(array.astype(dtype).tobytes(), 1)).decode()


def from_packed(text: str, dtype: str) -> NDArray[Any]:
    try:
        return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype).copy()
    except zlib.error as error:
        raise ValueError(str(error)) from None


def finite_array(values: list[Any], shape: tuple[int, ...]) -> Floats:
    """Saved numbers as an array. Kernels check no bounds, so a wrong shape must be caught here."""
    array = np.array(values, dtype=np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"expected finite numbers in the shape {shape}")
    return array
