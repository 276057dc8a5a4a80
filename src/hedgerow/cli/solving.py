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
from hedgerow.core.solution import Solution
from hedgerow.formats import solutions
from hedgerow.formats.files import require_distinct
from hedgerow.formats.saving import save
from hedgerow.formats.writing import table_writer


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
    report: Path | None
    json: bool

    def __post_init__(self) -> None:
        require_distinct(self.inputs, [self.out, self.report])
        if self.out and self.out.suffix.lower() != ".json":
            table_writer(self.out, others=[".json"])

    def give(
        self,
        solution: Solution,
        table: Callable[[], pl.DataFrame],
        *sections: list[str],
        points: bool = True,
    ) -> None:
        """Without `points`, the printed JSON leaves out the primal and the dual."""
        if self.out and self.out.suffix.lower() == ".json":
            save(solution, self.out)
        elif self.out:
            table_writer(self.out)(table())
        if self.report:
            from hedgerow.reports import showing
            from hedgerow.reports import solvers as pages

            showing.report(pages.of_solution(solution), self.report)
        if self.json:
            say_json(solutions.describe(solution, points=points))
        else:
            ending = f"Wrote {self.out}." if self.out else "To keep the solution, give --out."
            say_sections(bracket_lines(solution), *sections, [ending])


def leading(title: str, names: Sequence[Any], values: Floats, most: int = 10) -> list[str]:
    """The largest values that are not zero, by name."""
    order, filled = np.argsort(-np.abs(values), kind="stable"), int(np.count_nonzero(values))
    rows = [(str(names[place]), float(values[place])) for place in order[: min(most, filled)]]
    more = [f"  and {filled - most:,} more"] * (filled > most)
    return [f"{title}:", *aligned(rows), *more] if rows else [f"{title}: all 0"]


def bracket_lines(solution: Solution) -> list[str]:
    rows: list[tuple[str, Any]] = [
        ("optimum", f"from {solution.lower:,.10g} to {solution.upper:,.10g}"),
        ("gap", f"{solution.gap:.2g}"),
        ("proof", solution.proof_in_words),
        ("seconds", f"{solution.seconds:.3g}"),
    ]
    return [solution.headline, *aligned(rows[2 * (solution.status in ("infeasible", "unbounded")) :])]
