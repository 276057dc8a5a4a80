"""What each kind of block can do."""

from collections.abc import Sequence
from typing import Any, Protocol

from hedgerow.core.arrays import Floats

Pairs = Sequence[tuple[Floats, Floats]]


class Group(Protocol):
    """Blocks that are handled together, in `size` cells of a flat array."""

    size: int

    def identity(self) -> Floats: ...

    def factor(self, point: Floats) -> Any:
        """What the other methods need of a point inside the cone, or None for any other point."""

    def log_det(self, factor: Any) -> float: ...

    def invert(self, factor: Any, out: Floats) -> None: ...

    def reach(self, point: Floats, factor: Any, move: Floats, limit: float, rough: bool) -> float:
        """About how far the point can move and stay inside, up to `limit`."""

    def triple(self, pairs: Pairs, last: Floats, out: Floats, sampled: bool) -> None:
        """The symmetric part of (the sum of the pairs' products) `last`.

        If `sampled`, `out` need only have the same inner products with the constraints.
        """
