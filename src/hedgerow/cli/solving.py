"""What the solvers' commands share: their output, and a first Ctrl-C that asks for the answer so far."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hedgerow.cli.terminal import aligned, note, say_json, say_sections, working
from hedgerow.core.arrays import Floats
from hedgerow.core.budget import hurry
from hedgerow.core.errors import InputError
from hedgerow.core.solution import Solution
from hedgerow.formats import solutions
from hedgerow.formats.files import require_distinct
from hedgerow.formats.saving import save
from hedgerow.formats.writing import table_writer

_STATUS = {
    "solved": "Solved",
    "approximate": "Not proven optimal",
    "stopped": "Stopped short of the gap that was asked for",
    "infeasible": "Infeasible",
    "unbounded": "Unbounded",
}
_PROOF = {
    "exact": "exact, up to rounding",
    "tolerance": "exact for data perturbed by the residuals",
    "probabilistic": "wrong with probability at most {:g}",
}


@contextmanager
def interruptible() -> Iterator[None]:
    def interrupt(*_: object) -> None:
        if hurry.is_set():
            raise KeyboardInterrupt
        hurry.set()

    listens = threading.current_thread() is threading.main_thread()
    earlier = signal.signal(signal.SIGINT, interrupt) if listens else None
    try:
        with working():
            yield
        if hurry.is_set():
            note("Interrupted; this is the best bracket so far.")
    finally:
        if listens:
            signal.signal(signal.SIGINT, earlier)
        hurry.clear()


@dataclass(frozen=True)
class Output:
    """Made before the work, so that a bad `out` is found at once."""

    inputs: list[Path | None]
    out: Path | None
    json: bool

    def __post_init__(self) -> None:
        require_distinct(self.inputs, [self.out])
        if self.out and not self.out.resolve().parent.is_dir():
            raise InputError(f"{self.out}: cannot be written: there is no such folder")
        if self.out and self.out.suffix.lower() != ".json":
            table_writer(self.out, others=[".json"])

    def give(
        self,
        solution: Solution,
        title: str,
        table: Callable[[], pl.DataFrame],
        *sections: list[str],
        points: bool = True,
    ) -> None:
        """`title` says what the value is. Without `points`, the printed JSON leaves out the primal and the dual."""
        if self.out and self.out.suffix.lower() == ".json":
            save(solution, self.out)
        elif self.out:
            table_writer(self.out)(table())
        if self.json:
            say_json(solutions.describe(solution, points=points))
        else:
            ending = f"Wrote {self.out}." if self.out else "To keep the solution, give --out."
            say_sections(bracket_lines(solution, title), *sections, [ending])


def leading(title: str, names: Sequence[Any], values: Floats, most: int = 10) -> list[str]:
    """The largest values that are not zero, by name."""
    order, filled = np.argsort(-np.abs(values), kind="stable"), int(np.count_nonzero(values))
    rows = [(str(names[place]), float(values[place])) for place in order[: min(most, filled)]]
    more = [f"  and {filled - most:,} more"] * (filled > most)
    return [f"{title}:", *aligned(rows), *more] if rows else [f"{title}: all 0"]


def bracket_lines(solution: Solution, title: str) -> list[str]:
    if solution.status in ("infeasible", "unbounded"):
        return [f"{_STATUS[solution.status]}: there is no optimum, and the solution holds the proof."]
    rows: list[tuple[str, Any]] = [
        ("optimum", f"from {solution.lower:,.10g} to {solution.upper:,.10g}"),
        ("gap", f"{solution.gap:.2g}"),
        ("proof", _PROOF[solution.proof].format(solution.failure_probability)),
        ("seconds", f"{solution.seconds:.3g}"),
    ]
    return [f"{_STATUS[solution.status]}: {title} {solution.value:,.10g}", *aligned(rows)]
