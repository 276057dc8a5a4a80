"""Placing partitions on workers, and calling on all the workers at once."""

import concurrent.futures
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dask
import dask.array
import distributed
import numpy as np
from dask.delayed import Delayed

from hedgerow.boosting.examples import settle_classes
from hedgerow.boosting.portion import Portion, Rows
from hedgerow.core.errors import InputError
from hedgerow.interop.dask.holder import Holder, one_table, rows_in
from hedgerow.interop.dask.lines import Lines


class ClusterError(InputError, RuntimeError):
    """A worker or the scheduler was lost."""


def current_client() -> Any:
    try:
        return distributed.get_client()
    except ValueError:
        raise InputError("there is no Dask client; start one with dask.distributed.Client") from None


@contextmanager
def surviving(job: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, concurrent.futures.CancelledError, distributed.KilledWorker) as error:
        if isinstance(error, InputError):
            raise
        raise ClusterError(f"the cluster lost a worker or its data during {job}; run it again ({error})") from error


def by_rows(table: Any) -> Any:
    """An array whose blocks hold whole rows."""
    split = isinstance(table, dask.array.Array) and table.ndim == 2 and table.numblocks[1] > 1
    return table.rechunk({1: -1}) if split else table


def delayed_parts(table: Any) -> list[Any]:
    """Of a Dask array or frame. A list of delayed values is its own."""
    if isinstance(table, list) and table and all(isinstance(own, Delayed) for own in table):
        return table
    if not hasattr(table, "to_delayed"):
        raise InputError(
            "X, y and any weights must be Dask arrays or frames; for others, use hedgerow's own classifier"
        )
    parts = by_rows(table).to_delayed()
    return list(parts.ravel() if isinstance(parts, np.ndarray) else parts)


def _partitions(X: Any, y: Any, weights: Any) -> list[tuple[Any, ...]]:
    def aligned(own: Any) -> Any:
        arrays = isinstance(own, dask.array.Array) and isinstance(X, dask.array.Array)
        return own.rechunk({0: X.chunks[0]}) if arrays and own.shape[0] == X.shape[0] else own

    parts = [delayed_parts(aligned(own)) for own in (X, y, *([] if weights is None else [weights]))]
    if len(set(map(len, parts))) > 1:
        raise InputError("X, y and the weights must be split into partitions of the same rows")
    return list(zip(*parts, strict=True))


def _placed(client: Any, partitions: list[tuple[Any, ...]], threads: dict[str, int]) -> dict[str, list[Any]]:
    """Each partition stays where it is computed, unless that worker already has its share."""
    futures = client.compute([own for partition in partitions for own in partition])
    width = len(futures) // len(partitions)
    groups: list[Any] = [(*futures[start : start + width], None)[:3] for start in range(0, len(futures), width)]
    sizes = client.gather([client.submit(rows_in, *group) for group in groups])
    homes, share = client.who_has([group[0] for group in groups]), sum(sizes) / sum(threads.values())
    loads: Counter[str] = Counter()
    placed, homeless = defaultdict(list), []
    for group, size in zip(groups, sizes, strict=True):
        home = min((own for own in homes[group[0].key] if own in threads), key=loads.__getitem__, default=None)
        if size and home and loads[home] + size / 2 <= share * threads[home]:
            placed[home].append(group)
            loads[home] += size
        elif size:
            homeless.append((group, size))
    for group, size in homeless:
        placed[home := min(threads, key=lambda own: loads[own] / threads[own])].append(group)
        loads[home] += size
    if not placed:
        raise InputError("there are no rows")
    return placed


class Cluster(Rows):
    """The rows of a fit, in one portion on each worker that has any."""

    def __init__(self, X: Any, y: Any, weights: Any) -> None:
        super().__init__(None)
        client = current_client()
        if not (threads := client.nthreads()):
            raise InputError("the cluster has no workers")
        placed = _placed(client, _partitions(X, y, weights), threads)
        pinned = {worker: {"workers": [worker], "pure": False} for worker in placed}
        self.lines = Lines(
            client, {own: client.submit(Holder.maker, placed[own], threads[own], **pinned[own]) for own in placed}
        )

    def settle(self, class_weight: Any) -> Any:
        """Agree on what each worker sees only part of: text, its levels, the classes, and the scale of the weights."""
        found = self.lines.each(Holder.read, None)
        if any(set(own) != set().union(*found) for own in found):
            found = self.lines.each(Holder.read, set().union(*found))
        levels = {
            column: list(dict.fromkeys(name for own in found for name in own[column])) for column in sorted(found[0])
        }
        totals: Any = Counter()
        for own, _ in (labels := self.lines.each(Holder.recode, levels)):
            totals.update(own)
        factors, classes = settle_classes(totals, class_weight, np.result_type(*(dtype for _, dtype in labels)))
        largest, sums, counts = zip(*self.lines.each(Holder.weigh, factors, classes), strict=True)
        self.lines.keep([count > 0 for count in counts])
        self.lines.each(Holder.begin, (max(largest), sum(sums), sum(counts)))
        return classes

    def each(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        return self.lines.each(Holder.on_portion, method, *arguments)

    def gathered(self) -> Rows:
        parts, keys = zip(*self.lines.each(Holder.merged), strict=True)
        (portion := Portion(one_table(list(parts)), threads=1)).keys = np.concatenate(keys)
        portion.merge_equal()
        return Rows(portion)
