"""`combine` for a Dask frame of many series."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import dask
import dask.dataframe
import pandas as pd

from hedgerow.core.errors import InputError, unknown
from hedgerow.core.guarantee import Guarantee
from hedgerow.experts import combination
from hedgerow.experts.baselines import Comparison, Tally
from hedgerow.interop.dask.parts import delayed_parts, surviving


class _Account(NamedTuple):
    guarantee: Guarantee
    tally: Tally
    counts: tuple[int, int, int]


@dataclass(frozen=True, eq=False, repr=False)
class Combination:
    """`predictions` and `weights` are Dask collections with the index and the partitions of the input.

    Attributes:
        rows: The input with a column "prediction", in the place of any that it had.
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

    If a series is in several partitions, the rows are shuffled by series and back. The experts are by default all the
    other columns.
    """
    if not isinstance(advice, dask.dataframe.DataFrame):
        raise InputError("the advice must be a Dask frame; for others, use hedgerow.combine")
    roles = {"outcomes": outcomes, "series": series, "time": time, "known_at": known_at}
    roles = {role: name for role, name in roles.items() if name is not None}
    experts = [name for name in advice.columns if name not in roles.values()] if experts is None else list(experts)
    for name in [outcomes, series, *roles.values(), *experts]:
        if isinstance(name, list) or dask.is_dask_collection(name) or name not in advice.columns:
            raise unknown("column", name, advice.columns)
    names = list(dict.fromkeys([*experts, *roles.values()]))
    unplayed = _numbered(advice._meta, 0, names)
    with surviving("the combination"):
        parts = dask.persist(*delayed_parts(advice))
        sizes, found = zip(*dask.compute(*(dask.delayed(_survey)(part, series) for part in parts)), strict=True)
        if not (keys := Counter(key for own in found for key in own)):
            raise InputError("there are no rows")
        homes, starts = max(keys.values()), list(accumulate(sizes, initial=0))
        numbered = [dask.delayed(_numbered)(*own, names) for own in zip(parts, starts, strict=False)]
        if homes > 1:
            numbered = delayed_parts(_frame(numbered, unplayed).shuffle(str(names.index(series))))
        results = [dask.delayed(_combine_part, nout=2)(part, names, experts, roles, options) for part in numbered]
        kept = dask.persist(*(own for result in results for own in result))
        accounts = [own for own in dask.compute(*kept[1::2]) if own]
        blank = _combine_part(unplayed, names, experts, roles, options)[0]
        played = _sent_back(kept[::2], blank, starts) if homes > 1 else kept[::2]
        played = dask.persist(*(dask.delayed(_indexed)(*own) for own in zip(played, parts, strict=True)))
    divisions = advice.divisions if advice.known_divisions else None
    whole = dask.dataframe.from_delayed(list(played), meta=_indexed(blank, advice._meta), divisions=divisions)
    rows = [dask.delayed(_attached)(*own) for own in zip(played, parts, strict=True)]
    return Combination(
        rows=dask.dataframe.from_delayed(rows, meta=_attached(blank, advice._meta), divisions=divisions),
        predictions=whole["0"].rename("prediction"),
        weights=whole.drop(columns="0").rename(columns={str(place + 1): name for place, name in enumerate(experts)}),
        experts=experts,
        series=len(keys),
        counts=tuple(map(sum, zip(*(own.counts for own in accounts), strict=True))),
        guarantee=max((own.guarantee for own in accounts), key=lambda own: (not own.holds, own.observed)),
        _comparison=reduce(Tally.join, (own.tally for own in accounts)).comparison(),
    )


def _frame(parts: Any, blank: Any) -> Any:
    return dask.dataframe.from_delayed(list(parts), meta=blank, verify_meta=False)


def _survey(part: Any, series: Any) -> tuple[int, list[Any]]:
    return len(part), part[series].drop_duplicates().tolist()


def _numbered(part: Any, start: int, names: list[Any]) -> Any:
    """Some columns, named by their places, with each row's number in the whole frame as its index."""
    places = list(map(str, range(len(names))))
    return part[names].set_axis(pd.RangeIndex(start, start + len(part))).set_axis(places, axis=1)


def _indexed(played: Any, part: Any) -> Any:
    return played.set_axis(part.index)


def _attached(played: Any, part: Any) -> Any:
    return part.assign(prediction=played["0"].to_numpy())


def _sent_back(parts: Any, blank: Any, starts: list[int]) -> list[Any]:
    """Shuffled rows in the partitions that they came from, and in their old order."""
    rows = _frame(parts, blank).reset_index().set_index("index", divisions=sorted(set(starts)))
    filled = iter(delayed_parts(rows))
    return [next(filled) if start < end else blank for start, end in pairwise(starts)]


def _combine_part(
    part: Any, titles: list[Any], experts: list[Any], roles: dict[str, Any], options: dict[str, Any]
) -> tuple[Any, _Account | None]:
    """The prediction and the weights, in columns named by their places."""
    names, part = list(map(str, range(len(experts) + 1))), part.sort_index().set_axis(titles, axis=1)
    if part.empty:
        return pd.DataFrame(index=part.index, columns=names, dtype=float), None
    settings: dict[str, Any] = {"n_jobs": 1} | options
    try:
        result = combination.combine(part[experts], **{role: part[name] for role, name in roles.items()}, **settings)
    except InputError as error:
        row = None if error.row is None else int(part.index[error.row])
        raise InputError(error.cause, row=row, column=roles.get(str(error.column), error.column)) from None
    record = result.record
    (tally := Tally(record.settings, record.experts)).add(record.rows, record.played.predictions, whole=True)
    played = pd.DataFrame(record.played.weights, part.index, names[1:])
    played.insert(0, "0", record.played.predictions)
    counts = len(part), int(result.scored.sum()), int(result.all_asleep.sum())
    return played, _Account(result.guarantee, tally, counts)
