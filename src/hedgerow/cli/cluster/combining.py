"""`combine` over many series, on the workers."""

from collections.abc import Iterator
from typing import Any

import dask
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl

from hedgerow.cli import output, summary
from hedgerow.cli.cluster.connection import Share, shares
from hedgerow.cli.job import Job, read_rounds
from hedgerow.cli.options import Shared
from hedgerow.core.errors import InputError
from hedgerow.experts.learner import Learner
from hedgerow.interop import dask as on_dask
from hedgerow.interop.dask.parts import delayed_parts


def combine(job: Job, learner: Learner[Any]) -> dict[str, Any]:
    """Run the options of a blank learner over all the series, and write the rows a share at a time."""
    roles, experts, table = job.roles, learner.experts, shares(job.file, job.sheet, job.style)
    parts = dask.persist(*(dask.delayed(_rounds)(own, roles, experts) for own in table))
    blank = pd.DataFrame(columns=[*experts, *roles.values()], dtype=float).astype({roles["series"]: "string"})
    frame = dask.dataframe.from_delayed(list(parts), meta=blank, verify_meta=False)
    options = learner.options | ({"prior": learner.prior} if learner.prior else {})
    try:
        result = on_dask.combine(frame, **roles, experts=experts, **options)
    except InputError as error:
        if error.row is None:
            raise
        raise InputError(f"{job.file}, {InputError(error.cause, row=error.row + 1, column=error.column)}") from None
    predictions, weights = delayed_parts(result.predictions), delayed_parts(result.weights)

    def tables() -> Iterator[pl.DataFrame]:
        for own in zip(table, predictions, weights, strict=True):
            yield dask.delayed(_output)(*own, roles, job.shared).compute()

    if job.write:
        job.write(tables())
    found = dask.compute(
        *(dask.delayed(_forecasts)(*own, roles) for own in zip(table, parts, predictions, strict=True))
    )
    forecasts = [own for _, own in sorted((pair for part in found for pair in part), key=lambda pair: pair[0])]
    counts = dict(zip(["rows", "rows_scored", "rows_all_asleep"], result.counts, strict=True))
    facts = {"experts": experts, "series": result.series, "rows_already_learned": 0, "forecasts": forecasts} | counts
    return facts | summary.judgement(learner.options, result.compare(), result.guarantee, None)


def _rounds(share: Share, roles: dict[str, str], experts: list[str]) -> Any:
    """Under the file's own names, with times as numbers."""
    with (sheet := share.sheet()).naming_places():
        rounds = read_rounds(sheet, roles, {name: name for name in experts})
    columns = {role: getattr(rounds, role) for role in roles}
    columns["series"] = pd.array(rounds.keys, dtype="string").take(rounds.series)
    return pd.DataFrame(
        dict(zip(experts, rounds.advice.T, strict=True)) | {roles[role]: columns[role] for role in roles}
    )


def _output(share: Share, predictions: Any, weights: Any, roles: dict[str, str], shared: Shared) -> pl.DataFrame:
    added = [pl.Series(shared.out_column, predictions.to_numpy(), nan_to_null=True)]
    added += output.weight_columns(list(weights), weights.to_numpy()) if shared.weights else []
    return output.extended(share.sheet(), [*weights, roles["outcomes"]], added)


def _forecasts(share: Share, rounds: Any, predictions: Any, roles: dict[str, str]) -> list[tuple[float, Any]]:
    """Each with its time."""
    rows = np.flatnonzero(rounds[roles["outcomes"]].isna().to_numpy() & predictions.notna().to_numpy())
    if not len(rows):
        return []
    times = rounds[roles["time"]].to_numpy()[rows] if "time" in roles else np.zeros(len(rows))
    found = summary.forecasts(share.sheet(), roles, rows, predictions, share.rows.rows_before)
    return list(zip(times.tolist(), found, strict=True))
