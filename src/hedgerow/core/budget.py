"""How much a solver may still do: time on the clock, or a count of steps, which repeats exactly."""

import math
import time
from numbers import Real
from threading import Event
from typing import Any

from hedgerow.core.errors import InputError

# While this is set every budget is spent, so that solvers return what they have.
hurry = Event()


class Budget:
    """It is spent when either `seconds` or `steps` are."""

    def __init__(self, seconds: Any = None, steps: float = math.inf, parent: "Budget | None" = None) -> None:
        if parent is None and seconds is not None and not (isinstance(seconds, Real) and float(seconds) > 0):
            raise InputError(f"seconds must be a number above 0, not {seconds!r}")
        self.seconds, self.steps = math.inf if seconds is None else float(seconds), steps
        self._started, self._parent, self.taken = time.perf_counter(), parent, 0
        self._cancelled: Event = parent._cancelled if parent else Event()
        self.history: list[tuple[float, float, float]] = []

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self._started

    @property
    def seconds_left(self) -> float:
        return 0.0 if hurry.is_set() or self._cancelled.is_set() else max(self.seconds - self.elapsed, 0.0)

    @property
    def steps_left(self) -> float:
        return max(self.steps - self.taken, 0.0)

    @property
    def used(self) -> float:
        """From 0 to 1."""
        if not self.seconds_left or not self.steps_left:
            return 1.0
        return min(max(self.elapsed / self.seconds, self.taken / self.steps), 1.0)

    @property
    def spent(self) -> bool:
        return self.used == 1

    def take(self, steps: int) -> None:
        self.taken += steps
        if self._parent:
            self._parent.take(steps)

    def note(self, lower: float, upper: float) -> None:
        """Record the bracket as it stands, if it has changed."""
        if not self.history or self.history[-1][1:] != (lower, upper):
            self.history.append((self.elapsed, lower, upper))

    def part(self, share: float, *, keep_seconds: float = 0.0, steps: float = math.inf) -> "Budget":
        """A share of what is left, after setting some time aside, or else so many `steps`. They count here too."""
        seconds = share * max(self.seconds_left - keep_seconds, 0.0)
        return Budget(seconds, min(steps, share * self.steps_left), self)

    def cancel(self) -> None:
        """Spend this budget and all that are related to it."""
        self._cancelled.set()
