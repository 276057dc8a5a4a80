"""A Dask collection as its partitions, and the cluster's failures as one kind of error."""

import concurrent.futures
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
import dask.array
import distributed
import numpy as np
from dask.delayed import Delayed
from distributed.comm import CommClosedError

from hedgerow.core.errors import InputError

_LOSSES = CommClosedError, ConnectionError, concurrent.futures.CancelledError, distributed.KilledWorker
# Dask's settings are shared by all threads.
_CONFIGURING = threading.Lock()


class ClusterError(InputError, RuntimeError):
    """A worker or the scheduler was lost."""


@contextmanager
def surviving(job: str) -> Iterator[None]:
    """An error of a more particular kind comes from the user's own tasks, and stays as it is."""
    try:
        yield
    except _LOSSES as error:
        raise ClusterError(f"the cluster lost a worker or its data during {job}; run it again ({error})") from error
    except (OSError, RuntimeError) as error:
        if type(error) not in (OSError, RuntimeError):
            raise
        raise ClusterError(f"the cluster failed during {job} ({error}); if it lost a worker, run it again") from error


def delayed_parts(table: Any) -> list[Any]:
    """Of a Dask array or frame, each with whole rows. A list of delayed values is its own."""
    if isinstance(table, list) and table and all(isinstance(own, Delayed) for own in table):
        return table
    if not hasattr(table, "to_delayed"):
        raise InputError(
            "X, y and any weights must be Dask arrays or frames; for others, use hedgerow's own classifier"
        )
    if isinstance(table, dask.array.Array) and table.ndim == 2 and table.numblocks[1] > 1:
        table = table.rechunk({1: -1})
    # Tuning merges files where few columns are read, so two selections from one frame would part differently.
    with _CONFIGURING, dask.config.set({"optimization.tune.active": False}):
        parts = table.to_delayed()
    return list(parts.ravel() if isinstance(parts, np.ndarray) else parts)
