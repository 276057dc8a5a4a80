"""`--scheduler`: the workers read the Parquet files themselves, so they must see the same path."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hedgerow.cli import examples, summary
from hedgerow.cli.examples import Labelled
from hedgerow.cli.options import Shared
from hedgerow.core.errors import InputError
from hedgerow.core.extras import needing
from hedgerow.experts.learner import Learner
from hedgerow.formats import parquet
from hedgerow.formats.files import naming
from hedgerow.formats.layout import Part
from hedgerow.formats.tables import Sheet
from hedgerow.formats.writing import table_writer

with needing("dask"):
    import dask
    import dask.dataframe
    import distributed

from hedgerow.interop import dask as on_dask
from hedgerow.interop.dask.cluster import surviving

Classifier = on_dask.AdaBoostClassifier
_MOST_HELD_OUT = 200_000


@contextmanager
def connected(address: str) -> Iterator[None]:
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no scheduler answers at {address} ({error})") from None
    with client, surviving("the run"):
        if not client.nthreads():
            raise InputError(f"the scheduler at {address} has no workers")
        yield


class Spread:
    """Labelled rows that stay on the workers: `X`, `y` and `weights` have a delayed value for each slice of a file."""

    def __init__(self, parts: list[Any], rows: int) -> None:
        self._parts, self.rows = parts, rows
        self.X, self.y, self.weights = ([getattr(part, name) for part in parts] for name in ("X", "y", "weights"))

    @classmethod
    def read(cls, path: Path, like: Labelled, style: dict[str, Any]) -> "Spread":
        with naming(path):
            slices = parquet.slices(path.resolve())
        outline = dask.delayed(like.take(np.zeros(len(like.y), bool)), traverse=False)
        parts = dask.persist(*(dask.delayed(_examples)(*own, outline, style) for own in slices))
        return cls(list(parts), sum(dask.compute(*(part.rows for part in parts))))

    def split(self, share: float, seed: int) -> tuple["Spread", Labelled | None]:
        """The rows that are held out come to this process, so there is a limit to them."""
        share = min(share, _MOST_HELD_OUT / self.rows)
        halves = dask.persist(
            *(dask.delayed(Labelled.split)(part, share, seed + place) for place, part in enumerate(self._parts))
        )
        held = [own for own in dask.compute(*(half[1] for half in halves)) if own]
        rest = Spread([half[0] for half in halves], self.rows - sum(own.rows for own in held))
        if not held:
            return rest, None
        y, weights = (np.concatenate([getattr(own, name) for own in held]) for name in ("y", "weights"))
        return rest, replace(
            held[0], X=pl.concat([own.X for own in held], how="vertical_relaxed"), y=y, weights=weights
        )


def _examples(file: Path, start: int, size: int, like: Labelled, style: dict[str, Any]) -> Labelled:
    with naming(file):
        grid = parquet.read_slice(file, start, size)
    sheet = Sheet(file, grid=grid, part=Part({}, first=False, last=False), **style)
    with sheet.naming_places():
        if not examples.has_label(sheet, like.label, required=False).any():
            return like
        X = examples.matching(sheet, like.X.columns, like.text).cast({pl.String: pl.Categorical})
        return examples.labelled(sheet, X, like.label, like.weight)


def combine(path: Path, learner: Learner[Any], roles: dict[str, str], shared: Shared) -> dict[str, Any]:
    """Run the options of a blank learner over all the series, and write the rows a partition at a time."""
    with naming(path):
        parquet.slices(path)
        frame = dask.dataframe.read_parquet(str(path.resolve()))
        options = learner.options | ({"prior": learner.prior} if learner.prior else {})
        result = on_dask.combine(frame, **roles, experts=learner.experts, **options)
    added = [shared.out_column, *(f"weight_{name}" for name in result.experts if shared.weights)]
    if shared.out and (taken := [name for name in added if name in frame.columns]):
        raise InputError(f"{path}: the output would replace the column {taken[0]!r}; rename it, or give --out-column")

    def tables() -> Iterator[pl.DataFrame]:
        for parts in zip(*(own.to_delayed() for own in (result.rows, result.predictions, result.weights)), strict=True):
            rows, predictions, weights = dask.compute(*parts[:2], parts[2] if shared.weights else None)
            columns = [predictions.to_numpy(), *(weights.to_numpy().T if shared.weights else ())]
            new = [pl.Series(name, own, nan_to_null=True) for name, own in zip(added, columns, strict=True)]
            yield pl.from_pandas(rows).with_columns(new)

    if shared.out:
        table_writer(shared.out)(tables())
    counts = dict(zip(["rows", "rows_scored", "rows_all_asleep"], result.counts, strict=True))
    facts = {"experts": result.experts, "series": result.series, "rows_already_learned": 0, "forecasts": []} | counts
    return facts | summary.judgement(learner.options, result.compare(), result.guarantee, None)
