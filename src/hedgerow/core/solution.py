"""A solver's answer, with a bracket around the optimum."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from hedgerow.core.errors import InputError

Status = Literal["solved", "approximate", "stopped", "infeasible", "unbounded"]
Proof = Literal["exact", "tolerance", "probabilistic"]
_STATUS = {"solved": "Solved", "approximate": "Not proven optimal", "stopped": "Stopped short of the gap asked for"}
_PROOF = {
    "exact": "exact, up to rounding",
    "tolerance": "exact for data perturbed by the residuals",
    "probabilistic": "wrong with probability at most {:g}",
}


def relative_gap(lower: float, upper: float, floor: float = 1e-12) -> float:
    """The bracket's width as a share of its larger end; `floor` stands in for an optimum at zero."""
    if math.isinf(lower) or math.isinf(upper):
        return 0.0 if lower == upper else math.inf
    return (upper - lower) / max(abs(lower), abs(upper), floor) if lower != upper else 0.0


def fingerprint(*parts: Any) -> str:
    """A hash of numbers and arrays that does not depend on their types."""
    digest = hashlib.sha256()
    for part in parts:
        numbers = np.asarray(part, dtype="<f8") + 0.0  # which turns -0.0 into 0.0
        digest.update(f"{numbers.shape}".encode())
        digest.update(numbers.tobytes())
    return digest.hexdigest()


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Solution(ABC):
    """`lower <= optimum <= upper` whatever the status; a side that is not proven is infinite.

    Attributes:
        value: The best estimate of the optimum.
        primal, dual: The points that prove the two sides.
        proof: Whether the bracket is exact, exact for slightly perturbed data, or wrong with `failure_probability`.
        wanted_gap: The largest `gap` that counts as solved.
        gap_floor: What the gap is a share of, where the optimum is nearer to zero than this.
        history: The seconds, `lower` and `upper` at moments of the run. It is not saved.
        problem: The input, which has a `fingerprint`. A loaded solution has only that.
    """

    kind: ClassVar[str]
    value_is: ClassVar[str] = "the value is"
    bulky: ClassVar[tuple[str, ...]] = ()  # the fields, besides the two points, that a summary leaves out
    outcomes: ClassVar[tuple[Status, ...]] = ("solved", "approximate", "stopped")

    status: Status
    value: float
    lower: float
    upper: float
    primal: Any
    dual: Any
    iterations: int
    seconds: float
    proof: Proof = "exact"
    failure_probability: float = 0.0
    wanted_gap: float = 0.0
    gap_floor: float = 1e-12
    history: Sequence[Sequence[float]] = ()
    problem: Any

    def __repr__(self) -> str:
        bracket = f"[{self.lower:.10g}, {self.upper:.10g}]"
        return f"{type(self).__name__}({self.status}, value={self.value:.10g}, within {bracket})"

    @property
    def headline(self) -> str:
        if self.status not in _STATUS:
            return f"{self.status.title()}: there is no optimum, and the solution holds the proof"
        found = "no point was found" if math.isnan(self.value) else f"{self.value_is} {self.value:,.10g}"
        return f"{_STATUS[self.status]}: {found}"

    @property
    def bracket_in_words(self) -> str:
        if self.status not in _STATUS:
            return f"A witness shows it to be {self.status}"
        return f"The optimum is from {self.lower:,.10g} to {self.upper:,.10g}, a gap of {self.gap:.2g}"

    @property
    def proof_in_words(self) -> str:
        return _PROOF[self.proof].format(self.failure_probability)

    @property
    def gap(self) -> float:
        return relative_gap(self.lower, self.upper, self.gap_floor)

    @property
    def fingerprint(self) -> str:
        return self.problem if isinstance(self.problem, str) else str(self.problem.fingerprint)

    def verify(self, problem: Any = None) -> bool:
        """Whether the primal and the dual bear the claim out. A loaded solution needs its `problem` again."""
        if problem is None and isinstance(self.problem, str):
            raise InputError("a saved solution does not hold its input; pass that to `verify`")
        posed = self.problem if problem is None else self.pose(problem)
        if problem is not None and posed.fingerprint != self.fingerprint:
            raise InputError("the solution is for another input: the fingerprints differ")
        closed = self.status in self.outcomes and (self.status != "solved" or self.gap <= self.wanted_gap)
        with np.errstate(all="ignore"):
            return bool(self.lower <= self.upper and closed and self._holds(posed))

    @classmethod
    def restored(cls, fields: dict[str, Any]) -> Self:
        """From saved fields, in which arrays have become lists."""
        points: dict[str, Any] = {
            name: None if fields[name] is None else np.array(fields[name]) + 0 for name in ("primal", "dual")
        }
        return cls(**fields | points)

    @abstractmethod
    def pose(self, problem: Any) -> Any:
        """The input as the solver takes it, checked."""

    @abstractmethod
    def _holds(self, problem: Any) -> bool:
        """Recompute the claim from the input, sharing no code with the solver."""
