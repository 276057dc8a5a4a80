"""Placing partitions on workers, and calling on all the workers at once."""

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import dask.array
import distributed
import numpy as np

from hedgerow.boosting.columns import text_columns
from hedgerow.boosting.examples import settle_classes
from hedgerow.boosting.portion import Portion, Rows
from hedgerow.core.errors import InputError
from hedgerow.interop.dask.holder import Holder, one_table, rows_in
from hedgerow.interop.dask.lines import Lines
from hedgerow.interop.dask.parts import delayed_parts


def current_client() -> Any:
    try:
        return distributed.get_client()
    except ValueError:
        raise InputError("there is no Dask client; start one with dask.distributed.Client") from None


def _partitions(X: Any, y: Any, weights: Any) -> list[tuple[Any, ...]]:
    def aligned(own: Any) -> Any:
        arrays = isinstance(own, dask.array.Array) and isinstance(X, dask.array.Array)
        return own.rechunk({0: X.chunks[0]}) if arrays and own.shape[0] == X.shape[0] else own

    parts = [delayed_parts(aligned(own)) for own in (X, y, *([] if weights is None else [weights]))]
    if len(set(map(len, parts))) > 1:
        raise InputError("X, y and the weights must be split into partitions of the same rows")
    return list(zip(*parts, strict=True))


def _placed(client: Any, partitions: list[tuple[Any, ...]], threads: dict[str, int]) -> dict[str, list[Any]]:
    """Each partition stays where it is computed, unless that worker already has its share.

    After its X, y and weights comes the number of its first row.
    """
    futures = client.compute([own for partition in partitions for own in partition])
    width = len(futures) // len(partitions)
    groups: list[Any] = [(*futures[start : start + width], None)[:3] for start in range(0, len(futures), width)]
    sizes = client.gather([client.submit(rows_in, *group) for group in groups])
    homes, share = client.who_has([group[0] for group in groups]), sum(sizes) / sum(threads.values())
    groups = [(*group, start) for group, start in zip(groups, accumulate(sizes, initial=0), strict=False)]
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
        found = self.lines.each(Holder.read, text_columns(self.lines.each(Holder.survey)))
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
