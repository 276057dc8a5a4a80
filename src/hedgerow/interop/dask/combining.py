"""`combine` for a Dask frame of many series."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import dask
import dask.dataframe
import pandas as pd

from hedgerow.core.errors import InputError, unknown
from hedgerow.core.guarantee import Guarantee
from hedgerow.experts import combination
from hedgerow.experts.baselines import Comparison, Tally
from hedgerow.interop.dask.cluster import surviving


class _Account(NamedTuple):
    guarantee: Guarantee
    tally: Tally
    counts: tuple[int, int, int]


@dataclass(frozen=True, eq=False, repr=False)
class Combination:
    """`predictions` and `weights` are Dask collections with the index and the partitions of `rows`.

    Attributes:
        rows: The input, shuffled if a series was in several partitions.
        guarantee: That of the partition where it is hardest to keep.
        counts: Of the rows: all, those scored, and those in which all experts slept.
    """

    rows: Any
    predictions: Any
    weights: Any
    experts: list[Any]
    series: int
    counts: tuple[int, ...]
    guarantee: Guarantee
    _comparison: Comparison

    def __repr__(self) -> str:
        return (
            f"Combination({self.counts[0]:,} rows in {self.series:,} series, guarantee holds: {self.guarantee.holds})"
        )

    def compare(self) -> Comparison:
        return self._comparison


def combine(
    advice: Any,
    outcomes: Any,
    *,
    series: Any,
    time: Any = None,
    known_at: Any = None,
    experts: Any = None,
    **options: Any,
) -> Combination:
    """`hedgerow.combine` on each partition of a Dask frame. The arguments up to `experts` are names of its columns.

    A series that is in several partitions needs `time`, and the frame is then shuffled by series. The experts are by
    default all the other columns.
    """
    if not isinstance(advice, dask.dataframe.DataFrame):
        raise InputError("the advice must be a Dask frame; for others, use hedgerow.combine")
    roles = {"outcomes": outcomes, "series": series, "time": time, "known_at": known_at}
    roles = {role: name for role, name in roles.items() if name is not None}
    experts = [name for name in advice.columns if name not in roles.values()] if experts is None else list(experts)
    for name in [outcomes, series, *roles.values(), *experts]:
        if dask.is_dask_collection(name) or name not in advice.columns:
            raise unknown("column", name, advice.columns)
    with surviving("the combination"):
        keys = (
            advice[series]
            .map_partitions(lambda own: own.drop_duplicates().astype(object), meta=(series, object))
            .compute()
        )
        if keys.empty:
            raise InputError("there are no rows")
        if (shared := keys[keys.duplicated()]).size:
            if time is None:
                raise InputError(f"the series {shared.iloc[0]!r} is in several partitions; give the column of time")
            advice = advice.shuffle(series)
        parts = advice.to_delayed()
        results = [dask.delayed(_combine_part, nout=2)(part, experts, roles, options) for part in parts]
        kept = dask.persist(*(own for result, part in zip(results, parts, strict=True) for own in (part, *result)))
        accounts = [own for own in dask.compute(*kept[2::3]) if own]
    blank = advice._meta[[]].assign(**dict.fromkeys(map(str, range(len(experts) + 1)), 0.0))
    played = dask.dataframe.from_delayed(list(kept[1::3]), meta=blank, verify_meta=False)
    return Combination(
        rows=dask.dataframe.from_delayed(list(kept[::3]), meta=advice._meta, verify_meta=False),
        predictions=played["0"].rename("prediction"),
        weights=played.drop(columns="0").rename(columns={str(place + 1): name for place, name in enumerate(experts)}),
        experts=experts,
        series=keys.nunique(),
        counts=tuple(map(sum, zip(*(own.counts for own in accounts), strict=True))),
        guarantee=max((own.guarantee for own in accounts), key=lambda own: (not own.holds, own.observed)),
        _comparison=reduce(Tally.join, (own.tally for own in accounts)).comparison(),
    )


def _combine_part(
    part: Any, experts: list[Any], roles: dict[str, Any], options: dict[str, Any]
) -> tuple[Any, _Account | None]:
    """The prediction and the weights, in columns named by their places."""
    names = list(map(str, range(len(experts) + 1)))
    if part.empty:
        return pd.DataFrame(index=part.index, columns=names, dtype=float), None
    settings: dict[str, Any] = {"n_jobs": 1} | options
    plain = part.reset_index(drop=True)
    result = combination.combine(plain[experts], **{role: plain[name] for role, name in roles.items()}, **settings)
    record = result.record
    (tally := Tally(record.settings, record.experts)).add(record.rows, record.played.predictions, whole=True)
    played = pd.DataFrame(record.played.weights, part.index, names[1:])
    played.insert(0, "0", record.played.predictions)
    return played, _Account(
        result.guarantee, tally, (len(part), int(result.scored.sum()), int(result.all_asleep.sum()))
    )
